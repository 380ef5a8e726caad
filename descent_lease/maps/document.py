"""The room document: its rules, and the one way that JSON from outside is read."""

import json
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
from descent_lease.core.errors import Invalid
from descent_lease.core.scene import Scene, data_to_text, scene_from_json


def _canonical_uuid(text: str) -> str:
    try:
        return str(UUID(text))
    except ValueError:
        raise ValueError("must be a UUID") from None


def _small_value(data: Any) -> Any:
    level = [data]
    for _ in range(limits.MAX_DATA_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
    if level:
        raise ValueError(f"is nested more than {limits.MAX_DATA_DEPTH} deep")
    if len((data_to_text(data) or "").encode()) > limits.MAX_DATA_BYTES:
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


def _number(text: str) -> int | float:
    """JSON has one kind of number: 512.0 is 512."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def read_json(content: bytes) -> Any:
    try:
        return json.loads(content, parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"not valid JSON: {error}") from None


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], value: Any) -> Model:
    """Return the value as that model, or raise Invalid naming the field at fault."""
    try:
        return model.model_validate(value)
    except ValidationError as failure:
        errors = failure.errors(include_url=False, include_input=False)
        # A mistyped key is also a missing one; the typo is the cause.
        error = next((e for e in errors if e["type"] == "extra_forbidden"), errors[0])
        path = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in error["loc"])
        cause = "unknown key" if error["type"] == "extra_forbidden" else error["msg"]
        raise Invalid(cause.removeprefix("Value error, "), path.lstrip(".") or None) from None


def read_scene(content: bytes) -> Scene:
    return validate(RoomDocument, read_json(content)).to_scene()
