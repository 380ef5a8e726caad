"""Telling from its content what a file is, and what to do instead if it is not a map."""

import re
from typing import NamedTuple

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.document.reading import read_json
from descent_lease.maps.pack import read_pack
from descent_lease.maps.picture import is_picture

UVTT, FOUNDRY, ROOM = "Universal VTT map", "Foundry scene", "room file"

LEVELDB_ADVICE = (
    "Foundry 11 and later keep a pack as a LevelDB folder, which cannot be read here. In Foundry, "
    "import the scene from the compendium, right-click it and choose Export Data"
)
_EXPECTED = f"a {UVTT}, a {FOUNDRY} or a {ROOM}"
# These begin a LevelDB folder's CURRENT, MANIFEST and .log files, and end its .ldb files.
_LEVELDB_START = re.compile(rb"MANIFEST-\d|.{6}\x01.{2}leveldb\.|.{6}[\x01\x02].{14}!\w", re.DOTALL)
_LEVELDB_END = bytes.fromhex("57fb808b247547db")
_GRID_WORDS = ("square", "none", "hex")
# What may come before JSON's first character: a byte-order mark, space, and UTF-16's zeros.
_LEAD = b"\xef\xbb\xbf\xfe\xff\0 \t\r\n"


class MapFile(NamedTuple):
    kind: str
    # Only a Foundry pack has more than one.
    documents: list[Json]


def open_map(content: bytes) -> MapFile:
    """Parse a map file, or raise Invalid or TooLarge."""
    if len(content) > limits.MAX_FILE_BYTES:
        raise TooLarge(f"the file is larger than {limits.MAX_FILE_BYTES // 2**20} MiB")
    _refuse_known_binary(content)
    try:
        fields = read_json(content)
    except Invalid:
        if content[:64].lstrip(_LEAD)[:1] not in b"{[/":
            raise Invalid(f"this is not a map file; choose {_EXPECTED}") from None
        if (documents := read_pack(content)) is None:
            raise
        scenes = [each for each in documents if _is_foundry_scene(each)]
        if not scenes:
            raise Invalid("this pack holds no scenes; choose a Foundry pack of scenes") from None
        return MapFile(FOUNDRY, scenes)
    return MapFile(_format_of(fields), [fields])


def _refuse_known_binary(content: bytes) -> None:
    if content.startswith(b"PK\x03\x04"):
        raise Invalid("this is a ZIP archive; unpack it and choose the map file inside")
    if content.startswith(b"%PDF-"):
        raise Invalid(
            "this is a PDF, not a map file; save the map in it as a PNG, JPEG or WebP, "
            "and upload that as a scene's picture"
        )
    if is_picture(content):
        raise Invalid("this is a picture, not a map file; upload it as a scene's picture")
    if _LEVELDB_START.match(content) or content.endswith(_LEVELDB_END):
        raise Invalid(f"this is a part of a pack. {LEVELDB_ADVICE}")


def _first_wall(fields: Json) -> Json:
    walls = fields.get("walls")
    return walls[0] if isinstance(walls, list) and walls and isinstance(walls[0], dict) else {}


def _is_foundry_scene(fields: Json) -> bool:
    return bool(fields.keys() & {"grid", "gridType"}) or "c" in _first_wall(fields)


def _format_of(fields: object) -> str:
    if isinstance(fields, dict):
        # First, so that a stray key cannot send a room file to a reader that ignores keys.
        if "entities" in fields or "a" in _first_wall(fields):
            return ROOM
        if fields.keys() & {"resolution", "line_of_sight", "portals"}:
            return UVTT
        # A room's `grid` is a word, and Foundry's is a number or an object.
        if _is_foundry_scene(fields) and not str(fields.get("grid")).startswith(_GRID_WORDS):
            return FOUNDRY
        if fields.keys() >= {"header", "world"}:
            raise Invalid(
                "this is Dungeondraft's own save file; open it in Dungeondraft, choose Export "
                "with the mode Universal VTT, and import the .dd2vtt file"
            )
        if fields.keys() & {"width", "height"}:
            if any(fields.get(key) for key in ("walls", "scenes", "picture")):
                return ROOM
            raise Invalid(
                f"this JSON has a size, but no walls, entities or picture; choose {_EXPECTED}. "
                f'For an empty room, add "entities": [] and count {limits.SQUARE} to a square'
            )
    if isinstance(fields, list) or (isinstance(fields, dict) and "scenes" in fields):
        raise Invalid("this is a collection, not a map; export one scene to a file of its own")
    raise Invalid(f"this JSON is not {_EXPECTED}")
