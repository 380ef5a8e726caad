"""A selection is stored whole or not at all."""

import asyncio
import contextlib

import pytest

from descent_lease import client
from tests.client.table import CART, CHEST, RANGER, Table, at, drop, eventually

TARGETS = {RANGER: at(2, 8), CHEST: at(2, 2), CART: at(5, 5)}


async def drop_all(room, targets=TARGETS, **options):
    async with room.drag_all(targets, **options) as selection:
        await selection.move(targets)
    return selection


def assert_one_step(table):
    moves = [event for event in table.room.timeline() if event["kind"] == "moved"]
    assert (len(moves), len({move["step"] for move in moves})) == (len(TARGETS), 1)
    assert {id: table.stored(id) for id in TARGETS} == TARGETS


async def assert_nothing_stored(table):
    await eventually(lambda: not table.held())
    assert table.moves() == []


async def test_a_selection_is_one_step(table):
    async with table.seat("Archer") as room:
        assert (await drop_all(room)).saved == TARGETS
        assert {id: room.entities[id].position for id in TARGETS} == TARGETS
    assert_one_step(table)


async def test_a_wall_that_stops_one_stops_all(table):
    async with table.seat("Archer") as room:
        with pytest.raises(client.Blocked) as stopped:
            async with room.drag_all([RANGER, CHEST]) as both:
                await both.move({RANGER: at(9, 6), CHEST: at(2, 2)})
        assert (stopped.value.end_cause, both.saved) == (client.EndCause.BLOCKED, {})
        await assert_nothing_stored(table)


@pytest.mark.parametrize("lost", TARGETS)
async def test_an_override_that_crosses_the_release_returns_all_and_is_named(table, lost):
    async with table.seat("Archer") as room:
        with pytest.raises(client.Forced) as forced:
            async with room.drag_all(TARGETS) as selection:
                await selection.move(TARGETS)
                table.room.end_lease(lost, message="No.")  # It blocks, so the client has not heard.
        error = forced.value
        assert (error.entity, error.end_cause) == (lost, client.EndCause.OVERRIDDEN)
        assert (error.message, table.held(), table.moves()) == ("No.", {}, [])


@pytest.mark.parametrize("lose", ["requests", "answers", "connection"])
async def test_a_selection_is_still_one_step_across_a_reconnect(table, relay, lose):
    async def cut():
        await eventually(table.moves if lose == "answers" else lambda: True)
        relay.cut()

    async with table.seat("Archer", relay.url) as room:
        async with room.drag_all(TARGETS) as selection:
            await selection.move(TARGETS)
            relay.lose_requests, relay.lose_answers = lose == "requests", lose == "answers"
            saboteur = asyncio.create_task(cut())
            if lose == "connection":
                await room.wait_for(lambda: not room.connected)
        await saboteur
    assert selection.saved == TARGETS
    assert_one_step(table)


async def test_a_selection_survives_a_killed_server(server):
    table = Table(server)
    async with table.seat("Archer", patience=60) as room:
        async with room.drag_all(TARGETS) as selection:
            await selection.move(TARGETS)
            server.kill()
            await room.wait_for(lambda: not room.connected)
            restart = asyncio.create_task(asyncio.to_thread(server.start))
        await restart
    assert_one_step(table)


@pytest.mark.parametrize("lost", TARGETS)
@pytest.mark.parametrize("released", [False, True])
async def test_a_lease_lost_during_an_outage_returns_the_rest(table, relay, lost, released):
    def meddle():
        table.room.update_entity(lost, locked=True)
        relay.cut()

    async with table.seat("Archer", relay.url) as room:
        with pytest.raises(client.LeaseLost) as error:
            async with room.drag_all(TARGETS) as selection:
                await selection.move(TARGETS)
                relay.lose_requests = relay.lose_answers = True
                if not released:
                    relay.cut(down=True)
                    await room.wait_for(lambda: not room.connected)
                asyncio.get_running_loop().call_later(0.05, meddle)
        assert (error.value.entity, selection.saved) == (lost, {})
        await assert_nothing_stored(table)


async def test_a_stored_drop_that_was_partly_moved_back_is_not_called_lost(table, relay):
    async def meddle():
        await eventually(table.moves)
        table.room.update_entity(CHEST, x=at(3, 3)[0], y=at(3, 3)[1])
        relay.cut()

    async with table.seat("Archer", relay.url) as room:
        saboteur = asyncio.create_task(meddle())
        with pytest.raises(client.OutcomeUnknown):
            async with room.drag_all(TARGETS) as selection:
                await selection.move(TARGETS)
                relay.lose_answers = True
        await saboteur


@pytest.mark.parametrize("reconnect", [False, True])
@pytest.mark.parametrize("verdict", ["approve", "refuse", "cancel"])
async def test_a_selection_is_reviewed_as_one(table, relay, reconnect, verdict):
    table.room.update(review=True)
    async with table.seat("Archer", relay.url) as room:
        selection = await drop_all(room, wait_for_review=False)
        [id] = {lease["id"] for lease in table.room.leases()}
        if reconnect:
            relay.cut()
            await room.wait_for(lambda: room.scene_version == 2)
        if verdict == "cancel":
            await selection.cancel()
        else:
            getattr(table.room, verdict)(CHEST, id=id)
        with pytest.raises(client.Vetoed) if verdict == "refuse" else contextlib.nullcontext():
            await selection.settled()
        assert selection.saved == (TARGETS if verdict == "approve" else {})
    assert_one_step(table) if verdict == "approve" else await assert_nothing_stored(table)


async def test_picking_up_part_of_a_selection_under_review_returns_the_rest(table):
    table.room.update(review=True)
    async with table.seat("Archer") as room:
        await drop_all(room, wait_for_review=False)
        await drop_all(room, wait_for_review=False)
        assert [len(lease["together"]) for lease in table.room.leases()] == [2, 2, 2]
        drag = await drop(room, CHEST, at(1, 1), wait_for_review=False)
        await room.wait_for(lambda: not room.entities[CART].holder)
        assert (table.held(), room.entities[CART].returned) == ({str(CHEST): "review"}, False)
        table.room.approve(CHEST, *at(1, 1))
        await drag.settled()
    assert table.moves() == [at(1, 1)]
