"""Reading uploads from their scratch files, off the event loop. Each raises Refused if it is bad.

The reader's process imports this module, so it must stay free of the web framework.
"""

from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Walls, wall_from_json
from descent_lease.document.reading import read_json, validate
from descent_lease.document.room import RoomDocument, SceneDocument, Strict, WallList
from descent_lease.server.http.reader import Reader


class _WrappedWalls(Strict):
    walls: WallList


class MapOrder(NamedTuple):
    """What an import asks of its file."""

    level: str
    every: bool
    scene: str  # This is the id that the file's main scene is meant for.
    adds: bool  # Its scenes will stand beside those that a room already has.


class ImportedMap(NamedTuple):
    """As `maps.convert.Converted`, but the pictures are in files, and the walls have ids."""

    room: RoomState
    pictures: dict[str, Path]
    stated: frozenset[str] | None
    imported: list[str]
    left_out: list[str]


async def read_room(reader: Reader, path: Path, size: int) -> tuple[RoomState, set[str]]:
    """Return the room, and the keys that its document gave."""
    return await reader.run(_room, path, size=size)


async def read_scene(reader: Reader, path: Path, size: int, id: str) -> Scene:
    return await reader.run(_scene, path, id, size=size)


async def read_walls(reader: Reader, path: Path, size: int, scene: str) -> Walls:
    return await reader.run(_walls, path, scene, size=size)


async def read_map(reader: Reader, path: Path, size: int, order: MapOrder) -> ImportedMap:
    return await reader.run(_map, path, order, size=size, heavy=True)


async def check_picture(reader: Reader, path: Path, size: int) -> None:
    await reader.run(_picture, path, size=size, heavy=True)


def _room(path: Path) -> tuple[RoomState, set[str]]:
    document = validate(RoomDocument, read_json(path.read_bytes()))
    return document.to_room().with_wall_ids(), document.model_fields_set


def _scene(path: Path, id: str) -> Scene:
    scene = validate(SceneDocument, read_json(path.read_bytes())).to_scene()
    scene.walls = scene.walls.with_ids(id)
    return scene


def _walls(path: Path, scene: str) -> Walls:
    value = read_json(path.read_bytes())
    document = validate(_WrappedWalls, {"walls": value} if isinstance(value, list) else value)
    return Walls(map(wall_from_json, document.model_dump()["walls"])).with_ids(scene)


def _picture(path: Path, field: str | None = None) -> None:
    # This is imported here, so that only the reader's process loads the picture library.
    from descent_lease.maps.decode import check_picture

    check_picture(path, field)


def _map(path: Path, order: MapOrder) -> ImportedMap:
    # This is imported here, so that only the reader's process loads the geometry libraries.
    from descent_lease.maps.convert import convert

    room, pictures, stated, imported, left_out = convert(
        path.read_bytes(), order.level, order.every
    )
    # The pictures stay on disk, and so never pass through the server's memory whole.
    files = {id: path.with_name(f"picture-{id}") for id in pictures}
    for id, file in files.items():
        file.write_bytes(pictures.pop(id))
        key = "image" if stated is None else "picture"
        _picture(file, key if id == MAIN_SCENE else f"scenes.{id}.{key}")
    if not order.adds:
        return ImportedMap(room.with_wall_ids(order.scene), files, stated, imported, left_out)
    if _disown(room):
        left_out.append("Tokens' owners and observers: nobody sees a scene until sent there.")
    # The room may already have this very file, and a wall's id should name one wall only.
    for scene in room.scenes.values():
        scene.walls = Walls(wall._replace(id=None) for wall in scene.walls).with_ids(str(uuid4()))
    return ImportedMap(room, files, stated, imported, left_out)


def _disown(room: RoomState) -> bool:
    """Players follow their tokens to a new scene, so take those away. Say if there were any."""
    followed = [spec for spec in room.entities() if spec.owners or spec.observers]
    for spec in followed:
        room.scenes[spec.scene].entities[spec.id] = spec._replace(owners=(), observers=())
    return bool(followed)
