"""Batches, conditions, idempotency keys, walls and scenes over HTTP."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest

from descent_lease import client
from tests.client.table import CART, CHEST, CLERIC, GHOUL, RANGER, VIEWERS, Table, at, drop
from tests.maps.samples import PNG
from tests.support.proxy import Proxy

TORCH = client.stable_id("torch")


def test_a_batch_is_one_step(table):
    room, before = table.room, table.add_cellar()
    plain, door = (wall["id"] for wall in room.scene()["walls"])
    batch = (
        client.Batch()
        .put_entity(TORCH, x=1, y=2, light=9, if_version=0)
        .update_entity(GHOUL, alias="", sight=None, if_version=1)
        .merge_entity(RANGER, data={"ac": 14})
        .delete_entity(CART)
        .add_wall(a=(0, 0), b=(5, 5), scene="cellar")
        .update_wall(UUID(door), door="open")
        .delete_wall(plain)
        .update(turn=[RANGER])
        .update_scene("cellar", dark=True)
    )
    done = room.changes(batch, if_seq=before)
    assert [event["step"] for event in room.timeline(before)] == [before + 1] * len(batch)
    assert done == {"seq": before + 9, "walls": [room.get_scene("cellar")["walls"][0]["id"]]}
    assert (room.entity(RANGER)["data"], room.turn()) == ({"hp": 9, "ac": 14}, [str(RANGER)])
    assert room.changes([{"op": "delete_entity", "id": TORCH}])["walls"] == []


def test_a_refused_batch_changes_nothing(table):
    batch = client.Batch().delete_entity(CART)
    with pytest.raises(client.PreconditionFailed):
        table.room.changes(batch, if_seq=0)
    with pytest.raises(client.Invalid) as refusal:
        table.room.changes(batch.update_entity(GHOUL, x="far"))
    assert (refusal.value.field, table.room.latest_seq()) == ("changes[1].set.x", 1)


async def test_a_condition_keeps_a_stale_write_from_undoing_a_drop(table):
    ranger, version = table.room.entity_with_version(RANGER)
    async with table.seat("Archer") as room:
        await drop(room, RANGER, at(2, 2))
    for write in (table.room.put_entity, table.room.update_entity, table.room.merge_entity):
        for stale in (version, 0):
            with pytest.raises(client.PreconditionFailed):
                write(RANGER, if_version=stale, **ranger)
    with pytest.raises(client.PreconditionFailed):
        table.room.delete_entity(RANGER, if_version=version)
    assert table.stored(RANGER) == at(2, 2)
    table.room.delete_entity(RANGER, if_version=table.room.entity_with_version(RANGER)[1])
    table.room.put_entity(RANGER, if_version=0, **ranger)


def test_twenty_concurrent_writers_lose_no_update(table):
    table.room.update_entity(GHOUL, gm_data={"hp": 1000, "ac": 12})

    def hit(damage):
        table.room.modify_entity(GHOUL, lambda e: {"gm_data": {"hp": e["gm_data"]["hp"] - damage}})

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(hit, range(1, 41)))
    assert table.room.entity(GHOUL)["gm_data"] == {"hp": 1000 - 820, "ac": 12}


def test_modifying_gives_up_when_it_never_wins(table):
    def meddle(current):
        table.room.update_entity(GHOUL, x=current["x"] + 1)
        return {"name": "Wight"}

    with pytest.raises(client.PreconditionFailed):
        table.room.modify_entity(GHOUL, meddle, seconds=0.2)
    assert table.room.entity(GHOUL)["name"] == "Ghoul"


def test_a_callers_own_key_makes_a_change_once(table):
    first = table.room.with_idempotency_key("job 7").update_entity(CHEST, x=1)
    table.room.update_entity(CHEST, x=2)
    again = client.Api(table.server.url, table.server.token("admin")).room(table.id)
    assert again.with_idempotency_key("job 7").update_entity(CHEST, x=1) == first
    assert table.stored(CHEST)[0] == 2
    with pytest.raises(client.Invalid, match="different request"):
        again.with_idempotency_key("job 7").update_entity(CHEST, x=3)
    with pytest.raises(client.Invalid, match="printable ASCII"):
        again.with_idempotency_key("job\n7")


async def test_a_write_retried_across_a_killed_server_is_stored_once(server):
    table = Table(server)
    async with Proxy(server.port) as relay:
        room = client.Api(relay.url, table.token("GM"), retry_seconds=60).room(table.id)
        killed = relay.lose_next_answer(b"POST ", then=server.kill)
        call = asyncio.create_task(asyncio.to_thread(room.add_wall, a=(0, 0), b=(9, 9)))
        await killed.wait()
        await asyncio.to_thread(server.start)
        added = await call
    assert relay.requests.count(b"POST ") >= 2
    assert [wall["id"] for wall in table.room.scene()["walls"][2:]] == [added["id"]]
    assert added["seq"] == table.room.latest_seq() == 2


def test_walls_go_by_id_or_index_in_any_scene(table):
    room = table.room
    table.add_cellar()
    room.put_walls([{"a": (0, 0), "b": (1, 1)}], scene="cellar")
    added = room.add_wall(a=(0, 0), b=(2, 2), scene="cellar")
    room.delete_wall(0, scene="cellar")
    room.update_wall(added["id"], door="open")
    room.update_wall(0, scene="cellar", secret=True)
    [wall] = room.scene("cellar")["walls"]
    assert (added["index"], wall["id"], wall["door"], wall["secret"]) == (
        1,
        added["id"],
        "open",
        True,
    )
    room.delete_wall(UUID(added["id"]))
    assert (room.scene("cellar")["walls"], len(room.scene()["walls"])) == ([], 2)


def test_scenes_and_travel(table):
    room = table.room
    table.add_cellar()
    room.update_scene("cellar", fog=False)
    room.put_picture(PNG, scene="cellar")
    assert (room.picture("cellar"), room.scene()["picture"]) == (PNG, None)
    room.delete_picture("cellar")
    placed = room.send([RANGER, CLERIC], "cellar", at(20, 2))["placed"]
    assert placed[str(RANGER)] == list(at(20, 2)) != placed[str(CLERIC)]
    room.update_entity(GHOUL, owners=[VIEWERS["Archer"]])
    assert {e["name"] for e in room.view(VIEWERS["Archer"], "cellar")} == {"Ranger", "Cleric"}
    assert "Ghoul" in {e["name"] for e in room.view(VIEWERS["Archer"], "main")}
    listed = [
        (each["id"], each["fog"], each["entities"], each["picture"]) for each in room.scenes()
    ]
    assert listed == [("main", True, 3, None), ("cellar", False, 2, None)]
    assert set(room.scenes()[0]) == set(client.shapes.SceneSummary.__annotations__)
    with pytest.raises(client.Conflict):
        room.delete_scene("cellar")
    room.send([RANGER, CLERIC], "main")
    room.delete_scene("cellar")
    with pytest.raises(client.NotFound):
        room.get_scene("cellar")
    with pytest.raises(client.Invalid, match="a scene id is"):
        room.delete_scene("../walls/0")


async def test_a_spectator_watches_and_cannot_take(table):
    table.room.update(shared_sight=True)
    invitation = table.room.invite("TV", role="spectator")
    async with client.Room(table.server.url, table.id, invitation["token"]) as room:
        assert room.entities[RANGER].observed
        with pytest.raises(client.NotAllowed):
            await drop(room, CHEST, wait=True)
