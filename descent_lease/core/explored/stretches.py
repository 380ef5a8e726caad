"""Walls as stretches of straight lines, a form that has no joints and no order.

A map maker may have drawn one straight wall in several pieces, one of them a secret door. Kept as
spans along its line, it is the same as that wall drawn in one piece.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from descent_lease.core.geometry.wall_grid import within_distance
from descent_lease.core.state.wall import Wall

# These are sorted, and no two touch.
Spans = list[tuple[int, int]]
# A slanting wall's pieces are rounded to whole units, so its joints stray this far from its line.
_ROUNDING = 2
# A shorter part of a wall is only the tip of one that meets what is known from behind.
SHORTEST = 16
_OTHER_SIDE = {"left": "right", "right": "left", None: None}


class Line(NamedTuple):
    """The points at which `dy * x - dx * y` is `offset`.

    A place on it is given by its x, or by its y if the line is steep. That rises along `dx`, `dy`.
    """

    dx: int
    dy: int
    offset: int

    @property
    def is_steep(self) -> bool:
        return abs(self.dy) > abs(self.dx)

    def point(self, place: int) -> tuple[int, int]:
        """It is rounded in integers, so it does not depend on where any wall on the line ends."""
        dx, dy, offset = self
        if self.is_steep:
            return (2 * (offset + dx * place) + dy) // (2 * dy), place
        return place, (2 * (dy * place - offset) + dx) // (2 * dx)

    def exact_point(self, place: int) -> tuple[float, float]:
        dx, dy, offset = self
        if self.is_steep:
            return (offset + dx * place) / dy, place
        return place, (dy * place - offset) / dx


class Track(NamedTuple):
    """A line with one kind of wall on it. A plain wall's `kind` has no ends. A door is its own."""

    line: Line
    kind: Wall


Stretches = dict[Track, Spans]
Piece = tuple[Track, int, int]


def stretch_of(wall: Wall) -> Piece:
    """The track of a wall that has some length, and the span that it covers there."""
    ax, ay, bx, by = wall[:4]
    is_steep = abs(by - ay) > abs(bx - ax)
    start, end, one_way = (ay, by, wall.one_way) if is_steep else (ax, bx, wall.one_way)
    divisor = math.gcd(bx - ax, by - ay)
    if start > end:
        start, end, divisor, one_way = end, start, -divisor, _OTHER_SIDE[one_way]
    dx, dy = (bx - ax) // divisor, (by - ay) // divisor
    kind = wall if wall.door else Wall(0, 0, 0, 0, *wall[4:8], one_way, *wall[9:])
    return Track(Line(dx, dy, dy * ax - dx * ay), kind), start, end


def stretches_of(pieces: Iterable[Piece]) -> Stretches:
    found: dict[Track, Spans] = defaultdict(list)
    for track, start, end in pieces:
        found[track].append((start, end))
    return {track: union(spans) for track, spans in found.items()}


def walls_of(stretches: Stretches) -> Iterator[Wall]:
    for (line, kind), spans in stretches.items():
        for start, end in spans:
            yield kind if kind.door else _placed(kind, line.point(start), line.point(end))


def _placed(kind: Wall, a: tuple[int, int], b: tuple[int, int]) -> Wall:
    return Wall._make(a + b + kind[4:])


def straighten(walls: list[Wall], opened: list[Wall], secret: list[Wall]) -> list[Piece]:
    """Join each secret door to the walls that carry straight on from it, to within rounding.

    All are given as plain walls. `secret` has the secret doors, and `opened` those that are open.
    An open one is joined too and then cut out, so that opening it moves no other part of the wall.
    The result has the rest of `walls` too. A level or upright door needs no joining.
    """
    shut = Counter(secret) - Counter(opened)
    gaps = set(opened).difference(walls, shut) if opened else set()
    left = dict.fromkeys(walls + secret)
    slanting = [door for door in secret if door.ax != door.bx and door.ay != door.by]
    ending_at: dict[tuple[int, int], list[Wall]] = defaultdict(list)
    for wall in left if slanting else ():
        ending_at[wall.ax, wall.ay].append(wall)
        ending_at[wall.bx, wall.by].append(wall)
    joined: list[Piece] = []
    for door in (door for door in slanting if door in left and door.one_way is None):
        del left[door]
        run, points = [door], [(door.ax, door.ay), (door.bx, door.by)]
        for _ in range(2):
            while onward := _carrying_on(
                points, door, (w for w in ending_at[points[-1]] if w in left)
            ):
                del left[onward[0]]
                run.append(onward[0])
                points.append(onward[1])
            points.reverse()
        track, start, end = stretch_of(_placed(door, points[0], points[-1]))
        is_steep = track.line.is_steep
        places = [(w.ay, w.by) if is_steep else (w.ax, w.bx) for w in run if w in gaps]
        cut = union((min(each), max(each)) for each in places)
        joined += [(track, *span) for span in without([(start, end)], cut)]
    return [*(stretch_of(wall) for wall in left if wall not in gaps), *joined]


def _carrying_on(
    points: list[tuple[int, int]], kind: Wall, meeting: Iterable[Wall]
) -> tuple[Wall, tuple[int, int]] | None:
    """The wall among those that meet the last point which extends them, and its far end."""
    for wall in meeting:
        far = (wall.bx, wall.by) if (wall.ax, wall.ay) == points[-1] else (wall.ax, wall.ay)
        whole = Wall(*points[0], *far)
        if wall[4:] == kind[4:] and all(within_distance(whole, *at, _ROUNDING) for at in points):
            return wall, far
    return None


def union(spans: Iterable[tuple[int, int]]) -> Spans:
    merged: Spans = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    return merged


def without(spans: Spans, taken: Spans) -> Spans:
    left: Spans = []
    at = 0
    for start, end in spans:
        while at < len(taken) and taken[at][0] < end:
            if taken[at][0] > start:
                left.append((start, taken[at][0]))
            start = max(start, taken[at][1])
            if start >= end:
                break
            at += 1
        if start < end:
            left.append((start, end))
    return left


def common(spans: Spans, others: Spans) -> Spans:
    return without(spans, without(spans, others))
