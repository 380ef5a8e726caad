"""A scene as bytes: its room document in lines of JSON, compressed.

The first line has the settings and each further one a slice of a list. The JSON codec holds the
interpreter's lock for a whole call, so one call for a huge scene would stall every room.
"""

import json
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from descent_lease.core.data import Json
from descent_lease.core.state.entity import entity_to_json
from descent_lease.core.state.scene import Scene, scene_from_json, settings_to_json
from descent_lease.core.state.wall import Wall, wall_to_json
from descent_lease.store.schema import to_json

ITEMS_PER_LINE = 500


class Checkpoint(NamedTuple):
    name: str
    picture: str | None
    packed: bytes


def pack(scene: Scene) -> Checkpoint:
    text = "\n".join(map(to_json, _lines(scene)))
    return Checkpoint(scene.name, scene.picture, zlib.compress(text.encode(), 1))


def unpack(packed: bytes, picture: str | None) -> Scene:
    settings, *slices = zlib.decompress(packed).splitlines()
    scene = Scene(**json.loads(settings), picture=picture)
    walls: list[Wall] = []
    for line in slices:
        part = scene_from_json({"width": 0, "height": 0} | json.loads(line))
        walls += part.walls
        scene.entities |= part.entities
    scene.walls = tuple(walls)
    return scene


def _lines(scene: Scene) -> Iterator[Json]:
    yield settings_to_json(scene)
    for start in range(0, len(scene.walls), ITEMS_PER_LINE):
        yield {"walls": list(map(wall_to_json, scene.walls[start : start + ITEMS_PER_LINE]))}
    entities = list(scene.entities.values())
    for start in range(0, len(entities), ITEMS_PER_LINE):
        yield {"entities": list(map(entity_to_json, entities[start : start + ITEMS_PER_LINE]))}
