"""The parts of a Foundry scene that matter here, under the names of versions 0.7 to 14.

Where a field has several names, the newest comes first: converted files keep the stale ones.
"""

import math
from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    AliasPath,
    BeforeValidator,
    Field,
    PositiveFloat,
    field_validator,
)

from descent_lease.maps.source import Foreign, Items, Label

# Far past any canvas; it keeps the padding's arithmetic finite.
_MOST_PIXELS = 10**9


def _at(*paths: str, default: Any = ..., **rules: Any) -> Any:
    names = AliasChoices(*(AliasPath(*path.split(".")) for path in paths))
    return Field(default, validation_alias=names, **rules)


def _blank_is_none(value: Any) -> Any:
    return None if value == "" else value


def _elevation(value: Any) -> float | None:
    """Modules store heights as a form gave them: text, blank, or "Infinity"."""
    try:
        height = math.nan if value in (None, "") else float(value)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("must be a number") from None
    return height if math.isfinite(height) else None


def _code(value: Any) -> Any:
    """Old versions also stored a form's choice as text."""
    return int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 3 else value


Pixels = Annotated[float, Field(gt=0, le=_MOST_PIXELS)]
Amount = Annotated[float | None, BeforeValidator(_blank_is_none)]
Elevation = Annotated[float | None, BeforeValidator(_elevation)]
Choice = Annotated[Literal[0, 1, 2], BeforeValidator(_code)]
Restriction = Annotated[Literal[0, 1, 2, 10, 20, 30, 40], BeforeValidator(_code)]


class FoundryWall(Foreign):
    c: tuple[float, float, float, float]
    sight: Restriction = _at("sight", "sense", default=20)
    move: Restriction = 20
    door: Choice = 0
    ds: Choice = 0
    dir: Choice = 0
    threshold: Amount = _at("threshold.sight", default=None)
    levels: Items[Label] = Field(default_factory=list)
    bottom: Elevation = _at(
        "flags.wall-height.bottom", "flags.wallHeight.wallHeightBottom", default=None
    )
    top: Elevation = _at("flags.wall-height.top", "flags.wallHeight.wallHeightTop", default=None)


class FoundryToken(Foreign):
    id: Label = _at("_id", default="")
    name: Label = ""
    x: float
    y: float
    width: PositiveFloat = 1
    height: PositiveFloat = 1
    hidden: bool = False
    locked: bool = False
    sees: bool | None = _at("sight.enabled", "vision", default=None)
    sight_range: Amount = _at("sight.range", "dimSight", default=None)
    bright_range: Amount = _at("sight.range", "brightSight", default=None)
    elevation: Elevation = None
    level: Label = ""


class FoundryLevel(Foreign):
    id: Label = _at("_id", default="")
    name: Label = ""
    bottom: Elevation = _at("elevation.bottom", default=None)
    top: Elevation = _at("elevation.top", default=None)


class FoundryScene(Foreign):
    id: Label = _at("_id", default="")
    name: Label = ""
    width: Pixels
    height: Pixels
    padding: float = Field(0.25, ge=0, le=1)
    grid_size: float = _at("grid.size", "grid", ge=1, le=_MOST_PIXELS)
    grid_type: Annotated[Literal[0, 1, 2, 3, 4, 5], BeforeValidator(_code)] = _at(
        "grid.type", "gridType", default=1
    )
    grid_distance: Amount = _at("grid.distance", "gridDistance", default=None)
    legacy_hex: bool | None = _at("flags.core.legacyHex", default=None)
    shift_x: Amount = _at("shiftX", default=None)
    shift_y: Amount = _at("shiftY", default=None)
    offset_x: Amount = _at("background.offsetX", default=None)
    offset_y: Amount = _at("background.offsetY", default=None)
    token_vision: bool = _at("tokenVision", default=True)
    global_light: bool | None = _at("environment.globalLight.enabled", "globalLight", default=None)
    darkness: Amount = _at("environment.darknessLevel", "darkness", default=None)
    light_fails_at: Amount = _at(
        "environment.globalLight.darkness.max", "globalLightThreshold", default=None
    )
    levels: Items[FoundryLevel] = Field(default_factory=list)
    # The Levels module's floors: bottom, top and name.
    module_levels: Items[tuple[Elevation, Elevation, Label | None]] = _at(
        "flags.levels.sceneLevels", default=[]
    )
    walls: Items[FoundryWall] = Field(default_factory=list)
    tokens: Items[FoundryToken] = Field(default_factory=list)

    @field_validator("module_levels", mode="before")
    @classmethod
    def _null_is_empty(cls, levels: Any) -> Any:
        return levels or []
