"""From the trail of a drag to the path that is stored."""

import math
from itertools import pairwise
from typing import Final

from descent_lease.core.geometry.wall_grid import NO_WALL, WallGrid, within_distance
from descent_lease.core.state.wall import Wall

Point = tuple[int, int]
Path = list[Point]

# A point this close to a path counts as on it, which forgives a caller's rounding.
_ON_PATH: Final = 16
# A path of up to this many points is searched for every shortcut, which costs their square.
_SHORT_PATH: Final = 32


def pull_tight(grid: WallGrid, trail: Path) -> Path | None:
    """Keep only the points of a trail that it needs to get round the walls.

    Return None if neither the trail nor the straight line between its ends can be walked.
    """
    if _can_walk(grid, trail[0], trail[-1]):
        return [trail[0], trail[-1]]
    if wall_across(grid, trail) is not None:
        return None
    path: Path = []
    for point in trail:
        while len(path) >= 2 and _can_walk(grid, path[-2], point):
            path.pop()
        path.append(point)
    if len(path) <= _SHORT_PATH:
        start = 0
        while start < len(path) - 2:
            end = len(path) - 1
            while not _can_walk(grid, path[start], path[end]):
                end -= 1
            del path[start + 1 : end]
            start += 1
    return path


def wall_across(grid: WallGrid, path: Path) -> int | None:
    """The index of a wall that blocks the path, if any does."""
    for at in range(len(path) - 1):
        (x0, y0), (x1, y1) = path[at], path[at + 1]
        index = grid.wall_in_the_way(x0, y0, x1, y1)
        if index != NO_WALL:
            return int(index)
    return None


def walk_until_wall(grid: WallGrid, trail: Path) -> Path:
    """The trail as far as it can be walked, which is to within a few units of the first wall."""
    for at in range(len(trail) - 1):
        start, end = trail[at], trail[at + 1]
        if met := grid.walls_in_the_way(start[0], start[1], end[0], end[1]):
            share = min([_share_before(wall, start, end) for wall in met])
            short = _between(start, end, max(0.0, share - 1 / math.dist(start, end)))
            return [*trail[: at + 1], (walkable_near(grid, start, short) or [start])[0]]
    return trail


def walkable_near(grid: WallGrid, start: Point, end: Point) -> Path:
    """Those of a rounded end and its neighbours that a step can reach, with the end first.

    Rounding can put the end of a step on a wall, or bend it onto a corner that it passed closely.
    """
    near = [(end[0] + dx, end[1] + dy) for dx in (0, -1, 1) for dy in (0, -1, 1)]
    return [point for point in near if _can_walk(grid, start, point)]


def _share_before(wall: Wall, start: Point, end: Point) -> float:
    """How much of a step is taken before it touches a wall that is in its way."""
    x, y = start
    dx, dy = end[0] - x, end[1] - y
    ax, ay, bx, by = wall.ax - x, wall.ay - y, wall.bx - x, wall.by - y
    if slant := dx * (by - ay) - dy * (bx - ax):
        return (ax * by - ay * bx) / slant
    return min(ax * dx + ay * dy, bx * dx + by * dy) / (dx * dx + dy * dy)


def length_of(path: Path) -> float:
    return sum([math.dist(a, b) for a, b in pairwise(path)], 0.0)


def cut_at(path: Path, stop: Point) -> Path | None:
    """The path as far as it first passes `stop`, or None if it never does."""
    for at in range(len(path) - 1):
        (x0, y0), (x1, y1) = path[at], path[at + 1]
        if within_distance(Wall(x0, y0, x1, y1), stop[0], stop[1], _ON_PATH):
            return [*path[: at + 1], stop]
    return None


def cut_after(path: Path, length: float) -> Path:
    """The first part of a path, of at most that length."""
    for at in range(len(path) - 1):
        stride = math.dist(path[at], path[at + 1])
        if length < stride:
            return [*path[: at + 1], _between(path[at], path[at + 1], max(0.0, length) / stride)]
        length -= stride
    return path


def _can_walk(grid: WallGrid, start: Point, end: Point) -> bool:
    return grid.can_walk(start[0], start[1], end[0], end[1])


def _between(start: Point, end: Point, share: float) -> Point:
    (x0, y0), (x1, y1) = start, end
    return round(x0 + (x1 - x0) * share), round(y0 + (y1 - y0) * share)
