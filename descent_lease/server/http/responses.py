"""The shapes of answers.

FastAPI checks each small answer against its model. One that may be large is streamed, and the
tests check those against the OpenAPI description.
"""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from descent_lease.core.geometry.grid import GridKind
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.events import STORED_FIELDS
from descent_lease.core.state.wall import Wall
from descent_lease.document.room import (
    EntityDocument,
    Id,
    LightDocument,
    RoomDocument,
    SceneDocument,
    SceneSettings,
    WallDocument,
)


class Fault(BaseModel):
    field: str | None
    cause: str


class Failure(BaseModel):
    error: Fault


class Status(BaseModel):
    status: Literal["ok"]


def _absent_if_none(description: str) -> Any:
    return Field(None, description=description, exclude_if=lambda value: value is None)


class Changed(BaseModel):
    seq: int | None = _absent_if_none("The room's latest event. Players are not sent it")


class BatchDone(Changed):
    walls: list[Id] | None = _absent_if_none("The ids of the walls that it added, in order")


class WallAdded(Changed):
    id: Id
    index: int


class Sent(Changed):
    placed: dict[Id, tuple[int, int]]


class Imported(Changed):
    scenes: list[str] = Field(description="The scenes that it made or replaced")
    imported: list[str]
    left_out: list[str]


class SceneFile(SceneDocument):
    picture: str = Field("", description="Base64; absent if the scene has none")


class RoomFile(RoomDocument):
    picture: str = Field("", description="Base64; absent if the main scene has none")
    scenes: dict[str, SceneFile]  # type: ignore[assignment]


class Ground(BaseModel):
    """Some of the scene's cells. A cell is in it if its centre is."""

    cell: int = Field(description="The side of a cell, in raw units")
    columns: int
    rows: int
    runs: list[int] = Field(description="Counts of cells in reading order: out, in, out and so on")


class Tiles(BaseModel):
    width: int = Field(description="In pixels, at level 0")
    height: int
    levels: int = Field(description="The top level, `levels - 1`, is a single tile")
    version: str = Field(description="It changes when the picture is replaced")


class SceneView(BaseModel):
    scene: str
    name: str = Field(description="The room's name")
    width: int
    height: int
    fog: bool
    grid: GridKind
    grid_origin: tuple[int, int]
    map: Literal["explored", "open"]
    dark: bool
    review: bool
    paused: bool
    shared_sight: bool
    walls: list[WallDocument]
    explored: Ground | None = Field(description="Null if all of it is known")
    in_sight: Ground | None = Field(description="Null if all of it is in sight")
    lit: Ground | None = Field(description="In a dark scene, the lit part of `in_sight`")
    picture: str | None = Field(description="It changes when the picture that the caller gets does")
    tiles: Tiles | None = Field(description="Null with no picture, or one that cannot be read")
    scene_name: str = Field("", description="Only for a GM")
    lights: list[LightDocument] = Field([], description="Only for a GM")
    turn: list[Id] | None = Field(None, description="Only for a GM")


class SceneSummary(SceneSettings):
    id: str
    picture: str | None = Field(description="The picture's SHA-256")
    walls: int
    entities: int
    characters: list[Id] = Field(description="The entities there that have an owner")


class Scenes(BaseModel):
    scenes: list[SceneSummary]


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
    out_of_turn: bool
    observed: bool


class View(BaseModel):
    scene: str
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
    scene: str
    holder: Id
    holder_name: str
    state: Literal["active", "saving", "review"]
    expires_at_tick: int
    ticks_left: int | None = Field(description="Null once it has been dropped")
    x: int
    y: int
    id: Id = Field("", description="Only under review: the move, which a group shares")
    together: list[Id] = Field([], description="Only under review: the rest of its group")
    path: list[tuple[int, int]] = Field([], description="Only under review")
    trail: list[tuple[int, int]] = Field([], description="Only under review")


class _Envelope(BaseModel):
    model_config = ConfigDict(extra="forbid")

    seq: int
    step: int = Field(description="The `seq` of the first event of its step")
    at: str
    viewer: Id
    undoes: int = Field(0, description="Only in an undo: the step that it reverses")


def _event_model(kind: str) -> type[BaseModel]:
    documents = {EntitySpec: EntityDocument, Wall: WallDocument}
    fields: dict[str, Any] = {"kind": (Literal[kind], ...)}
    for field in STORED_FIELDS[kind]:
        is_optional = field.default is None
        fields[field.name] = documents.get(field.type, field.type), None if is_optional else ...  # type: ignore[arg-type]
    return create_model(f"{kind.title().replace('_', '')}Event", __base__=_Envelope, **fields)


if TYPE_CHECKING:
    TimelineEvent = _Envelope
else:
    TimelineEvent = Annotated[
        reduce(or_, map(_event_model, STORED_FIELDS)), Field(discriminator="kind")
    ]


class EventPage(BaseModel):
    events: list[TimelineEvent]
    more: bool
    reviews: list[Id] = Field(description="The entities whose moves await review")
