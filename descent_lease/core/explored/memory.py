"""What one player remembers of one scene."""

import base64
from collections.abc import Sequence

from descent_lease.core.data import Json
from descent_lease.core.explored.ground import Cells, Ground
from descent_lease.core.explored.layout import Layout, Segments, pieces_of
from descent_lease.core.explored.looking import Look
from descent_lease.core.explored.stretches import Line, Stretches, Track, stretch_of, union, without
from descent_lease.core.state.wall import wall_from_json, wall_to_json

Area = Sequence[Sequence[int]]


class Memory:
    """Walls and doors are kept as they were last seen, so a change out of sight alters nothing."""

    def __init__(self, cells: Cells) -> None:
        self.ground = Ground(cells)
        self.walls: Stretches = {}
        self.locked: set[str] = set()  # They tried these doors, and found them locked.
        # The player is told how many pictures they have been shown here, and never a digest.
        self.picture: str | None = None
        self.picture_count = 0
        # These are the remembered walls that `_layout` no longer has.
        self._layout: Layout | None = None
        self._outdated = Segments.of([])

    def take(self, look: Look, layout: Layout) -> None:
        if layout is not self._layout:
            self._layout, self._outdated = layout, self._find_outdated(layout)
        if self._outdated.pieces and (gone := look.stretches(self._outdated)):
            self._forget(gone)
        self.ground.add(look.ground)
        self._learn(look.walls)

    def reveal(self, area: Area, layout: Layout) -> None:
        # The geometry library is slow to load, and most rooms never need it.
        from descent_lease.core.explored.areas import ground_within, walls_within

        self.ground.add(ground_within(area, self.ground.cells))
        self._forget(walls_within(area, self._find_outdated(layout)))
        self._learn(walls_within(area, layout.segments))

    def cover(self, area: Area | None) -> None:
        from descent_lease.core.explored.areas import ground_within, walls_within

        if area is None:
            self.ground = Ground(self.ground.cells)
            self._forget(dict(self.walls))
        else:
            self.ground.remove(ground_within(area, self.ground.cells))
            self._forget(walls_within(area, Segments.of(pieces_of(self.walls))))

    def _find_outdated(self, layout: Layout) -> Segments:
        now = layout.stretches
        changed = {track: spans for track, spans in self.walls.items() if spans != now.get(track)}
        gone = {track: without(spans, now.get(track, [])) for track, spans in changed.items()}
        return Segments.of(pieces_of(gone))

    def _learn(self, seen: Stretches) -> None:
        for track, spans in seen.items():
            if track.kind.door:  # To see any of a door is to know the whole of it.
                self.walls[track] = [stretch_of(track.kind)[1:]]
            elif spans != (known := self.walls.get(track, [])):
                self.walls[track] = union(known + spans)

    def _forget(self, gone: Stretches) -> None:
        self._layout = None
        for track, spans in gone.items():
            left = without(self.walls.pop(track), spans)
            if left and not track.kind.door:
                self.walls[track] = left

    def to_json(self) -> Json:
        return {
            "cells": self.ground.cells,
            "ground": base64.b64encode(self.ground.to_bytes()).decode(),
            "walls": [
                (line, wall_to_json(kind), spans) for (line, kind), spans in self.walls.items()
            ],
            "locked": sorted(self.locked),
            "picture": self.picture,
            "picture_count": self.picture_count,
        }

    @classmethod
    def from_json(cls, fields: Json) -> "Memory":
        memory = cls(Cells(*fields["cells"]))
        memory.ground = Ground(memory.ground.cells, base64.b64decode(fields["ground"]))
        for line, kind, spans in fields["walls"]:
            memory.walls[Track(Line(*line), wall_from_json(kind))] = [(a, b) for a, b in spans]
        memory.locked = set(fields["locked"])
        memory.picture, memory.picture_count = fields["picture"], fields["picture_count"]
        return memory
