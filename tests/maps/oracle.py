"""What must hold of every weld, judged by shapely and not by the welder's own arithmetic."""

import math
from collections.abc import Sequence

from shapely import LineString, STRtree

from descent_lease.core.state.wall import Wall
from descent_lease.maps.weld import MAX_SHIFT, Welded, weld


def shape(wall: Wall) -> LineString:
    return LineString([wall[:2], wall[2:4]])


def touching(walls: Sequence[Wall]) -> set[tuple[int, int]]:
    if not walls:
        return set()
    shapes = [shape(wall) for wall in walls]
    pairs = STRtree(shapes).query(shapes, predicate="intersects").T.tolist()
    return {(one, other) for one, other in pairs if one < other}


def checked_weld(walls: Sequence[Wall]) -> Welded:
    welded = weld(walls)
    for before, after in zip(walls, welded.walls, strict=True):
        assert after[4:] == before[4:]
        assert math.dist(before[:2], after[:2]) <= MAX_SHIFT
        assert math.dist(before[2:4], after[2:4]) <= MAX_SHIFT
        assert shape(after).length >= shape(before).length / 2
    before_pairs, after_pairs = touching(walls), touching(welded.walls)
    assert before_pairs <= after_pairs
    assert len(after_pairs - before_pairs) >= welded.closed
    return welded
