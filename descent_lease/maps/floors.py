"""Telling apart the floors of a Foundry scene, which lie over each other."""

import math
from typing import NamedTuple

from descent_lease.core import limits
from descent_lease.core.errors import Invalid
from descent_lease.document.reading import excerpt
from descent_lease.maps.foundry_schema import FoundryLight, FoundryScene, FoundryToken, FoundryWall
from descent_lease.maps.source import check_count, listed, matching


class Floor(NamedTuple):
    name: str
    bottom: float
    top: float
    # Version 14 names each thing's level by this id. Without one, heights decide.
    id: str = ""

    def __str__(self) -> str:
        notes = [f"id {excerpt(self.id)}"] if self.id else []
        if math.isfinite(self.bottom):
            notes.append(f"elevation {self.bottom:g}")
        return f'"{excerpt(self.name)}"' + (f" ({', '.join(notes)})" if notes else "")


class Choice(NamedTuple):
    floor: Floor
    others: list[Floor]
    # Tokens stand or fly on this floor from the first elevation up to the second.
    airspace: tuple[float, float]
    # Where a version 14 token stands if it names no level.
    is_first: bool

    def has_wall(self, wall: FoundryWall) -> bool:
        if self.floor.id:
            return not wall.levels or self.floor.id in wall.levels
        bottom, top = _span(wall.bottom, wall.top)
        return bottom < self.floor.top and top > self.floor.bottom

    def has_token(self, token: FoundryToken) -> bool:
        if self.floor.id:
            return token.level == self.floor.id if token.level else self.is_first
        return self._has_elevation(token.elevation)

    def has_light(self, light: FoundryLight) -> bool:
        if self.floor.id and light.levels:
            return self.floor.id in light.levels
        return self._has_elevation(light.elevation)

    def _has_elevation(self, elevation: float | None) -> bool:
        return self.airspace[0] <= (elevation or 0) < self.airspace[1]


def choose_floors(scene: FoundryScene, level: str | None, every: bool) -> list[Choice]:
    """Return the floors that are asked for, or none if the whole scene is one floor."""
    floors = _floors(scene)
    if len(floors) == 1:
        # A pack of one scene is read as that scene, so `level` may name the scene itself.
        if level and not (_matching(floors, level) or matching([(scene.id, scene.name)], level)):
            raise Invalid("the scene has only one floor, so there is none to choose", "level")
        return []
    if level is None and every:
        check_count(len(floors), "floor", limits.MAX_SCENES)
        return [_choice(floor, floors) for floor in floors]
    if level is None:
        cause = f"the scene has {len(floors)} floors; choose one, or all of them"
        raise Invalid(f"{cause}: {listed(floors)}", "level")
    matches = _matching(floors, level)
    if len(matches) != 1:
        cause = "several floors match" if matches else "no floor matches"
        raise Invalid(f'{cause} "{excerpt(level)}"; the scene has {listed(floors)}', "level")
    return [_choice(matches[0], floors)]


def _choice(floor: Floor, floors: list[Floor]) -> Choice:
    others = [other for other in floors if other is not floor]
    ground = floor.bottom if any(other.bottom < floor.bottom for other in others) else -math.inf
    ceiling = min((o.bottom for o in others if o.bottom > floor.bottom), default=math.inf)
    return Choice(floor, others, (ground, ceiling), floor is floors[0])


def _floors(scene: FoundryScene) -> list[Floor]:
    declared = [Floor(v.name or v.id, *_span(v.bottom, v.top), v.id) for v in scene.levels]
    named = [_by_height(*_span(bottom, top), name) for bottom, top, name in scene.module_levels]
    # Walls can name levels that a partial export does not describe.
    ids = dict.fromkeys(level for wall in scene.walls for level in wall.levels)
    undeclared = [] if declared else [Floor(id, -math.inf, math.inf, id) for id in ids]
    kinds = [declared, undeclared, named, _stacked(scene.walls)]
    several = [floors for floors in kinds if len(floors) > 1]
    return next(floors for floors in several + kinds if floors)


def _stacked(walls: list[FoundryWall]) -> list[Floor]:
    """A new floor starts at each wall that stands wholly above a wall of the floor below."""
    spans = [(-math.inf, math.inf)]
    for bottom, top in sorted({_span(wall.bottom, wall.top) for wall in walls}):
        start, lowest_top = spans[-1]
        if bottom >= lowest_top:
            spans.append((bottom, top))
        else:
            spans[-1] = (start if math.isfinite(start) else bottom, min(top, lowest_top))
    return [_by_height(bottom, top, None) for bottom, top in spans]


def _by_height(bottom: float, top: float, name: str | None) -> Floor:
    inside = bottom if math.isfinite(bottom) else 0 if top > 0 else top - 1
    return Floor(name or f"{inside:g}", bottom, top)


def _span(bottom: float | None, top: float | None) -> tuple[float, float]:
    """The heights that something fills, from the first up to but not including the second."""
    low, high = sorted((-math.inf if bottom is None else bottom, math.inf if top is None else top))
    return low, max(high, math.nextafter(low, math.inf))


def _matching(floors: list[Floor], level: str) -> list[Floor]:
    named = [floors[index] for index in matching([(f.id, f.name) for f in floors], level)]
    try:
        elevation = float(level)
    except ValueError:
        elevation = math.nan
    return named or [f for f in floors if f.bottom <= elevation < f.top]
