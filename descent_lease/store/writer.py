"""Group commit: gathers writes on the event loop and hands them, in batches, to one thread."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future

from descent_lease.core.state.writes import Outcome
from descent_lease.store.batch import BatchWriter, Pending
from descent_lease.store.database import Database

# A commit costs far more than a row, so a busy node makes no more than one in this time.
COMMIT_SECONDS = 0.025


class GroupCommit:
    """Lives on the event loop. One batch is with the thread while the next one gathers."""

    def __init__(
        self, database: Database, thread: Executor, on_commit: Callable[[float], None]
    ) -> None:
        self._batches = BatchWriter(database)
        self._thread = thread
        self._on_commit = on_commit
        self._gathered: list[Pending] = []
        self._busy = False
        self._timer: asyncio.TimerHandle | None = None
        self._due = 0.0
        self._last_rooms: set[str] = set()

    def add(self, pending: Pending) -> None:
        self._gathered.append(pending)
        if not self._busy:
            self._schedule()

    def _schedule(self) -> None:
        gathered = self._gathered
        wait = self._due - time.monotonic()
        # When the same rooms come straight back, they are waiting on us and nobody else is.
        if wait < 0.001 or (
            len(gathered) == len(self._last_rooms)
            and all(pending.room in self._last_rooms for pending in gathered)
        ):
            self._send()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(wait, self._send)

    def _send(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        batch, self._gathered = self._gathered, []
        self._busy = True
        self._due = time.monotonic() + COMMIT_SECONDS
        self._last_rooms = {pending.room for pending in batch}
        # `_store` reports back itself, before it tidies. The callback only gets a fault logged.
        stored = self._thread.submit(self._store, asyncio.get_running_loop(), batch)
        stored.add_done_callback(Future.result)

    def _store(self, loop: asyncio.AbstractEventLoop, batch: list[Pending]) -> None:
        # Nodes lock rooms in one order, so they cannot deadlock.
        batch.sort(key=lambda pending: pending.room)
        started = time.perf_counter()
        outcomes = self._batches.store(batch)
        loop.call_soon_threadsafe(self._finish, batch, outcomes, time.perf_counter() - started)
        self._batches.tidy()

    def _finish(self, batch: list[Pending], outcomes: list[Outcome], seconds: float) -> None:
        for pending, outcome in zip(batch, outcomes, strict=True):
            try:
                pending.done(outcome)
            except Exception as error:  # one room's fault must not leave the others waiting
                asyncio.get_running_loop().call_exception_handler(
                    {"message": f"room {pending.room} failed after a write", "exception": error}
                )
        self._busy = False
        if self._gathered:
            self._schedule()
        self._on_commit(seconds)

    @property
    def idle(self) -> bool:
        return not (self._busy or self._gathered)
