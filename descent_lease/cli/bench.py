"""`descent-lease bench`: load a server through the public protocol, and check what it does."""

import json
import signal
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from descent_lease.cli.options import DEFAULT_DATA, fail, option
from descent_lease.core import limits
from descent_lease.load.loads import LOADS, Settings

DEFAULTS = Settings()


class LoadName(StrEnum):
    tables = "tables"
    crypt = "crypt"
    explore = "explore"
    arena = "arena"
    idle = "idle"
    contention = "contention"
    storm = "storm"
    all = "all"


def command(
    names: Annotated[
        list[LoadName] | None, typer.Argument(metavar="LOAD", help="Default: tables.")
    ] = None,
    url: Annotated[
        str | None, option("url", "Load this running server, and not a fresh one.")
    ] = None,
    data: Annotated[Path, option("data", "With --url: the folder with its secret.")] = DEFAULT_DATA,
    seconds: Annotated[
        float | None,
        option("seconds", "How long to measure: 10, or 15 if idle.", min=0.5, max=3600),
    ] = None,
    warmup: Annotated[
        float, option("warmup", "Seconds of load before that.", min=0, max=600)
    ] = DEFAULTS.warmup,
    rooms: Annotated[int | None, option("rooms", "Rooms in the load.", min=1, max=20_000)] = None,
    viewers: Annotated[
        int | None, option("viewers", "Viewers in a room.", min=1, max=limits.MAX_CONNECTIONS)
    ] = None,
    dragging: Annotated[
        int | None, option("dragging", "Viewers dragging at once in a room.", min=0)
    ] = None,
    density: Annotated[
        int, option("density", "Multiply a room's creatures and fixed lights.", min=1, max=100)
    ] = 1,
    map_file: Annotated[
        Path | None, option("map", "Use this map file's walls.", exists=True, dir_okay=False)
    ] = None,
    seed: Annotated[int, option("seed", "Decides the maps and the drags.")] = DEFAULTS.seed,
    ramp: Annotated[bool, option("ramp", "Find the most rooms that the server holds.")] = False,
    max_rooms: Annotated[int, option("max-rooms", "Where a ramp stops.", min=1)] = 2000,
    plot: Annotated[
        Path | None,
        option("plot", "Draw latency against rooms in this SVG file.", dir_okay=False),
    ] = None,
    as_json: Annotated[bool, option("json", "Print JSON in place of tables.")] = False,
    unpinned: Annotated[bool, option("no-pin", "Let a fresh server use every core.")] = False,
) -> None:
    """Measure latency, CPU and memory under load. Exits 1 if a check fails."""
    from descent_lease.load import report
    from descent_lease.load.plot import plot_svg
    from descent_lease.load.series import UNCOMPILED, Series, describe_machine, is_compiled
    from descent_lease.load.target import Target
    from descent_lease.tokens import load_secret

    chosen = LOADS if LoadName.all in (names or []) else names or [LoadName.tables]
    loads = [LOADS[name].resized(rooms, viewers, dragging, density) for name in chosen]
    if (ramp or plot) and len(loads) > 1:
        fail("--ramp and --plot take one load")
    if ramp and not loads[0].dragging:
        fail(f"a ramp goes by grant latency, and nobody drags in this {loads[0].name} load")
    if plot and not plot.parent.is_dir():
        fail(f"cannot write {plot}: there is no such folder")
    if url and not url.startswith(("http://", "https://")):
        fail("--url must start with http:// or https://")
    scene = None
    if map_file:
        from descent_lease.maps.convert import convert

        with map_file.open("rb") as stream:
            scene = convert(stream.read(limits.MAX_FILE_BYTES + 1)).room.main
    remote = Target(url, load_secret(data)) if url else None
    series = Series(Settings(seconds, warmup, seed, scene), remote, pin=not unpinned)
    if not remote and not is_compiled():
        typer.echo(f"warning: {UNCOMPILED}", err=True)
    # So that the server is stopped, or the rooms deleted, on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    console, found = report.plain_console(), None
    console.quiet = as_json
    if ramp:
        found = series.ramp(loads[0], max_rooms)
        report.print_steps(console, series.results)
        console.print(report.describe_ramp(found))
    elif plot:
        series.sweep(loads[0])
        report.print_steps(console, series.results)
    else:
        for load in loads:
            report.print_result(console, series.run(load))
    if as_json:
        results = [asdict(result) for result in series.results]
        summary = {"machine": describe_machine(), "results": results}
        typer.echo(json.dumps(summary | {"ramp": found and asdict(found)}, indent=2))
    if plot:
        plot.write_text(plot_svg(series.results), "utf-8")
    # A ramp overloads the server on purpose, so only a broken rule fails it.
    if any(r.faults.broke_a_rule if ramp else r.faults for r in series.results):
        raise typer.Exit(1)
