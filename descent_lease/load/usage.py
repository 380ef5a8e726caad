"""What the server, the generator and the rest of the machine have used, up to one moment."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import psutil
from prometheus_client.parser import text_string_to_metric_families

from descent_lease.core.errors import Unavailable


@dataclass
class Usage:
    at: float
    generator_cpu: float
    machine_idle: float
    # From the operating system, for a server that the harness started: CPU seconds, and bytes.
    local: tuple[float, int] | None
    # Kept as text until the run is over, since parsing it would stall the generator.
    metrics: str = ""

    @classmethod
    def now(cls, processes: list[psutil.Process]) -> "Usage":
        try:
            cpu = sum(sum(process.cpu_times()[:4]) for process in processes)
            memory = sum(process.memory_info().rss for process in processes)
        except psutil.NoSuchProcess:
            raise Unavailable("the server exited during the run") from None
        machine = psutil.cpu_times()
        idle = machine.idle + getattr(machine, "iowait", 0)
        local = (cpu, memory) if processes else None
        return cls(time.perf_counter(), time.process_time(), idle, local)

    @property
    def server_cpu(self) -> float:
        return self.local[0] if self.local else self._required("process_cpu_seconds_total")

    @property
    def server_memory(self) -> int:
        return self.local[1] if self.local else int(self._required("process_resident_memory_bytes"))

    def samples(self, name: str) -> dict[float, float]:
        """A metric's values by bucket edge, summed over other labels. No edge is infinity."""
        values: dict[float, float] = {}
        for family in text_string_to_metric_families(self.metrics):
            for sample in family.samples:
                if sample.name == name:
                    edge = float(sample.labels.get("le", "inf"))
                    values[edge] = values.get(edge, 0) + sample.value
        return values

    def _required(self, name: str) -> float:
        if not (values := self.samples(name)):
            raise Unavailable(f"the server's /metrics has no {name}")
        return values[math.inf]


def counted_between(before: Usage, after: Usage, counter: str) -> int | None:
    old, new = before.samples(counter), after.samples(counter)
    return round(new[math.inf] - old.get(math.inf, 0)) if new else None


def observed_between(before: Usage, after: Usage, histogram: str) -> Iterator[float]:
    """Each observation as its bucket's upper edge; those past the last edge, as twice it."""
    old, new = before.samples(histogram + "_bucket"), after.samples(histogram + "_bucket")
    below, last_edge = 0, 0.0
    for edge in sorted(new):
        total = round(new[edge] - old.get(edge, 0))
        yield from repeat(edge if edge < math.inf else 2 * last_edge, total - below)
        below, last_edge = total, edge
