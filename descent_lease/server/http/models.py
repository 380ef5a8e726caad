"""The shapes of requests and answers. Answers are built directly; their models document them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from descent_lease.document.room import (
    Coordinate,
    EntityDocument,
    Id,
    Name,
    RoomDocument,
    Strict,
    WallDocument,
)
from descent_lease.tokens import DEFAULT_TTL_SECONDS

Seq = Annotated[int, Field(ge=1, lt=2**53)]


def _with_optional(name: str, model: type[Strict], keys: list[str], only: bool) -> type[Strict]:
    """A model whose `keys` may be left out, with the same rules when they are given."""
    fields: dict[str, Any] = {}
    for key in keys:
        field = model.model_fields[key]
        kind = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
        fields[key] = (kind, Field(default_factory=lambda: None))
    return create_model(name, __base__=Strict if only else model, **fields)


def _patch(name: str, model: type[Strict], keys: list[str] | None = None) -> type[Strict]:
    return _with_optional(name, model, keys or list(model.model_fields), only=True)


SettingsPatch = _patch("SettingsPatch", RoomDocument, ["name", "paused", "review", "fog"])
EntityPatch = _patch("EntityPatch", EntityDocument)
WallPatch = _patch("WallPatch", WallDocument)
EntityPut = _with_optional("EntityPut", EntityDocument, ["id"], only=False)


class Invitation(Strict):
    name: Name = ""
    role: Literal["player", "gm"] = "player"
    id: Id | None = Field(None, description="A new viewer if absent")
    ttl: int = Field(DEFAULT_TTL_SECONDS, ge=1, le=10 * 366 * 86400, description="Seconds")


class Approval(Strict):
    x: Coordinate
    y: Coordinate


class Checkout(Strict):
    seq: Seq


class Undo(Strict):
    seq: Seq | None = Field(None, description="The latest move not yet undone if absent")


class Fault(BaseModel):
    field: str | None
    cause: str


class Failure(BaseModel):
    error: Fault


class Status(BaseModel):
    status: Literal["ok"]


class Changed(BaseModel):
    seq: int = Field(0, description="The room's latest event. Players are not sent it")


class Imported(Changed):
    imported: list[str]
    left_out: list[str]


class RoomFile(RoomDocument):
    picture: str = Field("", description="Base64; absent if the room has none")


class SceneView(BaseModel):
    name: str
    width: int
    height: int
    fog: bool
    review: bool
    paused: bool
    walls: list[WallDocument]
    picture: str | None = Field(description="The picture's SHA-256")


class RoomSummary(BaseModel):
    id: str
    name: str
    seq: int
    archived: bool


class RoomPage(BaseModel):
    rooms: list[RoomSummary]
    more: bool


class SeenEntity(EntityDocument):
    holder: Id | None


class View(BaseModel):
    entities: list[SeenEntity]


class Viewer(BaseModel):
    id: Id
    name: str
    role: str
    invited: bool
    revoked: bool
    connections: int


class Viewers(BaseModel):
    viewers: list[Viewer]


class Invited(Changed):
    id: Id
    name: str
    role: str
    token: str
    link: str


class LeaseView(BaseModel):
    entity: Id
    holder: Id
    holder_name: str
    state: Literal["active", "saving", "review"]
    expires_at_tick: int
    ticks_left: int | None = Field(description="Null while the lease is pinned")
    x: int
    y: int
    trail: list[tuple[int, int]] = Field([], description="Only under review")


class TimelineEvent(BaseModel):
    model_config = ConfigDict(extra="allow")

    seq: int
    kind: str
    at: str
    viewer: Id


class EventPage(BaseModel):
    events: list[TimelineEvent]
    more: bool
    reviews: list[Id] = Field(description="The entities whose moves await review")
