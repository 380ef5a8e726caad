"""A scene's grid: which cell a point is in, where a cell's centre is, and which cells touch it.

A hex is one square across its flat sides. In the layouts that end in "r" the hexes point up and
stand in rows, and the odd or even rows are shifted right by half a hex. In those that end in "q"
they stand in columns, and the odd or even columns are shifted down. `grid_origin` is the top left
corner of the box around cell 0, 0, were that cell not shifted.
"""

import math
from collections.abc import Sequence
from typing import Final, Literal

from descent_lease.core.limits import SQUARE

GridKind = Literal["square", "none", "hex-odd-r", "hex-even-r", "hex-odd-q", "hex-even-q"]
Cell = tuple[int, int]  # This is a column and a row.

# These are a hex's length from corner to corner, and the distance between lines of hexes.
_HEX_LENGTH: Final = SQUARE * 2 / math.sqrt(3)
_HEX_PITCH: Final = _HEX_LENGTH * 3 / 4
_AROUND: Final = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))


class Grid:
    """A scene with no grid is treated as squares."""

    def __init__(self, kind: str = "square", origin: Sequence[int] = (0, 0)) -> None:
        self.is_hex = kind.startswith("hex")
        self._in_columns = kind.endswith("-q")
        self._shifted_parity = int("-odd-" in kind)
        self._x, self._y = origin

    def centre(self, cell: Cell) -> tuple[int, int]:
        if not self.is_hex:
            x, y = (index * SQUARE + SQUARE // 2 for index in cell)
            return self._x + x, self._y + y
        place, line = cell[::-1] if self._in_columns else cell
        along = place * SQUARE + (SQUARE if line % 2 == self._shifted_parity else SQUARE // 2)
        across = round(line * _HEX_PITCH + _HEX_LENGTH / 2)
        x, y = (across, along) if self._in_columns else (along, across)
        return self._x + x, self._y + y

    def cell_at(self, point: Sequence[float]) -> Cell:
        x, y = point[0] - self._x, point[1] - self._y
        if not self.is_hex:
            return int(x // SQUARE), int(y // SQUARE)
        width, height = (_HEX_PITCH, SQUARE) if self._in_columns else (SQUARE, _HEX_PITCH)
        column, row = int(x // width), int(y // height)
        near = [(column + dx, row + dy) for dx, dy in ((0, 0), *_AROUND)]
        return min(near, key=lambda cell: math.dist(point, self.centre(cell)))

    def neighbours(self, cell: Cell) -> list[Cell]:
        around = [(cell[0] + dx, cell[1] + dy) for dx, dy in _AROUND]
        return [each for each in around if self.steps(cell, each) == 1]

    def steps(self, start: Cell, end: Cell) -> int:
        """How many moves to a neighbouring cell it takes. Squares that share a corner count."""
        if not self.is_hex:
            return max(abs(end[0] - start[0]), abs(end[1] - start[1]))
        (q0, r0), (q1, r1) = self._axial(start), self._axial(end)
        return max(abs(q1 - q0), abs(r1 - r0), abs(q1 - q0 + r1 - r0))

    def _axial(self, cell: Cell) -> Cell:
        """The same hex, counted along two axes that run straight through the grid."""
        place, line = cell[::-1] if self._in_columns else cell
        return place - (line + 1 - self._shifted_parity) // 2, line
