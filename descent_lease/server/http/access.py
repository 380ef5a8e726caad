"""Who may call a route, and the room that the call is about."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from time import monotonic
from typing import Annotated, Any

from fastapi import Depends, Path, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, Forbidden, NotFound, Unavailable
from descent_lease.core.world import World
from descent_lease.core.writes import Draft
from descent_lease.server.hosting.host import RoomHost
from descent_lease.server.http.shares import counted
from descent_lease.server.http.streaming import dump
from descent_lease.server.node import Node
from descent_lease.tokens import Identity, Role, check_room_id, verify_token

_RANKS = {"player": 0, "gm": 1, "admin": 2}
# check_room_id enforces the pattern, with a clearer message.
_RoomId = Annotated[
    str, Path(description="The room's id", json_schema_extra={"pattern": limits.ROOM_ID_PATTERN})
]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def json_response(content: object, status: int = 200) -> Response:
    body = content if isinstance(content, bytes) else dump(content)
    return Response(body, status, media_type="application/json")


def node_of(request: Request) -> Node:
    node: Node = request.app.state.node
    return node


def _identify(
    request: Request, bearer: HTTPAuthorizationCredentials | None, role: Role
) -> Identity:
    identity = verify_token(node_of(request).secret, bearer.credentials if bearer else None)
    request.state.authenticated()
    if _RANKS[identity.role] < _RANKS[role]:
        raise Forbidden(f"this needs {'an admin' if role == 'admin' else 'the GM'}")
    return identity


class Call:
    """An authorised request about one room."""

    host: RoomHost  # set if the room `exists`

    def __init__(self, request: Request, identity: Identity, room_id: str) -> None:
        self.request = request
        self.identity = identity
        self.room_id = room_id
        self.node = node_of(request)
        self.is_gm = identity.role != "player"
        self.exists = False
        self._held = contextlib.ExitStack()
        self._share = self._held.enter_context(counted(room_id, identity))

    @property
    def world(self) -> World:
        return self.host.room.world

    async def enter(self) -> None:
        self.host = await self.node.rooms.loaded(self.room_id)
        self.host.calls += 1
        self.exists = True
        self._admit()
        self.host.budgets.charge_call(self.identity)

    def _admit(self) -> None:
        self.host.admit(self.identity)
        self.report_seq(self.host.room.writes.seq)

    async def wait_to_download(self) -> None:
        """Call before gathering an answer that takes much memory until it has been read."""
        await self._wait_for(self._share.downloads)

    async def wait_to_upload(self) -> None:
        """Call before taking in a whole scene or file."""
        self.check_open()
        await self._wait_for(self._share.uploads)

    async def _wait_for(self, slots: asyncio.Semaphore) -> None:
        await slots.acquire()
        self._held.callback(slots.release)
        if self.exists:
            self._admit()

    def leave(self) -> None:
        self._held.close()
        if self.exists:
            self.host.calls -= 1
            self.host.last_used = monotonic()

    def report_seq(self, seq: int) -> Json:
        """Set Descent-Seq. A player is not told, as it counts moves that they cannot see."""
        if not self.is_gm:
            return {}
        self.request.state.seq = seq
        return {"seq": seq}

    def check_open(self) -> None:
        if self.exists and self.host.archived:
            raise Conflict("the room is archived")

    async def order(self, power: Callable[..., Draft | None], *arguments: Any) -> Json:
        """Run one of core.orders as this viewer, and return the usual answer."""
        self.check_open()
        viewer = self.identity.viewer
        seq = await self.host.order(self.identity, lambda world: power(world, viewer, *arguments))
        return self.report_seq(seq)


def _calls(role: Role, may_create: bool = False) -> Any:
    async def call(request: Request, room: _RoomId, bearer: _Bearer) -> AsyncIterator[Call]:
        identity = _identify(request, bearer, role)
        if identity.room not in (check_room_id(room), None):
            raise Forbidden("the token is for another room")
        call = Call(request, identity, room)
        try:
            try:
                await call.enter()
            except NotFound:
                if not may_create:
                    raise
                if identity.role != "admin":
                    raise Forbidden("no such room, and only an admin can create one") from None
            except Unavailable:
                # Archiving and deleting fence off any holder, and suit a room that cannot load.
                if role != "admin":
                    raise
            yield call
        finally:
            call.leave()

    return Depends(call)


async def _admin(request: Request, bearer: _Bearer) -> Node:
    _identify(request, bearer, "admin")
    return node_of(request)


ViewerCall = Annotated[Call, _calls("player")]
GmCall = Annotated[Call, _calls("gm")]
CreatorCall = Annotated[Call, _calls("gm", may_create=True)]
AdminCall = Annotated[Call, _calls("admin")]
AdminNode = Annotated[Node, Depends(_admin)]
