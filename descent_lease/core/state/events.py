"""The timeline. A room is its latest checkpoint with the events after it applied.

A running room and a loading one both change their scene through `apply_event`, so what
players saw and what is read back cannot differ. docs/http-api.md lists each kind's detail.
"""

from enum import Enum
from typing import NamedTuple

from descent_lease.core.data import Json
from descent_lease.core.state.entity import entity_from_json
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import wall_from_json


class Event(NamedTuple):
    kind: str
    viewer: str  # who did it
    detail: Json


class Write(NamedTuple):
    """Events to store together or not at all, numbered from `first_seq`."""

    first_seq: int
    events: list[Event]
    # The scene after the last event. Always present for the kinds that are too large to
    # replay: created, replaced, checked_out and walls_replaced.
    checkpoint: Scene | None = None


class Outcome(Enum):
    STORED = "stored"
    NOT_STORED = "not_stored"  # certainly not, and the room may carry on
    FENCED = "fenced"  # certainly not: the room's epoch moved on, so it is no longer ours
    UNKNOWN = "unknown"


def apply_event(scene: Scene, kind: str, detail: Json) -> None:
    """Change the scene in place. Kinds that come with a checkpoint, or change none, pass."""
    if kind == "moved":
        spec = scene.entities[detail["entity"]]
        scene.entities[spec.id] = spec._replace(x=detail["x"], y=detail["y"])
    elif kind in ("entity_added", "entity_changed"):
        scene.entities[detail["entity"]] = entity_from_json(detail["state"])
    elif kind == "entity_removed":
        del scene.entities[detail["entity"]]
    elif kind == "wall_changed":
        walls = list(scene.walls)
        walls[detail["index"]] = wall_from_json(detail["wall"])
        scene.walls = tuple(walls)
    elif kind == "settings_changed":
        for name, value in detail["changes"].items():
            setattr(scene, name, value)
    elif kind == "picture_changed":
        scene.picture = detail["picture"]
