"""Closing the hairline gaps between walls, which exact sight would look through.

An end that stops just short of another wall moves to the nearest whole point at which the two
touch, and takes along the other ends at its corner. Shapely finds the neighbours; touching is
decided in integers, as sight is. Walls that touched before a move must touch after it, or it is
taken back, so whatever was sealed stays sealed. No wall is added, removed or reordered.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from descent_lease.core import limits
from descent_lease.core.state.wall import Wall

# A thirty-second of a square, plus what rounding both sides to whole units can add.
GAP = limits.SQUARE / 32 + 1.5
# The furthest that an end goes: over a gap, and on to a whole point.
MAX_SHIFT = GAP + 1.5
# Walls this close to an end can join it to another, as when it overshoots beside a corner.
_NEAR = 2 * GAP
# Pairs of walls looked at. Real maps take under twenty a wall; a heap would take the square.
_BASE_EFFORT, _EFFORT_PER_WALL = 2_000_000, 60
# A gap is tried from both sides, and up to four ends meet at a usual corner.
_CLOSING_EFFORT_PER_WALL = 250
# An end with more walls than this near it is in a heap, where there is no telling what is a gap.
_CROWD = 256
# What one test of two walls in Python costs, in those units.
_TOUCH_EFFORT = 4
_PLAIN = Wall(0, 0, 0, 0)[4:]

Point = tuple[int, int]
# A wall's index, and 0 or 1 for which end.
End = tuple[int, int]


class Welded(NamedTuple):
    walls: tuple[Wall, ...]
    closed: int
    left_open: int
    # False if walls overlap so much that some gaps were not looked for.
    finished: bool


class _Gap(NamedTuple):
    end: End
    target: int
    # Every wall within _NEAR of that end.
    near: set[int]


class _OutOfEffort(Exception):
    pass


def weld(walls: Sequence[Wall]) -> Welded:
    """Close the gaps among walls, none of which has zero length."""
    if not walls:
        return Welded((), 0, 0, True)
    welder = _Welder(walls)
    closed = left_open = 0
    try:
        gaps = welder.find_gaps()
        welder.effort += _CLOSING_EFFORT_PER_WALL * len(walls)
        # An end that cannot move may be met from the other side, or freed by a later weld.
        for _ in range(2):
            closed += sum(welder.is_open(gap) and welder.close(gap) for gap in gaps)
            gaps = [gap for gap in gaps if welder.is_open(gap)]
        left_open = len({frozenset((gap.end[0], gap.target)) for gap in gaps})
    except _OutOfEffort:
        welder.thorough = False
    return Welded(welder.result(), closed, left_open, welder.thorough)


class _Welder:
    def __init__(self, walls: Sequence[Wall]) -> None:
        self.walls = walls
        self.drawn = [((w.ax, w.ay), (w.bx, w.by)) for w in walls]
        self.ends = [list(ends) for ends in self.drawn]
        self.corners: defaultdict[Point, set[End]] = defaultdict(set)
        lines = shapely.linestrings(np.array(self.drawn, dtype=float))
        self.lines: NDArray[Any] = np.asarray(lines)
        for index, wall in enumerate(walls):
            if wall.sight == "none" and not wall.move:
                self.lines[index] = None
            else:
                self.corners[wall.ax, wall.ay].add((index, 0))
                self.corners[wall.bx, wall.by].add((index, 1))
        self.tree = shapely.STRtree(self.lines)
        # The walls that each is known to touch, and must go on touching.
        self.contacts: defaultdict[int, set[int]] = defaultdict(set)
        self.surveyed: set[int] = set()
        # Where ends were before the weld in progress moved them.
        self.undo: list[tuple[End, Point]] = []
        self.effort = _BASE_EFFORT + _EFFORT_PER_WALL * len(walls)
        self.thorough = True

    def result(self) -> tuple[Wall, ...]:
        self._take_back(0)
        return tuple(
            wall if (a, b) == drawn else wall._replace(ax=a[0], ay=a[1], bx=b[0], by=b[1])
            for wall, drawn, (a, b) in zip(self.walls, self.drawn, self.ends, strict=True)
        )

    def find_gaps(self) -> list[_Gap]:
        """Narrowest first. Of two ends that face each other, a door's or the earlier one stays."""
        corners = list(self.corners)
        spots = np.array(corners, dtype=float).reshape(-1, 2)
        points = np.asarray(shapely.points(spots))
        nearby: defaultdict[int, dict[int, float]] = defaultdict(dict)
        for spot, wall in self._candidates(shapely.box(*(spots - _NEAR).T, *(spots + _NEAR).T)):
            distance = shapely.distance(points[spot], self.lines[wall])
            beside_a_wall = spot[(distance > 0) & (distance <= GAP)]
            keep = (distance <= _NEAR) & np.isin(spot, beside_a_wall)
            crowded = keep & (np.bincount(spot[keep], minlength=len(corners))[spot] > _CROWD)
            self.thorough &= not crowded.any()
            keep &= ~crowded
            rows = zip(*(column[keep].tolist() for column in (spot, wall, distance)), strict=True)
            for corner, index, apart in rows:
                nearby[corner][index] = apart
        self._survey({index for near in nearby.values() for index in near})

        ranked = []
        for corner, distances in nearby.items():
            near, ends = set(distances), self.corners[corners[corner]]
            self._spend(len(near) * len(ends))
            has_door = any(self.walls[index].door for index, _ in ends)
            age = -min(ends)[0]
            for end in ends:
                joined = self._joined(end[0], end[0], near)
                for target in near - joined:
                    if distances[target] <= GAP:
                        rank = (distances[target], has_door, age, end, target)
                        ranked.append((rank, _Gap(end, target, near)))
        return [gap for _, gap in sorted(ranked)]

    def is_open(self, gap: _Gap) -> bool:
        wall = gap.end[0]
        if self._touch(wall, gap.target):
            self._record(wall, gap.target)
            return False
        return gap.target not in self._joined(wall, gap.target, gap.near)

    def close(self, gap: _Gap) -> bool:
        if not self._bring(gap.end, gap.target, may_drag=True):
            return False
        self.undo.clear()
        self._record(gap.end[0], gap.target)
        return True

    def _joined(self, wall: int, target: int, near: set[int]) -> set[int]:
        """The near walls that `wall` already meets, itself or through others that seal as well."""
        kinds = (_PLAIN, self.walls[wall][4:], self.walls[target][4:])
        joined, queue = {wall}, [wall]
        while queue:
            contacts = self.contacts[queue.pop()]
            self._spend(1 + min(len(contacts), len(near)) // 8)
            for other in (contacts & near) - joined:
                joined.add(other)
                # A piece no longer than a gap was drawn to fill it, whatever its kind.
                if self.walls[other][4:] in kinds or math.dist(*self.drawn[other]) <= GAP:
                    queue.append(other)
        return joined

    def _bring(self, end: End, target: int, may_drag: bool) -> bool:
        """Move an end's corner onto the target. Ends that rest on its walls may be dragged too."""
        wall, side = end
        start = self.ends[wall][side]
        corner = sorted(self.corners[start])
        self._survey({index for index, _ in corner})
        for point in _landings(start, *self.ends[target]):
            self._spend(_TOUCH_EFFORT * len(corner))
            if not all(self._may_move(each, point) for each in corner):
                continue
            mark = len(self.undo)
            for each in corner:
                self.undo.append((each, start))
                self._put(each, point)
            pairs = [(index, other) for index, _ in corner for other in self.contacts[index]]
            if self._touch(wall, target):
                if may_drag:
                    for index, other in pairs:
                        if not self._touch(index, other):
                            self._drag(other, index)
                if all(self._touch(*pair) for pair in [(wall, target), *pairs]):
                    return True
            self._take_back(mark)
        return False

    def _drag(self, wall: int, target: int) -> None:
        for side in (0, 1):
            if self._bring((wall, side), target, may_drag=False):
                return

    def _may_move(self, end: End, point: Point) -> bool:
        """An end stays near where it was drawn, and its wall keeps half its length and its way."""
        wall, side = end
        (x0, y0), (x1, y1) = self.drawn[wall][1 - side], self.drawn[wall][side]
        fixed_x, fixed_y = self.ends[wall][1 - side]
        dx, dy = x1 - x0, y1 - y0
        return (
            math.dist(point, (x1, y1)) <= MAX_SHIFT
            and max(map(abs, point)) <= limits.MAX_COORDINATE
            and 2 * ((point[0] - fixed_x) * dx + (point[1] - fixed_y) * dy) >= dx * dx + dy * dy
        )

    def _put(self, end: End, point: Point) -> None:
        wall, side = end
        self.corners[self.ends[wall][side]].remove(end)
        self.corners[point].add(end)
        self.ends[wall][side] = point

    def _take_back(self, mark: int) -> None:
        while len(self.undo) > mark:
            self._put(*self.undo.pop())

    def _touch(self, wall: int, other: int) -> bool:
        self._spend(_TOUCH_EFFORT)
        return _segments_touch(*self.ends[wall], *self.ends[other])

    def _record(self, wall: int, other: int) -> None:
        self.contacts[wall].add(other)
        self.contacts[other].add(wall)

    def _survey(self, walls: set[int]) -> None:
        """Learn which walls these touched as drawn."""
        fresh = np.array(sorted(walls - self.surveyed), dtype=int)
        self.surveyed |= walls
        for position, other in self._candidates(self.lines[fresh]):
            wall = fresh[position]
            touch = (wall != other) & shapely.intersects(self.lines[wall], self.lines[other])
            for one, another in zip(wall[touch].tolist(), other[touch].tolist(), strict=True):
                self.contacts[one].add(another)

    def _candidates(self, shapes: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Pair shapes with the walls whose boxes meet theirs, in batches of bounded size."""
        batch = max(1, _BASE_EFFORT // len(self.walls))
        for first in range(0, len(shapes), batch):
            shape, wall = self.tree.query(shapes[first : first + batch])
            self._spend(len(wall))
            yield shape + first, wall

    def _spend(self, effort: int) -> None:
        self.effort -= effort
        if self.effort < 0:
            raise _OutOfEffort


def _landings(point: Point, a: Point, b: Point) -> list[Point]:
    """Whole points on or beside the wall from a to b, nearest to `point` first.

    The wall's own ends count as half as far: a true corner meets every wall that ends there.
    """
    dx, dy = b[0] - a[0], b[1] - a[1]
    along = ((point[0] - a[0]) * dx + (point[1] - a[1]) * dy) / (dx * dx + dy * dy)
    landings = {a, b}
    if 0 < along < 1:
        x, y = a[0] + along * dx, a[1] + along * dy
        landings |= {(i, j) for i in _either_side(x) for j in _either_side(y)}
    return sorted(landings, key=lambda to: (math.dist(point, to) / (2 if to in (a, b) else 1), to))


def _either_side(value: float) -> tuple[int, int]:
    return math.floor(value), math.ceil(value)


def _turn(a: Point, b: Point, c: Point) -> int:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _segments_touch(a: Point, b: Point, c: Point, d: Point) -> bool:
    to_c, to_d = _turn(a, b, c), _turn(a, b, d)
    if to_c == to_d == 0:
        return max(min(a, b), min(c, d)) <= min(max(a, b), max(c, d))
    return to_c * to_d <= 0 and _turn(c, d, a) * _turn(c, d, b) <= 0
