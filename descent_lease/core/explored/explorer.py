"""Following a room's timeline as one player lived it, and saying what they know of a scene."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from descent_lease.core.data import Json
from descent_lease.core.explored.ground import Cells, Ground
from descent_lease.core.explored.layout import Layout, layout_of
from descent_lease.core.explored.looking import Eye, Look
from descent_lease.core.explored.memory import Memory
from descent_lease.core.explored.stretches import walls_of
from descent_lease.core.limits import MAX_LOOKS_A_MOVE, SQUARE
from descent_lease.core.state import events
from descent_lease.core.state.apply import apply
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.eyes import observes
from descent_lease.core.views.light import Light, light_of

# A walker looks around this often. That is close enough to sweep all of a room through its doorway.
_STRIDE = SQUARE // 2


class KnownMap(NamedTuple):
    """A scene as one player may know it. A `Ground` that is None is the whole scene."""

    walls: list[Wall]
    explored: Ground | None
    in_sight: Ground | None
    lit: Ground | None  # This is the part of `in_sight` that is not seen by darkvision alone.
    picture: str | None
    picture_count: int


class _Sight(NamedTuple):
    """What the player sees of a scene now, and all that this depends on."""

    causes: tuple[Layout, list[Eye], list[Light] | None, Memory]
    looks: list[Look]


class Explorer:
    def __init__(self, viewer: str, state: RoomState) -> None:
        self.viewer = viewer
        self.state = state
        self.pictures_shown = 0  # It rises whenever `known_map` meets a new picture.
        # A scene that is replaced is a new map, and a checkout can bring the old one back. So a
        # memory is keyed by the event that loaded its scene, and this log says which that was.
        self._loads: list[tuple[int, dict[str, int]]] = [(0, {})]
        self._memories: dict[str, Memory] = {}
        self._sights: dict[str, _Sight] = {}
        self._layouts: dict[str, tuple[list[Wall], Layout]] = {}

    # Following the timeline

    def follow(self, step: Sequence[events.Event], checkpoint: RoomState | None) -> Iterator[None]:
        """Take the next step. One with a bulk event needs the state after it.

        This yields between looks, so that the caller can take turns with other work. Nothing else
        may be asked of the explorer until it has ended.
        """
        stirred: set[str] = set()
        if checkpoint is not None:
            self._note_loads(step, checkpoint)
            self.state = checkpoint
            stirred.update(checkpoint.scenes)
        else:
            for event in step:
                yield from self._follow_event(event, stirred)
        for id in stirred & self.state.scenes.keys():
            yield from self.look_around(id)

    def _note_loads(self, step: Sequence[events.Event], after: RoomState) -> None:
        loads = self._loads[-1][1]
        for event in step:
            if isinstance(event, events.CheckedOut):
                loads = next(each for seq, each in reversed(self._loads) if seq <= event.to_seq)
            elif isinstance(event, events.Loaded):
                loaded = after.scenes if event.scene is None else [event.scene]
                loads = loads | dict.fromkeys(loaded, after.seq)
        if loads is not self._loads[-1][1]:
            self._loads.append((after.seq, loads))

    def _follow_event(self, event: events.Event, stirred: set[str]) -> Iterator[None]:
        room = self.state
        if isinstance(event, events.EntityEvent):
            before = room.entity(event.entity)
            if isinstance(event, events.Moved) and event.walked and before and self._is_eye(before):
                yield from self._walk(before, event.path or [])
            apply(room, event)
            for spec in (before, room.entity(event.entity)):
                if spec is not None and (spec.light or self._is_eye(spec)):
                    stirred.add(spec.scene)
            return
        apply(room, event)
        if isinstance(event, events.GroundChanged):
            self._change_ground(event)
        if isinstance(event, events.WallEvent | events.SceneChanged | events.GroundChanged):
            stirred.add(event.scene)
        elif isinstance(event, events.SettingsChanged):
            stirred.update(room.scenes)

    def _is_eye(self, spec: EntitySpec) -> bool:
        return spec.sight != 0 and observes(self.viewer, spec, self.state.settings.shared_sight)

    def _walk(self, spec: EntitySpec, path: Sequence[Sequence[int]]) -> Iterator[None]:
        layout, memory = self._layout(spec.scene), self._memory(spec.scene)
        lights = _lights_in(self.state.scenes[spec.scene], but=spec.id)
        for x, y in _places_along(path):
            there = spec._replace(x=x, y=y)
            torch = light_of(there)
            lit_by = lights if lights is None or torch is None else [*lights, torch]
            look = Look(layout, memory.ground.cells, Eye.of(there), lit_by)
            # Rounding may have put this place on a wall that the path only runs along, or past it.
            if not look.is_by_a_wall:
                memory.take(look, layout)
            yield

    def _change_ground(self, event: events.GroundChanged) -> None:
        if event.viewers is not None and self.viewer not in event.viewers:
            return
        memory = self._memory(event.scene)
        if event.action == "cover":
            memory.cover(event.area)
        else:
            right, bottom = (count * memory.ground.cells.size for count in memory.ground.cells[1:])
            whole = [(0, 0), (right, 0), (right, bottom), (0, bottom)]
            memory.reveal(event.area or whole, self._layout(event.scene))
        self._sights.pop(event.scene, None)

    def look_around(self, id: str) -> Iterator[None]:
        """See what is in sight now, unless nothing that bears on it has changed."""
        scene = self.state.scenes[id]
        eyes = [Eye.of(spec) for spec in scene.entities.values() if self._is_eye(spec)]
        if not eyes:
            self._sights.pop(id, None)
            self._layouts.pop(id, None)
            return
        layout, lights, memory = self._layout(id), _lights_in(scene), self._memory(id)
        causes = layout, eyes, lights, memory
        if id not in self._sights or self._sights[id].causes != causes:
            looks = []
            for eye in dict.fromkeys(eyes):
                looks.append(Look(layout, memory.ground.cells, eye, lights))
                memory.take(looks[-1], layout)
                yield
            self._sights[id] = _Sight(causes, looks)
        if memory.locked:
            in_sight = {track.kind.id for look in self._sights[id].looks for track in look.walls}
            memory.locked -= in_sight - _locked_doors(scene)

    def _layout(self, id: str) -> Layout:
        walls = self.state.scenes[id].walls.snapshot()
        if id not in self._layouts or self._layouts[id][0] is not walls:
            self._layouts[id] = walls, layout_of(walls)
        return self._layouts[id][1]

    def _memory(self, id: str) -> Memory:
        scene = self.state.scenes[id]
        key = f"{id} {self._loads[-1][1][id]} {scene.width} {scene.height}"
        if key not in self._memories:
            self._memories[key] = Memory(Cells.of(scene.width, scene.height))
        return self._memories[key]

    # Questions

    def found_locked(self, scene: str, door: str) -> None:
        self._memory(scene).locked.add(door)

    def known_map(self, id: str) -> KnownMap:
        """Call `look_around` first."""
        scene, memory = self.state.scenes[id], self._memory(id)
        if scene.picture != memory.picture:
            # One count serves all memories, so that a replaced scene never reuses a tag.
            self.pictures_shown += 1
            memory.picture, memory.picture_count = scene.picture, self.pictures_shown
        picture = scene.picture, memory.picture_count
        if not scene.fog:
            memory.locked &= _locked_doors(scene)
            walls = walls_of(self._layout(id).stretches)
            return KnownMap(_in_order(walls, memory.locked), None, None, None, *picture)
        in_sight, lit = Ground(memory.ground.cells), Ground(memory.ground.cells)
        for look in self._sights[id].looks if id in self._sights else []:
            in_sight.add(look.ground)
            lit.add(look.lit)
        grounds = (
            memory.ground if scene.map_is_secret else None,
            in_sight,
            lit if scene.dark else None,
        )
        known = memory.walls if scene.map_is_secret else _open_layout(scene, memory).stretches
        return KnownMap(_in_order(walls_of(known), memory.locked), *grounds, *picture)

    # Storing

    def to_json(self) -> Json:
        memories = {key: memory.to_json() for key, memory in self._memories.items()}
        return {"loads": self._loads, "memories": memories}

    @classmethod
    def from_json(cls, viewer: str, state: RoomState, fields: Json) -> "Explorer":
        """`state` must be the one that the explorer had when it was stored."""
        explorer = cls(viewer, state)
        explorer._loads = [(seq, loads) for seq, loads in fields["loads"]]
        explorer._memories = {key: Memory.from_json(m) for key, m in fields["memories"].items()}
        counts = (memory.picture_count for memory in explorer._memories.values())
        explorer.pictures_shown = max(counts, default=0)
        return explorer


def _lights_in(scene: Scene, but: str | None = None) -> list[Light] | None:
    if not scene.dark:
        return None
    fixed = [(each["x"], each["y"], each["radius"]) for each in scene.lights if each["radius"]]
    carried = (light_of(spec) for spec in scene.entities.values() if spec.id != but)
    return fixed + [light for light in carried if light is not None]


def _places_along(path: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """Its corners, and points between them. The ends are looked from when they are committed."""
    legs = list(pairwise(path))
    stride = max(_STRIDE, sum(math.dist(a, b) for a, b in legs) / MAX_LOOKS_A_MOVE)
    places = []
    for (ax, ay), (bx, by) in legs:
        count = max(1, math.ceil(math.hypot(bx - ax, by - ay) / stride))
        places += [(ax + (bx - ax) * n // count, ay + (by - ay) * n // count) for n in range(count)]
    return places[1 :: 1 + len(places) // (2 * MAX_LOOKS_A_MOVE)]


def _locked_doors(scene: Scene) -> set[str]:
    doors = (scene.walls[index] for index in scene.walls.doors())
    return {door.id for door in doors if door.id and door.door == "locked"}


def _open_layout(scene: Scene, memory: Memory) -> Layout:
    """The whole layout of an open map. Its doors are shut unless they were last seen open."""
    seen_open = {track.kind.id for track in memory.walls if track.kind.door == "open"}
    return layout_of(
        wall._replace(door="open" if wall.id in seen_open else "closed") if wall.door else wall
        for wall in scene.walls
    )


def _in_order(walls: Iterator[Wall], locked: set[str]) -> list[Wall]:
    """They are sorted by where they stand, which says nothing of how the map was drawn."""
    shown = [w._replace(door="locked") if w.id in locked and w.door != "open" else w for w in walls]
    shown.sort(key=lambda wall: wall[:4])
    if any(a[:4] == b[:4] for a, b in pairwise(shown)):
        shown.sort(key=lambda wall: (wall[:4], repr(wall)))
    return shown
