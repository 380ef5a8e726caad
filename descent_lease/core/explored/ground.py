"""A set of a scene's ground, as one bit for each small cell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from descent_lease.core.data import Json
from descent_lease.core.limits import GROUND_CELL, MAX_GROUND_CELLS

Bits = NDArray[np.bool_]


class Cells(NamedTuple):
    """How a scene is divided. A cell belongs to a set of ground if its centre does."""

    size: int
    columns: int
    rows: int

    @classmethod
    def of(cls, width: int, height: int) -> "Cells":
        size = GROUND_CELL
        while -(-width // size) * -(-height // size) > MAX_GROUND_CELLS:
            size *= 2
        return cls(size, -(-width // size), -(-height // size))

    def around(self, left: float, top: float, right: float, bottom: float) -> "Patch":
        """An empty patch that covers as much of that box as is in the scene."""
        # It starts on a whole byte of a `Ground`, so adding it to one needs no shifting.
        column, row = max(0, int(left // self.size)) // 8 * 8, max(0, int(top // self.size))
        columns = min(self.columns, int(right // self.size) + 1) - column
        rows = min(self.rows, int(bottom // self.size) + 1) - row
        return Patch(column, row, np.zeros((max(0, rows), max(0, columns)), bool))

    def centres(self, patch: "Patch") -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x of each of a patch's columns, and the y of each of its rows."""
        rows, columns = patch.bits.shape
        xs, ys = np.arange(columns) + patch.column + 0.5, np.arange(rows) + patch.row + 0.5
        return xs * self.size, ys * self.size


class Patch(NamedTuple):
    """A rectangle of cells."""

    column: int
    row: int
    bits: Bits

    def overlap(self, other: "Patch") -> tuple[slice, slice]:
        """The part of this patch's bits that lies within the other."""
        top, left = other.row - self.row, other.column - self.column
        rows, columns = other.bits.shape
        return np.s_[max(0, top) : max(0, top + rows), max(0, left) : max(0, left + columns)]


class Ground:
    def __init__(self, cells: Cells, packed: bytes | None = None) -> None:
        self.cells = cells
        shape = cells.rows, -(-cells.columns // 8)
        self._packed = np.zeros(shape, np.uint8)
        if packed is not None:
            self._packed[:] = np.frombuffer(packed, np.uint8).reshape(shape)

    def add(self, patch: Patch) -> None:
        if patch.bits.size:
            self._under(patch)[:] |= np.packbits(patch.bits, axis=1)

    def remove(self, patch: Patch) -> None:
        if patch.bits.size:
            self._under(patch)[:] &= ~np.packbits(patch.bits, axis=1)

    def _under(self, patch: Patch) -> NDArray[np.uint8]:
        (rows, columns), first = patch.bits.shape, patch.column // 8
        return self._packed[patch.row : patch.row + rows, first : first + -(-columns // 8)]

    def to_bytes(self) -> bytes:
        """The rows from the top, each padded to whole bytes, with the leftmost cell highest."""
        return self._packed.tobytes()

    def to_bits(self) -> Bits:
        return np.unpackbits(self._packed, axis=1, count=self.cells.columns).view(bool)

    def to_json(self) -> Json:
        """`runs` counts cells in reading order: some that are out, some that are in, and so on."""
        bits = self.to_bits().ravel()
        edges = np.flatnonzero(np.diff(bits, prepend=False, append=False))
        size, columns, rows = self.cells
        runs = np.diff(edges, prepend=0).tolist()
        return {"cell": size, "columns": columns, "rows": rows, "runs": runs}
