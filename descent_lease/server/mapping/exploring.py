"""The map process's side: it keeps explorers, and reads the timeline from the store for them.

Whatever it keeps can be worked out again from the store, so it may be ended at any time.
"""

import hashlib
import json
import zlib
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from time import process_time

from cachetools import TTLCache

from descent_lease.core.explored.explorer import Explorer, KnownMap
from descent_lease.core.state.events import BulkEvent
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.wall import wall_to_json
from descent_lease.server.mapping.answers import Explored, PlayerMap, Progress, Source
from descent_lease.store import explored, timeline
from descent_lease.store.checkpoints import unpack
from descent_lease.store.connect import open_database
from descent_lease.store.database import Database
from descent_lease.store.schema import to_json

# A job gives way to other rooms after this much work.
_TURN_SECONDS = 0.04
# An explorer is stored once it would take this long to work out again.
_STORE_AFTER_SECONDS = 1.0
_EVENTS_A_READ = 500
_KEPT_EXPLORERS, _KEPT_SECONDS = 4096, 900


class _Follower:
    def __init__(self, source: Source, viewer: str) -> None:
        self._source = source
        self.explorer = Explorer(viewer, RoomState({}))
        if stored := _database(*source[:2]).read(explored.find, source.room, viewer):
            fields = json.loads(zlib.decompress(stored[1]))
            self.explorer = Explorer.from_json(viewer, self._state_at(stored[0]), fields)
        self.work: Iterator[None] | None = None
        self.unstored_seconds = 0.0
        self.is_between_steps = True

    def _state_at(self, seq: int) -> RoomState:
        database, room = _database(*self._source[:2]), self._source.room
        return database.read(timeline.replay, room, seq, _shared_unpack)[1]

    def catch_up(self, seq: int, scene: str) -> Iterator[None]:
        url, data, room, history, _ = self._source
        while (after := self.explorer.state.seq) < seq:
            last = min(seq, after + _EVENTS_A_READ)
            for end, step in _database(url, data).read(explored.steps, room, history, after, last):
                is_bulk = any(isinstance(event, BulkEvent) for event in step)
                self.is_between_steps = False
                yield from self.explorer.follow(step, self._state_at(end) if is_bulk else None)
                self.is_between_steps = True
                yield
        if scene in self.explorer.state.scenes:
            yield from self.explorer.look_around(scene)


_followers: TTLCache[tuple[Source, str], _Follower] = TTLCache(_KEPT_EXPLORERS, _KEPT_SECONDS)


@cache
def _database(url: str | None, data: Path) -> Database:
    return open_database(url, data)


_unpacked = lru_cache(8)(unpack)


def _shared_unpack(packed: bytes, seq: int) -> RoomState:
    """A room's players start from the same checkpoint, and so can share its walls."""
    return _unpacked(packed, seq).copy()


def advance(source: Source, viewer: str, scene: str, seq: int, locked: str | None) -> Progress:
    """Do one turn's work towards a player's map as of event `seq`. Call again until it is done.

    `locked` is a door that the player has just tried and found locked.
    """
    started = process_time()
    # It is put back only if nothing fails, so that a half-taken step is never built on.
    follower = _followers.pop((source, viewer), None) or _Follower(source, viewer)
    explorer, player_map, must_store = follower.explorer, None, False
    is_done = _work(follower, started)
    if is_done:
        follower.work = follower.catch_up(seq, scene)
        is_done = _work(follower, started)
    if is_done and scene in explorer.state.scenes:
        if locked is not None:
            explorer.found_locked(scene, locked)
        pictures = explorer.pictures_shown
        player_map = _player_map(explorer.state, scene, explorer.known_map(scene))
        # These two facts are not on the timeline, so they could not be worked out again.
        must_store = locked is not None or explorer.pictures_shown != pictures
    follower.unstored_seconds += process_time() - started
    to_store = None
    if follower.is_between_steps and (
        must_store or follower.unstored_seconds > _STORE_AFTER_SECONDS
    ):
        to_store = explorer.state.seq, zlib.compress(to_json(explorer.to_json()).encode(), 1)
        follower.unstored_seconds = 0.0
    _followers[source, viewer] = follower
    return Progress(is_done, player_map, to_store)


def _work(follower: _Follower, started: float) -> bool:
    """Carry on with the follower's work, and return whether it has ended."""
    for _ in follower.work or ():
        if process_time() > started + _TURN_SECONDS:
            return False
    follower.work = None
    return True


def _player_map(room: RoomState, id: str, known: KnownMap) -> PlayerMap:
    grounds = {"explored": known.explored, "in_sight": known.in_sight, "lit": known.lit}
    fields = {name: ground and ground.to_json() for name, ground in grounds.items()}
    members = to_json({"walls": list(map(wall_to_json, known.walls))} | fields)[1:-1].encode()
    door_ids = {index: wall.id for index, wall in enumerate(known.walls) if wall.id}
    ground, scene = known.explored, room.scenes[id]
    mask = None if ground is None else Explored(*ground.cells, zlib.compress(ground.to_bytes(), 1))
    picture = scene.width, scene.height, known.picture, known.picture_count
    digest = hashlib.sha256(members).digest()
    return PlayerMap(room.seq, members, digest, door_ids, len(known.walls), mask, *picture)
