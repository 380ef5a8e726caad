"""Sends a plan's messages when they are due, whatever the server has or has not answered."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import NamedTuple

from descent_lease.core.codes import RELEASE, RENEW, REQUEST
from descent_lease.core.limits import LEASE_TICKS
from descent_lease.load.dialect import Answer, Dialect
from descent_lease.load.link import Link, masked
from descent_lease.load.plan import Drag, RoomPlan

# The event loop's timers are no finer, and asking for less would spin.
TIMER_SECONDS = 0.001


@dataclass(slots=True)
class Attempt:
    """What became of one planned drag."""

    drag: Drag
    sent: list[float] = field(default_factory=list)  # when each step left
    # When each verb was last answered, and how.
    answers: dict[int, tuple[float, Answer]] = field(default_factory=dict)
    refused: bool = False

    @property
    def released_at(self) -> float | None:
        return self.sent[-1] if len(self.sent) > len(self.drag.path) else None

    @property
    def granted(self) -> bool:
        return REQUEST in self.answers and not self.refused

    @property
    def finalised(self) -> bool:
        return RELEASE in self.answers and self.answers[RELEASE][1].finalised


class Connection:
    """A viewer's connection, and its commands that await an answer."""

    def __init__(self, link: Link, dialect: Dialect) -> None:
        self.link = link
        self.awaiting: dict[int, tuple[Attempt, int]] = {}
        self.commands = 0
        self._dialect = dialect

    def expect(self, correlation: int, attempt: Attempt, verb: int) -> None:
        self.awaiting[correlation] = attempt, verb
        self.link.listener = self._hear

    def _hear(self, message: bytes, now: float) -> None:
        answer = self._dialect.answer(message)
        if answer is None or answer.correlation not in self.awaiting:
            return
        attempt, verb = self.awaiting.pop(answer.correlation)
        attempt.answers[verb] = now, answer
        if verb == REQUEST:
            attempt.refused = not answer.granted
        if not self.awaiting:
            self.link.listener = None


class Sitting(NamedTuple):
    """One room's part in a run. `seats` matches the plan's viewers."""

    plan: RoomPlan
    seats: list[Connection]
    attempts: list[Attempt]


class Step(NamedTuple):
    due: float
    seat: Connection
    attempt: Attempt
    frames: bytes
    verb: int | None
    correlation: int


def write_script(sittings: list[Sitting], dialect: Dialect) -> list[Step]:
    """Encode and frame everything now, so that the run has only to write it."""
    steps = [
        step
        for sitting in sittings
        for attempt in sitting.attempts
        for step in _steps(attempt, sitting.seats[attempt.drag.viewer], dialect)
    ]
    return sorted(steps, key=lambda step: step.due)


def _steps(attempt: Attempt, seat: Connection, dialect: Dialect) -> Iterator[Step]:
    drag = attempt.drag
    key, last = dialect.key(drag.entity), len(drag.path)
    verbs = dict.fromkeys(range(0, last, LEASE_TICKS // 2), RENEW) | {0: REQUEST, last: RELEASE}
    for step in range(last + 1):
        frames = masked(dialect.position(key, *drag.path[step - 1])) if step else b""
        if verb := verbs.get(step):
            seat.commands += 1
            frames += masked(dialect.command(verb, key, seat.commands))
        yield Step(drag.due(step), seat, attempt, frames, verb, seat.commands)


async def play(script: list[Step], origin: float) -> None:
    for due, seat, attempt, frames, verb, correlation in script:
        while (wait := origin + due - perf_counter()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(max(wait, TIMER_SECONDS))
        if attempt.refused:
            continue
        if verb:
            seat.expect(correlation, attempt, verb)
        attempt.sent.append(perf_counter())
        seat.link.write(frames)
