"""The GM's powers, each against a lease that is active, saving and under review."""

import asyncio
import contextlib
import sqlite3

import pytest

from descent_lease.core import codes, limits
from descent_lease.store.sqlite import FILE_NAME
from tests.support.table import ANA, BEN, CRATE, DOOR, GHOUL, GM, HERO, document

ANCHOR, DROPPED = (2000, 2000), (2500, 2500)
ENTITY = f"/entities/{CRATE}"

# name: the call, and where the crate is left if its move was not kept, and if it was
OVERRIDES = {
    "end the lease": (("DELETE", f"/leases/{CRATE}"), ANCHOR, DROPPED),
    "pause": (("PATCH", "", {"paused": True}), ANCHOR, DROPPED),
    "lock": (("PATCH", ENTITY, {"locked": True}), ANCHOR, DROPPED),
    "hide": (("PATCH", ENTITY, {"hidden": True}), ANCHOR, DROPPED),
    "unshare": (("PATCH", ENTITY, {"shared": False}), ANCHOR, DROPPED),
    "move": (("PATCH", ENTITY, {"x": 7, "y": 8}), (7, 8), (7, 8)),
    "move to the anchor": (("PATCH", ENTITY, {"x": 2000, "y": 2000}), ANCHOR, ANCHOR),
    "delete": (("DELETE", ENTITY), None, None),
    "replace": (("PUT", "", document()), ANCHOR, ANCHOR),
    "check out": (("POST", "/checkout", {"seq": 1}), ANCHOR, ANCHOR),
    "revoke": (("DELETE", f"/viewers/{ANA}"), ANCHOR, DROPPED),
    "force": (None, ANCHOR, DROPPED),
}


@contextlib.contextmanager
def store_held_up(server):
    """Writes wait for as long as another connection has the database's write lock."""
    path = server.data / FILE_NAME
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


async def lease_state(table, state):
    async with asyncio.timeout(10):
        while [lease["state"] for lease in await table.do("GET", "/leases")] != [state]:
            await asyncio.sleep(0.01)


async def override(table, gm, call):
    if call is None:
        assert (await gm.request(CRATE, force=True)).granted
        assert (await gm.release(CRATE)).finalised
    else:
        response = await table.call(*call, token=table.token(GM))
        assert response.is_success or (response.status_code, call[1]) == (404, f"/leases/{CRATE}")


async def settled(table, gm, position):
    await gm.until(lambda: gm.at(CRATE) == position and not (position and gm.world[CRATE].holder))
    assert await table.do("GET", "/leases") == []
    assert position is None or await table.stored(CRATE) == position


@pytest.mark.parametrize("state", ["active", "review"])
@pytest.mark.parametrize("name", OVERRIDES)
async def test_an_override_ends_the_lease(table, name, state):
    call, position, _ = OVERRIDES[name]
    await table.do("PATCH", "", {"review": state == "review"})
    ana, gm = await table.join(ANA), await table.join(GM)
    await ana.hold(CRATE, DROPPED)
    if state == "review":
        assert (await ana.release(CRATE)).pinned
    await gm.until(lambda: gm.at(CRATE) == DROPPED)
    await override(table, gm, call)
    revoked = await ana.take("LeaseRevoked")
    assert (revoked.reason, revoked.stale_anchor_raw_x) == (codes.FORCED, 2000)
    await settled(table, gm, position)
    assert not [move for move in await table.events("moved") if move["viewer"] == ANA]
    if name in ("replace", "check out"):
        assert ana.messages.index(await ana.take("WorldSnapshot")) > ana.messages.index(revoked)


@pytest.mark.parametrize("name", OVERRIDES)
async def test_an_override_waits_for_a_move_being_saved(table, name):
    call, _, position = OVERRIDES[name]
    ana, gm = await table.join(ANA), await table.join(GM)
    await ana.hold(CRATE, DROPPED)
    await gm.until(lambda: gm.at(CRATE) == DROPPED)
    with store_held_up(table.server):
        release = await ana.send(codes.RELEASE, CRATE)
        await lease_state(table, "saving")
        overriding = asyncio.create_task(override(table, gm, call))
        await asyncio.wait([overriding], timeout=0.1)
        assert not overriding.done()
        assert release not in repr(ana.messages), "answered before it was on disk"
    await overriding
    assert (await ana.answer(release)).finalised
    await settled(table, gm, position)
    assert "LeaseRevoked" not in repr(ana.messages)
    assert (await table.events("moved"))[0]["viewer"] == ANA


async def test_a_release_behind_a_pause_is_refused(table):
    ana = await table.join(ANA)
    await ana.hold(CRATE, DROPPED)
    with store_held_up(table.server):
        pausing = asyncio.create_task(table.do("PATCH", "", {"paused": True}))
        await asyncio.wait([pausing], timeout=0.5)
        release = await ana.send(codes.RELEASE, CRATE)
        await lease_state(table, "saving")
    await pausing
    answer = await ana.answer(release)
    assert (answer.finalised, answer.rejection) == (False, codes.NOT_HOLDER)
    assert await table.stored(CRATE) == ANCHOR


async def test_the_last_holders_messages_do_nothing_after_a_takeover(table):
    ana, gm = await table.join(ANA), await table.join(GM)
    await ana.hold(HERO)
    assert (await gm.request(HERO, force=True)).granted
    await ana.move(HERO, 1, 1)
    assert (await ana.release(HERO)).rejection == codes.NOT_HOLDER
    assert (await gm.release(HERO)).raw_x == 4000
    assert not await table.events("moved")


async def test_a_player_can_move_nothing_while_paused(table):
    ana, token = await table.join(ANA), table.token(ANA)
    await ana.drop(HERO, (4100, 2500))
    await table.do("PATCH", "", {"paused": True})
    await ana.take("WorldDelta", paused=True)
    assert (await ana.request(HERO)).rejection == codes.PAUSED
    for call in [
        ("POST", "/undo"),
        ("POST", "/checkout", {"seq": 1}),
        ("PATCH", f"/entities/{HERO}", {"x": 1}),
        ("PATCH", f"/walls/{DOOR}", {"door": "open"}),
    ]:
        assert (await table.call(*call, token=token)).status_code == 403
    assert (await (await table.join(GM)).drop(HERO, (1, 1))).finalised


async def test_review(table):
    await table.do("PATCH", "", {"review": True})
    ana, ben = await table.join(ANA), await table.join(BEN)
    waiting = asyncio.create_task(table.do("GET", "/events?after=2&wait=30"))
    answer = await ana.drop(CRATE, (2100, 2000), DROPPED)
    assert (answer.granted, answer.pinned, answer.expires_at_tick) == (
        True,
        True,
        limits.NEVER_TICK,
    )
    assert await waiting == {"events": [], "more": False, "reviews": [CRATE]}
    reminder = asyncio.create_task(table.do("GET", "/events?after=2&wait=30"))
    assert not (await asyncio.wait([reminder], timeout=0.3))[0]
    assert (await asyncio.wait_for(reminder, 15))["reviews"] == [CRATE]
    [lease] = await table.do("GET", "/leases")
    assert (lease["state"], lease["trail"]) == (
        "review",
        [[2000, 2000], [2100, 2000], [2500, 2500]],
    )
    assert (await ben.request(CRATE)).expires_at_tick < ben.tick + 1000

    await ana.drop(CRATE, (2600, 2600))
    approve = f"/leases/{CRATE}/approve"
    assert (await table.call("POST", approve, {"x": 2500, "y": 2500})).status_code == 409
    assert (await table.call("DELETE", f"/leases/{CRATE}?x=2500&y=2500")).status_code == 409
    assert (await table.call("DELETE", f"/leases/{CRATE}?x=2600")).status_code == 409
    await table.do("POST", approve, {"x": 2600, "y": 2600}, token=table.token(GM))
    assert (await ana.take("LeaseRevoked")).reason == codes.FINALISED
    [move] = await table.events("moved")
    assert (move["viewer"], move["approved_by"], move["x"]) == (ANA, GM, 2600)

    await ana.drop(CRATE, ANCHOR)
    await table.do("PATCH", "", {"review": False})
    assert (await ana.take("LeaseRevoked")).reason == codes.FORCED


async def test_changes_that_keep_the_holders_right_keep_the_lease(table):
    ana = await table.join(ANA)
    await ana.hold(HERO, (3000, 3000))
    await table.do(
        "PATCH", f"/entities/{HERO}", {"name": "Héro", "hidden": True, "data": {"hp": 3}}
    )
    await table.do("PATCH", f"/walls/{DOOR}", {"door": "open"})
    await table.do("PUT", "/walls", [])
    await ana.until(lambda: ana.world[HERO].data == '{"hp":3}')
    assert (await ana.release(HERO)).raw_x == 3000


async def test_undo_and_checkout(table):
    ana = await table.join(ANA)
    for x in (3000, 2000):
        await ana.drop(HERO, (x, 2500))
    assert (await table.call("POST", "/undo", {"seq": 2})).status_code == 409
    await ana.hold(HERO, (1, 1))
    for x in (3000, 4000):
        await table.do("POST", "/undo")
        await ana.until(lambda x=x: ana.at(HERO) == (x, 2500))
    assert (await ana.take("LeaseRevoked")).reason == codes.FORCED
    assert (await table.call("POST", "/undo")).status_code == 409

    await table.do("DELETE", f"/entities/{HERO}")
    await table.do("PUT", "/walls", {"walls": []})
    assert await table.do("POST", "/checkout", {"seq": 3}) == {"seq": 8}
    await ana.until(lambda: ana.at(HERO) == (2000, 2500))
    assert GHOUL not in ana.world
    assert (await table.call("POST", "/checkout", {"seq": 9})).status_code == 404


async def test_revoking_outlasts_a_checkout_and_a_restart(own_table):
    table = own_table
    invited = await table.do("POST", "/viewers", {"name": "Ana", "id": ANA})
    assert invited["link"] == f"{table.server.url}/#room={table.room}&token={invited['token']}"
    ana = await table.connect(invited["token"])
    await ana.take("WorldSnapshot")
    [viewer] = (await table.do("GET", "/viewers"))["viewers"]
    assert (viewer["name"], viewer["invited"], viewer["connections"]) == ("Ana", True, 1)
    await table.do("DELETE", f"/viewers/{ANA}")
    assert await ana.closed() == (4403, "token revoked")
    await table.do("POST", "/checkout", {"seq": 1})
    table.server.kill()
    table.server.start()
    assert (await (await table.connect(invited["token"])).closed())[0] == 4403
    assert (await table.call("GET", "/scene", token=invited["token"])).status_code == 403
    again = await table.do("POST", "/viewers", {"id": ANA})
    assert (await table.call("GET", "/scene", token=again["token"])).status_code == 200


@pytest.mark.parametrize(
    ("path", "change", "cause"),
    [
        (f"/entities/{HERO}", {"x": 1000}, "reach"),
        (f"/entities/{HERO}", {"sight": 0}, "sight"),
        (f"/entities/{HERO}", {"owners": []}, "reach"),
        ("/walls/0", {"a": [4500, 0], "b": [4500, 9000]}, "sight"),
        (f"/walls/{DOOR}", {"door": "locked"}, "locked"),
        ("", {"paused": True}, "paused"),
    ],
)
async def test_a_player_works_only_a_door_at_hand(table, path, change, cause):
    door, token = f"/walls/{DOOR}", table.token(ANA)
    for state in ("open", "closed"):
        await table.do("PATCH", door, {"door": state}, token=token)
    for forbidden in ({"door": "locked"}, {"door": None}, {"door": "open", "move": False}):
        assert (await table.call("PATCH", door, forbidden, token=token)).status_code == 403
    await table.do("PATCH", path, change)
    refused = await table.call("PATCH", door, {"door": "open"}, token=token)
    assert refused.status_code == 403
    assert cause in refused.json()["error"]["cause"]
