"""The rooms on this node: loaded on first use, and unloaded when empty."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from typing import Any
from weakref import WeakValueDictionary

import structlog

from descent_lease.core import codes
from descent_lease.core.counters import Counters
from descent_lease.core.errors import Conflict, NotFound, Refused, Unavailable
from descent_lease.server.hosting.claims import RESTARTING, Claims, Elsewhere, OwnerUnavailable
from descent_lease.server.hosting.host import RoomHost
from descent_lease.server.hosting.ticker import Ticker
from descent_lease.server.settings import socket_url

log = structlog.get_logger()

_RECEIPT_SWEEP_SECONDS = 300


class Rooms:
    def __init__(self, claims: Claims, ticker: Ticker, counters: Counters) -> None:
        self.hosts: dict[str, RoomHost] = {}
        self.stopped = asyncio.Event()
        self._claims = claims
        self._ticker = ticker
        self._counters = counters
        # A room's loads, closes, creation and deletion take turns, in the order asked.
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[None]] = set()
        self._sweeper = asyncio.create_task(self._unload_idle_rooms())
        self._tidier = asyncio.create_task(self._erase_expired_receipts())

    def host(self, room_id: str) -> RoomHost:
        """The room's host, which may still be loading."""
        running = room_id in self.hosts and self.hosts[room_id].is_running
        if self.stopped.is_set() or (running and self._claims.draining):
            raise Unavailable(RESTARTING)
        if room_id not in self.hosts:
            self._claims.check_answering()
            host = RoomHost(room_id, self._claims.store, self._ticker, self._closed)
            self.hosts[room_id] = host
            self._spawn(self._load(host))
        return self.hosts[room_id]

    async def loaded(self, room_id: str) -> RoomHost:
        host = self.host(room_id)
        await host.loaded.wait()
        if host.refusal is not None:
            raise host.refusal.with_traceback(None)
        if host.is_fenced:
            raise Unavailable("the room was given up; the change was not made")
        return host

    @contextlib.asynccontextmanager
    async def turn(self, room_id: str) -> AsyncIterator[None]:
        """No load of the room is under way while this is held."""
        async with self._turns.setdefault(room_id, asyncio.Lock()):
            yield

    @contextlib.asynccontextmanager
    async def closed(self, room_id: str, code: int, reason: str) -> AsyncIterator[None]:
        """Close the room, and keep it from loading again until the block ends."""
        async with self.turn(room_id):
            host = self.hosts.get(room_id)
            if host is not None and host.loaded.is_set():
                del self.hosts[room_id]
                await host.drain(code, reason)
            yield

    async def drain(self) -> None:
        """Finish the writes, close the rooms and free their claims."""
        self._sweeper.cancel()
        self._tidier.cancel()
        self._claims.begin_drain()
        await self._close_all()
        await self._claims.leave()
        # A node in a cluster has gone on redirecting until now.
        self.stopped.set()
        await self._close_all()

    async def _close_all(self) -> None:
        hosts = list(self.hosts.values())
        await asyncio.gather(*(host.drain(codes.CLOSE_RESTARTING, RESTARTING) for host in hosts))
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _load(self, host: RoomHost) -> None:
        async with self.turn(host.id):
            try:
                try:
                    stored = await self._claims.take(host)
                except Conflict:
                    stored = await self._claims.store.read_room(host.id)
                if host.refusal is None:
                    host.start(stored, self._counters)
                    log.debug("room loaded", room=host.id, epoch=stored.epoch)
            except Elsewhere as refusal:
                host.close(codes.CLOSE_ELSEWHERE, socket_url(refusal.node.url, host.id), refusal)
            except NotFound as refusal:
                host.close(codes.CLOSE_NO_ROOM, "no such room", refusal)
            except OwnerUnavailable as refusal:
                log.warning("room not loaded", room=host.id, cause=refusal.cause)
                host.close(codes.CLOSE_RESTARTING, refusal.cause, refusal)
            except Refused as refusal:
                if not self._claims.draining:
                    log.warning("room not loaded", room=host.id, cause=refusal.cause)
                host.close(codes.CLOSE_RESTARTING, "the room could not load: reconnect", refusal)
            except Exception:
                host.fault()

    def _closed(self, host: RoomHost) -> None:
        if self.hosts.get(host.id) is host:
            del self.hosts[host.id]
        self._spawn(self._give_up(host))

    async def _give_up(self, host: RoomHost) -> None:
        async with self.turn(host.id):
            writing = hasattr(host, "room") and not host.room.writes.is_idle()
            await self._claims.give_up(host, free=not writing and host.id not in self.hosts)

    async def _unload_idle_rooms(self) -> None:
        while True:
            await asyncio.sleep(1)
            for host in list(self.hosts.values()):
                if host.is_idle():
                    host.close(codes.CLOSE_RESTARTING, "the room was unloaded: reconnect")
                elif host.is_out_of_ticks():
                    self._spawn(self._reload(host.id))

    async def _erase_expired_receipts(self) -> None:
        while True:
            await asyncio.sleep(_RECEIPT_SWEEP_SECONDS)
            with contextlib.suppress(Unavailable):
                await self._claims.store.erase_expired_receipts()

    async def _reload(self, room_id: str) -> None:
        async with self.closed(room_id, codes.CLOSE_RESTARTING, "the room is reloading: reconnect"):
            log.info("room used up its epoch's ticks", room=room_id)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
