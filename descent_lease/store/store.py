"""The store as the server sees it. Every database call runs on a thread, off the event loop."""

import asyncio
import contextlib
import hashlib
import math
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, TypeVar
from uuid import uuid4

import sqlalchemy as sa
import structlog

from descent_lease.core.changes.scenes import creation
from descent_lease.core.changes.undo import can_undo_moves
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, NotFound, Unavailable
from descent_lease.core.state.apply import apply
from descent_lease.core.state.events import Created, Event
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.viewer import Viewer
from descent_lease.core.state.writes import Outcome, Receipt, RequestKey, Write
from descent_lease.store import (
    checkpoints,
    explored,
    pictures,
    receipts,
    rooms,
    schema,
    timeline,
    viewers,
)
from descent_lease.store.batch import Pending
from descent_lease.store.connect import open_database
from descent_lease.store.database import P, Work
from descent_lease.store.rooms import RoomInfo, StoredRoom
from descent_lease.store.writer import GroupCommit

__all__ = ["RoomInfo", "Store", "StoredRoom"]

T = TypeVar("T")
log = structlog.get_logger()

# Enough that one slow load does not queue the rest; each has a connection of its own.
THREADS = 3
PING_LASTS_SECONDS = 0.1


class Store:
    """Failures raise Unavailable, except that `write` reports an Outcome."""

    def __init__(self, url: str | None, data: Path) -> None:
        self.on_commit: Callable[[float], None] | None = None
        self.database = database = open_database(url, data)
        self._finish_erasing()
        self._writer = ThreadPoolExecutor(1, "store-writer")
        self._readers = ThreadPoolExecutor(THREADS, "store-reader")
        # On PostgreSQL, a change that waits for a row lock must not hold up the moves.
        self._changers: Executor = (
            self._writer if database.one_writer else ThreadPoolExecutor(THREADS, "store-changer")
        )
        self._commits = GroupCommit(database, self._writer, self._committed)
        self._packing: set[asyncio.Task[None]] = set()
        self._pinging = asyncio.Lock()
        self._answered_at = -math.inf
        self._closed = False

    async def finish_writes(self) -> None:
        """Wait for the queued writes, and for those that their callbacks queue."""
        while self._packing or not self._commits.idle:  # noqa: ASYNC110
            await asyncio.sleep(0.005)

    async def close(self) -> None:
        await self.finish_writes()
        self._closed = True
        for threads in (self._readers, self._changers, self._writer):
            await asyncio.to_thread(threads.shutdown)
        await asyncio.to_thread(self.database.close)

    async def ping(self) -> None:
        """Anyone can cause this, so one answer does for a moment."""
        async with self._pinging:
            if monotonic() > self._answered_at + PING_LASTS_SECONDS:
                await self.run_read(lambda connection: connection.scalar(sa.select(schema.version)))
                self._answered_at = monotonic()

    # Rooms

    async def create_room(
        self, room: str, viewer: str, contents: RoomState, receipt: Receipt | None = None
    ) -> str | None:
        """Store a new room and return its history, or None if there is such a room already."""
        event, checkpoint = await self._run(self._readers, _first_step, contents)
        if history := await self._change(rooms.create, room, viewer, event, checkpoint, receipt):
            return history
        # The id may belong to a deleted room that is still being erased.
        await self._erase(rooms.erase_some, room)
        return await self._change(rooms.create, room, viewer, event, checkpoint, receipt)

    async def read_room(self, room: str) -> StoredRoom:
        """Read a room, archived or not, without disturbing whoever serves it."""
        return await self.run_read(rooms.load, room)

    def write(self, room: str, epoch: int, write: Write, done: Callable[[Outcome], None]) -> None:
        """Queue a room's one write in flight. Leave it unchanged until the loop calls `done`."""
        pending = Pending(room, epoch, write, None, done)
        if self._closed:
            asyncio.get_running_loop().call_soon(done, Outcome.NOT_STORED)
        elif write.checkpoint is None:
            self._commits.add(pending)
        else:
            task = asyncio.create_task(self._pack_and_write(pending, write.checkpoint))
            self._packing.add(task)
            task.add_done_callback(self._packing.discard)

    async def list_rooms(self, after: str, limit: int) -> list[RoomInfo]:
        return await self.run_read(rooms.page, after, limit)

    async def events(
        self, room: str, after: int, limit: int, history: str | None = None
    ) -> list[Json]:
        """Raises Conflict if `history` is given and is no longer the room's."""
        return await self.run_read(rooms.events_after, room, after, limit, history)

    async def state_at(self, room: str, seq: int) -> RoomState:
        """The room after the step that has event `seq`. Raises NotFound."""
        return await self.run_read(rooms.state_at, room, seq)

    async def step(self, room: str, seq: int) -> tuple[int, list[Event]]:
        """The number and the events of the step that has event `seq`. Raises NotFound."""
        return await self.run_read(timeline.read_step, room, seq)

    async def latest_moves(self, room: str, state: RoomState) -> tuple[int, list[Event]] | None:
        """The latest move step that can be undone. Nothing may change `state` meanwhile."""
        can_undo = partial(can_undo_moves, state)
        return await self.run_read(timeline.latest_moves, room, state.seq, can_undo)

    async def viewers(self, room: str) -> dict[str, Viewer]:
        return await self.run_read(viewers.load, room)

    async def put_explored(
        self, room: str, history: str, viewer: str, seq: int, memory: bytes
    ) -> None:
        await self._change(explored.put, room, history, viewer, seq, memory)

    async def receipt(self, room: str, key: str) -> Receipt | None:
        return await self.run_read(receipts.find, room, key)

    async def erase_expired_receipts(self) -> None:
        while await self._change(receipts.erase_expired):
            pass

    async def archive_room(self, room: str, viewer: str, request: RequestKey | None = None) -> Json:
        """Close a room for good, and return its last `seq` and its `history`. Raises NotFound."""
        return await self._change(rooms.archive, room, viewer, request)

    async def revoke_in_archive(self, room: str, viewer: Viewer, receipt: Receipt | None) -> None:
        await self._change(rooms.revoke_in_archive, room, viewer, receipt)

    async def delete_room(self, room: str, request: RequestKey | None = None) -> None:
        """Erase a room, if there is one, leaving only its epoch and the time of deletion."""
        await self._change(rooms.delete, room, request)
        await self._erase(rooms.erase_some, room)
        await self._erase_abandoned_pictures()

    # Pictures

    async def put_picture(self, room: str, path: Path) -> str:
        """Store a file as one of the room's pictures, and return its SHA-256."""
        digest = await self._run(self._readers, _digest, path)
        if await self.picture_size(room, digest) is not None:
            return digest
        picture = uuid4().hex
        try:
            await self._upload(picture, room, path)
            await self._change(pictures.finish, picture, digest)
        except (Unavailable, OSError, asyncio.CancelledError) as error:
            with contextlib.suppress(Unavailable):
                await self._change(pictures.abandon_upload, picture)
                await self._erase(pictures.erase_some, picture)
            # Losing a race with another upload of the same picture is as good as winning.
            if not isinstance(error, Unavailable) or await self.picture_size(room, digest) is None:
                raise
        return digest

    async def picture_size(self, room: str, digest: str) -> int | None:
        found = await self.run_read(pictures.find, room, digest)
        return None if found is None else found[1]

    async def picture_chunks(self, room: str, digest: str) -> AsyncIterator[bytes]:
        found = await self.run_read(pictures.find, room, digest)
        if found is None:
            raise NotFound("no such picture")
        picture, left = found
        number = 0
        while left > 0:
            chunk = await self.run_read(pictures.read_chunk, picture, number)
            yield chunk
            left -= len(chunk)
            number += 1

    async def discard_picture(self, room: str, digest: str) -> None:
        """Erase a picture, unless a checkpoint or an event of the room refers to it."""
        await self._change(pictures.abandon_if_unused, room, digest)
        await self._erase_abandoned_pictures()

    # For a node's claims

    async def load(self, room: str, epoch: int) -> StoredRoom:
        """Read a room whose epoch the caller has just raised to `epoch`."""
        stored = await self.read_room(room)
        if stored.archived:
            raise Conflict(f"room {room} is archived")
        # If another load came in between, this one must find itself fenced, not share its epoch.
        stored.epoch = epoch
        return stored

    async def run_read(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._run(self._readers, partial(self.database.read, work, *args, **kwargs))

    async def run_change(
        self, call: Callable[..., T], *args: Any, threads: Executor | None = None
    ) -> T:
        """Run a blocking call that writes, on a thread that may."""
        return await self._run(threads or self._changers, call, *args)

    async def _upload(self, picture: str, room: str, path: Path) -> None:
        await self._change(pictures.begin, picture, room)
        with await self._run(self._readers, lambda: path.open("rb")) as file:
            number = 0
            while chunk := await self._run(self._readers, file.read, pictures.CHUNK_BYTES):
                await self._change(pictures.add_chunk, picture, number, chunk)
                number += 1

    async def _erase_abandoned_pictures(self) -> None:
        for picture in await self.run_read(pictures.abandoned):
            await self._erase(pictures.erase_some, picture)

    async def _erase(self, erase_some: Work[[str], bool], key: str) -> None:
        while await self._change(erase_some, key):
            pass

    def _finish_erasing(self) -> None:
        """Take up deletions and uploads that a crash cut short."""
        for find, erase_some in (
            (rooms.half_erased, rooms.erase_some),
            (pictures.abandoned, pictures.erase_some),
        ):
            for key in self.database.read(find):
                while self.database.write(erase_some, key):
                    pass

    async def _pack_and_write(self, pending: Pending, state: RoomState) -> None:
        try:
            checkpoint = await self._run(self._readers, checkpoints.pack, state)
        except Exception:
            log.exception("checkpoint failed", room=pending.room)
            pending.done(Outcome.NOT_STORED)
        else:
            self._commits.add(pending._replace(checkpoint=checkpoint))

    def _committed(self, seconds: float) -> None:
        if self.on_commit is not None:
            self.on_commit(seconds)

    async def _change(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.run_change(partial(self.database.write, work, *args, **kwargs))

    async def _run(self, threads: Executor, call: Callable[..., T], *args: Any) -> T:
        if self._closed:
            raise Unavailable("the store is closed")
        return await asyncio.get_running_loop().run_in_executor(threads, call, *args)


def _first_step(contents: RoomState) -> tuple[Created, checkpoints.Checkpoint]:
    event, state = creation(contents), RoomState({})
    apply(state, event)
    return event, checkpoints.pack(state)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
