"""A normal room's grant latency, alone and beside a player who misbehaves in another room.

    python -m bench.faults.neighbours [--seconds 10] [--only NAME ...]

Run it on a compiled build and a quiet machine. The neighbour is a process of its own, at the
lowest priority, so that on a small machine it slows the room only by way of the server.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import os
import random
import statistics
import tempfile
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace

import psutil
from websockets.exceptions import WebSocketException
from websockets.frames import Frame, Opcode

from descent_lease.core import codes, limits
from descent_lease.core.ids import key_of
from descent_lease.core.messages import Position
from descent_lease.core.state.room import scene_to_json
from descent_lease.load.dungeon import generate_dungeon
from descent_lease.wire.client_codec import (
    Response,
    decode_message,
    encode_command,
    encode_positions,
)
from tests.support.server import ServerProcess
from tests.support.table import ANA, BEN, HERO, SQUIRE, Table

KEY = key_of(HERO)
ROWS = limits.MAX_MESSAGE_BYTES // 24 - 8
CUT_OFF = (OSError, RuntimeError, WebSocketException)


def command(verb, key):
    return encode_command(verb, key, bytes(15) + b"\1")


def frames(*messages):
    return [Frame(Opcode.BINARY, message).serialize(mask=True) for message in messages]


def costliest_drag(key):
    """The longest trail in the largest messages. Only its last step, into a wall, is blocked."""
    rows = [Position(key, 100 + n % 2 * 4000, 100 + n % 2 * 9000) for n in range(ROWS)]
    trail = [encode_positions(rows)] * (limits.MAX_TRAIL_POINTS // ROWS + 1)
    end = encode_positions([Position(key, 9000, 9000)])
    return frames(command(codes.REQUEST, key), *trail, end, command(codes.RELEASE, key))


async def keep_sending(table, cycle, rate, slow_down):
    """Send `cycle` over and over at `rate` frames a second, reconnecting whenever cut off."""
    batch = b"".join(cycle)
    while True:
        with contextlib.suppress(*CUT_OFF):
            socket = await table.open_socket(table.token(ANA), max_queue=None)
            started, sent = perf_counter(), 0
            while socket.close_code is None and not socket.transport.is_closing():
                socket.transport.write(batch)
                await socket.drain()
                sent += len(cycle)
                await asyncio.sleep(started + sent / rate - perf_counter())
        rate *= slow_down


async def flooding(table):
    await keep_sending(table, frames(command(codes.REQUEST, KEY)) * 1000, 1e6, 1)


async def costly(table):
    """It settles just under the limits, wherever they are."""
    await keep_sending(table, costliest_drag(KEY), 0.95 * limits.MESSAGE_RATE, 0.7)


async def crowding(table):
    """One player on many connections, each under the rate."""
    cycle = frames(command(codes.REQUEST, KEY)) * 50
    rate = 0.95 * limits.MESSAGE_RATE
    await asyncio.gather(*(keep_sending(table, cycle, rate, 0.7) for _ in range(64)))


async def not_reading(table):
    """It asks for answers and takes none, and comes back when it is dropped."""
    batch = b"".join(frames(command(codes.REQUEST, KEY)) * 45)
    while True:
        with contextlib.suppress(*CUT_OFF):
            socket = await table.open_socket(table.token(ANA), ping_interval=None)
            socket.transport.pause_reading()
            while not socket.transport.is_closing():
                socket.transport.write(batch)
                await asyncio.sleep(0.05)


async def unauthenticated(table):
    """With no token, it asks as fast as it is answered, on 32 sockets."""

    async def ask():
        reader, writer = await asyncio.open_connection("127.0.0.1", table.server.port)
        while True:
            writer.write(b"GET /readyz HTTP/1.1\r\nHost: a\r\n\r\n")
            await reader.readuntil(b"}")

    async def knock():
        while True:
            await (await table.open_socket("nonsense")).wait_closed()

    await asyncio.gather(*(call() for call in (ask, knock) * 16))


NEIGHBOURS = {
    each.__name__: each for each in (flooding, costly, crowding, not_reading, unauthenticated)
}


def misbehave(name, port, secret, seconds):
    os.nice(19)
    server = ServerProcess(Path("unused"), secret=secret)
    server.port = port
    with contextlib.suppress(TimeoutError):
        asyncio.run(asyncio.wait_for(NEIGHBOURS[name](Table(server, "rough")), seconds))


async def grant_times(table, viewer, entity, seconds):
    async def ask(verb):
        await socket.send(command(verb, key_of(entity)))
        while not isinstance(answer := decode_message(await socket.recv()), Response):
            pass
        return answer

    times, end = [], perf_counter() + seconds
    async with await table.open_socket(table.token(viewer)) as socket:
        await socket.recv()
        while (started := perf_counter()) < end:
            assert (await ask(codes.REQUEST)).granted
            times.append(1000 * (perf_counter() - started))
            await ask(codes.RELEASE)
            await asyncio.sleep(random.uniform(0, 0.02))
    return times


async def measure(table, seconds):
    process = psutil.Process(table.server.process.pid)
    process.cpu_percent()
    ana, ben = await asyncio.gather(
        grant_times(table, ANA, HERO, seconds), grant_times(table, BEN, SQUIRE, seconds)
    )
    cuts = statistics.quantiles(ana + ben, n=100)
    return SimpleNamespace(p50=cuts[49], p99=cuts[98], cpu=process.cpu_percent())


async def run(server, names, seconds):
    async with Table(server) as table, Table(server, "rough") as rough:
        await table.create()
        # Walls to be looked at on each step of a trail, that stop nobody.
        decor = [w | {"move": False} for w in scene_to_json(generate_dungeon(random))["walls"]]
        await rough.create(walls=[*decor, {"a": [5000, 0], "b": [5000, 10_000]}])
        print("neighbour     p50 ms  p99 ms  p99 / alone  server CPU %")
        alone = None
        for name in ["alone", *names, "alone"]:
            arguments = (name, server.port, server.secret, seconds + 60)
            neighbour = multiprocessing.get_context("spawn").Process(
                None, misbehave, args=arguments
            )
            if name != "alone":
                neighbour.start()
                await asyncio.sleep(5)
            got = await measure(table, seconds)
            if name != "alone":
                assert neighbour.is_alive(), "the neighbour stopped early"
                neighbour.kill()
                neighbour.join()
            alone = alone or got
            ratio = got.p99 / alone.p99
            print(f"{name:<13} {got.p50:<7.2f} {got.p99:<7.2f} {ratio:<12.1f} {got.cpu:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--only", nargs="+", choices=NEIGHBOURS, default=list(NEIGHBOURS))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ServerProcess(Path(folder, "data")) as server:
        asyncio.run(run(server, options.only, options.seconds))
        assert "Traceback" not in server.log(), server.log()[-4000:]


if __name__ == "__main__":
    main()
