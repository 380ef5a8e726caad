import asyncio
import time
from datetime import datetime

import pytest

from descent_lease.core.errors import Conflict, NotFound, Unavailable
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.events import Event, Outcome
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall
from descent_lease.store import rooms, schema, timeline
from descent_lease.store.ledger import Ledger
from tests.store import sample
from tests.store.helpers import (
    AWKWARD,
    GM,
    HERO,
    PLAYER,
    Table,
    create,
    invite,
    move,
    open_room,
    revoke,
    room_info,
    row_counts,
    small_scene,
)


async def test_a_room_outlives_its_store(store, url, data, open_store):
    table = await Table.new(store, scene=small_scene(AWKWARD))
    await table.do(move(7), invite(PLAYER, AWKWARD))
    await store.close()
    again = open_store(url, data)
    stored = await open_room(again, "crypt")
    assert (stored.epoch, stored.seq, stored.scene) == (table.epoch + 1, 3, table.scene)
    assert await room_info(again, "crypt") == ("crypt", AWKWARD, 3, False)
    assert (await again.events("crypt", 2, 1))[0]["name"] == AWKWARD


async def test_a_large_scene_keeps_its_order(store):
    walls = tuple(Wall(n, 0, n, 1) for n in range(1201))
    entities = {str(n): EntitySpec(str(n), n, n) for n in range(1100, 0, -1)}
    await create(store, scene=Scene(9999, 9999, walls=walls, entities=entities))
    scene = (await store.read_room("crypt")).scene
    assert (scene.walls, list(scene.entities.items())) == (walls, list(entities.items()))


async def test_one_of_racing_creations_wins(store):
    event = Event("created", GM, {})
    made = await asyncio.gather(
        *(store.create_room("crypt", small_scene(str(n)), event) for n in range(8))
    )
    assert made.count(True) == 1
    assert (await store.read_room("crypt")).scene.name == str(made.index(True))


async def test_racing_loads_get_different_epochs(store):
    await create(store)
    loads = await asyncio.gather(*(open_room(store, "crypt") for _ in range(8)))
    assert sorted(stored.epoch for stored in loads) == list(range(1, 9))
    assert (await store.read_room("crypt")).epoch == 8


async def test_a_missing_room(store):
    for call in (open_room(store, "no"), store.scene_at("no", 1), store.archive_room("no", GM)):
        with pytest.raises(NotFound):
            await call
    assert await room_info(store, "no") is None
    await store.delete_room("no")
    assert row_counts(store) == {}


async def test_rooms_are_listed_in_byte_order(store):
    ids = ["a-b", "a0", "a_b", "ab", "b"]
    for room in reversed(ids):
        await create(store, room)
    assert [info.id for info in await store.list_rooms("", 3)] == ids[:3]
    assert [info.id for info in await store.list_rooms("a_b\0", 3)] == ids[3:]


async def test_the_timeline_is_paged(store):
    table = await Table.new(store)
    await table.do(*map(move, range(100)))
    first, second = await store.events("crypt", 40, 2)
    assert abs(datetime.fromisoformat(first.pop("at")).timestamp() - time.time()) < 120
    assert first == {"seq": 41, "kind": "moved", "viewer": PLAYER} | move(39).detail
    assert second["seq"] == 42
    assert len(await store.events("crypt", 99, 1000)) == 2
    assert await store.events("crypt", 10**30, 10) == []


async def test_a_scene_is_rebuilt_from_the_checkpoint_before_it(store):
    table = await Table.new(store)
    await table.do(move(2), move(3))
    later = small_scene("Later")
    await table.do(Event("replaced", GM, {}), checkpoint=later)
    await table.do(move(5))
    scenes = [await store.scene_at("crypt", seq) for seq in range(1, 6)]
    assert [scene.entities[HERO].x for scene in scenes] == [512, 2, 3, 512, 5]
    assert (await store.read_room("crypt")).checkpoint_seq == 4
    assert (await room_info(store, "crypt")).name == "Later"
    for seq in (0, 6, 10**30):
        with pytest.raises(NotFound, match="1 to 5"):
            await store.scene_at("crypt", seq)


async def test_undo_walks_back_to_the_last_new_scene(store):
    table = await Table.new(store)
    await table.do(move(2))
    await table.do(Event("checked_out", GM, {"to_seq": 1}), checkpoint=small_scene())
    await table.do(move(4), move(5), *[invite(PLAYER)] * timeline.UNDO_PAGE * 2)
    for seq in (5, 4):
        assert (await store.last_move("crypt"))["seq"] == seq
        await table.do(move(0, undoes=seq))
    assert await store.last_move("crypt") is None


async def test_a_revocation_is_never_taken_back(store):
    table = await Table.new(store)
    await table.do(invite(PLAYER), revoke(PLAYER, 200.5), revoke(PLAYER, 100.0), revoke(GM, 7.0))
    await table.do(invite(PLAYER, "Again"))
    assert (await store.read_room("crypt")).revoked == {PLAYER: 200.5, GM: 7.0}
    assert await store.viewers("crypt") == [
        {"id": GM, "name": "", "role": "player", "invited": False, "revoked": True},
        {"id": PLAYER, "name": "Again", "role": "player", "invited": True, "revoked": False},
    ]


async def test_an_archived_room_is_fenced_and_readable(store):
    table = await Table.new(store)
    assert [await store.archive_room("crypt", GM) for _ in range(2)] == [2, 2]
    assert await table.send(move(1)) is Outcome.FENCED
    with pytest.raises(Conflict):
        await open_room(store, "crypt")
    stored = await store.read_room("crypt")
    assert (stored.archived, stored.epoch, stored.scene) == (True, table.epoch + 1, table.scene)


async def test_deletion_leaves_only_a_tombstone(store, tmp_path):
    await sample.fill(store, tmp_path)
    table = Table(store, "crypt", await open_room(store, "crypt"))
    await table.do(*map(move, range(rooms.ERASE_EVENTS + 1)))
    before = time.time()
    await asyncio.gather(*map(store.delete_room, ("crypt", "crypt", "finished")))
    assert row_counts(store) == {"rooms": 3}
    assert await store.list_rooms("", 9) == Ledger(store.database).free_rooms() == []

    await create(store)
    table.seq = 1
    assert await table.send(move(1)) is Outcome.FENCED
    stored = await open_room(store, "crypt")
    assert stored.epoch > table.epoch
    assert before <= stored.tokens_before <= time.time()


async def test_a_deletion_that_was_cut_short_is_finished(store, url, data, open_store):
    for room in ("made-again", "left"):
        await (await Table.new(store, room)).do(move(1))
        store.database.write(rooms.delete, room)
        assert await store.events(room, 0, 9) == []
    await create(store, "made-again")
    assert row_counts(open_store(url, data)) == {"rooms": 2, "events": 1, "checkpoints": 1}


@pytest.mark.parametrize(
    "damage",
    [
        schema.checkpoints.update().values(scene=b"noise"),
        schema.checkpoints.delete(),
        schema.events.delete().where(schema.events.c.seq == 2),
    ],
)
async def test_a_damaged_room_is_not_served(store, damage):
    await (await Table.new(store)).do(move(1), move(2))
    store.database.write(lambda connection: connection.execute(damage))
    with pytest.raises(Unavailable, match="crypt is damaged"):
        await open_room(store, "crypt")
