"""Finding the few walls that can matter to an eye, among the many that are behind others.

Here the eye is at 0, 0, and each wall runs the way that the angle rises. The horizon divides the
circle at the ends of the nearest opaque walls, and gives each sector a depth beyond which nothing
can be seen. It never hides what is visible, so it changes only how long the exact work takes.
"""

import numpy as np
from numpy.typing import NDArray

from descent_lease.core.explored.layout import Floats

Indexes = NDArray[np.intp]

# These keep every sector narrow, and put the axes on the edges of sectors.
_FIXED_ANGLES = np.linspace(-np.pi, np.pi, 17)
_FIRST_BATCH = 128
_SLACK = 4.0


def unhidden(
    ends: Floats, nearest: Floats, is_opaque: NDArray[np.bool_], reach: float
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
        opaque = kept[is_opaque[kept]]
        angles, depths = _horizon(ends[:, opaque], first[opaque], last[opaque], reach)
        kept, rest, batch = not_beyond(kept), not_beyond(rest), 2 * batch
        if not len(rest):
            break
    edges, depths = np.concatenate([angles[:-1], angles[1:]]), np.tile(depths, 2)
    xs, ys = np.cos(edges) * depths, np.sin(edges) * depths
    return kept, (min(0, xs.min()), min(0, ys.min()), max(0, xs.max()), max(0, ys.max()))


def _horizon(ends: Floats, first: Floats, last: Floats, reach: float) -> tuple[Floats, Floats]:
    angles = np.unique(np.concatenate([_FIXED_ANGLES, first, last]))
    sectors = len(angles) - 1
    starts = np.searchsorted(angles, first)
    counts = (np.searchsorted(angles, last) - starts) % sectors
    # These have one item for each sector that each wall spans.
    wall = np.repeat(np.arange(len(counts)), counts)
    sector = (np.arange(len(wall)) - (np.cumsum(counts) - counts - starts)[wall]) % sectors
    ax, ay, bx, by = ends
    area, dx, dy = (ax * by - ay * bx)[wall], (bx - ax)[wall], (by - ay)[wall]
    cos, sin = np.cos(angles), np.sin(angles)
    slant = np.minimum(*(cos[edge] * dy - sin[edge] * dx for edge in (sector, sector + 1)))
    depths = np.full(sectors, reach)
    np.minimum.at(depths, sector, area / np.maximum(slant, 1e-9))
    return angles, depths + _SLACK


def _deepest(angles: Floats, depths: Floats, first: Floats, last: Floats) -> Floats:
    """The greatest depth over each range of angles."""
    if not len(first):
        return first
    start, end = np.searchsorted(angles, first, "right") - 1, np.searchsorted(angles, last)
    end += len(depths) * (last < first)
    twice_round = np.concatenate([depths, depths, depths[:1]])
    return np.maximum.reduceat(twice_round, np.column_stack([start, end]).ravel())[::2]
