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
    """The trail as far as it can be walked, which is to within a unit or two of the first wall."""
    for at in range(len(trail) - 1):
        start, (x, y) = trail[at], trail[at + 1]
        if not _can_walk(grid, start, (x, y)):
            clear, blocked, reached = 0.0, 1.0, start
            while (blocked - clear) * math.dist(start, (x, y)) > 1:
                share = (clear + blocked) / 2
                point = _between(start, (x, y), share)
                if _can_walk(grid, start, point):
                    clear, reached = share, point
                else:
                    blocked = share
            return [*trail[: at + 1], reached]
    return trail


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
