import asyncio
import contextlib
import logging
import socket

import pytest
from websockets.asyncio.server import serve

from descent_lease import client
from tests.client.table import CHEST, RANGER, Table, at, drop, eventually


@contextlib.asynccontextmanager
async def closing_server(*closes):
    """Closes each connection with the next of these codes and reasons; the last repeats."""
    visits = []

    async def close(connection):
        visits.append(connection)
        await connection.close(*closes[min(len(visits), len(closes)) - 1])

    async with serve(close, "127.0.0.1", 0, subprotocols=["descent-lease.v1"]) as mock:
        yield f"http://127.0.0.1:{mock.sockets[0].getsockname()[1]}", visits


@pytest.fixture
def dead_port():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        yield unlistening.getsockname()[1]


async def test_no_server_is_reported_at_once(dead_port):
    with pytest.raises(client.Unreachable, match="no server answers"):
        await client.Room(f"http://127.0.0.1:{dead_port}", "crypt", "a.b.c").__aenter__()


@pytest.mark.parametrize("code", [1009, 4400, 4401, 4403, 4404, 4426])
async def test_a_fatal_code_is_not_retried(code):
    async with closing_server((code, "the cause")) as (url, visits):
        with pytest.raises(client.Disconnected, match="the cause") as closed:
            await client.Room(url, "crypt", lambda: "a.b.c").__aenter__()
    assert (closed.value.code, len(visits)) == (code, 1)


async def test_a_redirect_is_followed_and_a_dead_one_falls_back(table, dead_port):
    closes = [
        (1012, "restarting"),
        (4429, "busy"),
        (4307, f"ws://127.0.0.1:{dead_port}/rooms/{table.id}/ws"),
        (4307, "nonsense"),
        (4307, table.server.socket_url(table.id)),
    ]
    async with closing_server(*closes) as (url, visits), table.seat("GM", url, patience=60) as room:
        assert (len(visits), RANGER in room.entities) == (len(closes), True)


async def test_joining_gives_up_with_the_last_cause():
    async with closing_server((4429, "the room is full")) as (url, _):
        with pytest.raises(client.Unreachable, match="the room is full"):
            await client.Room(url, "crypt", "a.b.c", patience=2).__aenter__()


async def test_a_token_function_outlives_its_tokens_and_none_is_logged(table, caplog):
    caplog.set_level(logging.DEBUG)
    first, second = tokens = table.token("GM", ttl=2.5), table.token("GM")
    async with client.Room(table.server.url, table.id, iter(tokens).__next__) as room:
        await room.wait_for(lambda: room.scene_version == 2)
    assert first not in caplog.text and second not in caplog.text


async def test_a_drag_resumes_with_the_corners_that_were_lost(table, relay):
    async with table.seat("Archer", relay.url) as room, room.drag(RANGER) as drag:
        relay.lose_requests = True
        sent = len(relay.requests)
        await drag.move(*at(7, 1))
        await eventually(lambda: len(relay.requests) > sent)
        relay.cut()
        await drag.move(*at(9, 1))
        await drag.move(*at(9, 6))
    assert table.moves() == [at(9, 6)]


async def test_a_drag_survives_a_killed_server(server):
    table = Table(server)
    async with table.seat("Archer", patience=60) as room, room.drag(RANGER) as drag:
        await drag.move(*at(7, 1))
        await room.wait_for(lambda: room.entities[RANGER].position == at(7, 1))
        server.kill()
        await drag.move(*at(9, 1))
        await asyncio.to_thread(server.start)
        await drag.move(*at(9, 6))
    assert table.moves() == [at(9, 6)]


async def test_an_entity_moved_during_the_outage_is_not_taken_back(table, relay):
    async with table.seat("Archer", relay.url) as room:
        with pytest.raises(client.LeaseLost):
            async with room.drag(CHEST) as drag:
                relay.cut()
                table.room.update_entity(CHEST, x=0, y=0)
                await room.wait_for(lambda: room.scene_version == 2)
                await drag.move(*at(5, 5))
    assert table.moves() == [(0, 0)]


async def test_a_drop_that_was_never_sent_is_not_called_unknown(table, relay):
    async with table.seat("Archer", relay.url, patience=2) as room:
        with pytest.raises(client.Unreachable):
            async with room.drag(RANGER) as drag:
                await drag.move(*at(5, 5))
                relay.cut(down=True)
                await room.wait_for(lambda: not room.connected)
    assert table.moves() == []


@pytest.mark.parametrize(
    ("meanwhile", "error"),
    [
        ("nothing", None),
        ("undone", client.NotSaved),
        ("moved", client.OutcomeUnknown),
        ("down", client.OutcomeUnknown),
    ],
)
async def test_a_drop_whose_answer_was_lost(table, relay, meanwhile, error):
    async def lose_the_answer():
        await eventually(table.moves)
        if meanwhile == "undone":
            table.room.undo()
        elif meanwhile == "moved":
            table.room.update_entity(RANGER, x=0)
        relay.cut(down=meanwhile == "down")

    async with table.seat("Archer", relay.url, patience=2 if meanwhile == "down" else 30) as room:
        saboteur = asyncio.create_task(lose_the_answer())
        with pytest.raises(error) if error else contextlib.nullcontext():
            async with room.drag(RANGER) as drag:
                await drag.move(*at(5, 5))
                relay.lose_answers = True
        await saboteur
    assert drag.saved == (None if error else at(5, 5))
    assert table.moves().count(at(5, 5)) == 1


async def test_a_release_that_was_lost_on_the_way_is_sent_again(table, relay):
    async with table.seat("Archer", relay.url) as room, room.drag(RANGER) as drag:
        await drag.move(*at(5, 5))
        relay.lose_requests = True
        asyncio.get_running_loop().call_soon(relay.cut)
    assert table.moves() == [at(5, 5)]


@pytest.mark.parametrize("approved", [True, False])
async def test_a_review_is_followed_across_a_reconnect(table, relay, approved):
    table.room.update(review=True)
    async with table.seat("Archer", relay.url) as room:
        drag = await drop(room, RANGER, at(5, 5), wait_for_review=False)
        relay.cut()
        await room.wait_for(lambda: room.scene_version == 2)
        assert table.held() == {str(RANGER): "review"}
        table.room.approve(RANGER, *at(5, 5)) if approved else table.room.end_lease(RANGER)
        with contextlib.nullcontext() if approved else pytest.raises(client.Vetoed):
            await drag.settled()
    assert drag.saved == (at(5, 5) if approved else None)
