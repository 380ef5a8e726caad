"""All that a room's timeline decides, and its JSON form. Validation is the job of document/."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from descent_lease.core.data import Json
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import EntitySpec, entity_from_json, entity_to_json
from descent_lease.core.state.scene import Scene, scene_settings
from descent_lease.core.state.wall import Walls, wall_from_json, wall_to_json


class Settings(NamedTuple):
    """The settings that hold in every scene of a room."""

    name: str = ""
    review: bool = False
    paused: bool = False
    turn: list[str] | None = None
    shared_sight: bool = False


# These say how the game is being run, not what is in it. Only an explicit value changes them.
RULES_OF_PLAY: Final = ("review", "paused", "turn")


@dataclass(slots=True)
class RoomState:
    scenes: dict[str, Scene]
    settings: Settings = field(default_factory=Settings)
    # The rest is the room's place in its timeline, which two equal rooms need not share.
    seq: int = field(default=0, compare=False)
    # For each entity, these are the event that last changed it and the one that brought it to
    # its scene.
    versions: dict[str, int] = field(default_factory=dict, compare=False)
    arrivals: dict[str, int] = field(default_factory=dict, compare=False)

    @property
    def main(self) -> Scene:
        return self.scenes[MAIN_SCENE]

    def copy(self) -> "RoomState":
        scenes = {id: scene.copy() for id, scene in self.scenes.items()}
        return RoomState(scenes, self.settings, self.seq, dict(self.versions), dict(self.arrivals))

    def entity(self, id: str) -> EntitySpec | None:
        for scene in self.scenes.values():
            if id in scene.entities:
                return scene.entities[id]
        return None

    def entities(self) -> Iterator[EntitySpec]:
        for scene in self.scenes.values():
            yield from scene.entities.values()

    def count_entities(self) -> int:
        return sum(len(scene.entities) for scene in self.scenes.values())

    def count_walls(self) -> int:
        return sum(len(scene.walls) for scene in self.scenes.values())

    def with_wall_ids(self, prefix: str = MAIN_SCENE) -> "RoomState":
        """`prefix` is the id that the main scene is to have, which keeps scenes' ids apart."""
        copy = self.copy()
        for id, scene in copy.scenes.items():
            scene.walls = scene.walls.with_ids(prefix if id == MAIN_SCENE else f"{prefix}-{id}")
        return copy


def room_of(scene: Scene) -> RoomState:
    """A room with that one scene, whose name it takes."""
    return RoomState({MAIN_SCENE: scene}, Settings(scene.name))


def room_settings(room: RoomState) -> Json:
    """The room document without its lists. The keys of the main scene stand among the room's."""
    main = scene_settings(room.main)
    name = main.pop("name")
    return room.settings._asdict() | main | ({"scene_name": name} if name else {})


def scene_to_json(scene: Scene) -> Json:
    return scene_settings(scene) | {"walls": list(map(wall_to_json, scene.walls))}


def scene_from_json(fields: Json) -> Scene:
    settings = dict(fields)
    return Scene(walls=Walls(map(wall_from_json, settings.pop("walls", ()))), **settings)


def room_to_json(room: RoomState) -> Json:
    """Return the room document."""
    others = {id: scene for id, scene in room.scenes.items() if id != MAIN_SCENE}
    return room_settings(room) | {
        "walls": list(map(wall_to_json, room.main.walls)),
        "entities": list(map(entity_to_json, room.entities())),
        "scenes": {id: scene_to_json(scene) for id, scene in others.items()},
    }


def room_from_json(document: Json) -> RoomState:
    main = dict(document)
    settings = Settings(**{key: main.pop(key) for key in Settings._fields if key in main})
    entities, others = main.pop("entities", ()), main.pop("scenes", {})
    main["name"] = main.pop("scene_name", "")
    scenes = {id: scene_from_json(fields) for id, fields in {MAIN_SCENE: main, **others}.items()}
    for spec in map(entity_from_json, entities):
        scenes[spec.scene].entities[spec.id] = spec
    return RoomState(scenes, settings)
