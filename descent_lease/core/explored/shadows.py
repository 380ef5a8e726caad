"""What can be seen from one point, or lit from it: which cells of ground, and which parts of walls.

A wall's shadow is where three inequalities hold: a point is on the inner side of the line through
each of the wall's ends, and is behind the wall. Along a row of cells, or along another wall, that
is one interval. Adding up the weights of the intervals leaves what is not blocked. The arithmetic
is on whole numbers that floats hold exactly, so a cell is in sight just when the sight kernel's
ray reaches its centre, and a wall that is out of sight has no effect on the result.
"""

import numpy as np

from descent_lease.core.explored.ground import Bits, Cells, Patch
from descent_lease.core.explored.horizon import Indexes, overlapping, unhidden
from descent_lease.core.explored.layout import OPAQUE, Floats, Segments
from descent_lease.core.explored.stretches import SHORTEST, Stretches, union
from descent_lease.core.limits import MAX_COORDINATE

UNLIMITED = 4 * MAX_COORDINATE
# No array of pairs is larger than this, which bounds the memory used.
_PAIRS = 200_000
# A wall whose ends are both this close to another's line lies on it, and is not behind it.
_SAME_LINE = 2
# A boundary often falls on a half unit. Rounding there would depend on the noise in a float.
_ROUND_UP_FROM = 0.4871


class Viewpoint:
    def __init__(self, walls: Segments, cells: Cells, x: int, y: int, reach: int) -> None:
        self.x, self.y, self.reach = x, y, reach
        ends, side = self._relative(walls.table[:4])
        nearest = _distance(ends)
        self.is_by_a_wall = bool((walls.table[4, nearest <= _SAME_LINE] > 0).any())
        # A wall that is seen end on, or that passes through the eye, casts no shadow.
        near = np.flatnonzero((nearest <= reach) & (side != 0))
        ends, side, nearest = ends[:, near], side[near], nearest[near]
        weight, clear_side, within, beyond = walls.table[4:, near]
        weight = weight * ((clear_side * side <= 0) & (nearest > within) & (nearest <= beyond))
        ends = _rising(ends, side)
        kept, (left, top, right, bottom) = unhidden(ends, nearest, weight, float(reach))
        self.nearby: Indexes = near[kept]  # These walls may be in sight.
        kept = kept[weight[kept] > 0]
        self._blockers, self._weights = ends[:, kept], weight[kept]
        self.ground = cells.around(x + left, y + top, x + right, y + bottom)
        if self.ground.bits.size:
            self._find_ground(cells)

    def _relative(self, ends: Floats) -> tuple[Floats, Floats]:
        """The ends as seen from here, and which side of each wall that is."""
        ends = ends - np.array([[self.x], [self.y], [self.x], [self.y]])
        return ends, ends[0] * ends[3] - ends[1] * ends[2]

    def side_of(self, walls: Segments) -> Floats:
        return np.sign(self._relative(walls.table[:4])[1])

    def _find_ground(self, cells: Cells) -> None:
        xs, ys = cells.centres(self.ground)
        xs, ys = xs - self.x, ys - self.y
        stride = len(xs) + 1
        changes = np.zeros(len(ys) * stride, np.int32)
        step = max(1, _PAIRS // len(ys))
        for at in range(0, len(self._weights), step):
            weights = self._weights[at : at + step]
            sides = _inequalities(self._blockers[:, at : at + step, None], weights[:, None])
            low, high = _solve([(a * cells.size, a * xs[0] + c + b * ys) for a, b, c in sides])
            low, high = np.ceil(low.clip(0)), np.floor(high.clip(None, len(xs) - 1))
            wall, row = np.nonzero(low <= high)
            weight = weights[wall].astype(np.int32)
            np.add.at(changes, row * stride + low[wall, row].astype(np.intp), weight)
            np.subtract.at(changes, row * stride + high[wall, row].astype(np.intp) + 1, weight)
        shade = np.cumsum(changes, out=changes).reshape(len(ys), stride)[:, :-1]
        np.less(shade, OPAQUE, out=self.ground.bits)
        if self.reach < UNLIMITED:
            self.ground.bits[:] &= self.within(cells, self.reach).bits

    def within(self, cells: Cells, distance: int) -> Patch:
        """Those of the cells under `ground` that are no further away than this."""
        xs, ys = cells.centres(self.ground)
        bits = (xs - self.x) ** 2 <= (distance**2 - (ys - self.y) ** 2)[:, None]
        return self.ground._replace(bits=bits)

    def stretches(self, walls: Segments, reach: int, faces: Floats | None = None) -> Stretches:
        """The parts of these walls that are in sight and no further away than `reach`.

        `faces` names a side of each, as `side_of` does. The far one is reached only through it.
        """
        ends, side = self._relative(walls.table[:4])
        count, every = len(side), np.arange(len(side))
        is_far = np.zeros(count, bool) if faces is None else faces * side < 0
        enters, leaves = _within_circle(ends, reach)
        leaves[side == 0] = 0
        # Each of these is some walls, where a shadow starts and ends on each, and its weight.
        full = np.full(count, float(OPAQUE))
        shadows = [(every, np.zeros(count), enters, full), (every, leaves, np.ones(count), full)]
        for blocker, wall in overlapping(self._blockers, _rising(ends, side), _PAIRS):
            blockers, weights = self._blockers[:, blocker], self._weights[blocker]
            ax, ay, bx, by = ends[:, wall]
            sides = _inequalities(blockers, weights)
            values = [(a * ax + b * ay + c, a * bx + b * by + c) for a, b, c in sides]
            gap = np.maximum(*map(abs, values[2]))
            lies_on_it = gap <= _SAME_LINE * np.hypot(sides[2][0], sides[2][1])
            behind = [np.where(lies_on_it, np.where(is_far[wall], 1, -1), at) for at in values[2]]
            values[2] = behind[0], behind[1]
            low, high = _solve([(at_b - at_a, at_a) for at_a, at_b in values])
            low, high = low.clip(0), high.clip(None, 1)
            falls = np.flatnonzero(low < high)
            falls = falls[~_meets_from_behind(blockers[:, falls], ends[:, wall[falls]])]
            shadows.append((wall[falls], low[falls], high[falls], weights[falls]))
        wall, low, high, weight = map(np.concatenate, zip(*shadows, strict=True))
        # Laying the walls along one line, with gaps between, lets one pass add up every shadow.
        places = np.concatenate([2 * wall + low, 2 * wall + high])
        order = np.argsort(places)
        places, shade = places[order], np.cumsum(np.concatenate([weight, -weight])[order])
        owner = (places // 2).astype(np.intp)
        clear = np.flatnonzero(
            (shade[:-1] < OPAQUE) & (owner[:-1] == owner[1:]) & (np.diff(places) > 0)
        )
        seen: Stretches = {}
        shares = places[clear] % 2, places[clear + 1] % 2
        for index, start, end in zip(
            *(each.tolist() for each in (owner[clear], *shares)), strict=True
        ):
            track, first, last = walls.pieces[index]
            start, end = (
                int(share * (last - first) + 1 - _ROUND_UP_FROM) for share in (start, end)
            )
            if end - start >= min(SHORTEST, last - first):
                seen.setdefault(track, []).append((first + start, first + end))
        return {track: union(spans) for track, spans in seen.items()}


def _rising(ends: Floats, side: Floats) -> Floats:
    """The same walls, each turned to run the way that the angle rises, as horizon.py needs."""
    return np.where(side > 0, ends, ends[[2, 3, 0, 1]])


def _inequalities(blockers: Floats, weights: Floats) -> list[tuple[Floats, Floats, Floats]]:
    """The three that hold in each blocker's shadow, each as `a * x + b * y + c >= 0`."""
    ax, ay, bx, by = blockers
    # One end of a limited wall is left out, so that a joint of two counts once.
    shy = np.where(weights < OPAQUE, -1.0, 0.0)
    return [(-ay, ax, 0 * ax), (by, -bx, shy), (by - ay, ax - bx, ay * bx - ax * by)]


def _solve(inequalities: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The least and greatest t for which every `slope * t + value >= 0` holds."""
    low, high = np.array(-np.inf), np.array(np.inf)
    for slope, value in inequalities:
        # With no slope it holds everywhere or nowhere, and a tiny one gives the same result.
        bound = value / np.where(slope == 0, -1e-12, -slope)
        low = np.maximum(low, np.where(slope >= 0, bound, -np.inf))
        high = np.minimum(high, np.where(slope < 0, bound, np.inf))
    return low, high


def _meets_from_behind(blockers: Floats, walls: Floats) -> Bits:
    """Whether each blocker is behind its wall, but for a tip that rounding has pushed through."""
    ax, ay, bx, by = walls
    length = np.hypot(bx - ax, by - ay)
    dx, dy = (bx - ax) / length, (by - ay) / length
    xs, ys = blockers[::2] - ax, blockers[1::2] - ay
    in_front, along = (dx * ys - dy * xs) * np.sign(ax * by - ay * bx), dx * xs + dy * ys
    is_tip = (abs(in_front) <= _SAME_LINE) & (along > SHORTEST) & (along < length - SHORTEST)
    meets: Bits = is_tip.any(axis=0) & (in_front.min(axis=0) < -_SAME_LINE)
    return meets


def _distance(ends: Floats) -> Floats:
    ax, ay, bx, by = ends
    dx, dy = bx - ax, by - ay
    share = (-(ax * dx + ay * dy) / (dx * dx + dy * dy)).clip(0, 1)
    distance: Floats = np.sqrt((ax + share * dx) ** 2 + (ay + share * dy) ** 2)
    return distance


def _within_circle(ends: Floats, radius: int) -> tuple[Floats, Floats]:
    """The share of the way along each wall at which it enters the circle, and leaves it."""
    ax, ay, bx, by = ends
    dx, dy = bx - ax, by - ay
    length = dx * dx + dy * dy
    middle = -(ax * dx + ay * dy) / length
    half = np.sqrt((radius**2 - (ax * dy - ay * dx) ** 2 / length).clip(0) / length)
    return (middle - half).clip(0, 1), (middle + half).clip(0, 1)
