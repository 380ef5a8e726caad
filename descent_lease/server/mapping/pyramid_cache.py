"""The pyramids on this node's disk. They last as long as its process, so none is ever synced."""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections import OrderedDict
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple

import filelock

from descent_lease.core import limits
from descent_lease.core.errors import Unavailable

_PREFIX = "descent-lease-tiles-"
_LOCK = "lock"


class Picture(NamedTuple):
    room: str
    digest: str


class PyramidCache:
    """Nodes may share a data folder, so each has a private folder within it, which it locks."""

    def __init__(self, data: Path) -> None:
        # A node that stores its rooms in PostgreSQL need not have a data folder.
        self._parent = data.absolute() if os.access(data, os.W_OK) else None
        self._folder: Path | None = None
        self._cleanup = contextlib.ExitStack()
        # Each has its folder and its bytes, and the one that was used longest ago is first.
        self._pyramids: OrderedDict[Picture, tuple[Path, int]] = OrderedDict()
        self._reserved = 0

    def pictures(self) -> list[Picture]:
        return list(self._pyramids)

    def find(self, picture: Picture) -> Path | None:
        if picture not in self._pyramids:
            return None
        self._pyramids.move_to_end(picture)
        return self._pyramids[picture][0]

    @contextlib.asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        """An empty folder for the length of the block."""
        try:
            folder = self._new_folder()
            try:
                yield folder
            finally:
                await _remove(folder)
        except OSError as error:
            raise Unavailable(f"the server could not cut the picture: {error.strerror}") from None

    @contextlib.asynccontextmanager
    async def adding(self, picture: Picture, size: int) -> AsyncIterator[Path]:
        """Give a path at which to make a pyramid of `size` bytes. It is kept if all goes well."""
        self._reserved += size
        try:
            async with self.scratch() as scratch:
                await self._make_room(scratch)
                yield scratch / "pyramid"
                kept = (scratch / "pyramid").rename(f"{scratch}.pyramid")
                self._pyramids[picture] = kept, size
        finally:
            self._reserved -= size

    async def erase(self, picture: Picture) -> None:
        if picture in self._pyramids:
            await _remove(self._pyramids.pop(picture)[0])

    async def close(self) -> None:
        await asyncio.to_thread(self._cleanup.close)

    def erase_abandoned(self) -> None:
        """Erase the folders of nodes that crashed. This blocks."""
        with contextlib.suppress(OSError):
            for lock in Path(self._parent or tempfile.gettempdir()).glob(f"{_PREFIX}*/{_LOCK}"):
                if not lock.parent.is_symlink():
                    with contextlib.suppress(OSError), filelock.FileLock(lock, timeout=0):
                        shutil.rmtree(lock.parent)

    def _new_folder(self) -> Path:
        if self._folder is None or not self._folder.is_dir():
            folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=self._parent))
            self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            self._cleanup.enter_context(filelock.FileLock(folder / _LOCK, thread_local=False))
            self._folder = folder
        return Path(tempfile.mkdtemp(dir=self._folder))

    async def _make_room(self, folder: Path) -> None:
        while True:
            used = self._reserved + sum(size for _, size in self._pyramids.values())
            spare = shutil.disk_usage(folder).free - self._reserved
            if used <= limits.MAX_TILE_CACHE_BYTES and spare >= limits.SPARE_DISK_BYTES:
                return
            if not self._pyramids:
                raise Unavailable("the server has too little disk space to cut the picture")
            await self.erase(next(iter(self._pyramids)))


async def _remove(folder: Path) -> None:
    # Freeing a large file takes long enough to delay a tick.
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
