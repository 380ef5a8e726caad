"""Running the work on a large upload in a process of its own, where it cannot hold up a tick.

Starting a process costs far more than a usual map does, so it stays a while in case more follow.
Then it ends, and its memory, and the libraries that maps need, are given back.
"""

import asyncio
import contextlib
import os
import pickle
import signal
import tempfile
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar, TypeVarTuple, cast

from descent_lease.core.errors import Unavailable
from descent_lease.server.processes import new_process

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

# Up to here a thread will do: no single step holds the interpreter for more than a few ms.
_THREAD_BYTES = 256 * 1024
# A process that has read more than this may have grown large, and ends at once.
_KEEP_BYTES = 16 * 1024 * 1024
_KEEP_SECONDS = 30


class Reader:
    """Each pool has one process, so that a job which kills its process fails no other job."""

    def __init__(self) -> None:
        # A 200 MB map needs most of a gigabyte while it is read.
        self._slots = asyncio.Semaphore(2)
        self._idle: dict[ProcessPoolExecutor, asyncio.TimerHandle] = {}

    async def run(
        self,
        function: Callable[[*Arguments], T],
        *arguments: *Arguments,
        size: int,
        heavy: bool = False,
    ) -> T:
        """Call a module-level function off the event loop, and return or raise what it does.

        `size` is the bytes of input. A `heavy` job gets a process however small its input is.
        If the machine lacks the memory, files or disk for the job, this raises Unavailable.
        """
        job = partial(function, *arguments)
        try:
            if size <= _THREAD_BYTES and not heavy:
                return await asyncio.to_thread(job)
            async with self._slots:
                return await self._run_in_process(job, _KEEP_SECONDS if size <= _KEEP_BYTES else 0)
        except OSError as error:
            raise Unavailable(f"the server could not read the file: {error.strerror}") from None
        except (BrokenExecutor, MemoryError):
            cause = "the server could not read the file, perhaps for lack of memory"
            raise Unavailable(cause) from None

    async def close(self) -> None:
        while self._idle:
            await asyncio.to_thread(self._take_pool().shutdown)

    async def _run_in_process(self, job: Callable[[], T], keep_seconds: float) -> T:
        loop = asyncio.get_running_loop()
        # A pool waits for ever if its process dies halfway through sending a long result, so the
        # result comes back in a file.
        with tempfile.TemporaryDirectory(prefix="descent-lease-") as folder:
            result = Path(folder, "result")
            pool, pid = await self._live_pool()
            try:
                await loop.run_in_executor(pool, _save_result, job, result)
            except asyncio.CancelledError:
                with contextlib.suppress(OSError):  # it may have just died
                    os.kill(pid, signal.SIGTERM)
                keep_seconds = 0
                raise
            finally:
                self._idle[pool] = loop.call_later(keep_seconds, self._dismiss, pool)
            return cast(T, await asyncio.to_thread(lambda: pickle.loads(result.read_bytes())))

    async def _live_pool(self) -> tuple[ProcessPoolExecutor, int]:
        """Return a pool whose process answers, with that process's id."""
        loop = asyncio.get_running_loop()
        while self._idle:
            pool = self._take_pool()
            with contextlib.suppress(BrokenExecutor):
                return pool, await loop.run_in_executor(pool, os.getpid)
        pool = new_process()
        return pool, await loop.run_in_executor(pool, os.getpid)

    def _take_pool(self) -> ProcessPoolExecutor:
        pool, dismissal = self._idle.popitem()
        dismissal.cancel()
        return pool

    def _dismiss(self, pool: ProcessPoolExecutor) -> None:
        del self._idle[pool]
        pool.shutdown(wait=False)


def _save_result(job: Callable[[], object], path: Path) -> None:
    path.write_bytes(pickle.dumps(job()))
