"""Replays recorded claim traces through the real ledger, and compares after every step.

    python bench/check_claim_traces.py TRACES.json [--store postgresql://...]

The file has `ttl_hours`, `grace_hours` and `traces`. Each trace is a list of steps, with `op`,
`key` (a room), `owner`, `now_hours`, and the expected `outcome`, `detail`, `exit_code` and
`ledger_after`. Each step runs the `claims` command, in this process. `mark-solved` archives the
room. A --store must have no rooms or claims, and is left with none.
"""

import argparse
import asyncio
import json
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from typer.testing import CliRunner

from descent_lease.cli.claims import command
from descent_lease.core.data import Json
from descent_lease.core.state.room import room_of
from descent_lease.core.state.scene import Scene
from descent_lease.store.store import Store

START = datetime(2030, 1, 1, tzinfo=UTC)
HOUR = timedelta(hours=1)
VIEWER = "00000000-0000-0000-0000-000000000000"


class Replay:
    def __init__(self, store: Store, options: list[str]) -> None:
        self.store = store
        self.options = options

    def claims(self, *arguments: str) -> tuple[int, Any]:
        result = CliRunner().invoke(command, [*arguments, *self.options], catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout)

    async def step(self, step: Json) -> Json:
        """Run a step, and describe what happened in the trace's terms."""
        op, room = step["op"], step["key"]
        if op == "mark-solved":
            await self.store.create_room(room, VIEWER, room_of(Scene(1024, 1024)))
            await self.store.archive_room(room, VIEWER)
            exit_code, outcome, detail = None, "marked", {}
        else:
            given = {"room": room, "owner": step["owner"], "now": START + step["now_hours"] * HOUR}
            arguments = [f"--{name}={value}" for name, value in given.items() if value]
            exit_code, answer = self.claims(op, *arguments)
            outcome, detail = translate(op, answer)
        ledger = {claim["room"]: translate_claim(claim) for claim in self.claims("list")[1]}
        seen = {"outcome": outcome, "detail": detail, "exit_code": exit_code}
        return step | seen | {"ledger_after": ledger}

    async def agrees(self, number: int, trace: list[Json]) -> bool:
        try:
            for index, expected in enumerate(trace):
                if (seen := await self.step(expected)) != expected:
                    print(f"trace {number}, step {index}\n  want {expected}\n  got  {seen}")
                    return False
            return True
        finally:
            for room in {step["key"] for step in trace} - {None}:
                await self.store.delete_room(room)
                self.claims("free", f"--room={room}")


def translate(op: str, answer: Json) -> tuple[str, Json]:
    if op == "decide" and answer["decision"] == "rejected":
        holder = {"holder": answer["holder"]} if answer["holder"] else {}
        return f"rejected-{answer['reason']}", holder
    if op == "decide":
        return answer["decision"], {}
    if op == "pin":
        return "pinned-created" if answer["created"] else "pinned", {}
    if op == "free":
        return "freed" if answer["freed"] else "absent", {}
    return {"sweep": "swept", "release-solved": "released"}[op], answer


def translate_claim(claim: Json) -> Json:
    expires = claim["lease_expires_at"]
    hours = expires and (datetime.fromisoformat(expires) - START) / HOUR
    return {"owner": claim["owner"], "state": claim["state"], "expires_hours": hours}


async def check(recorded: Json, url: str | None, data: Path) -> bool:
    options = [f"--{name}={recorded[f'{name}_hours'] * 3600}" for name in ("ttl", "grace")]
    store = Store(url, data)
    try:
        replay = Replay(store, [*options, f"--data={data}", f"--store={url or ''}"])
        if await store.list_rooms("", 1) or replay.claims("list")[1]:
            print("error: the store is in use; give an empty database", file=sys.stderr)
            return False
        traces = recorded["traces"]
        agreed = sum([await replay.agrees(number, trace) for number, trace in enumerate(traces)])
    finally:
        await store.close()
    print(f"{agreed} of {len(traces)} traces agree ({sum(map(len, traces))} steps)")
    return agreed == len(traces)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("traces", type=Path)
    parser.add_argument("--store", help="an empty PostgreSQL database, in place of SQLite")
    arguments = parser.parse_args()
    recorded = json.loads(arguments.traces.read_text("utf-8"))
    with tempfile.TemporaryDirectory() as data:
        sys.exit(0 if asyncio.run(check(recorded, arguments.store, Path(data))) else 1)


if __name__ == "__main__":
    main()
