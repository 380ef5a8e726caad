"""Where a Foundry scene lies on its padded canvas, and how large its grid's cells are."""

import math
from typing import NamedTuple

from descent_lease.maps.foundry_schema import FoundryScene
from descent_lease.maps.source import to_raw

# These are in the order of Foundry's numbers for them.
_KINDS = ("none", "square", "hex-odd-r", "hex-even-r", "hex-odd-q", "hex-even-q")
_HEX_ROWS = (2, 3)
_HEX_COLUMNS = (4, 5)


class Grid(NamedTuple):
    """All in pixels. `size` is from one cell's centre to the next, and becomes one square."""

    size: float
    left: float
    top: float
    kind: int

    @property
    def name(self) -> str:
        return _KINDS[self.kind]

    @property
    def origin(self) -> list[int]:
        """The room's `grid_origin`. Foundry's grid starts at the corner of the padded canvas."""
        if self.name == "none":
            return [0, 0]
        x, y = -self.left / self.size, -self.top / self.size
        # Foundry centres the first unshifted hex on the canvas's edge. The pattern repeats with
        # each hex along a line, and with every second line.
        if self.kind in _HEX_ROWS:
            return [_within(x - 0.5, 1), _within(y, math.sqrt(3))]
        if self.kind in _HEX_COLUMNS:
            return [_within(x, math.sqrt(3)), _within(y - 0.5, 1)]
        return [_within(x, 1), _within(y, 1)]

    def place(self, x: float, y: float, path: str) -> tuple[int, int]:
        return to_raw((x - self.left) / self.size, path), to_raw((y - self.top) / self.size, path)

    def footprint(self, width: float, height: float) -> tuple[float, float]:
        """The box around a token of so many cells."""
        if self.kind in _HEX_COLUMNS:
            width = _interlocked(width)
        elif self.kind in _HEX_ROWS:
            height = _interlocked(height)
        return width * self.size, height * self.size


def grid_of(scene: FoundryScene, before_v10: bool) -> Grid:
    size, kind = scene.grid_size, scene.grid_type
    margin_x, margin_y = scene.padding * scene.width, scene.padding * scene.height
    left, top = _round_up(margin_x, size), _round_up(margin_y, size)
    if kind in _HEX_ROWS + _HEX_COLUMNS:
        if before_v10 or scene.legacy_hex:
            # These were padded like squares, and measured from corner to corner.
            size *= math.sqrt(3) / 2
        elif kind in _HEX_COLUMNS:
            left, top = _hex_margins(margin_x, margin_y, size)
        else:
            top, left = _hex_margins(margin_y, margin_x, size)

    # Only versions 10 to 13 keep the picture's offset with the background.
    offsets = [(scene.offset_x, scene.offset_y), (scene.shift_x, scene.shift_y)]
    if before_v10 or "levels" in scene.model_fields_set:
        offsets.reverse()
    offset_x, offset_y = offsets[0] if offsets[0] != (None, None) else offsets[1]
    return Grid(size, left - (offset_x or 0), top - (offset_y or 0), kind)


def _within(squares: float, period: float) -> int:
    """The same place in the repeat of the pattern that starts at the picture's corner."""
    return to_raw(squares % period, "grid") % to_raw(period, "grid")


def _round_up(margin: float, step: float) -> float:
    # Foundry multiplies by the reciprocal. Dividing rounds differently, by a whole cell.
    return math.ceil(margin * (1 / step)) * step


def _hex_margins(across: float, along: float, size: float) -> tuple[float, float]:
    """Pad across the lines of hexes, which interlock, and along them."""
    step = 0.75 * (size * (2 * math.sqrt(1 / 3)))
    across, along = _round_up(across, step), _round_up(along, size)
    # Every other line is set off by half a hex.
    return across, along + (size / 2 if round(across / step) % 2 else 0)


def _interlocked(hexes: float) -> float:
    """The depth of so many lines of hexes, in cell sizes."""
    whole, part = divmod(hexes, 1)
    return (0.75 * whole + 0.5 * part + 0.25) * 2 / math.sqrt(3)
