"""Prometheus metrics. The hot path only adds to plain counters, which a scrape reads."""

from collections.abc import Callable, Iterable, Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from descent_lease.core.codes import REJECTION_NAMES
from descent_lease.core.counters import Counters
from descent_lease.server.hosting.host import RoomHost
from descent_lease.server.hosting.ticker import Ticker

_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics(Collector):
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        self.sources: list[Callable[[], Iterable[Metric]]] = []
        self.commit = self._histogram("commit", "Time to commit one group of writes")
        self._tick = self._histogram("tick", "Time to tick one phase of rooms")
        self._tick_lag = self._histogram("tick_lag", "How long after its time a phase began")
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def _histogram(self, name: str, meaning: str) -> Histogram:
        name = f"descent_lease_{name}_seconds"
        return Histogram(name, meaning, buckets=_SECONDS, registry=self.registry)

    def observe_phase(self, lag: float, duration: float) -> None:
        self._tick_lag.observe(lag)
        self._tick.observe(duration)

    def collect(self) -> Iterator[Metric]:
        for source in self.sources:
            yield from source()


def room_metrics(
    hosts: dict[str, RoomHost], ticker: Ticker, counters: Counters
) -> Iterator[Metric]:
    running = [host for host in hosts.values() if host.is_running]
    connections = sum(len(host.sockets) for host in running)
    leases = sum(host.room.world.leases.count() for host in running)
    yield GaugeMetricFamily("descent_lease_rooms", "Rooms loaded", len(running))
    yield GaugeMetricFamily("descent_lease_connections", "WebSockets in rooms", connections)
    yield GaugeMetricFamily("descent_lease_leases", "Leases held", leases)
    yield CounterMetricFamily("descent_lease_room_ticks", "Room ticks run", ticker.room_ticks)
    yield CounterMetricFamily(
        "descent_lease_late_ticks", "Room ticks over half a tick late", ticker.late_ticks
    )
    answers = {"granted": counters.granted, "finalised": counters.finalised}
    answers |= dict(zip(REJECTION_NAMES, counters.rejected, strict=True))
    yield _counts("descent_lease_outcomes", "Outcomes of commands", "outcome", answers)
    ends = dict(zip(("finalised", "expired", "forced"), counters.revoked, strict=True))
    yield _counts("descent_lease_revocations", "LeaseRevoked messages", "reason", ends)


def _counts(name: str, meaning: str, label: str, counts: dict[str, int]) -> Metric:
    family = CounterMetricFamily(name, meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family
