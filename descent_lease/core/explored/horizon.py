"""Finding the few walls that can matter to an eye, among the many that are behind others.

Here the eye is at 0, 0, and each wall runs the way that the angle rises. The horizon divides the
circle at the ends of the nearest walls, and gives each sector a depth beyond which nothing
can be seen. It never hides what is visible, so it changes only how long the exact work takes.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from descent_lease.core.explored.layout import OPAQUE, Floats

Indexes = NDArray[np.intp]

# These keep every sector narrow, and put the axes on the edges of sectors.
_FIXED_ANGLES = np.linspace(-np.pi, np.pi, 17)
_FIRST_BATCH = 128
_SLACK = 4.0
_TURN = 2**50


def unhidden(
    ends: Floats, nearest: Floats, weights: Floats, reach: float
) -> tuple[Indexes, tuple[float, float, float, float]]:
    """Return the walls that may be in sight, and a box around all that may be."""
    ax, ay, bx, by = ends
    first, last = np.arctan2(ay, ax), np.arctan2(by, bx)

    def not_beyond(walls: Indexes) -> Indexes:
        return walls[nearest[walls] <= _deepest(angles, depths, first[walls], last[walls])]

    rest, batch = np.argsort(nearest), _FIRST_BATCH
    kept = rest[:0]
    while True:
        kept, rest = np.concatenate([kept, rest[:batch]]), rest[batch:]
        near = kept[weights[kept] > 0]
        angles, depths = _horizon(ends[:, near], first[near], last[near], weights[near], reach)
        kept, rest, batch = not_beyond(kept), not_beyond(rest), 2 * batch
        if not len(rest):
            break
    edges, depths = np.concatenate([angles[:-1], angles[1:]]), np.tile(depths, 2)
    xs, ys = np.cos(edges) * depths, np.sin(edges) * depths
    return kept, (min(0, xs.min()), min(0, ys.min()), max(0, xs.max()), max(0, ys.max()))


def overlapping(some: Floats, others: Floats, at_a_time: int) -> Iterator[tuple[Indexes, Indexes]]:
    """Yield, a batch at a time, the pairs of one of `some` and one of `others` that share an angle.

    Two do so when either starts within the other, and sorting the starts makes those a range.
    """
    ax, ay, bx, by = np.concatenate([some, others], axis=1)
    # Whole numbers keep the comparisons exact. `others` get odd ones, so that no two starts tie.
    split, is_other = some.shape[1], np.arange(len(ax)) >= some.shape[1]
    first, last = (np.arctan2([ay, by], [ax, bx]) / np.pi * _TURN / 4).astype(np.int64) * 2
    first, last = (first + is_other) % _TURN, (last + 2) % _TURN
    last += _TURN * (last < first)
    # One list has the starts of `some` twice round the circle, and then those of `others`.
    starts = first + 2 * _TURN * is_other
    starts = np.concatenate([starts, starts + _TURN])
    order = np.argsort(starts)
    begin, end = np.searchsorted(starts[order], [first, last] + 2 * _TURN * ~is_other)
    counts = end - begin
    batch = np.cumsum(counts) // at_a_time
    for walls in np.split(np.arange(len(first)), np.flatnonzero(np.diff(batch)) + 1):
        which, place = _spread(begin[walls], counts[walls])
        one, other = walls[which], order[place] % len(first)
        yield np.minimum(one, other), np.maximum(one, other) - split


def _spread(starts: Indexes, counts: Indexes) -> tuple[Indexes, Indexes]:
    """List every number in some ranges, each beside the index of its range."""
    which = np.repeat(np.arange(len(counts)), counts)
    return which, np.arange(len(which)) - (np.cumsum(counts) - counts - starts)[which]


def _horizon(
    ends: Floats, first: Floats, last: Floats, weights: Floats, reach: float
) -> tuple[Floats, Floats]:
    angles = np.unique(np.concatenate([_FIXED_ANGLES, first, last]))
    sectors = len(angles) - 1
    starts = np.searchsorted(angles, first)
    counts = (np.searchsorted(angles, last) - starts) % sectors
    # These have one item for each sector that each wall spans.
    wall, sector = _spread(starts, counts)
    sector %= sectors
    ax, ay, bx, by = ends
    area, dx, dy = (ax * by - ay * bx)[wall], (bx - ax)[wall], (by - ay)[wall]
    cos, sin = np.cos(angles), np.sin(angles)
    slant = np.minimum(*(cos[edge] * dy - sin[edge] * dx for edge in (sector, sector + 1)))
    depth = area / np.maximum(slant, 1e-9)
    # A sector is closed by its nearest opaque wall, or by its second nearest wall of any kind.
    nearest, depths = np.full((2, sectors), reach)
    np.minimum.at(nearest, sector, depth)
    closes = (weights[wall] == OPAQUE) | (depth > nearest[sector])
    np.minimum.at(depths, sector[closes], depth[closes])
    return angles, depths + _SLACK


def _deepest(angles: Floats, depths: Floats, first: Floats, last: Floats) -> Floats:
    """The greatest depth over each range of angles."""
    if not len(first):
        return first
    # A limited wall leaves out its last angle, so that one counts with the next sector.
    start, end = np.searchsorted(angles, [first, last + 1e-9], "right") - [[1], [0]]
    end += len(depths) * (last < first)
    twice_round = np.concatenate([depths, depths, depths[:1]])
    return np.maximum.reduceat(twice_round, np.column_stack([start, end]).ravel())[::2]
