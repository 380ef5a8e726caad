"""Run Descent Lease, the Colyseus peer and the floor side by side. README.md gives the method."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from statistics import median
from typing import Annotated, NamedTuple

import typer
from colyseus.dialect import ColyseusDialect
from floor.dialect import FloorDialect
from rich.console import Console
from rich.table import Table

from descent_lease.cli.options import fail
from descent_lease.core.data import Json
from descent_lease.core.errors import Refused
from descent_lease.core.limits import TICK_HZ
from descent_lease.load.dialect import Dialect, LeaseDialect
from descent_lease.load.loads import LOADS, Load, Settings
from descent_lease.load.plan import make_plan
from descent_lease.load.report import describe_faults, plain_console, show_progress
from descent_lease.load.result import Result
from descent_lease.load.run import allow_connections, measure
from descent_lease.load.series import UNCOMPILED, describe_machine, is_compiled
from descent_lease.load.target import Command, launch, serve_command

HERE = Path(__file__).resolve().parent
OURS, PEER, FLOOR = "descent-lease", "colyseus", "floor"
NODE_MAJOR = 22

# Each server's rounds of one load.
Rounds = dict[str, list[Result]]


def _rank(field: str, rank: str) -> Callable[[Result], float | None]:
    return lambda result: getattr(getattr(result, field), rank, None)


FIGURES: dict[str, Callable[[Result], float | None]] = {
    "CPU a room-tick, µs": lambda r: None if r.join_ms else r.cpu_us_per_room_tick,
    "CPU, % of a core": lambda r: r.cpu_share * 100,
    "memory, MB": lambda r: r.memory_bytes / 1e6,
    "KB a connection": lambda r: r.memory_bytes_per_connection / 1e3,
    "grant p50, ms": _rank("grant_ms", "p50"),
    "grant p99, ms": _rank("grant_ms", "p99"),
    "commit p50, ms": _rank("commit_ms", "p50"),
    "commit p99, ms": _rank("commit_ms", "p99"),
    "observer p50, ms": _rank("observer_ms", "p50"),
    "observer p99, ms": _rank("observer_ms", "p99"),
    "rejoin p50, ms": _rank("join_ms", "p50"),
    "rejoin p99, ms": _rank("join_ms", "p99"),
    "late ticks": lambda r: r.late_ticks,
    "rows delivered/s": lambda r: r.rows_per_second or None,
    "writes/s": lambda r: r.reads_per_second,
    "sent, KB/s": lambda r: r.bytes_in_per_second / 1e3,
    "generator lag p99, ms": _rank("generator_lag_ms", "p99"),
    "generator CPU, %": lambda r: r.generator_cpu_share * 100,
}


class Goal(NamedTuple):
    loads: tuple[str, ...]
    figure: str
    limit: float
    relative: bool  # to the peer's figure


GOALS = [
    Goal(("tables", "arena"), "CPU a room-tick, µs", 0.5, relative=True),
    Goal(("tables",), "memory, MB", 0.5, relative=True),
    Goal(("tables", "arena"), "grant p99, ms", 0.5, relative=True),
    Goal(("tables", "arena"), "grant p99, ms", 5, relative=False),
    Goal(("idle",), "CPU, % of a core", 15, relative=False),
    Goal(("idle",), "KB a connection", 10, relative=False),
]


def build(*command: str | Path, cwd: Path | None = None) -> None:
    try:
        subprocess.run(command, cwd=cwd, stdout=sys.stderr, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        fail(f"cannot build a peer: {error}")


def prepare_peer(node: str) -> Json:
    """Install and compile it, and return the versions in use."""
    if not (found := shutil.which(node)):
        fail(f"{node} was not found; pass --node, or leave {PEER} out of --servers")
    version = subprocess.check_output([found, "--version"], text=True).strip()
    if int(version[1:].split(".")[0]) < NODE_MAJOR:
        fail(f"the peer needs Node.js {NODE_MAJOR} or newer, and {found} is {version}; pass --node")
    os.environ["PATH"] = f"{Path(found).absolute().parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["NODE_ENV"] = "production"
    folder = HERE / "colyseus"
    if not (folder / "node_modules").exists():
        build("npm", "ci", "--include=dev", cwd=folder)
    build("npm", "run", "--silent", "build", cwd=folder)
    core = json.loads((folder / "node_modules/@colyseus/core/package.json").read_bytes())
    return {"node": version, "colyseus": core["version"]}


def floor_traffic(ours: list[Result]) -> list[str]:
    """As many writes as Descent Lease last made on its ticks, and of the same mean size."""
    last = ours[-1]
    writes = last.reads_per_second - last.commands_per_second
    share = 0 if last.join_ms else writes / (last.connections * TICK_HZ)
    size = last.bytes_in_per_second / max(1, last.reads_per_second)
    return [str(min(1000, max(0, round(share * 1000)))), str(min(65535, max(12, round(size))))]


def run_rounds(
    load: Load, settings: Settings, servers: list[str], rounds: int, node: str, floor: Path
) -> Rounds:
    # The floor would grant everyone the contested entity, and so be sent far more. The peer has
    # no rules for light.
    sits_out = {FLOOR: load.contested or load.fetching, PEER: load.dark or load.fetching}
    results: Rounds = {name: [] for name in servers if not sits_out.get(name)}
    main = str(HERE / "colyseus/dist/src/main.js")
    launchers: dict[str, tuple[Command, Callable[[], Dialect]]] = {
        OURS: (serve_command, LeaseDialect),
        PEER: (lambda port, data: [node, main, str(port), str(data)], ColyseusDialect),
        FLOOR: (
            lambda port, _: [str(floor), str(port), *floor_traffic(results[OURS])],
            FloorDialect,
        ),
    }
    allow_connections(load.rooms * load.viewers)
    for n in range(rounds):
        plan = make_plan(load, settings._replace(seed=settings.seed + n))
        # Taking turns to go first cancels a steady drift in the machine's speed.
        for name in reversed(results) if n % 2 else results:
            command, dialect = launchers[name]
            with (
                show_progress(f"{load.name}, round {n + 1} of {rounds}, {name}") as progress,
                launch(command, dialect()) as target,
            ):
                results[name].append(measure(plan, target, progress))
    return results


def values(figure: str, results: list[Result]) -> list[float]:
    return [value for value in map(FIGURES[figure], results) if value is not None]


def ratios(figure: str, rounds: Rounds) -> list[float]:
    """Ours over the peer's, within each round."""
    ours, theirs = (values(figure, rounds.get(name, [])) for name in (OURS, PEER))
    return [a / b for a, b in zip(ours, theirs, strict=False) if b > 0]


def verdicts(load: str, rounds: Rounds) -> list[Json]:
    found = []
    for goal in GOALS:
        ours = values(goal.figure, rounds.get(OURS, []))
        reached = ratios(goal.figure, rounds) if goal.relative else ours
        if load in goal.loads and reached:
            found.append(
                {
                    "load": load,
                    "figure": goal.figure + (f", over {PEER}" if goal.relative else ""),
                    "limit": goal.limit,
                    "reached": median(reached),
                    "rounds": reached,
                    "met": median(reached) <= goal.limit,
                }
            )
    return found


def spread(found: list[float]) -> str:
    def show(value: float) -> str:
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"

    if not found:
        return ""
    extremes = f" ({show(min(found))}-{show(max(found))})" if len(found) > 1 else ""
    return show(median(found)) + extremes


def print_rounds(console: Console, load: Load, rounds: Rounds) -> None:
    title = f"{load.name}: {load.rooms} rooms of {load.viewers}"
    table = Table("", title=title, caption="median (least-most) of the rounds")
    for heading in [*rounds, f"over {PEER}"]:
        table.add_column(heading, justify="right")
    for figure in FIGURES:
        cells = [spread(values(figure, results)) for results in rounds.values()]
        if any(cells):
            table.add_row(figure, *cells, spread(ratios(figure, rounds)))
    console.print(table)
    for name, results in rounds.items():
        for n, result in enumerate(results, 1):
            for note in [describe_faults(result.faults)] * bool(result.faults) + result.warnings:
                console.print(f"{name}, round {n}: {note}", style="yellow")


def print_verdicts(console: Console, targets: list[Json]) -> None:
    table = Table("load", "figure", "at most", "reached", "", title="targets")
    for target in targets:
        cells = f"{target['limit']:g}", spread(target["rounds"])
        table.add_row(
            target["load"], target["figure"], *cells, "met" if target["met"] else "MISSED"
        )
    console.print(table)


def choose(option: str, text: str, known: list[str]) -> list[str]:
    names = known if text == "all" else text.split(",")
    if unknown := set(names) - set(known):
        fail(f"--{option}: {', '.join(sorted(unknown))} is not one of {', '.join(known)}, all")
    return [name for name in known if name in names]


def main(
    loads: Annotated[str, typer.Option(help="With commas, or all.")] = "tables,arena,idle",
    servers: Annotated[str, typer.Option(help="With commas.")] = f"{OURS},{PEER},{FLOOR}",
    rounds: Annotated[int, typer.Option(min=1)] = 3,
    seconds: Annotated[float | None, typer.Option(min=0.5, help="10, or 15 if idle.")] = None,
    warmup: Annotated[float, typer.Option(min=0, help="Lets the peer's JIT settle.")] = 5,
    rooms: Annotated[int | None, typer.Option(min=1, help="In place of the load's.")] = None,
    seed: int = 1,
    node: Annotated[str, typer.Option(help="The Node.js program for the peer.")] = "node",
    json_file: Annotated[
        typer.FileTextWrite | None, typer.Option("--json", help="Save every run in this file.")
    ] = None,
) -> None:
    """Compare the servers under the same loads. Exits 1 if a check fails."""
    names = choose("servers", servers, [OURS, PEER, FLOOR])
    chosen = [LOADS[n].resized(rooms, None, None) for n in choose("loads", loads, list(LOADS))]
    if FLOOR in names and OURS not in names:
        fail(f"the {FLOOR} repeats the traffic of {OURS}, so it cannot run without it")
    console, settings = plain_console(), Settings(seconds, warmup, seed)
    if not console.is_terminal:
        console.width = 120
    if OURS in names and not is_compiled():
        console.print(f"warning: {UNCOMPILED}", style="yellow")
    machine = describe_machine() | (prepare_peer(node) if PEER in names else {})
    console.print(", ".join(f"{name} {value}" for name, value in machine.items()))
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    measured: dict[str, Rounds] = {}
    with tempfile.TemporaryDirectory() as folder:
        floor = Path(folder, "floor")
        if FLOOR in names:
            build("cc", "-O2", "-Wall", "-Wextra", "-o", floor, HERE / "floor/floor.c")
        for load in chosen:
            try:
                measured[load.name] = run_rounds(load, settings, names, rounds, node, floor)
            except Refused as error:
                fail(str(error))
            print_rounds(console, load, measured[load.name])
    targets = [verdict for load, runs in measured.items() for verdict in verdicts(load, runs)]
    if targets:
        print_verdicts(console, targets)
    if json_file:
        summary = {"machine": machine, "targets": targets, "loads": measured}
        json.dump(summary, json_file, indent=2, default=asdict)
    if any(r.faults for runs in measured.values() for results in runs.values() for r in results):
        raise typer.Exit(1)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    app()
