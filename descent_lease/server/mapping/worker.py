"""A process for slow work that rooms take turns at."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import TypeVar, TypeVarTuple

from descent_lease.core import limits
from descent_lease.core.errors import Overloaded, Unavailable
from descent_lease.server.processes import new_process

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# An idle process is ended after this long, which gives back its libraries and caches.
IDLE_SECONDS = 600


class Worker:
    """It runs one job at a time, and takes the rooms that have jobs waiting in rotation.

    The process starts on first use, so a node on which nobody asks for a map never has one. It may
    keep caches between jobs, but it can be replaced at any time.
    """

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._waiting: OrderedDict[str, deque[asyncio.Future[None]]] = OrderedDict()
        self._is_busy = False
        self._retirement: asyncio.TimerHandle | None = None

    async def run(
        self, room: str, function: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        """Call a module-level function in the process, and return or raise what it does."""
        await self._wait_for_turn(room)
        try:
            self._pool = self._pool or new_process()
            job = asyncio.wrap_future(self._pool.submit(function, *arguments))
        except (BrokenExecutor, OSError):
            self._retire()
            self._pass_turn()
            raise Unavailable("the server could not start its map process") from None
        # The turn passes when the job ends, even if the caller has stopped waiting for it.
        job.add_done_callback(self._job_ended)
        try:
            return await asyncio.shield(job)
        except (BrokenExecutor, MemoryError, OSError):
            raise Unavailable(
                "the server's map process failed, perhaps for lack of memory"
            ) from None

    async def close(self) -> None:
        if (pool := self._pool) is not None:
            self._pool = None
            await asyncio.to_thread(pool.shutdown)

    async def _wait_for_turn(self, room: str) -> None:
        if self._retirement is not None:
            self._retirement.cancel()
        if not self._is_busy:
            self._is_busy = True
            return
        waiting = self._waiting.setdefault(room, deque())
        if len(waiting) >= limits.MAX_MAP_JOBS:
            raise Overloaded(f"{limits.MAX_MAP_JOBS} requests for this room's map are waiting")
        waiting.append(turn := asyncio.get_running_loop().create_future())
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self._pass_turn()
            raise

    def _job_ended(self, job: "asyncio.Future[T]") -> None:
        if not job.cancelled() and isinstance(job.exception(), BrokenExecutor):
            self._retire()
        self._pass_turn()

    def _pass_turn(self) -> None:
        while self._waiting:
            room, waiting = self._waiting.popitem(last=False)
            turn = waiting.popleft()
            if waiting:
                self._waiting[room] = waiting
            if not turn.cancelled():
                turn.set_result(None)
                return
        self._is_busy = False
        self._retirement = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire)

    def _retire(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False)
            self._pool = None
