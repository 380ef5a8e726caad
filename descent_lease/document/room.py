"""The room document: its keys, and the rule for each."""

import re
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from descent_lease.core import limits
from descent_lease.core.data import data_to_text
from descent_lease.core.errors import Invalid
from descent_lease.core.geometry.grid import GridKind
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.room import RoomState, room_from_json, scene_from_json
from descent_lease.core.state.scene import Scene
from descent_lease.document.reading import HALF_CHARACTER, read_json, validate

_CANONICAL_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}")
# UUID() alone also takes signs, spaces and underscores among the digits.
_UUID = re.compile(r"(urn:uuid:)?\{?[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}\}?")


def _canonical_uuid(text: str) -> str:
    if _CANONICAL_UUID.fullmatch(text):
        return text
    if not _UUID.fullmatch(text):
        raise ValueError("must be a UUID")
    return str(UUID(text))


def _shallow_value(data: Any) -> Any:
    level = [data]
    for _ in range(limits.MAX_DATA_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        level = [v for c in containers for v in (c.values() if isinstance(c, dict) else c)]
        if not level:
            return data
    raise ValueError(f"is nested more than {limits.MAX_DATA_DEPTH} deep")


def _at_most(size: int) -> AfterValidator:
    def check(data: Any) -> Any:
        try:
            text = (data_to_text(data) or "").encode()
        except UnicodeEncodeError:
            raise ValueError(HALF_CHARACTER) from None
        if len(text) > size:
            raise ValueError(f"is more than {size} bytes of JSON")
        return data

    return AfterValidator(check)


def _unique_ids(items: list[Any]) -> list[Any]:
    seen: set[str] = set()
    for item in items:
        if item.id in seen:
            raise ValueError(f"the id {item.id} is used twice")
        if item.id is not None:
            seen.add(item.id)
    return items


Id = Annotated[str, AfterValidator(_canonical_uuid), Field(json_schema_extra={"format": "uuid"})]
SceneId = Annotated[str, Field(pattern=limits.ROOM_ID_PATTERN)]
Name = Annotated[str, Field(max_length=limits.MAX_NAME_LENGTH)]
Coordinate = Annotated[int, Field(ge=-limits.MAX_COORDINATE, le=limits.MAX_COORDINATE)]
Point = Annotated[list[Coordinate], Field(min_length=2, max_length=2)]
Extent = Annotated[int, Field(ge=1, le=limits.MAX_COORDINATE)]
Distance = Annotated[int, Field(ge=0, le=4 * limits.MAX_COORDINATE)]
Viewers = Annotated[list[Id], Field(max_length=limits.MAX_OWNERS, fail_fast=True)]
Party = Annotated[list[Id], Field(max_length=limits.MAX_PARTY, fail_fast=True)]
Data = Annotated[Any, AfterValidator(_shallow_value), _at_most(limits.MAX_DATA_BYTES)]
# A patch also names the keys that it removes, so only what it leaves is held to the limit.
DataPatch = Annotated[Any, AfterValidator(_shallow_value), _at_most(limits.MAX_SMALL_BODY_BYTES)]


class Strict(BaseModel):
    """An unknown key is an error, so that a mistyped `hidden` cannot expose a creature."""

    model_config = ConfigDict(extra="forbid", strict=True)


class WallDocument(Strict):
    id: Id | None = None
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
    owners: Viewers = Field(default_factory=list)
    shared: bool = False
    hidden: bool = False
    locked: bool = False
    data: Data = None
    scene: SceneId = MAIN_SCENE
    observers: Viewers = Field(default_factory=list)
    visible_to: Viewers = Field(default_factory=list)
    light: Distance = 0
    darkvision: Distance = 0
    alias: Name | None = None
    owner_data: Data = None
    gm_data: Data = None


class LightDocument(Strict):
    x: Coordinate
    y: Coordinate
    radius: Distance


WallList = Annotated[
    list[WallDocument],
    Field(max_length=limits.MAX_WALLS, fail_fast=True),
    AfterValidator(_unique_ids),
]
EntityList = Annotated[
    list[EntityDocument],
    Field(max_length=limits.MAX_ENTITIES, fail_fast=True),
    AfterValidator(_unique_ids),
]


class SceneSettings(Strict):
    name: Name = ""
    width: Extent
    height: Extent
    fog: bool = True
    grid: GridKind = "square"
    grid_origin: Point = Field(default_factory=lambda: [0, 0])
    map: Literal["explored", "open"] = "explored"
    dark: bool = False
    lights: list[LightDocument] = Field([], max_length=limits.MAX_LIGHTS, fail_fast=True)


class SceneDocument(SceneSettings):
    walls: WallList = Field(default_factory=list)

    def to_scene(self) -> Scene:
        return scene_from_json(self.model_dump())


class RoomDocument(SceneDocument):
    """Its `name` is the room's. Its other scene keys describe the scene `main`."""

    scene_name: Name = ""
    review: bool = False
    paused: bool = False
    turn: Party | None = None
    shared_sight: bool = False
    entities: EntityList = Field(default_factory=list)
    scenes: dict[SceneId, SceneDocument] = Field({}, max_length=limits.MAX_SCENES - 1)

    def to_room(self) -> RoomState:
        """Raise Invalid if the parts of the document do not fit together."""
        if MAIN_SCENE in self.scenes:
            raise Invalid("the document's own keys describe this scene", f"scenes.{MAIN_SCENE}")
        for index, entity in enumerate(self.entities):
            if entity.scene != MAIN_SCENE and entity.scene not in self.scenes:
                raise Invalid(f"no scene {entity.scene}", f"entities[{index}].scene")
        if sum(len(scene.walls) for scene in (self, *self.scenes.values())) > limits.MAX_ROOM_WALLS:
            raise Invalid(f"they have more than {limits.MAX_ROOM_WALLS} walls in all", "scenes")
        return room_from_json(self.model_dump())


def read_room(content: bytes) -> RoomState:
    return validate(RoomDocument, read_json(content)).to_room()
