"""What a room stores, and its JSON form. Nothing here validates: maps/document.py does."""

import json
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Json = dict[str, Any]


class Wall(NamedTuple):
    ax: int
    ay: int
    bx: int
    by: int
    sight: str = "block"  # block, limited or none
    move: bool = True
    door: str | None = None  # open, closed or locked
    secret: bool = False
    # Blocks only from this side, left or right on screen when walking from a to b.
    one_way: str | None = None
    # An eye within, or beyond, this distance of the wall sees through it.
    clear_within: int | None = None
    clear_beyond: int | None = None


class EntitySpec(NamedTuple):
    """An entity as stored, at its committed position. Ids are canonical UUID text."""

    id: str
    x: int
    y: int
    name: str = ""
    size: int = 1024
    sight: int | None = None
    owners: tuple[str, ...] = ()
    shared: bool = False
    hidden: bool = False
    locked: bool = False
    data: str | None = None  # JSON text


@dataclass(slots=True)
class Scene:
    width: int
    height: int
    name: str = ""
    fog: bool = True
    review: bool = False
    paused: bool = False
    walls: tuple[Wall, ...] = ()
    entities: dict[str, EntitySpec] = field(default_factory=dict)
    # The SHA-256 of the map picture. It is not part of the room document.
    picture: str | None = None

    def copy(self) -> "Scene":
        return replace(self, entities=dict(self.entities))


def wall_for_players(wall: Wall) -> Wall:
    """Disguise a secret door: a plain wall while it is shut, a plain door while it is open."""
    if not wall.secret:
        return wall
    return wall._replace(secret=False, door="open" if wall.door == "open" else None)


def wall_to_json(wall: Wall) -> Json:
    fields: Json = {
        "a": [wall.ax, wall.ay],
        "b": [wall.bx, wall.by],
        "sight": wall.sight,
        "move": wall.move,
        "door": wall.door,
        "secret": wall.secret,
    }
    if wall.one_way is not None:
        fields["one_way"] = wall.one_way
    if wall.clear_within is not None:
        fields["clear_within"] = wall.clear_within
    if wall.clear_beyond is not None:
        fields["clear_beyond"] = wall.clear_beyond
    return fields


def wall_from_json(fields: Json) -> Wall:
    rest = dict(fields)
    return Wall(*rest.pop("a"), *rest.pop("b"), **rest)


def data_to_text(data: object) -> str | None:
    if data is None:
        return None
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False)


def entity_to_json(spec: EntitySpec) -> Json:
    data = None if spec.data is None else json.loads(spec.data)
    return spec._asdict() | {"owners": list(spec.owners), "data": data}


def entity_from_json(fields: Json) -> EntitySpec:
    frozen: Json = {"owners": tuple(fields.get("owners", ()))}
    frozen["data"] = data_to_text(fields.get("data"))
    return EntitySpec(**fields | frozen)


def settings_to_json(scene: Scene) -> Json:
    return {
        "name": scene.name,
        "width": scene.width,
        "height": scene.height,
        "fog": scene.fog,
        "review": scene.review,
        "paused": scene.paused,
    }


def scene_to_json(scene: Scene) -> Json:
    """Return the room document."""
    return settings_to_json(scene) | {
        "walls": [wall_to_json(wall) for wall in scene.walls],
        "entities": [entity_to_json(spec) for spec in scene.entities.values()],
    }


def scene_from_json(fields: Json) -> Scene:
    rest = dict(fields)
    walls = tuple(wall_from_json(wall) for wall in rest.pop("walls", ()))
    entities = {entity["id"]: entity_from_json(entity) for entity in rest.pop("entities", ())}
    return Scene(**rest, walls=walls, entities=entities)
