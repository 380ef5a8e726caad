"""A scene's walls as a player could see them, in arrays that NumPy can work on."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from descent_lease.core.explored.stretches import (
    Piece,
    Stretches,
    Track,
    straighten,
    stretch_of,
    stretches_of,
)
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.projection import project_wall

Floats = NDArray[np.float64]

# A line of sight is blocked once the walls that it crosses weigh this much.
OPAQUE = 2
_WEIGHTS = {"block": OPAQUE, "limited": 1, "none": 0}
# This many walls are kept ready, over all scenes, at about a kilobyte each.
_CACHED_WALLS = 250_000


class Segments(NamedTuple):
    pieces: list[Piece]
    # Each has a column of: ax, ay, bx, by, weight, the sign of the side that it is clear from or
    # 0, and the distances within and beyond which it is clear.
    table: Floats

    @classmethod
    def of(cls, pieces: Iterable[Piece]) -> "Segments":
        pieces = list(pieces)
        table = np.array([_column(*piece) for piece in pieces], float).reshape(-1, 8).T
        return cls(pieces, np.ascontiguousarray(table))


def _column(track: Track, start: int, end: int) -> tuple[float, ...]:
    line, kind = track
    a, b = line.exact_point(start), line.exact_point(end)
    clear_side = {None: 0, "left": 1, "right": -1}[kind.one_way]
    if kind.door and a != kind[:2]:  # A door's sides are named by its own ends.
        clear_side = -clear_side
    weight = 0 if kind.door == "open" else _WEIGHTS[kind.sight]
    within = -1 if kind.clear_within is None else kind.clear_within
    return (
        *a,
        *b,
        weight,
        clear_side,
        within,
        np.inf if kind.clear_beyond is None else kind.clear_beyond,
    )


def pieces_of(stretches: Stretches) -> list[Piece]:
    return [(track, *span) for track, spans in stretches.items() for span in spans]


class Layout:
    """It is built from the players' projection, so nothing in it can betray a secret door."""

    def __init__(self, stretches: Stretches, segments: Segments) -> None:
        self.stretches = stretches
        self.segments = segments


_layouts: LRUCache[tuple[Wall, ...], Layout] = LRUCache(
    _CACHED_WALLS, lambda layout: len(layout.segments.pieces) + 1
)


def layout_of(walls: Iterable[Wall]) -> Layout:
    """A door changes far more often than the plain walls do, so those are kept ready apart."""
    key = tuple(walls)
    if (layout := _layouts.get(key)) is None:
        if any(wall.door and not wall.secret for wall in key):
            plain = layout_of(wall for wall in key if wall.secret or not wall.door)
            layout = _with_doors(plain, [wall for wall in key if wall.door and not wall.secret])
        else:
            opened = [wall for wall in key if wall.door == "open"]
            layout = _with_doors(_plain_layout(key), opened)
        _layouts[key] = layout
    return layout


def _as_players_know(walls: Iterable[Wall]) -> list[Wall]:
    return [project_wall(wall, gm=False) for wall in walls if wall[:2] != wall[2:4]]


def _plain_layout(walls: tuple[Wall, ...]) -> Layout:
    doors = [wall for wall in walls if wall.door]
    plain = straighten(
        _as_players_know(wall for wall in walls if not wall.door),
        _as_players_know(door._replace(door=None) for door in doors if door.door == "open"),
        _as_players_know(door._replace(door=None) for door in doors),
    )
    stretches = stretches_of(plain)
    # Whether these are clear depends on the distance to each, so they must not be run together.
    apart = [piece for piece in plain if _depends_on_distance(piece[0].kind)]
    pieces = [piece for piece in pieces_of(stretches) if not _depends_on_distance(piece[0].kind)]
    return Layout(stretches, Segments.of([*pieces, *apart]))


def _depends_on_distance(wall: Wall) -> bool:
    return wall.clear_within is not None or wall.clear_beyond is not None


def _with_doors(plain: Layout, doors: list[Wall]) -> Layout:
    stretches = stretches_of(map(stretch_of, _as_players_know(doors)))
    added = Segments.of(pieces_of(stretches))
    table = np.concatenate([plain.segments.table, added.table], axis=1)
    return Layout(
        plain.stretches | stretches, Segments(plain.segments.pieces + added.pieces, table)
    )
