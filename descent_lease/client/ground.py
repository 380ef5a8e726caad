"""The ground that a player's scene calls `explored`, `in_sight` or `lit`."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any


class Ground:
    """A set of square cells, each `cell` raw units wide. Test a point with `(x, y) in ground`."""

    def __init__(self, ground: Mapping[str, Any]) -> None:
        self.cell: int = ground["cell"]
        self.columns: int = ground["columns"]
        self.rows: int = ground["rows"]
        self._edges: list[int] = list(accumulate(ground["runs"]))

    def __bool__(self) -> bool:
        return bool(self._edges)

    def __contains__(self, point: tuple[float, float]) -> bool:
        column, row = int(point[0] // self.cell), int(point[1] // self.cell)
        is_on_map = 0 <= column < self.columns and 0 <= row < self.rows
        return is_on_map and bisect_right(self._edges, row * self.columns + column) % 2 == 1

    def strips(self) -> Iterator[tuple[int, int, int]]:
        """Yield it as rectangles one cell high, each as its left, top and width in raw units."""
        for start, end in zip(self._edges[::2], self._edges[1::2], strict=True):
            while start < end:
                row, column = divmod(start, self.columns)
                count = min(end - start, self.columns - column)
                yield column * self.cell, row * self.cell, count * self.cell
                start += count
