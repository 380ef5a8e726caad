"""Any map file to a room: tell the format from the content, read it, weld it and report."""

from typing import NamedTuple

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.room import RoomState, room_of
from descent_lease.core.state.wall import Walls
from descent_lease.document.reading import excerpt, read_json, validate
from descent_lease.document.room import RoomDocument
from descent_lease.maps.foundry import read_foundry
from descent_lease.maps.picture import embedded_picture, is_picture, media_type
from descent_lease.maps.source import Draft, counted, tally
from descent_lease.maps.uvtt import read_uvtt
from descent_lease.maps.weld import weld

_UVTT, _FOUNDRY, _ROOM = "Universal VTT map", "Foundry scene", "room file"


class Converted(NamedTuple):
    """`imported` and `left_out` are sentences for the GM."""

    room: RoomState
    pictures: dict[str, bytes]  # They are keyed by scene.
    stated: frozenset[str] | None  # These are the keys of a room file. A map has None.
    imported: list[str]
    left_out: list[str]


def convert(content: bytes, level: str | None = None) -> Converted:
    """Read a map file, or raise Invalid or TooLarge. `level` picks one of several floors."""
    kind, fields = _open(content, level)
    if kind == _ROOM:
        return _read_room(fields)
    draft = _read_foreign(kind, fields, level)
    _mend_walls(draft)
    pictures = {MAIN_SCENE: draft.picture} if draft.picture else {}
    imported = _summary(kind, draft) + draft.imported
    return Converted(room_of(draft.scene), pictures, None, imported, draft.left_out)


def read_map(content: bytes, level: str | None = None) -> tuple[str, Draft]:
    """Return the format's name, and another program's map with its walls just as it has them."""
    kind, fields = _open(content, level)
    return kind, _read_foreign(kind, fields, level)


def _read_foreign(kind: str, fields: Json, level: str | None) -> Draft:
    return read_foundry(fields, level or None) if kind == _FOUNDRY else read_uvtt(fields)


def _open(content: bytes, level: str | None) -> tuple[str, Json]:
    if len(content) > limits.MAX_FILE_BYTES:
        raise TooLarge(f"the file is larger than {limits.MAX_FILE_BYTES // 2**20} MiB")
    if content.startswith(b"PK\x03\x04"):
        raise Invalid("this is a ZIP archive; unpack it and choose the map file inside")
    if is_picture(content):
        raise Invalid("this is a picture, not a map file; upload it as a room's picture")
    fields = read_json(content)
    kind = _format_of(fields)
    if level and kind != _FOUNDRY:
        raise Invalid(f"a {kind} has only one floor, so there is none to choose", "level")
    return kind, fields


def _format_of(fields: object) -> str:
    if isinstance(fields, dict):
        walls = fields.get("walls")
        wall = walls[0] if isinstance(walls, list) and walls and isinstance(walls[0], dict) else {}
        # First, so that a stray key cannot send a room file to a reader that ignores keys.
        if "entities" in fields or "a" in wall:
            return _ROOM
        if fields.keys() & {"resolution", "line_of_sight", "portals"}:
            return _UVTT
        if fields.keys() & {"grid", "gridType"} or "c" in wall:
            return _FOUNDRY
        if fields.keys() & {"width", "height", "walls"}:
            return _ROOM
    if isinstance(fields, list) or (isinstance(fields, dict) and "scenes" in fields):
        raise Invalid("this is a collection, not a map; export one scene to a file of its own")
    raise Invalid(f"this JSON is not a {_UVTT}, a {_FOUNDRY} or a {_ROOM}")


def _read_room(fields: Json) -> Converted:
    """A room file is already ours, and comes back exactly as it was exported."""
    found = {MAIN_SCENE: embedded_picture(fields.pop("picture", None), "picture")}
    if isinstance(scenes := fields.get("scenes"), dict):
        for id, scene in scenes.items():
            if isinstance(scene, dict):
                found[id] = embedded_picture(
                    scene.pop("picture", None), f"scenes.{excerpt(id)}.picture"
                )
    room = validate(RoomDocument, fields).to_room()
    imported = _summary(_ROOM, Draft(room.main, found[MAIN_SCENE]))
    imported += tally({"more scene": len(room.scenes) - 1}, "{}.")
    pictures = {id: picture for id, picture in found.items() if picture}
    return Converted(room, pictures, frozenset(fields), imported, [])


def _mend_walls(draft: Draft) -> None:
    walls = [wall for wall in draft.scene.walls if wall[:2] != wall[2:4]]
    draft.left_out += tally({"wall": len(draft.scene.walls) - len(walls)}, "{} of no length.")
    welded = weld(walls)
    draft.scene.walls = Walls(welded.walls)
    draft.imported += tally({"hairline gap": welded.closed}, "Closed {} between walls.")
    draft.left_out += tally(
        {"hairline gap": welded.left_open}, "{} that could not be closed without harming a wall."
    )
    if not welded.finished:
        draft.left_out.append("Hairline gaps may remain: too many walls overlap to check them all.")


def _summary(kind: str, draft: Draft) -> list[str]:
    scene = draft.scene
    walls, entities = scene.walls, scene.entities.values()
    width, height = (round(side / limits.SQUARE, 2) for side in (scene.width, scene.height))
    special = {
        "door": sum(wall.door is not None and not wall.secret for wall in walls),
        "secret door": sum(wall.door is not None and wall.secret for wall in walls),
        "see-through wall": sum(wall.sight == "none" for wall in walls),
        "limited wall": sum(wall.sight == "limited" for wall in walls),
        "one-way wall": sum(wall.one_way is not None for wall in walls),
        "proximity wall": sum((w.clear_within, w.clear_beyond) != (None, None) for w in walls),
    }
    among = "".join(tally(special, ", including {}"))
    hidden = f", {sum(entity.hidden for entity in entities):,} hidden" if entities else ""
    lines = [
        f"A {kind} of {width:g} by {height:g} squares.",
        f"{counted(len(walls), 'wall')}{among}.",
        f"{counted(len(entities), 'token')}{hidden}.",
    ]
    if draft.picture:
        picture_format = media_type(draft.picture).removeprefix("image/").upper()
        lines.append(f"The picture, a {picture_format} of {counted(len(draft.picture), 'byte')}.")
    return lines
