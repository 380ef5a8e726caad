"""A seat in a room: the asyncio socket client."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from ssl import SSLContext
from types import MappingProxyType
from typing import Self, TypeVar
from uuid import UUID

from descent_lease.client.drag import Drag, Selection
from descent_lease.client.errors import Disconnected, Unreachable
from descent_lease.client.identity import Id, Token
from descent_lease.client.link import Link
from descent_lease.client.session import Session
from descent_lease.client.world import Backlog, Change, Entity

T = TypeVar("T")

# How long closing waits for the cancelling of open drags to be sent.
_GOODBYE_SECONDS = 2


class Room:
    """Use as `async with Room(url, room, token) as room`; it reconnects until the block ends.

    `patience` is how many seconds joining, or a drag that has lost its connection, may wait.
    `scene` asks for a scene to watch; the property of that name says which one the server gave.
    """

    def __init__(
        self,
        url: str,
        room: str,
        token: Token,
        *,
        scene: str | None = None,
        patience: float = 10,
        ssl: SSLContext | None = None,
    ) -> None:
        self._link = Link(url, room, token, scene, ssl)
        self._session = Session(patience)
        self._world = self._session.world
        self._patience = patience
        self._task: asyncio.Task[None] | None = None
        self._goodbye = Disconnected("the client closed the connection")

    async def __aenter__(self) -> Self:
        if self._task is not None:
            raise RuntimeError("a Room can be entered only once")
        self._task = asyncio.create_task(self._stay_connected())
        try:
            await self.wait_for(lambda: self._world.scene_version, self._patience)
        except BaseException as error:
            await self.close()
            if isinstance(error, TimeoutError):
                raise Unreachable(f"could not join: {self._link.trouble}") from None
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Cancel open drags and leave. A move under review stays with the GM."""
        self._session.cancel_drags()
        try:
            if outbox := self._session.outbox:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(outbox.drained.wait(), _GOODBYE_SECONDS)
        finally:
            self._stop()
        if self._task is not None:
            await asyncio.wait([self._task])

    def abort(self) -> None:
        """Vanish as a crashed client would: leases run on until they expire."""
        self._link.abort()
        self._stop()

    @property
    def entities(self) -> Mapping[UUID, Entity]:
        """A live view of all that this viewer sees. While reconnecting, it is the last known."""
        return MappingProxyType(self._world.entities)

    @property
    def connected(self) -> bool:
        return self._session.outbox is not None and not self._session.closed

    @property
    def viewer(self) -> UUID:
        return self._world.viewer

    @property
    def is_gm(self) -> bool:
        return self._world.gm

    @property
    def paused(self) -> bool:
        return self._world.paused

    @property
    def tick(self) -> int:
        return self._world.tick

    @property
    def scene(self) -> str:
        """The id of the scene being watched. A player's follows their characters."""
        return self._world.scene

    @property
    def size(self) -> tuple[int, int]:
        return self._world.width, self._world.height

    @property
    def scene_version(self) -> int:
        """Rises when the walls, doors, picture or settings may have changed: fetch them again."""
        return self._world.scene_version

    def drag(
        self, entity: Id, *, wait: bool = False, force: bool = False, wait_for_review: bool = True
    ) -> Drag:
        """Hold an entity for an `async with` block, whose end drops it and waits until stored.

        An exception or cancellation puts it back instead. `wait` waits for another holder to
        finish, and a GM's `force` takes it from them. Without `wait_for_review`, the block ends
        as soon as the move is under review, and `settled()` gives the verdict.
        """
        return Drag(self._session, [entity], wait, force, wait_for_review)

    def drag_all(
        self,
        entities: Iterable[Id],
        *,
        wait: bool = False,
        force: bool = False,
        wait_for_review: bool = True,
    ) -> Selection:
        """Like `drag`, but all are taken or none, and all are stored or none.

        Nothing is held while it waits.
        """
        return Selection(self._session, entities, wait, force, wait_for_review)

    async def wait_for(self, condition: Callable[[], T | None], timeout: float | None = None) -> T:
        """Return the condition's first true value. It is tried now and after every message."""
        async with asyncio.timeout(timeout):
            return await self._session.until(condition)

    def changes(self) -> AsyncIterator[Change]:
        """Iterate over what happens to entities from now until the room is closed.

        A reader that falls behind gets each entity's net change, not every step of it.
        """
        backlog = Backlog()
        self._world.backlogs.add(backlog)
        return self._read(backlog)

    async def _read(self, backlog: Backlog) -> AsyncIterator[Change]:
        try:
            while True:
                await self._session.until(lambda: backlog.changes)
                batch, backlog.changes = backlog.changes, {}
                for change in batch.values():
                    yield change
        except Disconnected as error:
            if error is not self._goodbye:
                raise

    async def _stay_connected(self) -> None:
        try:
            await self._link.run(self._session)
        except Exception as error:  # raised again in whoever uses the room
            self._session.close(error)

    def _stop(self) -> None:
        if self._task is not None and not self._task.cancelling():
            self._task.cancel()
        self._session.close(self._goodbye)
