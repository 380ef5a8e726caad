"""`follow`: its place in the timeline, and its rulings."""

import asyncio
import contextlib
import subprocess
import threading

import pytest

from descent_lease import client
from tests.client.table import CART, CHEST, RANGER, Table, at, document, drop
from tests.support.server import CHECKOUT, COMMAND


def move_chest(room, times):
    return [room.update_entity(CHEST, x=x) for x in range(times)][-1]


@contextlib.asynccontextmanager
async def judged_by(table, judge, seen=None):
    """A player's seat, in a room whose moves the judge rules on."""
    stop = threading.Event()
    events = table.room.follow(table.room.update(review=True), review=judge, stop=stop, wait=0.1)
    followed = asyncio.create_task(asyncio.to_thread(([] if seen is None else seen).extend, events))
    try:
        async with asyncio.timeout(30), table.seat("Archer") as room:
            yield room
    finally:
        stop.set()
        await followed


def test_a_room_that_is_created_again_stops_every_follower(table):
    under_way = table.room.follow(move_chest(table.room, 4))
    seq, history = table.room.update(fog=False), table.room.history
    assert next(under_way)["seq"] == seq == 6
    not_begun = table.room.follow(seq)
    other = table.api.room(table.id)
    other.delete()
    other.put(document())
    move_chest(other, 7)
    resumed = table.api.room(table.id).follow(seq, history=history)
    for follower in (under_way, not_begun, resumed):
        with pytest.raises(client.Conflict, match="created again or restored"):
            next(follower)
    assert next(table.room.follow())["kind"] == "created"


def test_a_restored_room_stops_its_follower(server, tmp_path):
    def run(*words):
        subprocess.run([*COMMAND, *words, "--data", server.data], cwd=CHECKOUT, check=True)

    table = Table(server)
    run("backup", tmp_path / "backup")
    events = table.room.follow(move_chest(table.room, 2) - 1)
    assert next(events)["seq"] == 3
    server.stop()
    server.data = tmp_path / "restored"
    run("restore", tmp_path / "backup")
    server.start()
    move_chest(table.room, 7)
    with pytest.raises(client.Conflict, match="created again or restored"):
        next(events)


@pytest.mark.parametrize("after", [2, 3])
def test_a_cursor_past_the_end_is_refused(table, after):
    with pytest.raises(client.Conflict, match="ends at event 1"):
        next(table.room.follow(after))


async def test_a_ruling_stops_a_move_or_refuses_it_with_a_message(table):
    def judge(move):
        if pit := client.first_entry(move["path"], {}, (3, 6), centred=True):
            return client.Ruling(stop_at=pit, message="A pit!")
        return client.Ruling(False, message="Climb out first.")

    async with judged_by(table, judge) as room:
        drag = await drop(room, RANGER, at(6, 6))
        assert (drag.saved, drag.stopped_short, drag.message) == (at(3, 6), True, "A pit!")
        assert room.entities[RANGER].position == at(3, 6)
        with pytest.raises(client.Vetoed, match="not approved: Climb out first") as veto:
            await drop(room, RANGER, at(6, 6))
    assert (veto.value.end_cause, table.moves()) == (client.EndCause.REFUSED, [at(3, 6)])


async def test_the_judge_has_had_every_earlier_event(table):
    seen, known = [], []
    async with judged_by(table, lambda move: known.append(len(seen)) or True, seen) as room:
        for column in (2, 3, 4):
            await drop(room, RANGER, at(column, 6))
    assert known == [0, 1, 2]


async def test_a_ruling_is_not_applied_to_a_later_drop_on_the_same_spot(table):
    asked, dropped_again = threading.Event(), threading.Event()

    def judge(move):
        asked.set()
        dropped_again.wait(30)
        return len(move["trail"]) == 2

    async with judged_by(table, judge) as room:
        await drop(room, RANGER, at(4, 6), wait_for_review=False)
        await asyncio.to_thread(asked.wait, 30)
        second = await drop(room, RANGER, at(1, 1), at(4, 6), wait_for_review=False)
        dropped_again.set()
        with pytest.raises(client.Vetoed):
            await second.settled()
    assert table.moves() == []


async def test_a_move_that_a_new_wall_blocks_is_refused_and_not_left_waiting(table):
    async with judged_by(table, lambda _: table.room.add_wall(a=(3072, 0), b=(3072, 9999))) as room:
        with pytest.raises(client.Vetoed, match="now blocked"):
            await drop(room, RANGER, at(4, 6))


@pytest.mark.parametrize(
    ("rulings", "row"),
    [
        ((True, True), 8),
        ((True, False), None),
        ((False, client.Ruling(stop_at=at(4, 5))), None),
        ((client.Ruling(stop_at=at(3, 6)), client.Ruling(stop_at=at(4, 5))), 5),
        ((client.Ruling(stop_at=at(3, 4)), client.Ruling(stop_at=at(4, 5))), 4),
        ((True, client.Ruling(stop_at=at(4, 6))), 6),
    ],
)
async def test_every_member_of_a_group_is_judged(table, rulings, row):
    waiting = dict(zip((str(CHEST), str(CART)), rulings, strict=True))
    async with judged_by(table, lambda move: waiting.pop(move["entity"])) as room:
        with contextlib.nullcontext() if row else pytest.raises(client.Vetoed):
            async with room.drag_all([CHEST, CART]) as both:
                await both.move_by(0, 5 * client.SQUARE)
    assert not waiting
    assert both.saved == ({CHEST: at(3, row), CART: at(4, row)} if row else {})
    assert (table.stored(CHEST), table.stored(CART)) == (at(3, row or 3), at(4, row or 3))


def test_a_ruling_must_name_its_move(table):
    for rule in (table.room.approve, table.room.refuse):
        with pytest.raises(client.Invalid, match="the move's id"):
            rule(RANGER)
