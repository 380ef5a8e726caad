from types import SimpleNamespace

import pytest

from descent_lease.load.ramp import find_most_rooms
from descent_lease.load.result import Faults, summarise
from descent_lease.load.usage import Usage, observed_between


def test_percentiles_are_in_milliseconds_to_three_figures():
    latency = summarise(n / 1000 for n in range(1, 1001))
    found = latency.count, latency.p50, latency.p99, latency.p999, latency.max
    assert found == pytest.approx((1000, 500, 990, 999, 1000), rel=0.002)
    assert summarise([]) is None


def test_a_server_histogram_counts_only_what_happened_in_the_window():
    def usage(*counts):
        buckets = zip(("0.001", "0.01", "+Inf"), counts, strict=True)
        return Usage(0, 0, 0, None, "".join(f'lag_bucket{{le="{e}"}} {n}\n' for e, n in buckets))

    found = observed_between(usage(5, 9, 9), usage(7, 12, 13), "lag")
    assert list(found) == [0.001, 0.001, 0.01, 0.02]


def server_that_holds(capacity, **past_it):
    def run(rooms):
        sound = {"grant_ms": summarise([0.001]), "late_ticks": 0, "faults": Faults()}
        found = sound | {"generator_limited": False} | (past_it if rooms > capacity else {})
        return SimpleNamespace(load="tables", rooms=rooms, map_ms=None, **found)

    return run


@pytest.mark.parametrize("capacity", [0, 1, 40, 150, 777])
@pytest.mark.parametrize(
    "symptom", [{"late_ticks": 1}, {"grant_ms": summarise([0.011])}, {"faults": Faults(leaks=1)}]
)
def test_a_ramp_ends_within_a_tenth_of_the_capacity(capacity, symptom):
    ramp = find_most_rooms(server_that_holds(capacity, **symptom), 150, 2000)
    assert capacity / 1.1 <= ramp.most_rooms <= capacity
    assert ramp.limited_by == "server"


def test_a_ramp_says_when_the_server_was_not_the_limit():
    weary = server_that_holds(200, late_ticks=1, generator_limited=True)
    assert find_most_rooms(weary, 150, 2000).limited_by == "generator"
    capped = find_most_rooms(weary, 50, 180)
    assert (capped.most_rooms, capped.limited_by) == (180, "max-rooms")
