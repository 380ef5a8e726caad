"""What a run found. These fields are also the keys of the JSON output."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field

import numpy as np


@dataclass
class Latency:
    """In milliseconds."""

    count: int
    p50: float
    p99: float
    p999: float
    max: float


def summarise(seconds: Iterable[float]) -> Latency | None:
    samples = np.fromiter(seconds, float)
    if not samples.size:
        return None
    ranks = np.quantile(samples, [0.5, 0.99, 0.999, 1], method="inverted_cdf")
    return Latency(samples.size, *(round(1000 * float(rank), 3) for rank in ranks))


@dataclass
class Faults:
    """Counted over the whole run, its warm-up included. All are zero on a sound server."""

    double_grants: int = 0
    lost_moves: int = 0
    leaks: int = 0
    # An overloaded server also earns these: leases run out, and answers come too late.
    failed_drags: int = 0
    unanswered: int = 0
    disconnects: int = 0

    def __bool__(self) -> bool:
        return any(astuple(self))

    @property
    def broke_a_rule(self) -> bool:
        return bool(self.double_grants or self.lost_moves or self.leaks)


@dataclass
class Result:
    load: str
    rooms: int
    density: int
    connections: int
    seconds: float

    grant_ms: Latency | None
    commit_ms: Latency | None
    observer_ms: Latency | None
    join_ms: Latency | None
    # From being told that the map changed to having it, with its changed tiles.
    map_ms: Latency | None

    # From the server's metrics, each rounded up to a bucket's edge.
    tick_lag_ms: Latency | None
    tick_ms: Latency | None
    store_ms: Latency | None
    late_ticks: int | None

    # A share is of one core. Room-ticks are counted by the clock, as rooms x 20 a second.
    cpu_share: float
    cpu_us_per_room_tick: float
    memory_bytes: int
    # Growth since before the rooms were made, so each connection bears its share of its room.
    memory_bytes_per_connection: float

    # What the generator received and sent.
    rows_per_second: float
    commands_per_second: float
    messages_per_second: float
    reads_per_second: float
    bytes_in_per_second: float
    bytes_out_per_second: float

    generator_lag_ms: Latency | None
    generator_cpu_share: float
    generator_limited: bool
    # What every other program took; known only for a server on this machine.
    other_cpu_share: float | None

    faults: Faults
    warnings: list[str] = field(default_factory=list)
