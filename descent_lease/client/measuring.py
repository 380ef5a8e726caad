"""Measuring a move's `path` by its scene's grid, and finding where it enters a cell.

A scene is any mapping with the keys `grid` and `grid_origin`, such as a room document or what
`RoomApi.scene` returns. Without them, it is a grid of squares from the top left.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Literal, get_args

from descent_lease.core.errors import Invalid
from descent_lease.core.geometry.grid import Cell, Grid
from descent_lease.core.limits import SQUARE

Path = Sequence[Sequence[float]]
Rule = Literal["straight", "chebyshev", "alternating"]

# Near a cell, a path is tried at points this many raw units apart.
_STRIDE = 4
# No part of a square or a hex is as far as this from its centre.
_CELL_REACH = 3 * SQUARE // 4


def grid_of(scene: Mapping[str, Any]) -> Grid:
    """The scene's grid, which has `cell_at(point)` and `centre(cell)`."""
    return Grid(scene.get("grid", "square"), scene.get("grid_origin", (0, 0)))


def measure(
    path: Path, scene: Mapping[str, Any], rule: Rule = "chebyshev", *, earlier: Iterable[Path] = ()
) -> float:
    """Return the path's length in squares.

    "straight" is the length of the line. The other rules count steps from cell to cell: a diagonal
    is one square by "chebyshev", and one and two in turn by "alternating", whose count carries on
    from the `earlier` paths of the same turn. On hexes both count hexes, and with no grid every
    rule is "straight".
    """
    if rule not in get_args(Rule):
        raise Invalid(f"must be one of {', '.join(get_args(Rule))}", "rule")
    if rule == "straight" or scene.get("grid") == "none":
        return sum(math.dist(a, b) for a, b in pairwise(path)) / SQUARE
    grid = grid_of(scene)
    steps = sum(grid.steps(a, b) for a, b in pairwise(map(grid.cell_at, path)))
    if rule == "chebyshev" or grid.is_hex:
        return steps
    odd_one_over = sum(_diagonals(each, grid) for each in earlier) % 2
    return steps + (odd_one_over + _diagonals(path, grid)) // 2


def _diagonals(path: Path, grid: Grid) -> int:
    legs = pairwise(map(grid.cell_at, path))
    return sum(min(abs(b[0] - a[0]), abs(b[1] - a[1])) for a, b in legs)


def first_entry(
    path: Path, scene: Mapping[str, Any], cell: Cell, *, centred: bool = False
) -> tuple[int, int] | None:
    """Return the point on the path just inside where it first enters the cell, if it does.

    With `centred`, it is the point of that leg that is nearest to the cell's centre. Either suits
    `stop_at`. Starting in the cell is not entering it, and nor is passing over its very corner.
    """
    grid, cell = grid_of(scene), (cell[0], cell[1])
    centre = grid.centre(cell)
    for start, end in pairwise(path):
        if grid.cell_at(start) == cell:
            continue
        inside = [each for each in _points_near(start, end, centre) if grid.cell_at(each) == cell]
        if grid.cell_at(end) == cell:
            inside.append((round(end[0]), round(end[1])))
        elif len(inside) < 2:
            continue
        return min(inside, key=lambda each: math.dist(each, centre)) if centred else inside[0]
    return None


def _points_near(
    start: Sequence[float], end: Sequence[float], centre: tuple[int, int]
) -> list[tuple[int, int]]:
    """Points along a leg, in order, on either side of where it comes closest to the centre."""
    length = math.dist(start, end)
    if not length:
        return []
    dx, dy = (end[0] - start[0]) / length, (end[1] - start[1]) / length
    closest = (centre[0] - start[0]) * dx + (centre[1] - start[1]) * dy
    distances = (closest + offset for offset in range(-_CELL_REACH, _CELL_REACH, _STRIDE))
    return [
        (round(start[0] + dx * along), round(start[1] + dy * along))
        for along in distances
        if 0 <= along <= length
    ]
