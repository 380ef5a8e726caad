"""Everything that a run will do, fixed beforehand by a seed: rooms, people and timed drags."""

import secrets
from collections.abc import Iterator
from itertools import count, cycle, takewhile
from random import Random
from typing import Any, NamedTuple
from uuid import UUID

from descent_lease.core.errors import Invalid
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.limits import SQUARE, TICK_HZ
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.load.dungeon import generate_dungeon
from descent_lease.load.loads import Load, Settings
from descent_lease.load.terrain import Point, Terrain
from descent_lease.tokens import Role

TICK = 1 / TICK_HZ
CANARY_NAME = "Unseen canary"
# With five players' tokens, these make a table of 30 entities.
CANARIES, NEARBY_CREATURES, DISTANT_CREATURES = 3, 6, 16
# A dark scene has these fixed lights, and this many of its players carry one.
LAMPS, TORCHES, LIGHT_RADIUS = 20, 2, 4 * SQUARE
# There, every fourth creature is large, and they take these sizes in turn.
LARGE_EVERY, LARGE_SIZES = 4, (2 * SQUARE, 3 * SQUARE, 2 * SQUARE, 4 * SQUARE)
ROAMING_RADIUS = 5 * SQUARE
# Bounds the generator's memory, which holds every message until the run is judged.
MAX_VIEWER_POSITIONS = 50_000_000


class Viewer(NamedTuple):
    id: str
    role: Role
    token: EntitySpec | None  # the entity that a player owns


class Drag(NamedTuple):
    viewer: int  # an index into the room's viewers
    entity: str
    start: float  # seconds into the run
    path: list[Point]

    def due(self, step: int) -> float:
        """Step 0 is the Request. Step n publishes the nth point, and the last also releases."""
        return self.start + max(0, step - 0.5) * TICK


class RoomPlan(NamedTuple):
    id: str
    scene: Scene
    grid: WallGrid
    viewers: list[Viewer]
    drags: list[Drag]


class Plan(NamedTuple):
    load: Load
    warmup: float
    duration: float  # the warm-up included
    rooms: list[RoomPlan]


def make_plan(load: Load, settings: Settings) -> Plan:
    duration = settings.warmup + (settings.seconds or load.seconds)
    lanes = load.rooms * load.dragging
    if lanes * load.viewers * duration * TICK_HZ > MAX_VIEWER_POSITIONS:
        raise Invalid("the run is too large to record; use fewer --seconds or --rooms")
    random = Random(settings.seed)
    # A lane is one drag after another. People act independently, so the lanes are spread evenly
    # over the tick, and their first drags over the length of a drag.
    apart = max(1, load.drag_ticks // max(1, lanes))
    starts = [(lane / lanes + lane * apart % load.drag_ticks) * TICK for lane in range(lanes)]
    random.shuffle(starts)
    run = secrets.token_hex(4)
    rooms = []
    for n in range(load.rooms):
        table = _Table(load, settings.map or generate_dungeon(random), random)
        if load.contested:
            drags = list(table.scrambles(starts[n * load.dragging], duration))
        else:
            own_starts = starts[n * load.dragging : (n + 1) * load.dragging]
            drags = [
                drag
                for lane, start in enumerate(own_starts)
                for drag in table.lane(lane, start, duration)
            ]
        room = f"bench-{run}-{n}"
        rooms.append(RoomPlan(room, table.scene, table.terrain.grid, table.viewers, drags))
    return Plan(load, settings.warmup, duration, rooms)


def _times(start: float, period: float, end: float) -> Iterator[float]:
    return takewhile(lambda time: time < end, count(start, period))


def _sizes(load: Load) -> Iterator[int]:
    """The size of each creature in turn."""
    for large in cycle(LARGE_SIZES):
        yield from [SQUARE] * (LARGE_EVERY - 1)
        yield large if load.dark else SQUARE


class _Table:
    """A party around its camp, with creatures near and far, and hidden ones in plain view."""

    def __init__(self, load: Load, ground: Scene, random: Random) -> None:
        self.load, self.random = load, random
        # Without fog, everyone can ask for the contested entity wherever it is.
        self.scene = Scene(ground.width, ground.height, walls=ground.walls, fog=not load.contested)
        self.terrain = terrain = Terrain(ground, random)
        self.camp = camp = terrain.camp()
        self.standing: dict[str, Point] = {}
        self.trodden: dict[str, set[Point]] = {}

        def around_camp() -> Point:
            return terrain.reachable(camp, ROAMING_RADIUS)

        self.viewers = [Viewer(self._new_id(), "gm", None)]
        for n in range(1, load.viewers):
            player = self._new_id()
            light = LIGHT_RADIUS if load.dark and n <= TORCHES else 0
            token = self._add(f"Hero {n}", around_camp(), owners=(player,), light=light)
            self.viewers.append(Viewer(player, "player", token))
        sizes = _sizes(load)
        canaries = [
            self._add(CANARY_NAME, around_camp(), size=next(sizes), hidden=True)
            for _ in range(CANARIES * load.density)
        ]
        nearby = [
            self._add(f"Goblin {n}", around_camp(), size=next(sizes), shared=load.contested)
            for n in range(NEARBY_CREATURES * load.density)
        ]
        for n in range(DISTANT_CREATURES * load.density):
            self._add(f"Skeleton {n}", terrain.anywhere(), size=next(sizes))
        if load.dark:
            places = [terrain.anywhere() for _ in range(LAMPS * load.density)]
            self.scene.dark = True
            self.scene.lights = [{"x": x, "y": y, "radius": LIGHT_RADIUS} for x, y in places]
        self.prize = nearby[0]
        herd = [*nearby, canaries[0]]
        random.shuffle(herd)
        self.herd = cycle(herd)

    def lane(self, lane: int, start: float, end: float) -> Iterator[Drag]:
        """The lane's viewers take turns: a player moves their token, and the GM a creature."""
        turns = cycle(range(lane, self.load.viewers, self.load.dragging))
        for time in _times(start, self.load.drag_ticks * TICK, end):
            viewer = next(turns)
            entity = self.viewers[viewer].token or next(self.herd)
            yield Drag(viewer, entity.id, time, self._walk(entity))

    def scrambles(self, start: float, end: float) -> Iterator[Drag]:
        """Everyone asks for the prize within one tick. Whoever wins drags it the same way."""
        viewers = self.load.viewers
        for time in _times(start, 2 * self.load.drag_ticks * TICK, end):
            path = self._walk(self.prize)
            for place, viewer in enumerate(self.random.sample(range(viewers), viewers)):
                yield Drag(viewer, self.prize.id, time + TICK * place / viewers, path)

    def _walk(self, entity: EntitySpec) -> list[Point]:
        start, trodden = self.standing[entity.id], self.trodden[entity.id]
        path = self.terrain.walk(start, self.camp, ROAMING_RADIUS, self.load.drag_ticks, trodden)
        self.standing[entity.id] = path[-1]
        return path

    def _new_id(self) -> str:
        return str(UUID(int=self.random.getrandbits(128), version=4))

    def _add(self, name: str, place: Point, **fields: Any) -> EntitySpec:
        spec = EntitySpec(self._new_id(), *place, name, **fields)
        self.scene.entities[spec.id] = spec
        self.standing[spec.id], self.trodden[spec.id] = place, {place}
        return spec
