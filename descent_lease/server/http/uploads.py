"""Reading uploads from their scratch files, off the event loop. Each raises Refused if it is bad.

The reader's process imports this module, so it must stay free of the web framework.
"""

from pathlib import Path
from typing import NamedTuple

from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, wall_from_json
from descent_lease.document import room
from descent_lease.document.reading import read_json, validate
from descent_lease.server.http.reader import Reader


class WallList(room.Strict):
    walls: room.Walls


class ImportedMap(NamedTuple):
    """The fields of `maps.convert.Converted`, without the picture."""

    scene: Scene
    unstated: tuple[str, ...]
    imported: list[str]
    left_out: list[str]


async def read_scene(reader: Reader, path: Path, size: int) -> Scene:
    return await reader.run(_scene, path, size=size)


async def read_walls(reader: Reader, path: Path, size: int) -> tuple[Wall, ...]:
    return await reader.run(_walls, path, size=size)


async def read_map(reader: Reader, path: Path, size: int, level: str) -> ImportedMap:
    """Afterwards the file holds the map's picture, or nothing if it has none."""
    return await reader.run(_map, path, level, size=size, heavy=True)


def _scene(path: Path) -> Scene:
    return room.read_scene(path.read_bytes())


def _walls(path: Path) -> tuple[Wall, ...]:
    value = read_json(path.read_bytes())
    document = validate(WallList, {"walls": value} if isinstance(value, list) else value)
    return tuple(map(wall_from_json, document.model_dump()["walls"]))


def _map(path: Path, level: str) -> ImportedMap:
    # Imported here, so that only the reader's process loads the geometry libraries.
    from descent_lease.maps.convert import convert

    converted = convert(path.read_bytes(), level or None)
    # The picture takes the file's place, and so never passes through the server's memory whole.
    path.write_bytes(converted.picture or b"")
    return ImportedMap(converted.scene, converted.unstated, converted.imported, converted.left_out)
