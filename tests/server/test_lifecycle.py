"""Starting, stopping, crashing, loading and unloading, and timeouts."""

import asyncio
import json
import os
import re
import signal
import stat
import subprocess
import sys

import pytest

from descent_lease.core import codes, limits
from descent_lease.tokens import verify_token
from tests.support.server import ServerProcess
from tests.support.table import ANA, BEN, GM, HERO, Table


def run(*arguments, **environment):
    clean = {name: value for name, value in os.environ.items() if "DESCENT_LEASE" not in name}
    command = [sys.executable, "-m", "descent_lease", *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=clean | environment, timeout=60
    )


async def test_an_answered_move_survives_a_kill_and_ticks_go_on_rising(own_table):
    ana = await own_table.join(ANA)
    assert (await ana.drop(HERO, (1234, 2345))).finalised
    own_table.server.kill()
    own_table.server.start()
    again = await own_table.join(ANA)
    assert again.at(HERO) == (1234, 2345)
    assert ana.tick < again.tick < 2**53


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_stops_it_cleanly(own_table, signal_number):
    ana = await own_table.join(ANA)
    await own_table.do("PUT", "//api/rooms/quiet", {"width": 1, "height": 1})
    await own_table.do("GET", "//api/rooms/quiet")
    polling = asyncio.create_task(own_table.do("GET", "//api/rooms/quiet/events?after=1&wait=50"))
    await asyncio.wait([polling], timeout=0.5)
    await ana.hold(HERO, (1234, 2345))
    await ana.until(lambda: ana.at(HERO) == (1234, 2345))
    release = await ana.send(codes.RELEASE, HERO)
    await ana.request(BEN)  # answered once the Release has been read
    assert await asyncio.to_thread(own_table.server.stop, signal_number) == 0
    assert (await ana.answer(release)).finalised
    assert (await ana.closed())[0] == 1012
    assert (await polling)["events"] == []
    lines = [json.loads(line) for line in own_table.server.log().splitlines()]
    assert [line["event"] for line in lines] == [
        "serving",
        *["room created"] * 2,
        "stopping",
        "stopped",
    ]


def test_a_second_server_is_refused(server, tmp_path):
    same_folder = run("serve", "--port", 0, "--data", server.data)
    assert (same_folder.returncode, "already using" in same_folder.stderr) == (1, True)
    same_port = run("serve", DESCENT_LEASE_PORT=str(server.port), DESCENT_LEASE_DATA=str(tmp_path))
    assert (same_port.returncode, "cannot listen" in same_port.stderr) == (1, True)


def test_the_secret_is_made_once_and_is_private(tmp_path):
    data = tmp_path / "new"
    tokens = [
        run(
            "token", "--role", "gm", "--room", "a", "--viewer", GM, "--name", "Zoë", "--data", data
        ),
        run("token", "--role", "admin", "--data", data),
    ]
    secret = (data / "secret").read_text().strip()
    gm, admin = (verify_token(secret, token.stdout.strip()) for token in tokens)
    assert (gm[:4], admin.room) == ((GM, "gm", "a", "Zoë"), None)
    assert stat.S_IMODE((data / "secret").stat().st_mode) == 0o600
    assert "needs a room" in run("token", "--role", "player", "--data", data).stderr
    assert "room id" in run("token", "--role", "gm", "--room", "My Room", "--data", data).stderr


async def test_no_token_or_secret_is_logged(tmp_path):
    with ServerProcess(tmp_path / "data", "--log-level", "debug") as server:
        async with Table(server) as table:
            await table.create()
            await (await table.join(ANA)).drop(HERO, (1, 1))
            await (await table.connect(table.token(ANA) + "x")).closed()
            await table.call("GET", f"?token={table.token(ANA)}", token="eyJbad")
            await table.do("POST", "/viewers")
        server.stop()
    assert "room loaded" in server.log()
    assert "eyJ" not in server.log()
    assert server.secret not in server.log()


async def gauge(table, name):
    # A socket that was kept alive could reach the header deadline just as it is used again.
    text = (await table.call("GET", "//metrics", headers={"Connection": "close"})).text
    return float(re.search(rf"^descent_lease_{name} (\S+)", text, re.MULTILINE)[1])


@pytest.mark.timeouts(
    {
        "core.limits.HEADER_SECONDS": 2,
        "core.limits.UNLOAD_SECONDS": 3,
        "server.sockets.websocket.PING_SECONDS": 3,
        "server.sockets.websocket.PONG_SECONDS": 4,
    }
)
async def test_quiet_peers_time_out_and_empty_rooms_unload(own_table):
    """One test, so that the waits overlap."""
    server = own_table.server
    async with Table(server) as emptied, Table(server) as reviewed:
        await (await (await emptied.create()).join(ANA)).socket.close()
        mover = await (await reviewed.create(review=True)).join(ANA)
        assert (await mover.drop(HERO, (1, 1))).pinned
        await mover.socket.close()
        # With no timers of its own, it only ever answers.
        asleep = await own_table.connect(own_table.token(ANA), ping_interval=None)
        deaf = await own_table.connect(own_table.token(BEN), ping_interval=None)
        await deaf.take("WorldSnapshot")
        deaf.socket.transport.pause_reading()
        handshakes = [await asyncio.open_connection("127.0.0.1", server.port) for _ in range(2)]
        handshakes[0][1].write(b"GET /rooms/a/ws HTTP/1.1\r\nUpgrade: websocket\r\n")
        assert await gauge(own_table, "rooms") == 3

        async with asyncio.timeout(2 * (limits.PING_SECONDS + limits.PONG_SECONDS)):
            for reader, writer in handshakes:
                assert await reader.read() == b""
                writer.close()
            while await gauge(own_table, "connections") > 1 or await gauge(own_table, "rooms") > 2:
                await asyncio.sleep(0.2)
        deaf.socket.transport.resume_reading()
        assert (await deaf.closed())[0] == 4408
        assert (await asleep.request(HERO)).granted
        assert await gauge(own_table, "rooms") == 2
        await reviewed.do("POST", f"/leases/{HERO}/approve", {"x": 1, "y": 1})
        assert (await emptied.join(ANA)).at(HERO) == (4000, 2500)
