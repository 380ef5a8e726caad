"""Results and progress on a terminal."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict

import rich.progress
from rich.console import Console
from rich.table import Table

from descent_lease.load.ramp import MAX_GRANT_P99_MS, Ramp
from descent_lease.load.result import Faults, Latency, Result
from descent_lease.load.run import Progress

REDRAW_SECONDS = 0.5


def plain_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextlib.contextmanager
def show_progress(title: str) -> Iterator[Progress]:
    """A bar on a terminal, and elsewhere one line. No thread draws it: that would cause stalls."""
    console = plain_console(stderr=True)
    if not console.is_terminal:
        console.print(title, soft_wrap=True)
        yield lambda *_: None
        return
    label = rich.progress.TextColumn("{task.description}", markup=False)
    columns = label, rich.progress.BarColumn(), rich.progress.TimeElapsedColumn()
    with rich.progress.Progress(
        *columns, console=console, auto_refresh=False, transient=True
    ) as bar:
        task = bar.add_task(title, total=1)
        drawn = "", 0.0

        def update(stage: str, done: float) -> None:
            nonlocal drawn
            if stage != drawn[0] or time.monotonic() > drawn[1] + REDRAW_SECONDS:
                drawn = stage, time.monotonic()
                bar.update(task, description=f"{title}: {stage}", completed=done, refresh=True)

        yield update


def _ranks(latency: Latency | None) -> str:
    if latency is None:
        return ""
    ranks = (latency.p50, latency.p99, latency.p999)
    return " / ".join(f"{ms:.2f}" if ms < 10 else f"{ms:.0f}" for ms in ranks)


def describe_faults(faults: Faults) -> str:
    found = [f"{count} {name.replace('_', ' ')}" for name, count in asdict(faults).items() if count]
    return "FAILED: " + ", ".join(found) if found else "passed"


def _cpu_a_drop(result: Result) -> str:
    if result.map_ms is None or result.commit_ms is None:
        return ""
    return f"{result.cpu_share * result.seconds * 1e3 / result.commit_ms.count:.1f}"


_ROWS: dict[str, Callable[[Result], str]] = {
    "rooms, connections": lambda r: f"{r.rooms:,}, {r.connections:,}",
    "density": lambda r: f"{r.density}" if r.density > 1 else "",
    "seconds": lambda r: f"{r.seconds:.1f}",
    "grant, ms": lambda r: _ranks(r.grant_ms),
    "commit, ms": lambda r: _ranks(r.commit_ms),
    "drag to observer, ms": lambda r: _ranks(r.observer_ms),
    "rejoin, ms": lambda r: _ranks(r.join_ms),
    "new map, ms": lambda r: _ranks(r.map_ms),
    "tick lag, ms at most": lambda r: _ranks(r.tick_lag_ms),
    "late ticks": lambda r: "" if r.late_ticks is None else f"{r.late_ticks:,}",
    "CPU a room-tick, µs": lambda r: "" if r.join_ms else f"{r.cpu_us_per_room_tick:,.1f}",
    "CPU a drop, ms": _cpu_a_drop,
    "CPU, of one core": lambda r: f"{r.cpu_share:.1%}",
    "memory, MB": lambda r: f"{r.memory_bytes / 1e6:,.1f}",
    "growth a connection, KB": lambda r: f"{r.memory_bytes_per_connection / 1e3:,.1f}",
    "rows delivered a second": lambda r: f"{r.rows_per_second:,.0f}" if r.rows_per_second else "",
    "server writes a second": lambda r: f"{r.reads_per_second:,.0f}",
    "server sent, KB/s": lambda r: f"{r.bytes_in_per_second / 1e3:,.0f}",
    "server received, KB/s": lambda r: f"{r.bytes_out_per_second / 1e3:,.0f}",
    "generator lag, ms": lambda r: _ranks(r.generator_lag_ms),
    "generator CPU": lambda r: f"{r.generator_cpu_share:.0%}",
    "checks": lambda r: describe_faults(r.faults),
}


def print_result(console: Console, result: Result) -> None:
    table = Table(title=result.load, caption="latencies are p50 / p99 / p99.9", show_header=False)
    table.add_column()
    table.add_column(justify="right")
    for label, show in _ROWS.items():
        if value := show(result):
            table.add_row(label, value)
    console.print(table)
    for warning in result.warnings:
        console.print(f"warning: {warning}", style="yellow")


def print_steps(console: Console, results: list[Result]) -> None:
    """Runs of one load at several sizes, a line each."""
    table = Table(title=results[0].load, caption="latencies are p50 / p99 / p99.9")
    labels = ["rejoin, ms" if results[0].join_ms else "grant, ms", "late ticks", "CPU, of one core"]
    labels += ["new map, ms"] * bool(results[0].map_ms) + ["memory, MB", "checks"]
    for label in ["rooms", *labels]:
        table.add_column(label, justify="right", no_wrap=label.endswith("ms"))
    results = sorted(results, key=lambda result: result.rooms)
    for result in results:
        table.add_row(f"{result.rooms:,}", *(_ROWS[label](result) for label in labels))
    console.print(table)
    for result in results:
        for warning in result.warnings:
            console.print(f"warning: at {result.rooms} rooms, {warning}", style="yellow")


def describe_ramp(ramp: Ramp) -> str:
    rule = f"with p99 grant latency under {MAX_GRANT_P99_MS} ms and no late tick"
    more = {
        "server": "",
        "generator": " It may hold more: the generator could not keep up.",
        "max-rooms": " It may hold more: raise --max-rooms.",
    }
    return f"The server held {ramp.most_rooms} {ramp.load} rooms {rule}.{more[ramp.limited_by]}"
