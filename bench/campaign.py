"""Time travel between scenes, and the loading of a room that has many.

    python -m bench.campaign MAP...

The maps are used in turn for the scenes. Run it on a compiled build and a quiet machine.
"""

import argparse
import asyncio
import itertools
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter
from uuid import uuid4

import psutil

from descent_lease.client import Api, Room, RoomApi
from tests.support.server import ServerProcess

SCENE_COUNTS = (5, 50)
PARTY = {uuid4(): uuid4() for _ in range(4)}  # Each character's id gives its player's.


def build(room: RoomApi, maps: list[Path], count: int) -> None:
    characters = [{"id": id, "x": 512, "y": 512, "owners": [who]} for id, who in PARTY.items()]
    room.put({"width": 8192, "height": 8192, "entities": characters})
    for n, path in zip(range(1, count), itertools.cycle(maps)):
        room.import_map(path, scene=f"scene-{n}")


def seat(server: ServerProcess, room: str) -> Room:
    return Room(server.url, room, server.token("player", room, next(iter(PARTY.values()))))


async def time_travel(server: ServerProcess, room: RoomApi, scene: str) -> float:
    """It runs from the GM's call to a player's snapshot, in a scene that nobody was watching."""
    async with seat(server, room.id) as player:
        started = perf_counter()
        sending = asyncio.create_task(asyncio.to_thread(room.send, PARTY, scene))
        await player.wait_for(lambda: player.scene == scene, timeout=60)
        took = perf_counter() - started
        await sending
    return took


async def time_load(server: ServerProcess, api: Api, room: str) -> tuple[float, int]:
    """Return the time to a player's snapshot after a restart, and the memory that it added."""
    server.stop()
    server.start()
    api.room("warm-up").put({"width": 1, "height": 1})
    async with seat(server, "warm-up"):
        process = psutil.Process(server.process.pid)
        before, started = process.memory_info().rss, perf_counter()
        async with seat(server, room):
            return perf_counter() - started, process.memory_info().rss - before


async def measure(server: ServerProcess, maps: list[Path]) -> None:
    api = Api(server.url, server.token("admin"))
    build(room := api.room("travel"), maps, 1 + len(maps))
    print("| travel to | walls | ms to the snapshot |\n| --- | --- | --- |")
    for path, scene in zip(maps, room.scenes()[1:], strict=True):
        took = await time_travel(server, room, scene["id"])
        print(f"| {path.name} | {scene['walls']:,} | {1e3 * took:.0f} |")
    print("\n| scenes | walls | ms to load and join | MB |\n| --- | --- | --- | --- |")
    for count in SCENE_COUNTS:
        build(room := api.room(f"scenes-{count}"), maps, count)
        room.send(PARTY, "scene-1")
        walls = sum(scene["walls"] for scene in room.scenes())
        loads = [await time_load(server, api, room.id) for _ in range(3)]
        took, memory = map(median, zip(*loads, strict=True))
        print(f"| {count} | {walls:,} | {1e3 * took:.0f} | {memory / 1e6:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="+", type=Path, metavar="MAP")
    maps = parser.parse_args().maps
    with tempfile.TemporaryDirectory() as folder, ServerProcess(Path(folder, "data")) as server:
        asyncio.run(measure(server, maps))


if __name__ == "__main__":
    main()
