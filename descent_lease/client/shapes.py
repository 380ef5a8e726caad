"""The JSON that the HTTP API takes and gives, as types. docs/http-api.md explains the keys."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from descent_lease.client.identity import Id
from descent_lease.core.geometry.grid import GridKind

Role = Literal["gm", "player", "spectator"]
MapKind = Literal["explored", "open"]


class Light(TypedDict):
    x: int
    y: int
    radius: int


class _SceneKeys(TypedDict, total=False):
    fog: bool
    grid: GridKind
    grid_origin: Sequence[int]
    map: MapKind
    dark: bool
    lights: Sequence[Light]


class Settings(_SceneKeys, total=False):
    """The room's settings, and those of the scene `main` but for its name and size."""

    name: str
    paused: bool
    review: bool
    turn: Sequence[Id] | None
    shared_sight: bool


class SceneFields(_SceneKeys, total=False):
    name: str
    width: int
    height: int


class SceneSummary(TypedDict):
    id: str
    name: str
    width: int
    height: int
    fog: bool
    grid: GridKind
    grid_origin: list[int]
    map: MapKind
    dark: bool
    lights: list[Light]
    picture: str | None
    walls: int
    entities: int
    characters: list[str]


class EntityFields(TypedDict, total=False):
    name: str
    x: int
    y: int
    size: int
    sight: int | None
    owners: Sequence[Id]
    shared: bool
    hidden: bool
    locked: bool
    data: Any
    scene: str
    observers: Sequence[Id]
    visible_to: Sequence[Id]
    light: int
    darkvision: int
    alias: str | None
    owner_data: Any
    gm_data: Any


class WallFields(TypedDict, total=False):
    id: Id
    a: Sequence[int]
    b: Sequence[int]
    sight: Literal["block", "limited", "none"]
    move: bool
    door: Literal["open", "closed", "locked"] | None
    secret: bool
    one_way: Literal["left", "right"] | None
    clear_within: int | None
    clear_beyond: int | None


class BatchDone(TypedDict):
    seq: int
    walls: list[str]


class WallAdded(TypedDict):
    seq: int
    id: str
    index: int


class Sent(TypedDict):
    seq: int
    placed: dict[str, list[int]]


class RoomSummary(TypedDict):
    id: str
    name: str
    seq: int
    archived: bool


class ImportReport(TypedDict):
    seq: int
    scenes: list[str]
    imported: list[str]
    left_out: list[str]


class Viewer(TypedDict):
    id: str
    name: str
    role: str
    invited: bool
    revoked: bool
    connections: int


class Invitation(TypedDict):
    seq: int
    id: str
    name: str
    role: str
    token: str
    link: str


class LeaseInfo(TypedDict):
    entity: str
    scene: str
    holder: str
    holder_name: str
    state: Literal["active", "saving", "review"]
    expires_at_tick: int
    ticks_left: int | None
    x: int
    y: int
    # Only a move under review has the rest.
    id: NotRequired[str]
    together: NotRequired[list[str]]
    path: NotRequired[list[list[int]]]
    trail: NotRequired[list[list[int]]]


class EventPage(TypedDict):
    events: list[dict[str, Any]]
    more: bool
    reviews: list[str]
    history: str
