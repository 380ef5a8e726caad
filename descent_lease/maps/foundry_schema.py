"""The parts of a Foundry scene that matter here, under the names of versions 0.7 to 14.

Where a field has several names, the newest comes first: converted files keep the stale ones.
"""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    AliasPath,
    BeforeValidator,
    Field,
    PositiveFloat,
    field_validator,
    model_validator,
)

from descent_lease.maps.source import Foreign, Items, Label

# Far past any canvas; it keeps the padding's arithmetic finite.
_MOST_PIXELS = 10**9
# This matches a status's id, its name or its icon's path, but not "See Invisibility".
_UNSEEN = re.compile(
    r"(.*/)?((greater )?invisib(le|ility)|undetected|unnoticed)(\.\w+)?", re.IGNORECASE
)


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
Code = Annotated[int | None, BeforeValidator(_blank_is_none)]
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


class LightSource(Foreign):
    """A fixed light's settings, or a token's. Before version 9 they had no object of their own."""

    dim: Amount = _at("dim", "dimLight", default=None)
    bright: Amount = _at("bright", "brightLight", default=None)
    angle: Amount = _at("angle", "lightAngle", default=None)
    luminosity: Amount = None
    negative: bool = False
    least_darkness: Amount = _at("darkness.min", "darknessThreshold", default=None)
    most_darkness: Amount = _at("darkness.max", default=None)

    @property
    def radius(self) -> float:
        return max(abs(self.dim or 0), abs(self.bright or 0))

    @property
    def is_darkness(self) -> bool:
        """Before version 12's flag, it was a negative luminosity, or before 9 a negative radius."""
        return self.negative or min(self.dim or 0, self.bright or 0, self.luminosity or 0) < 0


def _with_own(key: str, fields: Any) -> Any:
    """Where an old version has no object at `key`, its values stand among the others."""
    is_old = isinstance(fields, dict) and fields.get(key) is None
    return fields | {key: fields} if is_old else fields


class FoundryLight(Foreign):
    x: float = 0
    y: float = 0
    hidden: bool = False
    config: LightSource
    elevation: Elevation = _at("flags.levels.rangeBottom", "elevation", default=None)
    levels: Items[Label] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _with_config(cls, fields: Any) -> Any:
        return _with_own("config", fields)


class DetectionMode(Foreign):
    enabled: bool = True
    range: Amount = None


class Effect(Foreign):
    """An active effect, or an item, which is how some game systems store a condition."""

    type: Label = ""
    disabled: bool = False
    statuses: Items[Label] = Field(default_factory=list)
    status: Label | None = _at("flags.core.statusId", default=None)
    name: Label | None = _at("name", "label", default=None)

    @property
    def marks(self) -> list[str | None]:
        return [] if self.disabled else [*self.statuses, self.status, self.name]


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
    light: LightSource
    modes: dict[str, DetectionMode] = _at("detectionModes", default={})
    display_name: Code = _at("displayName", default=None)
    disposition: Code = None
    alpha: Amount = None
    # Up to version 11, a token with no actor has only the icons of its statuses.
    icons: Items[Any] = _at("effects", default=[])
    overlay: Label = _at("overlayEffect", default="")
    effects: Items[Effect] | None = _at("delta.effects", "actorData.effects", default=None)
    items: Items[Effect] | None = _at("delta.items", "actorData.items", default=None)

    @model_validator(mode="before")
    @classmethod
    def _with_light(cls, fields: Any) -> Any:
        return _with_own("light", fields)

    @field_validator("modes", mode="before")
    @classmethod
    def _by_id(cls, modes: Any) -> Any:
        """They were a list until version 14."""
        if isinstance(modes, list):
            return {str(mode.get("id")): mode for mode in modes if isinstance(mode, dict)}
        return modes

    @property
    def is_invisible(self) -> bool:
        conditions = [item for item in self.items or [] if item.type == "condition"]
        marks = [mark for effect in (self.effects or []) + conditions for mark in effect.marks]
        marks += [*self.icons, self.overlay]
        texts = [mark.strip() for mark in marks if isinstance(mark, str)]
        return self.alpha == 0 or any(map(_UNSEEN.fullmatch, texts))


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
    light_starts_at: Amount = _at("environment.globalLight.darkness.min", default=None)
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
    lights: Items[FoundryLight] = Field(default_factory=list)

    @field_validator("module_levels", mode="before")
    @classmethod
    def _null_is_empty(cls, levels: Any) -> Any:
        return levels or []
