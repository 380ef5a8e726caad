"""What a room stores, and its JSON form. Nothing here validates: maps/document.py does."""

from dataclasses import dataclass, field, replace

from descent_lease.core.data import Json
from descent_lease.core.state.entity import EntitySpec, entity_from_json, entity_to_json
from descent_lease.core.state.wall import Wall, wall_from_json, wall_to_json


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
