"""Players' maps for the rooms on this node, and telling players when theirs has changed.

A player is told at once when an entity that they see from moves, or a door changes before their
eyes. Any other step may or may not change what they see, and saying so when it had not would give
the step away. So the map of each player who has fetched one is worked out again, and they are told
only if it differs.
"""

import asyncio
import contextlib
from weakref import WeakValueDictionary

import structlog
from cachetools import LRUCache

from descent_lease.core.errors import Refused, Unavailable
from descent_lease.server.hosting.host import RoomHost
from descent_lease.server.mapping.answers import PlayerMap, Progress, Source
from descent_lease.server.mapping.worker import Worker
from descent_lease.server.settings import Settings
from descent_lease.store.store import Store

log = structlog.get_logger()

# Each tile that a player fetches needs their map, so the latest maps are kept.
_CACHED_BYTES = 32 * 1024 * 1024
_RETRY_SECONDS = 1


def _advance(source: Source, viewer: str, scene: str, seq: int, locked: str | None) -> Progress:
    # This is imported here, so that only the map process loads NumPy.
    from descent_lease.server.mapping.exploring import advance

    return advance(source, viewer, scene, seq, locked)


class PlayerMaps:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._worker = Worker()
        self._latest: LRUCache[tuple[str, int, str, str], PlayerMap] = LRUCache(
            _CACHED_BYTES, lambda known: min(_CACHED_BYTES, 2 * len(known.members) + 1024)
        )
        # One viewer's requests take turns, so that all but the first find the answer ready.
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._checks: dict[RoomHost, asyncio.Task[None]] = {}
        self._due: set[RoomHost] = set()

    async def close(self) -> None:
        for check in list(self._checks.values()):
            check.cancel()
        await self._worker.close()

    async def get(
        self, host: RoomHost, viewer: str, scene: str, locked: str | None = None
    ) -> PlayerMap:
        """The player's map, as of every step answered so far. They must be allowed that scene.

        `locked` is the id of a door that they have just found to be locked.
        """
        world, key = host.room.world, (host.history, host.epoch, viewer, scene)
        needed = world.map_seq_of(viewer)
        async with self._turns.setdefault((host.history, viewer), asyncio.Lock()):
            known = self._latest.get(key)
            if known is None or known.seq < needed or locked is not None:
                known = self._latest[key] = await self._work_out(host, viewer, scene, locked)
        return known

    async def _work_out(
        self, host: RoomHost, viewer: str, scene: str, locked: str | None
    ) -> PlayerMap:
        source = Source(
            self._settings.store, self._settings.data, host.id, host.history, host.epoch
        )
        job = source, viewer, scene, host.room.world.state.seq, locked
        while True:
            progress = await self._worker.run(host.id, _advance, *job)
            if progress.to_store is not None:
                # If this fails, the timeline still has all that the player has seen.
                with contextlib.suppress(Unavailable):
                    await self._store.put_explored(
                        host.id, host.history, viewer, *progress.to_store
                    )
            if progress.map is not None:
                return progress.map
            if progress.is_done:
                raise Unavailable("the scene was removed meanwhile")

    def shown(self, host: RoomHost, viewer: str, scene: str, known: PlayerMap) -> None:
        """Note that a player has been given this map, and must be told when it changes."""
        if host.is_running and scene in host.room.world.state.scenes:
            host.room.world.scene(scene).map_is(viewer, known.digest)
            host.on_map_change = self._check_soon
            if known.seq < host.room.world.map_seq_of(viewer):
                self._check_soon(host)

    def _check_soon(self, host: RoomHost) -> None:
        if host.room.world.maps_on_show():
            self._due.add(host)
            if host not in self._checks:
                self._checks[host] = asyncio.create_task(self._check(host))

    async def _check(self, host: RoomHost) -> None:
        try:
            while host.is_running and host in self._due:
                self._due.remove(host)
                try:
                    for scene, viewer in host.room.world.maps_on_show():
                        known = await self.get(host, viewer, scene.id)
                        if viewer in scene.maps_shown:
                            scene.map_is(viewer, known.digest)
                except Refused as refusal:
                    log.warning("maps not checked", room=host.id, cause=refusal.cause)
                    self._due.add(host)
                    await asyncio.sleep(_RETRY_SECONDS)
        finally:
            self._due.discard(host)
            del self._checks[host]
