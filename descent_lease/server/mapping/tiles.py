"""Pictures as tiles: measuring each one, cutting it once, and painting parts of it for viewers."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

import structlog
from cachetools import LRUCache

from descent_lease.core.errors import Conflict, Invalid, Refused, TooLarge, Unavailable
from descent_lease.server.http.reader import Reader
from descent_lease.server.mapping.pyramid_cache import Picture, PyramidCache
from descent_lease.server.mapping.tiling import Mask, Painted, Region, Size
from descent_lease.server.mapping.worker import Worker
from descent_lease.store.store import Store

log = structlog.get_logger()

T = TypeVar("T")

# A picture of more pixels than this takes about a second to cut, or longer.
_LARGE_PIXELS = 2**25
_KEPT_SIZES = 16_384
_MEASURED_AT_ONCE = 4
_SWEEP_SECONDS = 60


# These import their module when called, so that only child processes load libvips and NumPy.


def _measure(source: Path) -> Size:
    from descent_lease.server.mapping.pyramid import measure

    return measure(source)


def _cut(source: Path, folder: Path) -> None:
    from descent_lease.server.mapping.pyramid import cut

    cut(source, folder)


def _paint(path: Path, size: Size, region: Region, mask: Mask | None, held: str) -> Painted | None:
    from descent_lease.server.mapping.pyramid import paint

    return paint(path, size, region, mask, held)


class Tiles:
    def __init__(self, data: Path, store: Store) -> None:
        self._store = store
        self._cache = PyramidCache(data)
        # Painting takes milliseconds and cutting may take seconds, so they share no process.
        self._painter = Worker()
        self._cutters = Reader()
        # One large picture and one small one are cut at a time, so the small never wait long.
        self._large_turn, self._small_turn = asyncio.Lock(), asyncio.Lock()
        self._measuring = asyncio.Semaphore(_MEASURED_AT_ONCE)
        # Format 1 never checked its pictures. One that cannot be decoded has the reason here.
        self._sizes: LRUCache[Picture, Size | str] = LRUCache(_KEPT_SIZES)
        self._jobs: dict[tuple[object, Picture], asyncio.Task[Any]] = {}
        self._background: set[asyncio.Task[None]] = set()
        self._spawn(self._sweep())

    async def close(self) -> None:
        await _cancel([*self._background, *self._jobs.values()])
        await self._painter.close()
        await self._cutters.close()
        await self._cache.close()

    async def size(self, picture: Picture) -> Size:
        """This reads only the picture's header. It raises Conflict if that or a cut failed."""
        size = self._sizes.get(picture) or await self._shared(self._measure, picture)
        if isinstance(size, str):
            raise Conflict(f"the GM must replace the scene's picture: {size}")
        return size

    async def paint(
        self, picture: Picture, region: Region, mask: Mask | None, held: str = ""
    ) -> Painted:
        """Encode a region, unless its tag is in `held`. With no mask, all of it is shown."""
        # The pyramid may be erased while the job waits its turn, and is then cut again.
        for _ in range(3):
            size = await self.size(picture)
            if (folder := self._cache.find(picture)) is None:
                await self._shared(self._cut, picture)
            elif done := await self._painter.run(
                picture.room, _paint, folder, size, region, mask, held
            ):
                return done
            elif self._cache.find(picture) == folder:
                await self._cache.erase(picture)
        raise Unavailable("the server is short of disk space for tiles")

    def cut_soon(self, room: str, digests: list[str]) -> None:
        """Cut new pictures before anyone asks. They queue one by one, so others can go between."""

        async def cut_each() -> None:
            with contextlib.suppress(Refused):  # Whoever asks for a tile will be told.
                for digest in digests:
                    await self._shared(self._cut, Picture(room, digest))

        self._spawn(cut_each())

    async def erase_room(self, room: str) -> None:
        await _cancel([job for (_, picture), job in self._jobs.items() if picture.room == room])
        for picture in self._cache.pictures():
            if picture.room == room:
                await self._cache.erase(picture)

    async def _measure(self, picture: Picture) -> Size | str:
        size: Size | str
        async with self._measuring, self._cache.scratch() as scratch:
            source = await self._fetch(picture, scratch)
            try:
                size = await self._painter.run(picture.room, _measure, source)
            except (Invalid, TooLarge) as refusal:
                size = refusal.cause
        self._sizes[picture] = size
        return size

    async def _cut(self, picture: Picture) -> None:
        size = await self.size(picture)
        if self._cache.find(picture) is not None:
            return
        turn = self._large_turn if size.width * size.height > _LARGE_PIXELS else self._small_turn
        needed = size.pyramid_bytes
        try:
            async with turn, self._cache.adding(picture, needed) as folder:
                source = await self._fetch(picture, folder.parent)
                await self._cutters.run(_cut, source, folder, size=needed, heavy=True)
        except Invalid as refusal:
            log.warning("picture not cut", room=picture.room, cause=refusal.cause)
            self._sizes[picture] = refusal.cause

    async def _fetch(self, picture: Picture, folder: Path) -> Path:
        path = folder / "source"
        with path.open("wb") as file:
            async for chunk in self._store.picture_chunks(*picture):
                await asyncio.to_thread(file.write, chunk)
        return path

    async def _shared(
        self, work: Callable[[Picture], Coroutine[Any, Any, T]], picture: Picture
    ) -> T:
        """Do the work once for all who want it now, and carry on even if they stop waiting."""
        key = work, picture
        if key not in self._jobs:
            self._jobs[key] = asyncio.create_task(work(picture))
            self._jobs[key].add_done_callback(lambda _: self._jobs.pop(key))
        job: asyncio.Task[T] = self._jobs[key]
        await asyncio.wait([job])
        if job.cancelled():
            raise Unavailable("the room was deleted, or the server is stopping")
        return job.result()

    async def _sweep(self) -> None:
        """Erase what a crash left, and then the pyramids of rooms that other nodes delete."""
        await asyncio.to_thread(self._cache.erase_abandoned)
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            with contextlib.suppress(Unavailable):
                for picture in self._cache.pictures():
                    if await self._store.picture_size(*picture) is None:
                        await self._cache.erase(picture)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)


async def _cancel(tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
