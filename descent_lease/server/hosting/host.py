"""One room on this node, from the start of its load until it closes.

The host joins the pure room to its sockets, the store and the ticker. Any fault in the room,
or any write whose outcome is unknown, closes the host; the next use loads the room afresh.
"""

import asyncio
import contextlib
import zlib
from collections.abc import Callable
from time import monotonic, time
from typing import TypeVar

import structlog

from descent_lease.core import codes, limits
from descent_lease.core.changes.access import note_gm
from descent_lease.core.changes.queue import Change
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.connections import Connection
from descent_lease.core.counters import Counters
from descent_lease.core.data import Json
from descent_lease.core.errors import Forbidden, Overloaded, Refused, Unavailable
from descent_lease.core.room import Room
from descent_lease.core.state.viewer import is_refused
from descent_lease.core.state.writes import Outcome, RequestKey, Write
from descent_lease.core.world import REVOKED_CAUSE, World
from descent_lease.server.hosting.budgets import Budgets
from descent_lease.server.hosting.ticker import Ticker, Ticking
from descent_lease.server.http.streaming import WallsCache
from descent_lease.server.sockets.websocket import ENCODER, RoomSocket
from descent_lease.store.store import Store, StoredRoom
from descent_lease.tokens import Identity

log = structlog.get_logger()
Argument = TypeVar("Argument")
Plan = Callable[[Transaction], object]


class RoomHost:
    room: Room  # set once `loaded` is, unless there is a `refusal`

    def __init__(
        self, room_id: str, store: Store, ticker: Ticker, on_closed: "Callable[[RoomHost], object]"
    ) -> None:
        self.id = room_id
        self.sockets: list[RoomSocket] = []
        self.loaded = asyncio.Event()
        self.refusal: Refused | None = None  # why it did not load, or has closed
        self.archived = False
        self.history = ""
        self.calls = 0  # API calls under way
        self.last_used = monotonic()
        self.budgets = Budgets()
        self.walls_json = WallsCache()
        self.reviews_reported: list[str] = []  # by the latest answer to a long poll
        # In a cluster, says whether the claim can still be trusted. A thawed process reads its
        # sockets before the timer that closes the room, and must store and answer nothing.
        self.fence: Callable[[], bool] | None = None
        # Once a player has fetched a map, this is called after each stored write and each join.
        self.on_map_change: Callable[[RoomHost], object] | None = None
        self._store = store
        self._ticker = ticker
        self._on_closed = on_closed
        self.epoch = 0
        self._tokens_before = 0.0
        self._ticking: Ticking | None = None
        self._draining = False
        self._news: asyncio.Event | None = None

    def start(self, stored: StoredRoom, counters: Counters) -> None:
        # The offset spreads rooms' once-a-second work over the second.
        tick = stored.epoch * limits.TICKS_PER_EPOCH + zlib.crc32(self.id.encode()) % limits.TICK_HZ
        world = World(stored.state, stored.viewers, tick, ENCODER, counters)
        self.room = Room(world, stored.checkpoint_seq, self._write, self._wake)
        self.history = stored.history
        self.archived = stored.archived
        self.epoch = stored.epoch
        self._tokens_before = stored.tokens_before
        self.last_used = monotonic()
        self.loaded.set()
        if not self.archived:
            self._ticking = Ticking(self.room, self.sockets, self.fault)
            self._ticker.add(self._ticking)
        for socket in self.sockets:
            self._join(socket)

    @property
    def is_running(self) -> bool:
        return self._ticking is not None

    @property
    def is_fenced(self) -> bool:
        return self.fence is not None and not self.fence()

    def is_idle(self) -> bool:
        """A move under review keeps its room loaded, or it would be lost."""
        if not self.is_running:
            return self.archived
        if self.sockets or self.calls or self.room.world.leases.count():
            return False
        return self.room.writes.is_idle() and monotonic() > self.last_used + limits.UNLOAD_SECONDS

    def is_out_of_ticks(self) -> bool:
        # An hour early, so that a slow close cannot run into the next epoch.
        last = (self.epoch + 1) * limits.TICKS_PER_EPOCH - 3600 * limits.TICK_HZ
        return self.is_running and self.room.world.tick > last

    # Viewers

    def admit(self, identity: Identity) -> None:
        """Raise Forbidden if the token was revoked."""
        viewer, role, issued_at = identity.viewer, identity.role, identity.issued_at
        if role != "admin" and issued_at <= self._tokens_before:
            raise Forbidden(REVOKED_CAUSE)
        if is_refused(self.room.world.viewers, viewer, role, issued_at):
            raise Forbidden(REVOKED_CAUSE)

    def welcome(self, identity: Identity, is_for_tile: bool = False) -> None:
        """Admit a join or a call, and count it. Raises Forbidden or Overloaded."""
        self.admit(identity)
        self.budgets.charge_call(identity, is_for_tile)
        known = self.room.world.viewers.get(identity.viewer)
        if (
            identity.role == "gm"
            and (known is None or known.role != "gm")
            and self._takes_changes()
        ):
            # The room must know its GMs, so that no other GM can make a link in their name.
            self._enqueue(identity, lambda each: note_gm(each, identity.name), lambda _: None, None)

    def attach(self, socket: RoomSocket) -> None:
        self.sockets.append(socket)
        if cause := self._crowding(socket.connection):
            socket.close(codes.CLOSE_OVER_LIMIT, cause)
        elif self.loaded.is_set():
            self._join(socket)

    def _crowding(self, connection: Connection) -> str | None:
        """The limit on connections that the newest has passed, if any."""
        if len(self.sockets) <= limits.MAX_VIEWER_CONNECTIONS:
            return None
        connections = [socket.connection for socket in self.sockets if not socket.closed]
        if (
            sum(other.viewer == connection.viewer for other in connections)
            > limits.MAX_VIEWER_CONNECTIONS
        ):
            return f"a viewer may open {limits.MAX_VIEWER_CONNECTIONS} connections"
        if len(connections) > limits.MAX_CONNECTIONS:
            return f"a room takes {limits.MAX_CONNECTIONS} connections"
        for_players = limits.MAX_CONNECTIONS - limits.GM_CONNECTIONS
        if sum(not other.gm for other in connections) > for_players:
            return f"a room takes {for_players} connections from players"
        return None

    def _join(self, socket: RoomSocket) -> None:
        if self.archived:
            socket.close(codes.CLOSE_NO_ROOM, "the room is archived")
        try:
            self.welcome(socket.identity)
        except Forbidden as refusal:
            socket.close(codes.CLOSE_FORBIDDEN, refusal.cause)
        except Overloaded as refusal:
            socket.close(codes.CLOSE_OVER_LIMIT, refusal.cause)
        if not socket.closed:
            if fence := self.fence:
                send = socket.connection.send
                socket.connection.send = lambda data: send(data) if fence() else None
            self._guarded(self.room.world.join, socket.connection)
            # Their map was not checked while they were away. Left to the next step, which may be a
            # secret one, the news that it has changed would give that step away.
            if self.on_map_change is not None:
                self.on_map_change(self)
            socket.room = self.room
            socket.check_liveness(time(), limits.MAX_UNSENT_BYTES)

    def detach(self, socket: RoomSocket) -> None:
        self.sockets.remove(socket)
        self.last_used = monotonic()
        socket.room = None
        if len(self.budgets) > 4 * limits.MAX_CONNECTIONS:
            self.budgets.forget_absent({other.connection.viewer for other in self.sockets})
        if self.is_running:
            self._guarded(self.room.world.leave, socket.connection)

    # Changes

    async def submit(
        self, identity: Identity, plan: Plan, request: RequestKey | None = None
    ) -> Json:
        """Plan a change in its turn, and return its answer once it is on disk."""
        if not self._takes_changes():
            raise Unavailable("the room is closing; the change was not made")
        answer: asyncio.Future[Json] = asyncio.get_running_loop().create_future()

        def done(outcome: Json | Refused) -> None:
            if answer.done():
                return
            if isinstance(outcome, Refused):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)

        self._enqueue(identity, plan, done, request)
        return await answer

    def _takes_changes(self) -> bool:
        return self.is_running and not self._draining and not self.is_fenced

    def _enqueue(
        self,
        identity: Identity,
        plan: Plan,
        done: Callable[[Json | Refused], None],
        request: RequestKey | None,
    ) -> None:
        def plan_if_still_welcome(transaction: Transaction) -> None:
            self.admit(identity)
            plan(transaction)

        self._guarded(
            self.room.submit, Change(identity.viewer, plan_if_still_welcome, done, request)
        )

    async def wait_for_news(self, seconds: float) -> None:
        """Return after the next event or move for review, or when the room closes."""
        if self.is_running:
            self._news = self._news or asyncio.Event()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._news.wait()

    def _wake(self) -> None:
        if self._news is not None:
            self._news.set()
            self._news = None

    def _write(self, write: Write) -> None:
        if not self.is_fenced:
            self._store.write(self.id, self.epoch, write, self._write_ended)

    def _write_ended(self, outcome: Outcome) -> None:
        if not self.is_running or self.is_fenced:
            return
        if outcome is Outcome.STORED or outcome is Outcome.NOT_STORED:
            self._guarded(self.room.write_ended, outcome is Outcome.STORED)
            if self.on_map_change is not None:
                self.on_map_change(self)
        else:
            log.warning("room given up", room=self.id, write=outcome.value)
            self.close(codes.CLOSE_RESTARTING, "the room was given up: reconnect")

    # Closing

    def _guarded(self, call: Callable[[Argument], object], argument: Argument) -> None:
        try:
            call(argument)
        except Exception:
            self.fault()

    def fault(self) -> None:
        """Call while handling an exception from the room, whose state is then in doubt."""
        log.exception("room failed", room=self.id)
        self.close(codes.CLOSE_RESTARTING, "the room failed: reconnect")

    async def drain(self, code: int, reason: str) -> None:
        """Take nothing new, finish and answer the writes already taken, and close."""
        self._draining = True
        for socket in self.sockets:
            socket.room = None
        deadline = monotonic() + limits.DRAIN_SECONDS
        while self.is_running and not self.room.writes.is_idle() and monotonic() < deadline:
            await self.wait_for_news(deadline - monotonic())
        if self.is_running:
            self._guarded(Room.shut_down, self.room)
        self.close(code, reason)

    def close(self, code: int, reason: str, refusal: Refused | None = None) -> None:
        if self.refusal is not None:
            return
        self.refusal = refusal or Unavailable(reason)
        if self._ticking is not None:
            self._ticker.remove(self._ticking)
            self._ticking = None
            self.room.writes.abandon()
        for socket in self.sockets:
            socket.room = None
            socket.close(code, reason)
        self.loaded.set()
        self._wake()
        self._on_closed(self)
