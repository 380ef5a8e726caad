"""The ground and the walls within an area that a GM reveals or covers."""

from collections.abc import Sequence

import numpy as np
import shapely

from descent_lease.core.explored.ground import Cells, Patch
from descent_lease.core.explored.layout import Segments
from descent_lease.core.explored.stretches import SHORTEST, Stretches, union

# An area drawn along a wall takes in that wall, though rounding may put it just outside.
_MARGIN = 2


def ground_within(area: Sequence[Sequence[int]], cells: Cells) -> Patch:
    """The cells whose centres are inside a polygon. Where it crosses itself, odd layers count."""
    points = np.array(area, float)
    patch = cells.around(*points.min(axis=0), *points.max(axis=0))
    if patch.bits.size:
        xs, ys = cells.centres(patch)
        crossings = np.zeros((len(ys), len(xs) + 1), bool)
        for (ax, ay), (bx, by) in zip(points, np.roll(points, -1, axis=0), strict=True):
            rows = np.flatnonzero((ys >= ay) != (ys >= by))
            crossings[
                rows, np.searchsorted(xs, ax + (ys[rows] - ay) * (bx - ax) / (by - ay or 1))
            ] ^= True
        patch.bits[:] = np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
    return patch


def walls_within(area: Sequence[Sequence[int]], walls: Segments) -> Stretches:
    shape = shapely.make_valid(shapely.Polygon(area)).buffer(_MARGIN, join_style="mitre")
    shapely.prepare(shape)
    lines = np.asarray(shapely.linestrings(walls.table[:4].T.reshape(-1, 2, 2)))
    inside = shapely.covers(shape, lines)
    found: Stretches = {}
    for index in np.flatnonzero(inside).tolist():
        track, start, end = walls.pieces[index]
        found.setdefault(track, []).append((start, end))
    for index in np.flatnonzero(shapely.intersects(shape, lines) & ~inside).tolist():
        track = walls.pieces[index][0]
        for part in shapely.get_parts(shape.intersection(lines[index])):
            if part.length >= SHORTEST:
                start, end = part.bounds[track.line.is_steep :: 2]
                found.setdefault(track, []).append((round(start), round(end)))
    return {track: union(spans) for track, spans in found.items()}
