"""How a picture is divided into levels and tiles. The server's own process reads it too."""

from typing import NamedTuple

from descent_lease.server.mapping.answers import Explored

TILE_PIXELS = 512


class Size(NamedTuple):
    """A picture's size in pixels."""

    width: int
    height: int

    def at(self, level: int) -> "Size":
        """Each level is half the one below, rounded up."""
        return Size(-(-self.width >> level), -(-self.height >> level))

    def level_within(self, side: int) -> int:
        """The lowest level that is at most this many pixels each way."""
        return ((max(self) - 1) // side).bit_length()

    @property
    def levels(self) -> int:
        return self.level_within(TILE_PIXELS) + 1

    @property
    def pyramid_bytes(self) -> int:
        return sum(3 * width * height for width, height in map(self.at, range(self.levels)))


class Region(NamedTuple):
    """Some rows and columns of one level's pixels."""

    level: int
    rows: range
    columns: range

    @classmethod
    def whole(cls, size: Size, level: int) -> "Region":
        width, height = size.at(level)
        return cls(level, range(height), range(width))

    def tile(self, x: int, y: int) -> "Region":
        """It has no rows, or no columns, if there is no such tile."""
        rows, columns = self.rows[y * TILE_PIXELS :], self.columns[x * TILE_PIXELS :]
        return Region(self.level, rows[:TILE_PIXELS], columns[:TILE_PIXELS])


class Mask(NamedTuple):
    """A player's explored ground, and the size in raw units of the scene that the picture fills."""

    explored: Explored
    width: int
    height: int


class Painted(NamedTuple):
    tag: str  # This is a digest of the pixels that are shown, and so of nothing secret.
    content: bytes | None  # It is None if the caller has that tag already.
