"""The gaps between a small room's ticks while the same node handles the largest things it takes.

    python -m bench.faults.big_rooms [--megabytes 200]

It imports a map file of that size, then works a room with the most walls and entities. Ticks are
50 ms apart when nothing is in their way. Run it on a compiled build and a quiet machine.
"""

import argparse
import asyncio
import base64
import itertools
import json
import statistics
import tempfile
from pathlib import Path
from time import perf_counter
from uuid import uuid4

import psutil

from descent_lease.core import codes, limits
from descent_lease.core.ids import key_of
from descent_lease.wire.client_codec import Delta, decode_message, encode_command
from tests.faults.largest import largest_document
from tests.support.pictures import png
from tests.support.server import ServerProcess
from tests.support.table import ANA, BEN, HERO, Table


def map_file(megabytes):
    picture = png(1_000_000 * (megabytes * 3 // 4))
    lines = [[{"x": x, "y": y}, {"x": x + 0.5, "y": y}] for x in range(70) for y in range(70)]
    size = {"map_origin": {"x": 0, "y": 0}, "map_size": {"x": 70, "y": 70}, "pixels_per_grid": 256}
    fields = {"format": 0.3, "resolution": size, "line_of_sight": lines, "portals": []}
    return json.dumps(fields | {"image": base64.b64encode(picture).decode()}).encode()


async def listen(table, heard):
    """A holder hears every tick."""
    request = encode_command(codes.REQUEST, key_of(HERO), uuid4().bytes)
    async with await table.open_socket(table.token(ANA)) as socket:
        async for data in socket:
            if isinstance(decode_message(data), Delta):
                heard.append(perf_counter())
                await socket.send(request)


async def in_pieces(content):
    for start in range(0, len(content), 1 << 18):
        yield content[start : start + (1 << 18)]
        await asyncio.sleep(0)


async def upload(table, method, path, content):
    await table.do(method, path, content=in_pieces(content), timeout=300)


async def download(table, path):
    url = f"{table.server.url}/api/rooms/{table.room}{path}"
    headers = {"Authorization": f"Bearer {table.server.token('admin')}"}
    async with table.http.stream("GET", url, headers=headers) as response:
        async for _ in response.raise_for_status().aiter_raw():
            await asyncio.sleep(0)


async def join(table, viewer, sockets):
    sockets.append(await table.open_socket(table.token(viewer), max_queue=None))
    await sockets[-1].recv()


async def run(server, megabytes):
    file, largest = map_file(megabytes), largest_document()
    document, walls = json.dumps(largest).encode(), json.dumps(largest["walls"][1:]).encode()
    del largest
    process, heard, sockets = psutil.Process(server.process.pid), [], []
    async with Table(server) as small, Table(server) as imported, Table(server) as big:
        listener = asyncio.create_task(listen(await small.create(), heard))
        await asyncio.sleep(2)
        steps = {
            "nothing": lambda: asyncio.sleep(3),
            f"import {len(file) / 1e6:.0f} MB": lambda: upload(imported, "POST", "/import", file),
            "fetch its picture": lambda: download(imported, "/picture"),
            "export it": lambda: download(imported, "/export"),
            "delete it": lambda: imported.call("DELETE"),
            "create the largest room": lambda: upload(big, "PUT", "", document),
            "load it, and join": lambda: join(big, ANA, sockets),
            "join again": lambda: join(big, BEN, sockets),
            "fetch its document": lambda: download(big, ""),
            "open a door": lambda: big.do("PATCH", "/walls/1", {"door": "open"}),
            "move a wall": lambda: big.do("PATCH", "/walls/0", {"a": [1, 1]}),
            "replace its walls": lambda: upload(big, "PUT", "/walls", walls),
            "check out": lambda: big.do("POST", "/checkout", {"seq": 1}),
        }
        print(f"ticks are due every {1000 / limits.TICK_HZ:.0f} ms")
        print("while                     seconds  median gap ms  longest gap ms  server MB")
        for name, step in steps.items():
            del heard[:-1]
            started = perf_counter()
            await step()
            took = perf_counter() - started
            await asyncio.sleep(0.5)
            gaps = [1000 * (b - a) for a, b in itertools.pairwise(heard)]
            print(
                f"{name:<25} {took:<8.2f} {statistics.median(gaps):<14.0f} {max(gaps):<15.0f}"
                f" {process.memory_info().rss / 1e6:.0f}"
            )
        listener.cancel()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    megabytes = parser.parse_args().megabytes
    with tempfile.TemporaryDirectory() as folder, ServerProcess(Path(folder, "data")) as server:
        asyncio.run(run(server, megabytes))


if __name__ == "__main__":
    main()
