"""One look from one eye, by the same walls, ranges and light as the sight of creatures."""

from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from descent_lease.core.explored.ground import Cells, Patch
from descent_lease.core.explored.layout import Layout, Segments
from descent_lease.core.explored.shadows import UNLIMITED, Viewpoint
from descent_lease.core.explored.stretches import Stretches, common, union
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.views.light import Light

# A party looks from the same places, and a fixed light stays put, so recent viewpoints are kept.
_CACHED_BYTES = 64 * 1024 * 1024
_viewpoints: LRUCache[tuple[Layout, Cells, int, int, int], Viewpoint] = LRUCache(
    _CACHED_BYTES, lambda viewpoint: viewpoint.ground.bits.size + 64 * 1024
)


class Eye(NamedTuple):
    x: int
    y: int
    sight: int
    darkvision: int

    @classmethod
    def of(cls, spec: EntitySpec) -> "Eye":
        return cls(spec.x, spec.y, UNLIMITED if spec.sight is None else spec.sight, spec.darkvision)


def _viewpoint(layout: Layout, cells: Cells, x: int, y: int, reach: int) -> Viewpoint:
    key = layout, cells, x, y, reach
    if (viewpoint := _viewpoints.get(key)) is None:
        viewpoint = _viewpoints[key] = Viewpoint(layout.segments, cells, x, y, reach)
    return viewpoint


class Look:
    """`lights` is None in a scene that is not dark."""

    def __init__(self, layout: Layout, cells: Cells, eye: Eye, lights: list[Light] | None) -> None:
        self._from = _viewpoint(layout, cells, eye.x, eye.y, eye.sight)
        self.is_by_a_wall = self._from.is_by_a_wall
        self._darkvision = min(eye.darkvision, eye.sight)
        self._lights: list[Viewpoint] | None = None
        # These are the ground in sight, and the part of it that is seen by light.
        self.ground = self.lit = self._from.ground
        if lights is not None:
            self._light_up(layout, cells, lights)
        pieces, table = layout.segments
        nearby = self._from.nearby
        self.walls = self.stretches(
            Segments([pieces[i] for i in nearby.tolist()], table[:, nearby])
        )

    def _light_up(self, layout: Layout, cells: Cells, lights: list[Light]) -> None:
        in_line = self._from.ground
        self.lit, self._lights = in_line._replace(bits=np.zeros_like(in_line.bits)), []
        rows, columns = in_line.bits.shape
        left, top = in_line.column * cells.size, in_line.row * cells.size
        right, bottom = left + columns * cells.size, top + rows * cells.size
        for x, y, radius in lights:
            if left - radius <= x <= right + radius and top - radius <= y <= bottom + radius:
                light = _viewpoint(layout, cells, x, y, radius)
                here, there = in_line.overlap(light.ground), light.ground.overlap(in_line)
                if in_line.bits[here].size and light.ground.bits[there].size:
                    shared = in_line.bits[here] & light.ground.bits[there]
                    self.lit.bits[here] |= shared
                    self._lights += [light] if shared.any() else []
        bits = self.lit.bits
        if self._darkvision:
            bits = bits | in_line.bits & self._from.within(cells, self._darkvision).bits
        self.ground = Patch(in_line.column, in_line.row, bits)

    def stretches(self, walls: Segments) -> Stretches:
        """The parts of these walls that the eye sees."""
        in_line = self._from.stretches(walls, self._from.reach)
        if self._lights is None or not in_line:
            return in_line
        chosen = np.array([piece[0] in in_line for piece in walls.pieces])
        walls = _only(walls, chosen)
        shown = [self._from.stretches(walls, self._darkvision)]
        # A light on the far side of a wall shows its near side only if it shines through.
        faces = self._from.side_of(walls)
        shown += [light.stretches(walls, light.reach, faces) for light in self._lights]
        seen = {
            track: common(spans, union(span for each in shown for span in each.get(track, ())))
            for track, spans in in_line.items()
        }
        return {track: spans for track, spans in seen.items() if spans}


def _only(walls: Segments, chosen: np.typing.NDArray[np.bool_]) -> Segments:
    return Segments(
        [walls.pieces[i] for i in np.flatnonzero(chosen).tolist()], walls.table[:, chosen]
    )
