"""Reading large JSON in a process of its own, where it cannot hold up a tick.

Starting one costs far more than a usual map does, so it stays a while in case more follow. Then
it ends, and its memory, and the libraries that maps need, are given back.
"""

import asyncio
import os
import pickle
import signal
import sys
from pathlib import Path
from typing import Any

from descent_lease.core.errors import Refused, Unavailable
from descent_lease.core.state.wall import Wall, wall_from_json
from descent_lease.document.reading import read_json, validate
from descent_lease.document.room import Strict, Walls, read_scene

# Up to here a thread will do: no single step holds the interpreter for more than a few ms.
_THREAD_BYTES = 256 * 1024
# A process that has read more than this may have grown large, and ends at once.
_KEEP_BYTES = 16 * 1024 * 1024
_KEEP_SECONDS = 30
_LENGTH_BYTES = 8


class WallList(Strict):
    walls: Walls


def _read_walls(content: bytes) -> tuple[Wall, ...]:
    value = read_json(content)
    document = validate(WallList, {"walls": value} if isinstance(value, list) else value)
    return tuple(map(wall_from_json, document.model_dump()["walls"]))


def _read(kind: str, path: Path, level: str) -> Any:
    if kind == "scene":
        return read_scene(path.read_bytes())
    if kind == "walls":
        return _read_walls(path.read_bytes())
    from descent_lease.maps.convert import convert

    converted = convert(path.read_bytes(), level or None)
    # The picture takes the file's place, and so never passes through the server's memory whole.
    path.write_bytes(converted.picture or b"")
    return converted.scene, converted.unstated, converted.imported, converted.left_out


class _Child:
    """Takes pickled jobs, and answers each with a length and a pickle. Ends when its input does."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin is not None and process.stdout is not None
        self.process, self.jobs, self.answers = process, process.stdin, process.stdout

    @classmethod
    async def start(cls) -> "_Child":
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        return cls(process)

    async def run(self, *job: object) -> bytes:
        try:
            self.jobs.write(pickle.dumps(job))
            length = int.from_bytes(await self.answers.readexactly(_LENGTH_BYTES))
            return await self.answers.readexactly(length)
        except asyncio.IncompleteReadError:
            cause = "the server could not read the file, perhaps for lack of memory"
            raise Unavailable(cause) from None
        except asyncio.CancelledError:
            self.process.kill()
            raise


class Reader:
    def __init__(self) -> None:
        # A 200 MB map needs most of a gigabyte while it is read.
        self._slots = asyncio.Semaphore(2)
        self._idle: dict[_Child, asyncio.TimerHandle] = {}

    async def read(self, kind: str, path: Path, size: int, level: str = "") -> Any:
        """Read a `scene`, `walls` or a `map` from a scratch file, or raise Refused."""
        try:
            return await self._read(kind, path, size, level)
        except OSError as error:
            raise Unavailable(f"the server could not read the file: {error.strerror}") from None

    async def close(self) -> None:
        for child in list(self._idle):
            self._dismiss(child)
            await child.process.wait()

    async def _read(self, kind: str, path: Path, size: int, level: str) -> Any:
        if kind != "map" and size <= _THREAD_BYTES:
            return await asyncio.to_thread(_read, kind, path, level)
        async with self._slots:
            child = self._take_idle() or await _Child.start()
            output = await child.run(kind, path, level)
            stay = _KEEP_SECONDS if size <= _KEEP_BYTES else 0
            self._idle[child] = asyncio.get_running_loop().call_later(stay, self._dismiss, child)
        result = await asyncio.to_thread(pickle.loads, output)
        if isinstance(result, Refused | OSError):
            raise result
        return result

    def _take_idle(self) -> _Child | None:
        while self._idle:
            child, dismissal = self._idle.popitem()
            dismissal.cancel()
            if child.process.returncode is None:
                return child
        return None

    def _dismiss(self, child: _Child) -> None:
        self._idle.pop(child).cancel()
        child.jobs.close()


def _main() -> None:
    # Ctrl-C reaches this process too, and it is the server that ends it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)
    while True:
        try:
            job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            result = _read(*job)
        except (Refused, OSError) as failure:
            result = failure
        answer = pickle.dumps(result)
        sys.stdout.buffer.write(len(answer).to_bytes(_LENGTH_BYTES) + answer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _main()
