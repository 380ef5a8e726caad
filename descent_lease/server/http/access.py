"""Who may call a route, and the room that the call is about."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Annotated

import structlog
from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPBearer

from descent_lease.core import limits
from descent_lease.core.changes.transaction import Transaction, find_scene
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, Forbidden, NotFound, Unavailable
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.viewer import RANKS
from descent_lease.core.state.writes import Receipt, RequestKey
from descent_lease.core.views.watching import choose_scene
from descent_lease.core.world import World
from descent_lease.document.room import Id, SceneId
from descent_lease.server.hosting.host import RoomHost
from descent_lease.server.http import idempotency
from descent_lease.server.http.shares import counted
from descent_lease.server.node import Node
from descent_lease.tokens import Identity, Role, check_room_id, verify_token

log = structlog.get_logger()

_bearer = HTTPBearer(auto_error=False)
# `check_room_id` enforces the pattern, with a clearer message.
_RoomId = Annotated[
    str, Path(description="The room's id", json_schema_extra={"pattern": limits.ROOM_ID_PATTERN})
]
SceneChoice = Annotated[SceneId | None, Query(description="A scene's id, if not `main`")]
ViewAs = Annotated[Id | None, Query(description="For a GM: answer as to this player")]
_NEEDED = {"admin": "an admin", "gm": "the GM", "player": "a player", "spectator": "a viewer"}


def node_of(request: Request) -> Node:
    node: Node = request.app.state.node
    return node


async def _identify(request: Request, role: Role) -> Identity:
    node, bearer = node_of(request), await _bearer(request)
    identity = verify_token(node.secrets, bearer.credentials if bearer else None)
    request.state.authenticated()
    node.operators.note(identity)
    if role == "monitor" and identity.role == "monitor":
        return identity
    least = "admin" if role == "monitor" else role
    if RANKS.get(identity.role, -1) < RANKS[least]:
        raise Forbidden(f"this needs {_NEEDED[least]}")
    return identity


class Call:
    """An authorised request about one room. It holds its share until the answer has been sent."""

    host: RoomHost  # It is set if the room `exists`.

    def __init__(self, request: Request, identity: Identity, room_id: str) -> None:
        self.request = request
        self.identity = identity
        self.room_id = room_id
        self.node = node_of(request)
        self.is_gm = identity.is_gm
        self.exists = False
        self.request_key: RequestKey | None = None  # `once` sets it.
        self._held: contextlib.ExitStack = request.state.until_answered
        self._share = self._held.enter_context(counted(room_id, identity))

    @property
    def world(self) -> World:
        return self.host.room.world

    @property
    def state(self) -> RoomState:
        return self.world.state

    def scene_id(self, wanted: str | None) -> str:
        """The scene that the call is about. Only a GM is told that one does not exist."""
        if self.is_gm:
            find_scene(self.state, wanted or MAIN_SCENE)
        return choose_scene(self.state, self.identity.viewer, self.is_gm, wanted)

    def onlooker(self, wanted: str | None, viewer: str | None) -> tuple[str | None, str]:
        """The player whose eyes the call looks through, or None for a GM's, and at which scene."""
        if not self.is_gm:
            if viewer not in (None, self.identity.viewer):
                raise Forbidden("only the GM can look as someone else", "viewer")
            viewer = self.identity.viewer
        if viewer is None:
            return None, self.scene_id(wanted)
        return viewer, choose_scene(self.state, viewer, False, wanted)

    async def enter(self, is_for_tile: bool = False) -> None:
        self.host = host = await self.node.rooms.loaded(self.room_id)
        host.calls += 1
        self._held.callback(self._leave)
        self.exists = True
        if host.archived:
            # Any node may be serving an archived room, so another may have revoked someone.
            self.world.viewers = await self.node.store.viewers(self.room_id)
        host.welcome(self.identity, is_for_tile)
        self.report_position(self.state.seq, host.history)

    def _leave(self) -> None:
        self.host.calls -= 1
        self.host.last_used = monotonic()

    async def wait_to_download(self) -> None:
        """Call before gathering an answer that takes much memory until it has been read."""
        await self._wait_for(self._share.downloads)

    async def wait_to_upload(self) -> None:
        """Call before taking in a whole room, scene or file."""
        await self._wait_for(self._share.uploads)

    async def _wait_for(self, slots: asyncio.Semaphore) -> None:
        await slots.acquire()
        self._held.callback(slots.release)
        if self.exists:
            self.host.admit(self.identity)
            self.report_position(self.state.seq, self.host.history)

    def report_position(self, seq: int, history: str) -> None:
        """Set the reply's headers. A player is not told, as `seq` counts moves they cannot see."""
        if self.is_gm:
            self.request.state.position = seq, history

    def log_action(self, action: str, **facts: str) -> None:
        """Log an action that changes who can reach a room, or whether it exists."""
        who = self.identity
        log.info(action, room=self.room_id, by=who.viewer, by_role=who.role, **facts)

    # Writes

    async def change(self, plan: Callable[[Transaction], object]) -> Json:
        """Make a change once, and return its answer. Read the request's body first."""
        return await self.once(lambda: self.submit(plan))

    async def once(self, write: Callable[[], Awaitable[Json]]) -> Json:
        """Call `write` for the answer, unless the request repeats one that has been answered.

        `write` must store a receipt with what it does, as `submit` does. Read the body first.
        """
        key = self.request_key = idempotency.key_of(self.request, self.identity)
        if key is None:
            answer = await write()
        else:
            answer = await idempotency.once(self.node.store, self.room_id, key, write)
        return answer if self.is_gm else {}

    def receipt(self, answer: Json) -> Receipt | None:
        return self.request_key and Receipt(self.request_key, answer)

    async def submit(self, plan: Callable[[Transaction], object]) -> Json:
        """Plan a change in its turn, as this viewer. Call it only from within `once`."""
        if self.host.archived:
            raise Conflict("the room is archived")
        answer = await self.host.submit(self.identity, plan, self.request_key)
        self.report_position(answer["seq"], self.host.history)
        return answer


class Needs:
    """A route's dependency on a role. `ApiRoute` has `authorise` run before any body is read."""

    def __init__(self, role: Role) -> None:
        self._role = role

    async def authorise(self, request: Request) -> None:
        await _identify(request, self._role)

    async def __call__(self, request: Request, _: Annotated[object, Depends(_bearer)]) -> Node:
        return node_of(request)


class NeedsRoom:
    """A route's dependency on a role in the room that its path names."""

    def __init__(self, role: Role, may_create: bool = False, is_for_tile: bool = False) -> None:
        self._role = role
        self._may_create = may_create
        self._is_for_tile = is_for_tile

    async def authorise(self, request: Request) -> None:
        identity, room = await _identify(request, self._role), request.path_params["room"]
        if identity.room not in (check_room_id(room), None):
            raise Forbidden("the token is for another room")
        call = request.state.call = Call(request, identity, room)
        try:
            await call.enter(self._is_for_tile)
        except NotFound:
            if not self._may_create:
                raise
            if identity.role != "admin":
                raise Forbidden("no such room, and only an admin can create one") from None
        except Unavailable:
            # Archiving and deleting fence off any holder, so they work on a room that cannot load.
            if self._role != "admin":
                raise

    async def __call__(
        self, request: Request, room: _RoomId, _: Annotated[object, Depends(_bearer)]
    ) -> Call:
        call: Call = request.state.call
        return call


ViewerCall = Annotated[Call, Depends(NeedsRoom("spectator"))]
PlayerCall = Annotated[Call, Depends(NeedsRoom("player"))]
GmCall = Annotated[Call, Depends(NeedsRoom("gm"))]
CreatorCall = Annotated[Call, Depends(NeedsRoom("gm", may_create=True))]
AdminCall = Annotated[Call, Depends(NeedsRoom("admin"))]
AdminNode = Annotated[Node, Depends(Needs("admin"))]
MonitorNode = Annotated[Node, Depends(Needs("monitor"))]
