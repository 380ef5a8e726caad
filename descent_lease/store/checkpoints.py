"""A room's state as bytes: lines of JSON, compressed.

The first line has the settings of the room and of each scene. Each further line has a slice of
one scene's walls, or of the entities. The JSON codec holds the interpreter's lock for a whole
call, so one call for a huge room would stall every other.
"""

import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from descent_lease.core.data import Json
from descent_lease.core.state.entity import entity_from_json, entity_to_json
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.core.state.scene import Scene, scene_settings
from descent_lease.core.state.wall import Wall, Walls, wall_from_json, wall_to_json
from descent_lease.store.schema import to_json

ITEMS_PER_LINE = 500


class Checkpoint(NamedTuple):
    seq: int
    pictures: str
    packed: bytes


def pack(room: RoomState) -> Checkpoint:
    pictures = " ".join(scene.picture for scene in room.scenes.values() if scene.picture)
    text = "\n".join(map(to_json, _lines(room)))
    return Checkpoint(room.seq, pictures, zlib.compress(text.encode(), 1))


def unpack(packed: bytes, seq: int) -> RoomState:
    head, *slices = zlib.decompress(packed).splitlines()
    first = json.loads(head)
    scenes = {id: Scene(**fields) for id, fields in first["scenes"].items()}
    room = RoomState(scenes, Settings(**first["settings"]), seq)
    walls: dict[str, list[Wall]] = {id: [] for id in scenes}
    for line in map(json.loads, slices):
        if "walls" in line:
            walls[line["scene"]] += map(wall_from_json, line["walls"])
        for fields, version, arrival in line.get("entities", ()):
            spec = entity_from_json(fields)
            scenes[spec.scene].entities[spec.id] = spec
            room.versions[spec.id], room.arrivals[spec.id] = version, arrival
    for id, scene in scenes.items():
        scene.walls = Walls(walls[id])
    return room


def _lines(room: RoomState) -> Iterator[Json]:
    scenes = {id: scene_settings(s) | {"picture": s.picture} for id, s in room.scenes.items()}
    yield {"settings": room.settings._asdict(), "scenes": scenes}
    for id, scene in room.scenes.items():
        walls = list(scene.walls)
        for start in range(0, len(walls), ITEMS_PER_LINE):
            some = walls[start : start + ITEMS_PER_LINE]
            yield {"scene": id, "walls": list(map(wall_to_json, some))}
    entities = list(room.entities())
    for start in range(0, len(entities), ITEMS_PER_LINE):
        yield {
            "entities": [
                (entity_to_json(spec), room.versions[spec.id], room.arrivals[spec.id])
                for spec in entities[start : start + ITEMS_PER_LINE]
            ]
        }
