"""The JSON that the HTTP API takes and gives, as types. docs/http-api.md explains the keys."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from descent_lease.client.identity import Id


class Settings(TypedDict, total=False):
    name: str
    paused: bool
    review: bool
    fog: bool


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


class WallFields(TypedDict, total=False):
    a: Sequence[int]
    b: Sequence[int]
    sight: Literal["block", "limited", "none"]
    move: bool
    door: Literal["open", "closed", "locked"] | None
    secret: bool
    one_way: Literal["left", "right"] | None
    clear_within: int | None
    clear_beyond: int | None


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
    holder: str
    holder_name: str
    state: Literal["active", "saving", "review"]
    expires_at_tick: int
    ticks_left: int | None
    x: int
    y: int
    trail: NotRequired[list[list[int]]]


class EventPage(TypedDict):
    events: list[dict[str, Any]]
    more: bool
    reviews: list[str]
