"""Run Schemathesis against a server of our own, as an admin, a GM and a player.

    pip install schemathesis
    python -m bench.faults.fuzz_api [--examples 50] [--seed 1] [--schemathesis PROGRAM]

It exits with 1 on any 500, any answer that the OpenAPI description does not describe, or any
traceback in the server's log.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.support.server import ServerProcess
from tests.support.table import ANA, DOOR, GM, HERO, document

CONFIG = """
[parameters]
"query.wait" = 0

# Some rules are beyond JSON Schema, such as a file's content, and ids that must differ or match.
[[operations]]
include-operation-id-regex = "put_picture|import_map|put_room|put_entity|change_entity"
checks.positive_data_acceptance.enabled = false
"""
# Random ids find no room, so most passes are held to a real one, and one to real things in it.
THINGS = {"id": HERO, "entity": HERO, "index": str(DOOR)}
KEEP_ROOM = "delete_room|archive_room"
KEEP_THINGS = f"{KEEP_ROOM}|put_room|import_map|replace_walls|remove_entity|check_out"
PASSES = [
    ("admin", None, "^$"),
    ("gm", {}, KEEP_ROOM),
    ("gm", THINGS, KEEP_THINGS),
    ("player", THINGS, KEEP_THINGS),
]


def pin(spec, values):
    """Write these path parameters into the description's paths."""
    for path in list(spec["paths"]):
        operations = spec["paths"].pop(path)
        for name, value in values.items():
            path = path.replace(f"{{{name}}}", value)
        for operation in operations.values():
            parameters = operation.get("parameters", [])
            operation["parameters"] = [each for each in parameters if each["name"] not in values]
        spec["paths"][path] = operations


def fuzz(server, options, room, role, pinned, excluded):
    admin = {"Authorization": f"Bearer {server.token('admin')}"}
    httpx.put(f"{server.url}/api/rooms/{room}", json=document(), headers=admin).raise_for_status()
    config = server.data.with_name("schemathesis.toml")
    config.write_text(CONFIG)
    spec = httpx.get(f"{server.url}/openapi.json").json()
    if pinned is not None:
        pin(spec, pinned | {"room": room})
    config.with_name("openapi.json").write_text(json.dumps(spec))
    token = server.token(role, room, ANA if role == "player" else GM)
    command = [
        *(options.schemathesis, "--config-file", config, "run", "openapi.json"),
        *("--url", server.url, "--header", f"Authorization: Bearer {token}"),
        *("--request-timeout", "60", "--exclude-operation-id-regex", excluded),
        *("--max-examples", str(options.examples), "--seed", str(options.seed)),
        *("--max-redirects", "0", "--warnings", "off", "--suppress-health-check", "all"),
        "--no-shrink",
    ]
    return subprocess.run(command, cwd=config.parent, timeout=1800).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--schemathesis", default="schemathesis")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ServerProcess(Path(folder, "data")) as server:
        failed = [fuzz(server, options, f"room-{n}", *each) for n, each in enumerate(PASSES)]
        if "Traceback" in server.log():
            sys.exit(server.log())
    sys.exit(any(failed))


if __name__ == "__main__":
    main()
