"""Taking, dragging and dropping, over real sockets."""

import asyncio
from uuid import uuid4

from descent_lease.core import codes, limits
from tests.support.generated import build_positions
from tests.support.table import ANA, BEN, CRATE, GHOUL, GM, GOBLIN, HERO, LURKER, SQUIRE


async def test_a_drag_is_watched_and_then_stored(table):
    ana, ben = await table.join(ANA, name="Ana"), await table.join(BEN)
    assert (ana.snapshot.viewer, ana.snapshot.tick_hz, ana.snapshot.lease_ticks) == (ANA, 20, 40)
    await ana.hold(HERO, (3500, 2600))
    await ben.until(lambda: ben.at(HERO) == (3500, 2600))
    assert (ben.world[HERO].holder, ben.world[HERO].holder_name) == (ANA, "Ana")
    assert await table.stored(HERO) == (4000, 2500)

    answer = await ana.release(HERO)
    assert (answer.finalised, answer.granted, answer.rejection) == (True, False, codes.NOT_HOLDER)
    assert (answer.raw_x, answer.raw_y) == await table.stored(HERO) == (3500, 2600)
    await ben.until(lambda: ben.world[HERO].holder is None)
    [move] = await table.events("moved")
    assert move.items() >= {"entity": HERO, "viewer": ANA, "from_x": 4000, "x": 3500}.items()


async def test_two_requests_in_one_tick_give_one_grant(table):
    peers = [await table.join(viewer) for viewer in (ANA, GM)]
    answers = await asyncio.gather(*(peer.request(HERO) for peer in peers))
    assert sorted(answer.granted for answer in answers) == [False, True]
    [refused] = [answer for answer in answers if not answer.granted]
    assert refused.rejection == codes.HELD
    for x, peer in enumerate(peers):
        await peer.move(HERO, 1000 + x, 1000)
    await asyncio.gather(*(peer.release(HERO) for peer in peers))
    end = (1000 + [ANA, GM].index(refused.holder), 1000)
    for peer in peers:
        await peer.until(lambda peer=peer: peer.at(HERO) == end and not peer.world[HERO].holder)


async def test_a_dropped_drag_expires_on_its_tick_and_returns(table):
    ana, ben = await table.join(ANA), await table.join(BEN)
    grant = await ana.request(HERO)
    await ana.move(HERO, 100, 100)
    revoked = await ana.take("LeaseRevoked")
    assert (revoked.reason, revoked.stale_anchor_raw_x) == (codes.EXPIRED, 4000)
    before = ana.messages[ana.messages.index(grant) : ana.messages.index(revoked)]
    heard = [message.transform_tick for message in before if message.kind == "WorldDelta"]
    assert heard == list(range(grant.expires_at_tick - 39, grant.expires_at_tick))
    delta = await ben.take("WorldDelta", transform_tick=grant.expires_at_tick)
    assert [(s.raw_x, s.returned, s.holder) for s in delta.upserts] == [(4000, True, None)]
    assert (await ana.renew(HERO)).rejection == codes.NOT_HOLDER
    assert not await table.events("moved")


async def test_an_idle_connection_hears_one_tick_a_second(table):
    ana = await table.join(ANA)
    first, second = await ana.take("WorldDelta"), await ana.take("WorldDelta")
    assert (first.transform_tick % 20, second.transform_tick - first.transform_tick) == (0, 20)


async def test_refusals(table):
    ana = await table.join(ANA)
    await table.do("PATCH", f"/entities/{CRATE}", {"locked": True})
    for entity, force, rejection in [
        (uuid4(), False, codes.UNKNOWN_ENTITY),
        (GHOUL, False, codes.UNKNOWN_ENTITY),
        (LURKER, False, codes.UNKNOWN_ENTITY),
        (CRATE, False, codes.LOCKED),
        (SQUIRE, False, codes.FORBIDDEN),
        (HERO, True, codes.FORBIDDEN),
    ]:
        answer = await ana.request(entity, force)
        assert (answer.granted, answer.rejection, answer.holder) == (False, rejection, None)


async def test_a_move_must_be_walkable_by_its_line_or_its_trail(table):
    ana = await table.join(ANA)
    assert (await ana.drop(HERO, (6000, 2500))).rejection == codes.BLOCKED
    assert (await ana.take("LeaseRevoked")).reason == codes.FORCED
    assert (await ana.drop(HERO, (6000, 2500), (4000, 1000))).finalised
    await table.do("PATCH", "/walls/1", {"door": "open"})
    assert (await ana.drop(HERO, (6000, 1000))).rejection == codes.BLOCKED
    assert (await ana.drop(HERO, (4000, 2500), (6000, 2500), (6000, 1000))).finalised


async def test_positions_are_clamped_and_releasing_at_the_anchor_stores_nothing(table):
    gm = await table.join(GM)
    assert (await gm.drop(GOBLIN, (9000, 9000), (3000, 6000))).finalised
    assert not await table.events("moved")
    answer = await gm.drop(GOBLIN, (-(2**31), 2**31 - 1))
    assert (answer.raw_x, answer.raw_y) == (0, 10_000)


async def test_a_second_grab_need_not_wait_for_the_first_answer(table):
    ana = await table.join(ANA)
    sent = []
    for x in range(1000, 1005):
        sent.append(await ana.send(codes.REQUEST, HERO))
        await ana.move(HERO, x, 1000)
        sent.append(await ana.send(codes.RELEASE, HERO))
    answers = [await ana.answer(correlation) for correlation in sent]
    assert [(a.granted, a.finalised) for a in answers] == [(True, False), (False, True)] * 5
    assert [move["x"] for move in await table.events("moved")] == list(range(1000, 1005))


async def test_a_lease_is_taken_back_after_a_reconnect(table):
    first = await table.join(ANA)
    await first.hold(HERO, (3000, 2000))
    await first.socket.close()
    second = await table.join(ANA)
    assert (await second.renew(HERO)).rejection == codes.NOT_HOLDER
    assert (await second.request(HERO)).granted
    third = await table.join(ANA)
    assert (await third.drop(HERO)).raw_x == 3000
    assert (await second.take("LeaseRevoked")).reason == codes.FORCED


async def test_a_full_selection_in_a_large_room(table):
    ids = [str(uuid4()) for _ in range(5000)]
    await table.create(entities=[{"id": id, "x": 10, "y": 10} for id in ids])
    gm, held = await table.join(GM), ids[: limits.MAX_LEASES]
    assert len(gm.world) == 5000
    for entity in held:
        await gm.send(codes.REQUEST, entity)
    extra = await gm.send(codes.REQUEST, ids[-1])
    await gm.socket.send(build_positions(held, [20] * len(held), [30] * len(held)))
    releases = [await gm.send(codes.RELEASE, entity) for entity in held]
    assert (await gm.answer(extra)).rejection == codes.TOO_MANY
    assert all([(await gm.answer(release)).finalised for release in releases])
    assert [move["entity"] for move in await table.events("moved")] == held


async def test_a_reconnect_gets_what_a_new_joiner_gets(table):
    watching, away = await table.join(ANA), await table.join(ANA)
    await away.socket.close()
    await (await table.join(GM)).drop(GOBLIN, (2000, 6000))
    await table.do("DELETE", f"/entities/{CRATE}")
    await table.do("PATCH", f"/entities/{LURKER}", {"hidden": False})
    await watching.until(lambda: LURKER in watching.world)
    assert (await table.join(ANA)).world == watching.world
    assert set(watching.world) == {HERO, SQUIRE, GOBLIN, LURKER}
