"""The shapes of request bodies, beyond the room document's own."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import Field, create_model, model_validator
from pydantic.fields import FieldInfo

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.state.entity import DATA_KEYS
from descent_lease.core.state.room import Settings
from descent_lease.document.room import (
    Coordinate,
    DataPatch,
    EntityDocument,
    Id,
    Name,
    Party,
    Point,
    RoomDocument,
    SceneId,
    SceneSettings,
    Strict,
    Viewers,
    WallDocument,
)
from descent_lease.tokens import DEFAULT_TTL_SECONDS

Seq = Annotated[int, Field(ge=1, lt=2**53)]
Version = Annotated[int, Field(ge=0, lt=2**53, description="0 if the entity must not exist")]
Message = Annotated[str, Field(max_length=limits.MAX_MESSAGE_LENGTH, description="For the holder")]


class Fields(Strict):
    """Some of a thing's keys, each with the rule that it has in the room document."""

    def given(self) -> Json:
        return self.model_dump(exclude_unset=True)


def _kind(field: FieldInfo, or_null: bool = False) -> Any:
    kind: Any = field.annotation
    kind = kind | None if or_null else kind
    return Annotated[kind, *field.metadata] if field.metadata else kind


def _kinds(model: type[Strict], keys: Collection[str] | None = None) -> dict[str, Any]:
    return {key: _kind(model.model_fields[key]) for key in keys or model.model_fields}


def _without_default(schema: Json) -> None:
    """A key that is left out is not null, so the OpenAPI description must not say that it is."""
    del schema["default"]


def _some_of(name: str, kinds: dict[str, Any], required: Collection[str] = ()) -> Any:
    absent = Field(None, json_schema_extra=_without_default)
    fields: Json = {key: (kind, ... if key in required else absent) for key, kind in kinds.items()}
    return create_model(name, __base__=Fields, **fields)


_ENTITY = _kinds(EntityDocument)
# In a merge patch, null removes a key, which then takes its default.
_MERGEABLE = {
    key: DataPatch if key in DATA_KEYS else _kind(field, or_null=not field.is_required())
    for key, field in EntityDocument.model_fields.items()
}

# The main scene's size is changed only through its own route, as that ends every drag in it.
_MAIN_KEYS = [key for key in SceneSettings.model_fields if key not in ("name", "width", "height")]

EntityPut = _some_of("EntityPut", _ENTITY, required=("x", "y"))
EntityPatch = _some_of("EntityPatch", _ENTITY)
EntityMerge = _some_of("EntityMerge", _MERGEABLE)
WallPatch = _some_of("WallPatch", _kinds(WallDocument))
ScenePatch = _some_of("ScenePatch", _kinds(SceneSettings))
RoomPatch = _some_of("RoomPatch", _kinds(RoomDocument, (*Settings._fields, *_MAIN_KEYS)))


class Invitation(Strict):
    name: Name | None = Field(None, description="Unchanged if absent")
    role: Literal["spectator", "player", "gm"] | None = Field(
        None, description="Unchanged if absent, and `player` for a new viewer"
    )
    id: Id | None = Field(None, description="A new viewer if absent")
    ttl: int = Field(DEFAULT_TTL_SECONDS, ge=1, le=10 * 366 * 86400, description="Seconds")


class Ruling(Strict):
    message: Message = ""


class Approval(Ruling):
    """It names the move by its `id`, by where it ends, or by both."""

    id: Id | None = None
    x: Coordinate | None = None
    y: Coordinate | None = None
    stop_at: Point | None = Field(None, description="A point on its path or trail to stop it at")

    @model_validator(mode="after")
    def _names_a_move(self) -> Self:
        if (self.x is None) != (self.y is None) or (self.id is None and self.x is None):
            raise ValueError("give the move's id, or both x and y")
        return self


class Travel(Strict):
    entities: Party
    scene: SceneId
    at: Point | None = Field(None, description="Beside a character there, or mid-scene, if absent")


class Exploring(Strict):
    action: Literal["reveal", "cover"]
    area: Annotated[list[Point], Field(min_length=3, max_length=limits.MAX_AREA_POINTS)] | None = (
        Field(None, description="A polygon, or the whole scene if absent")
    )
    viewers: Viewers | None = Field(None, description="Everyone, later joiners too, if absent")


class Checkout(Strict):
    seq: Seq


class Undo(Strict):
    seq: Seq | None = Field(None, description="The latest move that can be undone if absent")
