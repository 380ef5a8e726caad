import asyncio
import random
import time

import pytest

from descent_lease import client
from descent_lease.core import limits
from tests.client.table import (
    CART,
    CHEST,
    CLERIC,
    GHOUL,
    RANGER,
    VIEWERS,
    at,
    document,
    drop,
    entity,
    eventually,
)

AROUND_THE_WALL = [at(7, 6), at(7, 1), at(9, 1), at(9, 6)]


async def test_a_drop_is_stored_and_mirrored_when_the_block_ends(table):
    async with table.seat("Archer") as room:
        drag = await drop(room, RANGER, at(2, 6), at(3, 5))
        assert (drag.anchor, drag.saved) == (at(1, 6), at(3, 5))
        assert (room.entities[RANGER].position, room.entities[RANGER].holder) == (at(3, 5), None)
        assert table.moves() == [at(3, 5)]
        with pytest.raises(RuntimeError):
            await drag.move(0, 0)


async def test_positions_are_rounded_and_clamped(table):
    async with table.seat("GM") as room:
        assert (await drop(room, GHOUL, (-1e30, 10.6))).saved == (0, 11)
        with pytest.raises(ValueError, match="NaN"):
            await drop(room, GHOUL, (float("nan"), 0))
    assert table.held() == {}


async def test_an_exception_puts_the_entity_back(table):
    async with table.seat("Archer") as room:
        with pytest.raises(KeyError):
            async with room.drag(RANGER) as drag:
                await drag.move(*at(5, 5))
                await room.wait_for(lambda: room.entities[RANGER].position == at(5, 5))
                raise KeyError
        assert (table.held(), table.moves(), drag.saved) == ({}, [], None)
        assert room.entities[RANGER].position == at(1, 6)


@pytest.mark.parametrize("turns", [1, 2, 5, 50])
async def test_cancelling_at_any_moment_leaves_nothing_held_or_stored(table, turns):
    async def hold(room):
        async with room.drag(RANGER) as drag:
            await drag.move(*at(5, 5))
            await asyncio.Future()

    async with table.seat("Archer") as room:
        task = asyncio.create_task(hold(room))
        for _ in range(turns):
            await asyncio.sleep(0.0005)
        task.cancel()
        await asyncio.wait([task])
        assert (await drop(room, RANGER, at(2, 2))).anchor == at(1, 6)
    assert table.moves() == [at(2, 2)]


async def test_closing_the_room_cancels_a_drag_and_says_so(table):
    async with table.seat("Archer") as room:
        with pytest.raises(client.Refused):
            async with room.drag(RANGER) as drag:
                await drag.move(*at(5, 5))
                await room.close()
    await eventually(lambda: not table.held())
    assert table.moves() == []


async def test_cancelling_a_drag_begun_on_another_connection_stores_nothing(table):
    async with table.seat("Archer") as first:
        with pytest.raises(client.Forced):
            async with first.drag(RANGER) as begun:
                await begun.move(*at(5, 5))
                await first.wait_for(lambda: first.entities[RANGER].position == at(5, 5))
                async with table.seat("Archer") as second, second.drag(RANGER) as carried_on:
                    await carried_on.cancel()
                await begun.settled()
        await first.wait_for(lambda: first.entities[RANGER].returned)
    assert table.moves() == []


async def test_refusals_are_typed(table):
    table.room.update_entity(CART, locked=True)
    async with table.seat("Archer") as room, table.seat("Priest") as other:
        for id, error in (
            (GHOUL, client.UnknownEntity),
            (CLERIC, client.NotAllowed),
            (CART, client.Locked),
        ):
            with pytest.raises(error) as refusal:
                await drop(room, id)
            assert refusal.value.entity == id
        async with other.drag(CHEST):
            for rival in (room, other):
                with pytest.raises(client.Held) as refusal:
                    await drop(rival, CHEST)
                assert refusal.value.holder == VIEWERS["Priest"]
        table.room.update(paused=True)
        with pytest.raises(client.Paused):
            await drop(room, RANGER)
        with pytest.raises(client.Invalid, match="stable_id"):
            room.drag("Ranger")


async def test_a_lease_is_renewed_while_ticks_are_heard_and_expires_when_not(table):
    async with table.seat("Archer") as room:
        with pytest.raises(client.Expired):
            async with room.drag(RANGER) as drag:
                start = room.tick
                await room.wait_for(lambda: room.tick > start + 1.6 * limits.LEASE_TICKS)
                await drag.move(*at(2, 2))
                assert table.held() == {str(RANGER): "active"}
                while table.held():
                    time.sleep(0.05)  # noqa: ASYNC251 - a blocked loop is the point
    assert table.moves() == []


@pytest.mark.parametrize("override", ["force", "end", "replace"])
async def test_an_override_is_raised_by_the_next_move(table, override):
    async with table.seat("Archer") as room, table.seat("GM") as gm:
        with pytest.raises(client.Forced):
            async with room.drag(RANGER) as drag:
                if override == "force":
                    await drop(gm, RANGER, force=True)
                elif override == "end":
                    table.room.end_lease(RANGER)
                else:
                    table.room.put(document())
                while True:
                    await drag.move(*at(2, 2))
        assert (await drop(room, RANGER, at(3, 3))).saved == at(3, 3)


async def test_a_wall_blocks_the_straight_line_but_not_a_trail_given_all_at_once(table):
    async with table.seat("Archer") as room:
        with pytest.raises(client.Blocked):
            await drop(room, RANGER, at(9, 6))
        assert (await drop(room, RANGER, *AROUND_THE_WALL)).saved == at(9, 6)


async def test_a_flood_of_moves_keeps_the_connection_and_the_corners(table):
    shake = random.Random(1)
    corners = [at(1, 6), *AROUND_THE_WALL]
    path = [
        (ax + (bx - ax) * i / 5000 + shake.randint(-60, 60), ay + (by - ay) * i / 5000)
        for (ax, ay), (bx, by) in zip(corners, corners[1:], strict=False)  # noqa: RUF007
        for i in range(5000)
    ]
    async with table.seat("Archer") as room:
        assert (await drop(room, RANGER, *path, at(9, 6))).saved == at(9, 6)
        assert room.scene_version == 1  # one snapshot, so one connection


async def test_the_mirror_is_right_after_grabs_within_one_tick(table):
    async with table.seat("Archer") as room:
        for column in range(2, 7):
            for _ in range(2):
                async with room.drag(RANGER):
                    await room.wait_for(lambda: room.entities[RANGER].holder, timeout=20)
            await drop(room, RANGER, at(column, 2))
        assert table.moves() == [at(column, 2) for column in range(2, 7)]


async def test_waiting_sends_nothing_until_the_holder_lets_go(table, relay):
    async with table.seat("Archer") as holder, table.seat("Priest", relay.url) as waiter:
        async with holder.drag(CHEST) as drag:
            await waiter.wait_for(lambda: waiter.entities[CHEST].holder)
            before = len(relay.requests)
            waiting = asyncio.create_task(drop(waiter, CHEST, at(1, 1), wait=True))
            for step in range(10):
                await drag.move(step, 0)
                await waiter.wait_for(lambda step=step: waiter.entities[CHEST].x == step)
            assert len(relay.requests) - before < 150  # one Request, and perhaps a ping
        assert (await waiting).anchor == (9, 0)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"hidden": True}, client.UnknownEntity),
        ({"locked": True}, client.Locked),
        ({"shared": False}, client.NotAllowed),
    ],
)
async def test_a_waiter_that_loses_the_right_is_refused(table, change, error):
    async with table.seat("GM") as gm, table.seat("Priest") as waiter, gm.drag(CHEST) as drag:
        waiting = asyncio.create_task(drop(waiter, CHEST, wait=True))
        await drag.move(0, 0)
        await waiter.wait_for(lambda: waiter.entities[CHEST].x == 0)
        table.room.update_entity(CHEST, **change)
        with pytest.raises(error):
            await waiting
        await drag.cancel()


async def test_a_selection_is_taken_whole_or_not_at_all(table):
    async with table.seat("Archer") as room, table.seat("Priest") as other:
        async with other.drag(CART):
            with pytest.raises(client.Held):
                await room.drag_all([RANGER, CHEST, CART]).__aenter__()
            assert list(table.held()) == [str(CART)]
            with pytest.raises(client.NotAllowed):
                await room.drag_all([CART, CLERIC], wait=True).__aenter__()
        async with room.drag_all([RANGER, CHEST]) as both:
            await both.move_by(0, 1024)
        assert both.saved == {RANGER: at(1, 7), CHEST: at(3, 4)}


async def test_waiting_selections_take_turns_without_deadlock(table):
    async def push(room, ids):
        for _ in range(5):
            async with room.drag_all(ids, wait=True) as both:
                await both.move_by(10, 0)

    async with table.seat("Archer") as one, table.seat("Priest") as two:
        orders = [CHEST, CART], [CART, CHEST]
        await asyncio.gather(*(push(room, ids) for room in (one, two) for ids in orders))
    assert table.stored(CHEST)[0] == at(3, 3)[0] + 200
    assert table.stored(CART)[0] == at(4, 3)[0] + 200


async def test_the_largest_selection_is_renewed_and_stored(table):
    ids = [client.stable_id(index) for index in range(limits.MAX_LEASES + 1)]
    table.room.put(document() | {"entities": [entity(id, "", 1, 1) for id in ids]})
    async with table.seat("GM") as room:
        with pytest.raises(client.TooMany):
            await room.drag_all(ids).__aenter__()
        async with room.drag_all(ids[1:]) as army:
            start = room.tick
            while room.tick < start + 1.2 * limits.LEASE_TICKS:
                await army.move_by(room.tick - start, 0)
                await asyncio.sleep(0.05)
            await army.move_by(1024, 0)
        assert room.scene_version == 1
    assert table.moves() == [at(2, 1)] * limits.MAX_LEASES


async def test_the_block_waits_for_the_verdict_on_a_move_under_review(table):
    table.room.update(review=True)
    async with table.seat("Archer") as room:
        refused = asyncio.create_task(drop(room, RANGER, at(2, 2)))
        await room.wait_for(lambda: room.entities[RANGER].in_review)
        with pytest.raises(client.Held):  # a block is still waiting on it
            await drop(room, RANGER)
        table.room.end_lease(RANGER)
        with pytest.raises(client.Vetoed):
            await refused
        drag = await drop(room, RANGER, at(3, 3), wait_for_review=False)
        assert (drag.in_review, drag.saved) == (True, None)
        table.room.approve(RANGER, *at(3, 3))
        await drag.settled()
        assert (drag.in_review, drag.saved) == (False, at(3, 3))


async def test_a_move_under_review_can_be_picked_up_again_or_withdrawn(table):
    table.room.update(review=True)
    async with table.seat("Archer") as room:
        first = await drop(room, RANGER, at(2, 2), wait_for_review=False)
        second = await drop(room, RANGER, at(4, 4), wait_for_review=False)
        assert table.room.leases()[0]["trail"] == [[*at(1, 6)], [*at(2, 2)], [*at(4, 4)]]
        await second.cancel()
        with pytest.raises(client.LeaseLost, match="cancelled"):
            await first.settled()
        assert (table.held(), table.moves()) == ({}, [])


async def test_withdrawing_just_after_an_approval_does_not_undo_it(table):
    table.room.update(review=True)
    async with table.seat("Archer") as room:
        drag = await drop(room, RANGER, at(2, 2), wait_for_review=False)
        table.room.approve(RANGER, *at(2, 2))  # blocks, so the client has not heard yet
        await drag.cancel()
        assert (drag.saved, table.moves(), table.held()) == (at(2, 2), [at(2, 2)], {})
