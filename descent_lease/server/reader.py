"""Reading large JSON in a process of its own, where it cannot hold up a tick.

The process ends with the job, so its memory, and the libraries that maps need, are given back.
"""

import asyncio
import os
import pickle
import sys
from pathlib import Path
from typing import Any

from descent_lease.core.errors import Refused, Unavailable
from descent_lease.core.scene import Wall, wall_from_json
from descent_lease.maps.document import Strict, Walls, read_json, read_scene, validate

# Up to here a thread will do: no single step holds the interpreter for more than a few ms.
_THREAD_BYTES = 256 * 1024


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
    return converted.scene, converted.imported, converted.left_out


class Reader:
    def __init__(self) -> None:
        # A 200 MB map needs most of a gigabyte while it is read.
        self._slots = asyncio.Semaphore(2)

    async def read(self, kind: str, path: Path, size: int, level: str = "") -> Any:
        """Read a `scene`, `walls` or a `map` from a scratch file, or raise Refused."""
        try:
            return await self._read(kind, path, size, level)
        except OSError as error:
            raise Unavailable(f"the server could not read the file: {error.strerror}") from None

    async def _read(self, kind: str, path: Path, size: int, level: str) -> Any:
        if kind != "map" and size <= _THREAD_BYTES:
            return await asyncio.to_thread(_read, kind, path, level)
        async with self._slots:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __name__),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
            output, _ = await process.communicate(pickle.dumps((kind, path, level)))
        if process.returncode:
            raise Unavailable("the server could not read the file, perhaps for lack of memory")
        result = await asyncio.to_thread(pickle.loads, output)
        if isinstance(result, Refused | OSError):
            raise result
        return result


def _main() -> None:
    if sys.platform != "win32":
        os.nice(10)
    try:
        result = _read(*pickle.load(sys.stdin.buffer))
    except (Refused, OSError) as failure:
        result = failure
    pickle.dump(result, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
