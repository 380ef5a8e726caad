"""Time each feature through the interface that people use, in a usual room and one ten times it.

    python -m bench.features [MAP ...]

It prints Markdown tables of median milliseconds. Each MAP is also converted and imported. Run it
on a compiled build and a quiet machine, with Node.js on PATH.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

from bench.features import commands, routes, sockets, timeline
from bench.features.fixture import Fixture
from tests.support.server import ServerProcess

SCALES = (1, 10)


async def time_room(folder: Path, scale: int) -> dict[str, float]:
    with ServerProcess(folder / f"data-{scale}") as server:
        fixture = Fixture(server, scale)
        async with fixture.seated():
            times = await sockets.measure(fixture)
            times |= await asyncio.to_thread(sockets.measure_typescript, fixture)
            times |= await asyncio.to_thread(routes.measure, fixture)
            times |= await asyncio.to_thread(commands.measure, fixture, folder)
        return times | await timeline.measure(fixture)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="*", type=Path, metavar="MAP")
    maps = parser.parse_args().maps
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (asyncio.run(time_room(Path(folder), scale)) for scale in SCALES)
        print("| feature | usual | ten times |\n| --- | --- | --- |")
        for name in usual:
            print(f"| {name} | {usual[name]:.3g} | {large[name]:.3g} |")
        print("\n| map | MB | `convert` | `import` |\n| --- | --- | --- | --- |")
        with ServerProcess(Path(folder, "data")) as server:
            for path in maps:
                converting, importing = commands.measure_map(server, path)
                size = path.stat().st_size / 1e6
                print(f"| {path.name} | {size:.2g} | {converting:.0f} | {importing:.0f} |")


if __name__ == "__main__":
    main()
