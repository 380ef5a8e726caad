"""Which points of a dark scene are lit."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from descent_lease.core.data import Json
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.state.entity import EntitySpec

Light = tuple[int, int, int]  # This is its x, y and radius.


def light_of(spec: EntitySpec) -> Light | None:
    """A light counts where it is committed, so dragging a torch through a wall shows nothing."""
    return (spec.x, spec.y, spec.light) if spec.light and not spec.hidden else None


@final
class Lighting:
    def __init__(self, fixed: list[Json], entities: list[EntitySpec]) -> None:
        self.fixed = fixed
        self._carried: dict[str, Light] = {}
        # This is the x, y and radius of every light, kept flat because every tick reads them.
        self._lights = vec[i64]()
        self.follow(entities, [])

    def follow(self, changed: list[EntitySpec], gone: list[str]) -> list[Light]:
        """Take changes to entities, and return the lights that came on or went out."""
        switched: list[Light] = []
        lights: list[tuple[str, Light | None]] = [(spec.id, light_of(spec)) for spec in changed]
        for id, light in lights + [(id, None) for id in gone]:
            before = self._carried.pop(id, None)
            if light is not None:
                self._carried[id] = light
            if light != before:
                switched += [each for each in (before, light) if each is not None]
        if switched or len(self._lights) == 0:
            flat = vec[i64]()
            for each in self.fixed:
                flat = append(append(append(flat, each["x"]), each["y"]), each["radius"])
            for x, y, radius in self._carried.values():
                flat = append(append(append(flat, x), y), radius)
            self._lights = flat
        return switched

    def is_lit(self, grid: WallGrid, x: i64, y: i64) -> bool:
        lights = self._lights
        for at in range(0, len(lights), 3):
            light_x, light_y, radius = lights[at], lights[at + 1], lights[at + 2]
            dx, dy = x - light_x, y - light_y
            is_near = radius > 0 and dx * dx + dy * dy <= radius * radius
            if is_near and grid.can_see(light_x, light_y, x, y):
                return True
        return False
