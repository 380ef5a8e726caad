"""Turns the record of a run into figures, faults and doubts about the run itself."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import psutil

from descent_lease.core.codes import RELEASE, REQUEST
from descent_lease.core.data import Json
from descent_lease.core.limits import TICK_HZ
from descent_lease.load import checks
from descent_lease.load.dialect import Dialect
from descent_lease.load.pages import Page
from descent_lease.load.plan import Plan
from descent_lease.load.result import Faults, Result, summarise
from descent_lease.load.script import Attempt, Sitting, Step
from descent_lease.load.usage import Usage, counted_between, observed_between

# Past either, the generator's own queue shows in the latencies.
MAX_GENERATOR_LAG_MS = 5
MAX_GENERATOR_CPU_SHARE = 0.85
# Of one core.
MAX_OTHER_CPU_SHARE = 0.2
# About how many places are tested for sight; the canaries are searched for everywhere.
SIGHT_SAMPLES = 30_000
# Where nothing moves, only about this many connections' snapshots are decoded.
STILL_CONNECTIONS = 500


class Record(NamedTuple):
    plan: Plan
    dialect: Dialect
    sittings: list[Sitting]
    script: list[Step]
    origin: float  # when the script began
    empty: Usage  # before there were rooms
    before: Usage
    after: Usage
    timelines: dict[str, list[Json]]
    dropped: list[str]  # why, for each connection that the server ended
    pages: list[Page]


def judge(record: Record, progress: Callable[[float], None]) -> Result:
    load, before, after = record.plan.load, record.before, record.after
    opens, closes, seconds = before.at, after.at, after.at - before.at
    links = [seat.link for sitting in record.sittings for seat in sitting.seats]
    attempts = [attempt for sitting in record.sittings for attempt in sitting.attempts]
    faults, rows, delays = _check(record, progress)

    def within(times: Sequence[float]) -> range:
        return range(bisect_left(times, opens), bisect_left(times, closes))

    def latencies(verb: int, step: int, chosen: list[Attempt]) -> Iterator[float]:
        for attempt in chosen:
            if verb in attempt.answers and opens <= attempt.sent[step] < closes:
                yield attempt.answers[verb][0] - attempt.sent[step]

    lag = summarise(
        attempt.sent[step] - record.origin - attempt.drag.due(step)
        for attempt in attempts
        for step in within(attempt.sent)
    )
    steps = [
        step
        for step in record.script
        if opens <= record.origin + step.due < closes
        and (step.verb == REQUEST or not step.attempt.refused)
    ]
    updates = [update for page in record.pages for update in page.updates]
    reads = [link.sizes[read] for link in links for read in within(link.read_times)]
    cpu_share = (after.server_cpu - before.server_cpu) / seconds
    generator_share = (after.generator_cpu - before.generator_cpu) / seconds
    busy_share = (psutil.cpu_count() or 1) - (after.machine_idle - before.machine_idle) / seconds
    result = Result(
        load=load.name,
        rooms=load.rooms,
        density=load.density,
        connections=len(links),
        seconds=seconds,
        grant_ms=summarise(latencies(REQUEST, 0, attempts)),
        commit_ms=summarise(latencies(RELEASE, -1, [a for a in attempts if a.finalised])),
        observer_ms=summarise(delays),
        join_ms=summarise(link.joined_at - opens for link in links if load.storm),
        map_ms=summarise(done - told for told, done in updates if opens <= told < closes),
        tick_lag_ms=summarise(observed_between(before, after, "descent_lease_tick_lag_seconds")),
        tick_ms=summarise(observed_between(before, after, "descent_lease_tick_seconds")),
        store_ms=summarise(observed_between(before, after, "descent_lease_commit_seconds")),
        late_ticks=counted_between(before, after, "descent_lease_late_ticks_total"),
        cpu_share=cpu_share,
        cpu_us_per_room_tick=cpu_share * 1e6 / (load.rooms * TICK_HZ),
        memory_bytes=after.server_memory,
        memory_bytes_per_connection=(after.server_memory - record.empty.server_memory) / len(links),
        rows_per_second=rows / seconds,
        commands_per_second=sum(step.verb is not None for step in steps) / seconds,
        messages_per_second=sum(len(within(link.times)) for link in links) / seconds,
        reads_per_second=len(reads) / seconds,
        bytes_in_per_second=sum(reads) / seconds,
        bytes_out_per_second=sum(len(step.frames) for step in steps) / seconds,
        generator_lag_ms=lag,
        generator_cpu_share=generator_share,
        generator_limited=generator_share > MAX_GENERATOR_CPU_SHARE
        or (lag is not None and lag.p99 > MAX_GENERATOR_LAG_MS),
        other_cpu_share=max(0, busy_share - cpu_share - generator_share) if after.local else None,
        faults=faults,
    )
    result.warnings = [*_doubts(result), *sorted(set(record.dropped))]
    return result


def _check(record: Record, progress: Callable[[float], None]) -> tuple[Faults, int, list[float]]:
    load, dialect = record.plan.load, record.dialect
    faults = Faults(disconnects=len(record.dropped))
    faults.unanswered += sum(page.is_behind for page in record.pages)
    window = record.before.at, record.after.at
    sight_stride = 1 + len(record.script) * load.viewers // SIGHT_SAMPLES
    rows, delays = 0, []
    for done, sitting in enumerate(record.sittings):
        progress(done / len(record.sittings))
        faults.unanswered += sum(len(seat.awaiting) for seat in sitting.seats)
        if not dialect.has_rules:
            continue
        expected = [a for a in sitting.attempts if not (load.contested and a.refused)]
        faults.failed_drags += sum(not attempt.finalised for attempt in expected)
        faults.double_grants += checks.double_grants(sitting.attempts)
        timeline = record.timelines.get(sitting.plan.id, [])
        faults.lost_moves += checks.lost_moves(sitting.attempts, timeline)
        faults.leaks += checks.canary_leaks(sitting, dialect)
        if sitting.attempts or done * load.viewers < STILL_CONNECTIONS:
            observed = checks.observe(sitting, dialect, window, sight_stride)
            faults.leaks += observed.sight_leaks
            rows += observed.rows
            delays += observed.delays
    return faults, rows, delays


def _doubts(result: Result) -> Iterator[str]:
    if result.generator_limited:
        used = f"it used {result.generator_cpu_share:.0%} of a core"
        lag = result.generator_lag_ms
        late = f" and sent {lag.p99:.1f} ms late at p99" if lag else ""
        yield f"the generator was the bottleneck, so latencies are overstated: {used}{late}"
    if (other := result.other_cpu_share or 0) > MAX_OTHER_CPU_SHARE:
        yield f"other programs used {other:.0%} of a core, so the figures are noisy"
