"""Places to stand and ways to walk, on any map."""

import math
from itertools import pairwise
from random import Random

from descent_lease.core.errors import Invalid
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.limits import SQUARE
from descent_lease.core.state.scene import Scene

Point = tuple[int, int]

TRIES = 200
CAMP_CANDIDATES = 12
CAMP_RAYS, CAMP_CLEAR_RAYS = 16, 14


class Terrain:
    def __init__(self, scene: Scene, random: Random) -> None:
        self.width, self.height = scene.width, scene.height
        self.grid = WallGrid(list(scene.walls), scene.width, scene.height)
        self._random = random

    def anywhere(self) -> Point:
        return self._random.randint(0, self.width), self._random.randint(0, self.height)

    def near(self, centre: Point, radius: float) -> Point:
        angle = self._random.uniform(0, math.tau)
        distance = radius * math.sqrt(self._random.random())
        x = round(centre[0] + distance * math.cos(angle))
        y = round(centre[1] + distance * math.sin(angle))
        return min(max(x, 0), self.width), min(max(y, 0), self.height)

    def camp(self) -> Point:
        """A place with room for a party and some cover, away from the map's empty margin."""
        middle, radius = (self.width // 2, self.height // 2), 0.4 * min(self.width, self.height)

        def misfit(spot: Point) -> int:
            rays = (self.near(spot, 4 * SQUARE) for _ in range(CAMP_RAYS))
            return abs(sum(self.grid.can_walk(*spot, *end) for end in rays) - CAMP_CLEAR_RAYS)

        return min((self.near(middle, radius) for _ in range(CAMP_CANDIDATES)), key=misfit)

    def reachable(self, start: Point, radius: float) -> Point:
        """A place in a straight walk from `start`, or else `start` itself."""
        spots = (self.near(start, radius) for _ in range(TRIES))
        return next((spot for spot in spots if self.grid.can_walk(*start, *spot)), start)

    def walk(
        self, start: Point, home: Point, radius: float, steps: int, trodden: set[Point]
    ) -> list[Point]:
        """A walkable drag with one bend, to somewhere around `home`.

        No point is in `trodden`, to which they are added: a position that an observer
        receives then names the one message that published it.
        """
        for attempt in range(TRIES):
            # In a tight spot, settle for ever shorter moves.
            centre, reach = (home, radius) if attempt < 20 else (start, radius * 20 / attempt)
            bend, end = self.near(centre, reach), self.near(centre, reach)
            if not (self.grid.can_walk(*start, *bend) and self.grid.can_walk(*bend, *end)):
                continue
            path = _line(start, bend, steps // 2) + _line(bend, end, steps - steps // 2)
            if len(set(path) - trodden) == steps and self._is_walkable([start, *path]):
                trodden.update(path)
                return path
        raise Invalid(f"there is no room to drag a token near {start}; try another --seed", "map")

    def _is_walkable(self, trail: list[Point]) -> bool:
        can_walk = self.grid.can_walk
        return can_walk(*trail[0], *trail[-1]) or all(can_walk(*a, *b) for a, b in pairwise(trail))


def _line(a: Point, b: Point, steps: int) -> list[Point]:
    dx, dy = b[0] - a[0], b[1] - a[1]
    return [(a[0] + dx * n // steps, a[1] + dy * n // steps) for n in range(1, steps + 1)]
