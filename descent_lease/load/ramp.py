"""The search for the most rooms that a server holds."""

from collections.abc import Callable
from dataclasses import dataclass

from descent_lease.load.result import Result

MAX_GRANT_P99_MS = 10
MAX_MAP_P50_MS = 150
# The search ends when the counts that held and that did not are this close.
PRECISION = 0.1


@dataclass
class Ramp:
    load: str
    most_rooms: int
    # What stopped it: server, generator or max-rooms. With the last two, it may hold more.
    limited_by: str


def holds(result: Result) -> bool:
    quick = result.grant_ms is not None and result.grant_ms.p99 < MAX_GRANT_P99_MS
    keeps_up = result.map_ms is None or result.map_ms.p50 < MAX_MAP_P50_MS
    return quick and keeps_up and not result.late_ticks and not result.faults


def find_most_rooms(run: Callable[[int], Result], rooms: int, max_rooms: int) -> Ramp:
    """Double the rooms until a run fails, then halve the gap."""
    held, failed = 0, None
    rooms = min(rooms, max_rooms)
    while True:
        result = run(rooms)
        if holds(result):
            held = rooms
        else:
            failed = result
        if failed is None:
            if held == max_rooms:
                return Ramp(result.load, held, "max-rooms")
            rooms = min(2 * held, max_rooms)
        elif failed.rooms - held <= max(1, held * PRECISION):
            return Ramp(result.load, held, "generator" if failed.generator_limited else "server")
        else:
            rooms = (held + failed.rooms) // 2
