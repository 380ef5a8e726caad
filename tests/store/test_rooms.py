import asyncio
import time
from datetime import datetime

import pytest

from descent_lease.core import limits
from descent_lease.core.errors import Conflict, NotFound, Unavailable
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.events import CheckedOut, EntityAdded, ViewerInvited
from descent_lease.core.state.room import room_of
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.core.state.writes import Outcome, Receipt, RequestKey, Step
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
    replaced,
    revoke,
    room_info,
    row_counts,
    small_room,
)


async def test_a_room_outlives_its_store(store, url, data, open_store):
    table = await Table.new(store, contents=small_room(AWKWARD))
    await table.do(move(7), ViewerInvited(PLAYER, AWKWARD, "player"))
    await store.close()
    again = open_store(url, data)
    stored = await open_room(again, "crypt")
    assert (stored.epoch, stored.state.seq, stored.state) == (table.epoch + 1, 3, table.state)
    assert await room_info(again, "crypt") == ("crypt", AWKWARD, 3, False)
    assert (await again.events("crypt", 2, 1))[0]["name"] == AWKWARD


async def test_a_large_scene_keeps_its_order(store):
    walls = Walls(Wall(n, 0, n, 1) for n in range(1201))
    entities = {str(n): EntitySpec(str(n), n, n) for n in range(1100, 0, -1)}
    await create(store, contents=room_of(Scene(9999, 9999, walls=walls, entities=entities)))
    scene = (await store.read_room("crypt")).state.main
    assert (scene.walls, list(scene.entities.items())) == (walls, list(entities.items()))


async def test_one_of_racing_creations_wins(store):
    made = await asyncio.gather(
        *(store.create_room("crypt", GM, small_room(str(n))) for n in range(8))
    )
    stored = await store.read_room("crypt")
    assert made.count(None) == 7
    assert stored.state.settings.name == str(made.index(stored.history))


async def test_racing_loads_get_different_epochs(store):
    await create(store)
    loads = await asyncio.gather(*(open_room(store, "crypt") for _ in range(8)))
    assert sorted(stored.epoch for stored in loads) == list(range(1, 9))
    assert (await store.read_room("crypt")).epoch == 8


async def test_a_missing_room(store):
    for call in (open_room(store, "no"), store.state_at("no", 1), store.archive_room("no", GM)):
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
    where = {"entity": HERO, "scene": "main", "from_x": 0, "from_y": 0, "x": 39, "y": 0}
    first, second = await store.events("crypt", 40, 2)
    assert abs(datetime.fromisoformat(first.pop("at")).timestamp() - time.time()) < 120
    assert first == {"seq": 41, "kind": "moved", "step": 41, "viewer": PLAYER} | where
    assert second["seq"] == 42
    assert len(await store.events("crypt", 99, 1000)) == 2
    assert await store.events("crypt", 10**30, 10) == []


async def test_a_room_is_rebuilt_from_the_checkpoint_before_it(store):
    table = await Table.new(store)
    await table.do(move(2), move(3))
    await table.do(replaced(small_room("Later")))
    await table.do(move(5))
    states = [await store.state_at("crypt", seq) for seq in range(1, 6)]
    assert [state.entity(HERO).x for state in states] == [512, 2, 3, 512, 5]
    assert (await store.read_room("crypt")).checkpoint_seq == 4
    assert (await room_info(store, "crypt")).name == "Later"
    for seq in (0, 6, 2**53):
        with pytest.raises(NotFound, match="1 to 5"):
            await store.state_at("crypt", seq)


async def test_the_search_for_a_move_passes_over_what_does_not_stand(store):
    async def latest():
        found = await store.latest_moves("crypt", table.state)
        return found and found[0]

    table = await Table.new(store)
    await table.do(move(2), move(3, from_x=2))
    await table.do(*[ViewerInvited(PLAYER, "", "player")] * timeline.UNDO_PAGE * 3)
    assert await latest() == 3
    await table.do(Step(GM, [move(2, from_x=3)], undoes=3))
    undo = table.seq
    assert await latest() == 2
    await table.do(Step(GM, [move(3, from_x=2)], undoes=undo))
    assert await latest() == 3
    # A step that did more than move is not a move, and it leaves none that can be undone.
    await table.do(Step(GM, [EntityAdded(PLAYER, EntitySpec(PLAYER, 1, 1)), move(9, from_x=3)]))
    assert await latest() is None
    await table.do(CheckedOut(2, contents=await store.state_at("crypt", 2)))
    assert await latest() == 2


async def test_a_room_is_never_seen_in_the_middle_of_a_step(store):
    table = await Table.new(store)
    await table.do(Step(GM, [move(2), move(3), move(4)]), move(5))
    assert [(await store.state_at("crypt", seq)).seq for seq in range(1, 6)] == [1, 4, 4, 4, 5]
    assert [event["step"] for event in await store.events("crypt", 0, 9)] == [1, 2, 2, 2, 5]


async def test_a_revocation_is_never_taken_back(store):
    table = await Table.new(store)
    for viewer in (revoke(PLAYER, 200.5), revoke(PLAYER, 100.0), invite(PLAYER, "Again")):
        await table.do(viewer)
    assert await store.viewers("crypt") == {
        PLAYER: invite(PLAYER, "Again")._replace(tokens_before=200.5)
    }


async def test_a_receipt_lasts_a_day_and_its_key_can_then_be_used_again(store, monkeypatch):
    table = await Table.new(store)
    first, second = (Receipt(RequestKey("key", request), {"seq": 1}) for request in "ab")
    await table.do(receipt=first)
    await store.erase_expired_receipts()
    assert [await store.receipt(room, "key") for room in ("crypt", "other")] == [first, None]
    with monkeypatch.context() as patch:
        patch.setattr(limits, "RECEIPT_SECONDS", 0)
        assert await store.receipt("crypt", "key") is None
    await table.do(receipt=second)
    assert await store.receipt("crypt", "key") == second
    monkeypatch.setattr(limits, "RECEIPT_SECONDS", 0)
    await store.erase_expired_receipts()
    assert "receipts" not in row_counts(store)


async def test_an_archived_room_is_fenced_and_readable(store):
    table = await Table.new(store)
    assert [(await store.archive_room("crypt", GM))["seq"] for _ in range(2)] == [2, 2]
    assert await table.send(move(1)) is Outcome.FENCED
    with pytest.raises(Conflict):
        await open_room(store, "crypt")
    stored = await store.read_room("crypt")
    assert (stored.archived, stored.epoch, stored.state) == (True, table.epoch + 1, table.state)


async def test_deletion_leaves_only_a_tombstone(store, tmp_path):
    await sample.fill_as_in_format_1(store, tmp_path)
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
        store.database.write(rooms.delete, room, None)
        assert await store.events(room, 0, 9) == []
    await create(store, "made-again")
    assert row_counts(open_store(url, data)) == {"rooms": 2, "events": 1, "checkpoints": 1}


@pytest.mark.parametrize(
    "damage",
    [
        schema.checkpoints.update().values(state=b"noise"),
        schema.checkpoints.delete(),
        schema.events.delete().where(schema.events.c.seq == 2),
    ],
)
async def test_a_damaged_room_is_not_served(store, damage):
    await (await Table.new(store)).do(move(1), move(2))
    store.database.write(lambda connection: connection.execute(damage))
    with pytest.raises(Unavailable, match="crypt is damaged"):
        await open_room(store, "crypt")
