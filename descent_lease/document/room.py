"""The room document: its keys, and the rule for each."""

import re
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    field_validator,
)

from descent_lease.core import limits
from descent_lease.core.data import data_to_text
from descent_lease.core.state.scene import Scene, scene_from_json
from descent_lease.document.reading import HALF_CHARACTER, read_json, validate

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
        raise ValueError(HALF_CHARACTER) from None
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


def read_scene(content: bytes) -> Scene:
    return validate(RoomDocument, read_json(content)).to_scene()
