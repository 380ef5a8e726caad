"""What the readers of other programs' maps share."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.core.state.scene import Scene

MAX_SQUARES = limits.MAX_COORDINATE // limits.SQUARE


@dataclass
class Draft:
    """A map as its file has it, before welding, and what to tell the GM about it."""

    scene: Scene
    picture: bytes | None = None
    floor: str = ""  # This is its name, if the map is one floor of several.
    imported: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


class Foreign(BaseModel):
    """Part of another program's file: unknown keys are ignored, and null means absent."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and None in fields.values():
            return {key: value for key, value in fields.items() if value is not None}
        return fields


def _label(value: Any) -> Any:
    if isinstance(value, str | int | float):
        # JavaScript can cut a string in the middle of an emoji.
        return str(value)[: limits.MAX_NAME_LENGTH].encode(errors="replace").decode()
    return value


Item = TypeVar("Item")
Items = Annotated[list[Item], Field(fail_fast=True)]
Label = Annotated[str, BeforeValidator(_label)]


def to_raw(squares: float, path: str) -> int:
    """Round half up to raw units. `path` is the field to blame if that is out of range."""
    if not abs(squares) <= MAX_SQUARES:
        raise Invalid(f"reaches beyond {MAX_SQUARES:,} squares, the largest map", path)
    return math.floor(squares * limits.SQUARE + 0.5)


def to_extent(squares: float, path: str) -> int:
    return max(1, to_raw(squares, path))


def to_range(squares: float) -> int:
    """A range longer than any map is cut to one that still spans it."""
    return max(1, math.floor(min(squares, 4 * MAX_SQUARES) * limits.SQUARE + 0.5))


def length_of(value: object) -> int:
    return len(value) if isinstance(value, list) else 0


def check_count(count: int, noun: str, limit: int) -> None:
    if count > limit:
        raise TooLarge(f"the map has {counted(count, noun)}; the limit is {limit:,}")


def matching(choices: list[tuple[str, str]], wanted: str) -> list[int]:
    """Each choice is an id and a name. Return the indexes with that id, or else with that name."""
    name = _plain(wanted)
    by_id = [index for index, choice in enumerate(choices) if choice[0] == wanted]
    return by_id or [index for index, choice in enumerate(choices) if _plain(choice[1]) == name]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def listed(choices: Sequence[object]) -> str:
    more = len(choices) - limits.MAX_SCENES
    shown = ", ".join(map(str, choices[: limits.MAX_SCENES]))
    return f"{shown} and {more:,} more" if more > 0 else shown


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tally(counts: dict[str, int], sentence: str) -> list[str]:
    """Put the counts that are not zero at the sentence's `{}`; with none, there is no sentence."""
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    return [sentence.format(", ".join(parts))] if parts else []
