"""The kinds of event on a room's timeline. docs/http-api.md describes each for users.

An event says what it changed as well as what that was before, so it can be undone without reading
the rest of the timeline. A few kinds bring too much to store as JSON. They carry it in `contents`,
and the store saves a checkpoint beside them, so they are never replayed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Final, get_args

from descent_lease.core.data import Json
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import EntitySpec, entity_from_json, entity_to_json
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.wall import Wall, wall_from_json, wall_to_json


@dataclass(slots=True)
class EntityEvent:
    entity: str


@dataclass(slots=True)
class Moved(EntityEvent):
    kind: ClassVar = "moved"
    from_x: int
    from_y: int
    x: int
    y: int
    scene: str = MAIN_SCENE
    path: Sequence[Sequence[int]] | None = None
    approved_by: str | None = None
    walked: bool | None = None  # It is true for a player's drop, whose path they explore.


@dataclass(slots=True)
class EntityAdded(EntityEvent):
    kind: ClassVar = "entity_added"
    state: EntitySpec


@dataclass(slots=True)
class EntityChanged(EntityEvent):
    kind: ClassVar = "entity_changed"
    state: EntitySpec
    changed: list[str]
    before: Json


@dataclass(slots=True)
class EntityRemoved(EntityEvent):
    kind: ClassVar = "entity_removed"
    name: str
    before: EntitySpec


@dataclass(slots=True)
class WallEvent:
    scene: str
    index: int
    wall: Wall


@dataclass(slots=True)
class WallAdded(WallEvent):
    kind: ClassVar = "wall_added"


@dataclass(slots=True)
class WallChanged(WallEvent):
    kind: ClassVar = "wall_changed"
    before: Wall


@dataclass(slots=True)
class WallRemoved(WallEvent):
    kind: ClassVar = "wall_removed"


@dataclass(slots=True)
class SettingsChanged:
    kind: ClassVar = "settings_changed"
    changes: Json
    before: Json


@dataclass(slots=True)
class SceneChanged:
    kind: ClassVar = "scene_changed"
    scene: str
    changes: Json
    before: Json


@dataclass(slots=True)
class SceneRemoved:
    kind: ClassVar = "scene_removed"
    scene: str
    name: str


@dataclass(slots=True)
class PictureChanged:
    kind: ClassVar = "picture_changed"
    scene: str
    picture: str | None
    before: str | None


@dataclass(slots=True)
class GroundChanged:
    kind: ClassVar = "ground_changed"
    scene: str
    action: str  # This is reveal or cover.
    area: Sequence[Sequence[int]] | None = None  # None is the whole scene.
    viewers: list[str] | None = None  # None is everyone.


@dataclass(slots=True)
class BulkEvent:
    # This is None in an event that was read back from the store.
    contents: RoomState | None = field(default=None, kw_only=True, repr=False, compare=False)


@dataclass(slots=True)
class Loaded(BulkEvent):
    """With a `scene`, the counts are that scene's, and it is the only one in `contents`."""

    name: str
    walls: int
    entities: int
    scene: str | None = None


@dataclass(slots=True)
class Created(Loaded):
    kind: ClassVar = "created"


@dataclass(slots=True)
class Replaced(Loaded):
    kind: ClassVar = "replaced"


@dataclass(slots=True)
class SceneAdded(Loaded):
    kind: ClassVar = "scene_added"


@dataclass(slots=True)
class CheckedOut(BulkEvent):
    kind: ClassVar = "checked_out"
    to_seq: int


@dataclass(slots=True)
class WallsReplaced(BulkEvent):
    kind: ClassVar = "walls_replaced"
    scene: str
    walls: int


@dataclass(slots=True)
class ViewerInvited:
    kind: ClassVar = "viewer_invited"
    invited: str
    name: str
    role: str


@dataclass(slots=True)
class ViewerRevoked:
    kind: ClassVar = "viewer_revoked"
    revoked: str
    tokens_before: float


@dataclass(slots=True)
class Archived:
    kind: ClassVar = "archived"


Event = (
    Moved
    | EntityAdded
    | EntityChanged
    | EntityRemoved
    | WallAdded
    | WallChanged
    | WallRemoved
    | WallsReplaced
    | SettingsChanged
    | SceneAdded
    | SceneChanged
    | SceneRemoved
    | PictureChanged
    | GroundChanged
    | Created
    | Replaced
    | CheckedOut
    | ViewerInvited
    | ViewerRevoked
    | Archived
)

KINDS: Final[dict[str, Any]] = {kind.kind: kind for kind in get_args(Event)}
STORED_FIELDS: Final = {
    name: [each for each in fields(kind) if each.name != "contents"] for name, kind in KINDS.items()
}
_TO_JSON: Final[dict[Any, Any]] = {EntitySpec: entity_to_json, Wall: wall_to_json}
_FROM_JSON: Final[dict[Any, Any]] = {EntitySpec: entity_from_json, Wall: wall_from_json}


def event_to_json(event: Event) -> Json:
    """The event's own keys. One that is optional is left out when it is None."""
    detail: Json = {}
    for each in STORED_FIELDS[event.kind]:
        value = getattr(event, each.name)
        if value is not None or each.default is not None:
            convert = _TO_JSON.get(type(value))
            detail[each.name] = convert(value) if convert else value
    return detail


def event_from_json(kind: str, detail: Json) -> Event:
    """Raises KeyError for an unknown kind, and TypeError if a key is missing."""
    values: Json = {}
    for each in STORED_FIELDS[kind]:
        if each.name in detail:
            convert = _FROM_JSON.get(each.type)
            values[each.name] = convert(detail[each.name]) if convert else detail[each.name]
    event: Event = KINDS[kind](**values)
    return event
