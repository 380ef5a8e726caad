import asyncio

import pytest

from descent_lease.core.errors import Unavailable
from descent_lease.core.state.writes import Outcome, Step, Write
from descent_lease.store import batch, writer
from tests.store.helpers import GM, HERO, Table, invite, move, open_room, replaced, room_info, send


async def new_tables(store, count):
    return [await Table.new(store, f"room-{number}") for number in range(count)]


async def test_rooms_share_a_commit(store):
    tables = await new_tables(store, batch.STATEMENT_ROWS + 8)
    commits = []
    store.on_commit = commits.append
    await asyncio.gather(*(table.do(move(x)) for x, table in enumerate(tables)))
    assert len(commits) == 2  # the first write, alone, then all that came meanwhile
    for x, table in enumerate(tables):
        assert (await store.read_room(table.room)).state.entity(HERO).x == x


async def test_one_busy_room_never_waits_for_company(store, monkeypatch):
    monkeypatch.setattr(writer, "COMMIT_SECONDS", 3600)
    table = await Table.new(store)
    for x in range(20):
        await table.do(move(x))
    assert (await room_info(store, "crypt")).seq == 21


async def test_a_bad_write_fails_alone_and_whole(store):
    first, reloaded, skipping, unwritable, malformed, last = tables = await new_tables(store, 6)
    await open_room(store, reloaded.room)
    skipping.seq += 1
    outcomes = await asyncio.gather(
        first.send(move(1)),
        reloaded.send(move(1)),
        skipping.send(move(1)),
        unwritable.send(move(1), move(float("nan"))),
        malformed.send(move(1), invite(GM)._replace(role=None)),
        send(store, "missing", 1, Write(2, [Step(GM, [move(1)])])),
        last.send(move(1)),
    )
    expected = "stored fenced fenced not_stored not_stored fenced stored"
    assert [outcome.value for outcome in outcomes] == expected.split()
    stored = [len(await store.events(table.room, 0, 9)) for table in tables]
    assert stored == [2, 1, 1, 1, 1, 2]
    await malformed.do(move(2))


async def test_a_failing_callback_does_not_strand_other_rooms(store):
    first, faulty, last = await new_tables(store, 3)
    reported = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: reported.append(context))
    stored = first.send(move(1))
    store.write(faulty.room, faulty.epoch, Write(2, [Step(GM, [move(1)])]), lambda _: 1 / 0)
    assert [await last.send(move(1)), await stored] == [Outcome.STORED] * 2
    assert [type(context["exception"]) for context in reported] == [ZeroDivisionError]


async def test_no_acknowledged_move_is_missed_by_a_takeover(store, url, data, open_store):
    table = await Table.new(store)

    async def drag():
        while await table.send(move(table.seq)) is Outcome.STORED:
            table.seq += 1

    dragging = asyncio.create_task(drag())
    taken = await open_room(open_store(url, data), "crypt")
    await dragging
    assert taken.state.seq == table.seq == (await room_info(store, "crypt")).seq


async def test_closing_finishes_queued_writes(store, url, data, open_store):
    tables = await new_tables(store, 3)
    outcomes = [table.send(move(1)) for table in tables[:2]]
    outcomes.append(tables[2].send(replaced(tables[2].state)))
    await store.close()
    assert [outcome.result() for outcome in outcomes] == [Outcome.STORED] * 3
    assert [info.seq for info in await open_store(url, data).list_rooms("", 9)] == [2, 2, 2]
    assert await tables[0].send(move(2)) is Outcome.NOT_STORED
    with pytest.raises(Unavailable, match="closed"):
        await store.ping()
