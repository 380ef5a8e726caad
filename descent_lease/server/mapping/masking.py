"""Which pixels of a picture a player may be sent.

A cell is explored if its centre is, so each distance here is measured from a centre.
"""

import zlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from descent_lease.core.explored.ground import Bits, Cells, Ground
from descent_lease.core.limits import SQUARE
from descent_lease.server.mapping.answers import Explored
from descent_lease.server.mapping.tiling import Mask, Region, Size

# This far along both axes is still within a quarter of a square.
_REACH = SQUARE // 8

# For each pixel along one axis, these are the first of some cells and the one after the last.
_Spans = NDArray[np.int64]


def shown_pixels(mask: Mask, size: Size, region: Region) -> Bits:
    """A pixel is shown if all the pixels that it was scaled from lie on allowed ground."""
    explored, forbidden = _grounds(mask.explored)
    cell = mask.explored.cell
    down = _edges(region.rows, region.level, size.height, mask.height)
    across = _edges(region.columns, region.level, size.width, mask.width)
    shown = ~_any_in(forbidden, _cells_under(down, cell), _cells_under(across, cell))
    if region.level == 0:
        # An unscaled pixel has one colour, however large it is, and they have seen some of it.
        shown |= _any_in(explored, _cells_centred_in(down, cell), _cells_centred_in(across, cell))
    return shown


@lru_cache(4)
def _grounds(packed: Explored) -> tuple[Bits, Bits]:
    """The explored cells, and the cells whose pixels are forbidden."""
    explored = Ground(Cells(*packed[:3]), zlib.decompress(packed.packed)).to_bits()
    allowed = explored.copy()
    if packed.cell <= _REACH:
        # One more cell to each side shows the art of a wall, and lets a client smooth the edge.
        allowed[1:] |= explored[:-1]
        allowed[:-1] |= explored[1:]
        allowed[:, 1:] |= explored[:, :-1]
        allowed[:, :-1] |= explored[:, 1:]
    return explored, ~allowed


def _edges(pixels: range, level: int, picture_side: int, scene_side: int) -> NDArray[np.float64]:
    """Where each of these pixels starts, and where the last one ends, in raw units."""
    unscaled = np.arange(pixels.start, pixels.stop + 1, dtype=np.int64) << level
    edges: NDArray[np.float64] = np.minimum(unscaled, picture_side) * scene_side / picture_side
    return edges


def _cells_under(edges: NDArray[np.float64], cell: int) -> _Spans:
    # The rim of a large cell is far from its centre, so it needs the next cell to be allowed too.
    rim = max(0, cell // 2 - _REACH)
    spans = np.floor((edges[:-1] - rim) / cell), np.ceil((edges[1:] + rim) / cell)
    return np.array(spans, np.int64)


def _cells_centred_in(edges: NDArray[np.float64], cell: int) -> _Spans:
    # A pixel that is smaller than a cell counts as that large, so that it finds the cell it is on.
    middles = (edges[:-1] + edges[1:]) / 2
    reach = np.maximum(np.diff(edges) / 2, min(cell // 2, _REACH))
    return np.ceil(np.array([middles - reach, middles + reach]) / cell - 0.5).astype(np.int64)


def _any_in(cells: Bits, down: _Spans, across: _Spans) -> Bits:
    """For each pixel, whether any cell of its rectangle is set."""
    down, across = down.clip(0, cells.shape[0]), across.clip(0, cells.shape[1])
    top, left = down.min(), across.min()
    window = cells[top : down.max(), left : across.max()]
    # Many pixels in a row usually lie on the same cells, so each such run is worked out once.
    (down, heights), (across, widths) = _runs(down - top), _runs(across - left)
    found = _any_in_rows(_any_in_rows(window.T, across).T, down)
    return found.repeat(widths, axis=1).repeat(heights, axis=0)


def _runs(spans: _Spans) -> tuple[_Spans, NDArray[np.intp]]:
    starts = np.flatnonzero(np.diff(spans, prepend=-1).any(axis=0))
    return spans[:, starts], np.diff(starts, append=spans.shape[1])


def _any_in_rows(cells: Bits, spans: _Spans) -> Bits:
    counts = np.zeros((cells.shape[0] + 1, cells.shape[1]), np.int32)
    np.cumsum(cells, axis=0, out=counts[1:])
    found: Bits = counts[spans[1]] > counts[spans[0]]
    return found
