"""One timer ticks every room. Rooms are spread over phases, so no command waits for them all."""

import asyncio
from collections.abc import Callable
from time import monotonic, time
from typing import Final

from descent_lease.core.limits import MAX_UNSENT_BYTES, TICK_HZ
from descent_lease.core.room import Room
from descent_lease.server.sockets.websocket import RoomSocket

PHASES: Final = 10
PHASE_SECONDS: Final = 1.0 / TICK_HZ / PHASES
# Waking is not free, so the odd phases stay empty until the even ones have this many rooms.
_ROOMS_A_WAKE: Final = 32
# A tick half a period behind is late. The schedule then restarts: lost time is not made up.
LATE_SECONDS: Final = 0.5 / TICK_HZ
# The shortest delay that takes the event loop through a poll of its sockets.
_POLL_SECONDS: Final = 0.001


class Ticking:
    """A room on the ticker, with its connections."""

    def __init__(
        self, room: Room, sockets: list[RoomSocket], on_fault: Callable[[], object]
    ) -> None:
        self.room = room
        self.sockets = sockets
        self.on_fault = on_fault
        self.phase = 0

    def tick(self) -> None:
        world = self.room.world
        if world.leases.any_due(world.tick + 1):
            for socket in self.sockets:
                if socket.has_backlog:  # a renewal may be in it
                    socket.catch_up()
        self.room.tick()
        if world.tick % TICK_HZ == 0:
            now, unsent_limit = time(), MAX_UNSENT_BYTES + 2 * world.snapshot_bytes
            for socket in self.sockets:
                socket.check_liveness(now, unsent_limit)


class Ticker:
    def __init__(self, observe: Callable[[float, float], object]) -> None:
        """`observe` is given each phase's lag and duration, in seconds."""
        self.room_ticks = 0
        self.late_ticks = 0
        self._observe = observe
        self._phases: list[list[Ticking]] = [[] for _ in range(PHASES)]
        self._phase = 0
        self._due = 0.0
        self._stalled_for = 0.0
        self._loop = asyncio.get_running_loop()
        self._timer: asyncio.TimerHandle | None = None

    def add(self, ticking: Ticking) -> None:
        sizes = [len(rooms) + phase % 2 * _ROOMS_A_WAKE for phase, rooms in enumerate(self._phases)]
        ticking.phase = sizes.index(min(sizes))
        self._phases[ticking.phase].append(ticking)
        if self._timer is None:
            self._phase = ticking.phase
            self._due = monotonic() + PHASES * PHASE_SECONDS
            self._arm()

    def remove(self, ticking: Ticking) -> None:
        # A new list, as this can happen in the middle of the phase.
        rooms = self._phases[ticking.phase]
        self._phases[ticking.phase] = [other for other in rooms if other is not ticking]

    def _arm(self) -> None:
        delay = max(self._due - monotonic(), _POLL_SECONDS)
        self._timer = self._loop.call_later(delay, self._run_phase)

    def _run_phase(self) -> None:
        started = monotonic()
        lag = max(0.0, started - self._due)
        if lag > LATE_SECONDS and not self._stalled_for:
            # Read what arrived during the stall before anything expires.
            self._stalled_for, self._due = lag, started
            self._arm()
            return
        rooms = self._phases[self._phase]
        for ticking in rooms:
            try:
                ticking.tick()
            except Exception:
                ticking.on_fault()
        self.room_ticks += len(rooms)
        if self._stalled_for:
            self.late_ticks += len(rooms)
        self._observe(lag + self._stalled_for, monotonic() - started)
        self._stalled_for = 0.0
        self._timer = None
        for _ in range(PHASES):
            self._phase = (self._phase + 1) % PHASES
            self._due += PHASE_SECONDS
            if self._phases[self._phase]:
                self._arm()
                break
