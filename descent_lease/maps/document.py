"""The room document: its rules, and the one way that JSON from outside is read."""

import json
import math
import re
from collections import Counter
from typing import Annotated, Any, Literal, TypeVar
from uuid import UUID

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.core.scene import Scene, data_to_text, scene_from_json

_MOST_QUOTED = 80
_HALF_CHARACTER = "holds half of a character (an unpaired surrogate escape)"
# Where pydantic's own message speaks of Python.
_CAUSES = {
    "extra_forbidden": "unknown key",
    "model_type": "must be a JSON object",
    "tuple_type": "Input should be a valid list",
    "string_unicode": _HALF_CHARACTER,
}
# UUID() alone also takes signs, spaces and underscores among the digits.
_UUID = re.compile(r"(urn:uuid:)?\{?[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}\}?")


def _canonical_uuid(text: str) -> str:
    if not _UUID.fullmatch(text):
        raise ValueError("must be a UUID")
    return str(UUID(text))


def _small_value(data: Any) -> Any:
    level = [data]
    for _ in range(limits.MAX_DATA_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    if level:
        raise ValueError(f"is nested more than {limits.MAX_DATA_DEPTH} deep")
    try:
        size = len((data_to_text(data) or "").encode())
    except UnicodeEncodeError:
        raise ValueError(_HALF_CHARACTER) from None
    if size > limits.MAX_DATA_BYTES:
        raise ValueError(f"is more than {limits.MAX_DATA_BYTES} bytes of JSON")
    return data


Id = Annotated[str, AfterValidator(_canonical_uuid), Field(json_schema_extra={"format": "uuid"})]
Name = Annotated[str, Field(max_length=limits.MAX_NAME_LENGTH)]
Coordinate = Annotated[int, Field(ge=-limits.MAX_COORDINATE, le=limits.MAX_COORDINATE)]
Point = Annotated[list[Coordinate], Field(min_length=2, max_length=2)]
Extent = Annotated[int, Field(ge=1, le=limits.MAX_COORDINATE)]
Distance = Annotated[int, Field(ge=0, le=4 * limits.MAX_COORDINATE)]
Owners = Annotated[list[Id], Field(max_length=limits.MAX_OWNERS, fail_fast=True)]
Data = Annotated[Any, AfterValidator(_small_value)]


class Strict(BaseModel):
    """An unknown key is an error, so that a mistyped `hidden` cannot expose a creature."""

    model_config = ConfigDict(extra="forbid", strict=True)


class WallDocument(Strict):
    a: Point
    b: Point
    sight: Literal["block", "limited", "none"] = "block"
    move: bool = True
    door: Literal["open", "closed", "locked"] | None = None
    secret: bool = False
    one_way: Literal["left", "right"] | None = None
    clear_within: Distance | None = None
    clear_beyond: Distance | None = None


class EntityDocument(Strict):
    id: Id
    name: Name = ""
    x: Coordinate
    y: Coordinate
    size: Extent = limits.SQUARE
    sight: Distance | None = None
    owners: Owners = []
    shared: bool = False
    hidden: bool = False
    locked: bool = False
    data: Data = None


Walls = Annotated[list[WallDocument], Field(max_length=limits.MAX_WALLS, fail_fast=True)]


class RoomDocument(Strict):
    name: Name = ""
    width: Extent
    height: Extent
    fog: bool = True
    review: bool = False
    paused: bool = False
    walls: Walls = []
    entities: list[EntityDocument] = Field([], max_length=limits.MAX_ENTITIES, fail_fast=True)

    @field_validator("entities")
    @classmethod
    def _ids_are_unique(cls, entities: list[EntityDocument]) -> list[EntityDocument]:
        seen: set[str] = set()
        for entity in entities:
            if entity.id in seen:
                raise ValueError(f"the id {entity.id} is used twice")
            seen.add(entity.id)
        return entities

    def to_scene(self) -> Scene:
        return scene_from_json(self.model_dump())


def excerpt(text: str) -> str:
    """Make outside text short, and safe to put in a message for a terminal or a log."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_MOST_QUOTED])
    return shown + ("..." if len(text) > _MOST_QUOTED else "")


def _number(text: str) -> int | float:
    """JSON has one kind of number: 512.0 is 512."""
    number = float(text)
    if not math.isfinite(number):
        raise Invalid(f"not valid JSON: {excerpt(text)} is not a finite number")
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers disagree on which of two `hidden`s counts, so neither does."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Invalid("this key appears twice in one object", excerpt(key))
    return fields


def read_json(content: bytes) -> Any:
    """Parse UTF-8, -16 or -32, or raise Invalid or TooLarge with the cause."""
    most = limits.MAX_JSON_MARKS
    if len(content) > most and sum(map(content.count, b",:[{")) > most:
        raise TooLarge(f"the JSON has more than {most:,} keys and values")
    try:
        return json.loads(
            content, parse_float=_number, parse_constant=_number, object_pairs_hook=_object
        )
    except json.JSONDecodeError as error:
        found = error.doc[error.pos : error.pos + 12]
        where = f"at `{excerpt(found)}`" if found else "where it ends"
        cause = f"{error}, {where}" if content else "it is empty"
    except UnicodeDecodeError as error:
        cause = f"byte {error.start} is not {error.encoding.upper()} text; save it as UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError:
        cause = "a number has too many digits"
    raise Invalid(f"not valid JSON: {cause}")


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], value: Any) -> Model:
    """Return the value as that model, or raise Invalid naming the field at fault."""
    try:
        return model.model_validate(value)
    except ValidationError as failure:
        errors = failure.errors(include_url=False, include_input=False)
        # A mistyped key is also a missing one; the typo is the cause.
        error = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
        steps = (f"[{s}]" if isinstance(s, int) else f".{excerpt(s)}" for s in error["loc"])
        cause = _CAUSES.get(error["type"], error["msg"].removeprefix("Value error, "))
        raise Invalid(cause, "".join(steps).removeprefix(".") or None) from None


def read_scene(content: bytes) -> Scene:
    return validate(RoomDocument, read_json(content)).to_scene()
