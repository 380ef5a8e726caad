"""Joining and dragging, through the Python and TypeScript clients."""

import json
import subprocess
from pathlib import Path

import descent_lease
from bench.features.fixture import ROOM, Fixture
from bench.features.timing import ROUNDS, timed_async


async def join(fixture: Fixture) -> None:
    async with fixture.client():
        pass


async def measure(fixture: Fixture) -> dict[str, float]:
    hero = fixture.hero
    async with fixture.client() as room:

        async def move(n: int) -> None:
            async with room.drag(hero.id) as drag:
                await drag.move(hero.x + 1 + n, hero.y)

        return {
            "Python client: join and leave": await timed_async(lambda _: join(fixture)),
            "Python client: grab, move and drop": await timed_async(move),
        }


def measure_typescript(fixture: Fixture) -> dict[str, float]:
    module = Path(descent_lease.__file__).with_name("static") / "descent-lease.js"
    options = {"url": fixture.server.url, "room": ROOM, "token": fixture.token()}
    given = {"module": str(module), "options": options, "id": fixture.hero.id, "rounds": ROUNDS}
    command = ["node", "--experimental-websocket", str(Path(__file__).with_name("client.mjs"))]
    times = json.loads(subprocess.check_output(command, input=json.dumps(given).encode()))
    return {f"TypeScript client: {name}": value for name, value in times.items()}
