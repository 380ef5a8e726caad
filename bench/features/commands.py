"""The command line, from the start of its process to the end."""

import json
import os
import subprocess
import sys
from pathlib import Path

from bench.features.fixture import ROOM, Fixture
from bench.features.timing import timed
from tests.support.server import ServerProcess

ROUNDS = 7


def _time(server: ServerProcess, *arguments: object) -> float:
    command = [sys.executable, "-m", "descent_lease", *map(str, arguments)]
    settings = {"SECRET": server.secret, "URL": server.url, "ROOM": ROOM}
    environment = os.environ | {f"DESCENT_LEASE_{key}": value for key, value in settings.items()}
    return timed(
        lambda _: subprocess.run(command, env=environment, capture_output=True, check=True), ROUNDS
    )


def measure(fixture: Fixture, folder: Path) -> dict[str, float]:
    file = folder / "room.json"
    file.write_text(json.dumps(fixture.document))
    return {
        "`descent-lease --help`": _time(fixture.server, "--help"),
        "`descent-lease token`": _time(fixture.server, "token", "--role=gm"),
        "`descent-lease gm entities`": _time(fixture.server, "gm", "entities"),
        "`descent-lease gm hide`": _time(fixture.server, "gm", "hide", "Creature 20"),
        "`descent-lease convert`: a room file": _time(fixture.server, "convert", file),
    }


def measure_map(server: ServerProcess, path: Path) -> tuple[float, float]:
    return _time(server, "convert", path), _time(server, "import", path)
