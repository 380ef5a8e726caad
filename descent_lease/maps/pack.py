"""Foundry's `.db` packs, up to version 10: NeDB files, with a JSON document on each line."""

import json

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.document.reading import excerpt, read_json
from descent_lease.maps.source import listed, matching

# The Compendium Folders module stores each of its folders as a scene of this name.
_FOLDER = "#[CF_tempEntity]"


def read_pack(content: bytes) -> list[Json] | None:
    """Return the documents that a pack holds now, or None if the file is not shaped like one."""
    try:
        lines = content.decode(json.detect_encoding(content)).encode().rstrip().splitlines()
    except UnicodeError:
        return None
    written = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if len(written) < 2 or not (written[0][1].startswith(b"{") and written[0][1].endswith(b"}")):
        return None
    if len(written) > limits.MAX_PACK_LINES:
        raise TooLarge(f"the pack has more than {limits.MAX_PACK_LINES:,} lines")

    # NeDB only appends: an edit writes the whole document again, and a deletion writes a marker.
    documents: dict[str | int, Json] = {}
    for number, line in written:
        fields = _read_line(line, number)
        key = fields["_id"] if isinstance(fields.get("_id"), str) else number
        documents[key] = fields
        if fields.get("$$deleted") or fields.get("name") == _FOLDER:
            del documents[key]
    return list(documents.values())


def _read_line(line: bytes, number: int) -> Json:
    try:
        fields = read_json(line)
    except Invalid as error:
        cause = error.cause.replace("line 1 column", "column")
        raise Invalid(f"line {number} of the pack: {cause}", error.field) from None
    if not isinstance(fields, dict):
        raise Invalid(f"line {number} of the pack is not a JSON object")
    return fields


def choose_scenes(
    scenes: list[Json], level: str | None, every: bool
) -> tuple[list[Json], str | None]:
    """Return the scenes that are asked for, and the floor, which `level` gives as SCENE/FLOOR."""
    if len(scenes) == 1 or (every and level is None):
        return scenes, level
    offer = listed([describe(scene) for scene in scenes])
    if level is None:
        cause = f"the pack has {len(scenes):,} scenes; choose one, or all of them: {offer}"
        raise Invalid(cause, "level")
    names = [(str(scene.get("_id")), str(scene.get("name"))) for scene in scenes]
    found, floor = matching(names, level), None
    if not found and "/" in level:
        scene, _, floor = level.rpartition("/")
        found = matching(names, scene)
    if len(found) != 1:
        cause = "several scenes match" if found else "no scene matches"
        raise Invalid(f'{cause} "{excerpt(level)}"; the pack has {offer}', "level")
    return [scenes[found[0]]], floor or None


def describe(scene: Json) -> str:
    id = f" (id {excerpt(str(scene['_id']))})" if scene.get("_id") else ""
    return f'"{excerpt(str(scene.get("name") or ""))}"{id}'
