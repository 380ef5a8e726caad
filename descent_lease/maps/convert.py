"""Any map file to a room: read the scenes that are asked for, weld them and report."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID, uuid5

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.core.ids import MAIN_SCENE, unused_scene_id
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Walls
from descent_lease.document.reading import excerpt, validate
from descent_lease.document.room import RoomDocument
from descent_lease.maps.formats import FOUNDRY, ROOM, UVTT, MapFile, open_map
from descent_lease.maps.foundry import read_foundry
from descent_lease.maps.names import scene_id_for
from descent_lease.maps.pack import choose_scenes, describe
from descent_lease.maps.picture import embedded_picture, media_type
from descent_lease.maps.source import Draft, check_count, counted, tally
from descent_lease.maps.uvtt import read_uvtt
from descent_lease.maps.weld import weld


class Converted(NamedTuple):
    """`imported` and `left_out` are sentences for the GM."""

    room: RoomState
    pictures: dict[str, bytes]  # They are keyed by scene.
    stated: frozenset[str] | None  # These are the keys of a room file. A map has None.
    imported: list[str]
    left_out: list[str]


def convert(content: bytes, level: str | None = None, every: bool = False) -> Converted:
    """Read a map file, or raise Invalid or TooLarge.

    `level` picks one of several floors, or one scene of a pack. `every` takes all of them.
    """
    file = open_map(content)
    if level and file.kind != FOUNDRY:
        raise Invalid(f"a {file.kind} has only one floor, so there is none to choose", "level")
    if file.kind == ROOM:
        return _read_room(file.documents[0])

    room, drafts = RoomState({}), dict[str, Draft]()
    for draft in read_drafts(file, level or None, every):
        wanted = scene_id_for(draft.floor or draft.scene.name) if drafts else MAIN_SCENE
        id = unused_scene_id(wanted, room.scenes)
        _add_scene(room, id, draft.scene)
        drafts[id] = draft
    room.settings = Settings(room.main.name)

    imported, left_out = [], []
    for draft in drafts.values():
        _mend_walls(draft)
        scene, label = draft.scene, ""
        if len(drafts) > 1:
            name = ", ".join(filter(None, (scene.name, draft.floor)))
            scene.name = name[: limits.MAX_NAME_LENGTH]
            label = f'"{excerpt(name)}": '
        imported += [label + line for line in _summary(file.kind, draft) + draft.imported]
        left_out += [label + line for line in draft.left_out]
    pictures = {id: draft.picture for id, draft in drafts.items() if draft.picture}
    return Converted(room, pictures, None, imported, left_out)


def read_drafts(file: MapFile, level: str | None = None, every: bool = False) -> Iterator[Draft]:
    """Yield the scenes of another program's map, with their walls just as it has them."""
    if file.kind == UVTT:
        yield read_uvtt(file.documents[0])
        return
    scenes, floor = choose_scenes(file.documents, level, every)
    for fields in scenes:
        try:
            yield from read_foundry(fields, floor, every)
        except (Invalid, TooLarge) as error:
            if len(file.documents) == 1:
                raise
            hint = " (choose a floor as SCENE/FLOOR)" if error.field == "level" else ""
            raise type(error)(f"in {describe(fields)}{hint}, {error.cause}", error.field) from None


def _add_scene(room: RoomState, id: str, scene: Scene) -> None:
    # A scene that was duplicated in Foundry has the same token ids as its original.
    taken = {spec.id for spec in room.entities()}
    specs, scene.entities = scene.entities.values(), {}
    for spec in specs:
        key = str(uuid5(UUID(spec.id), id)) if spec.id in taken else spec.id
        scene.entities[key] = spec._replace(id=key, scene=id)
    room.scenes[id] = scene
    if len(room.scenes) > limits.MAX_SCENES:
        raise TooLarge(f"the file has more than the {limits.MAX_SCENES} scenes that a room holds")
    check_count(room.count_walls(), "wall", limits.MAX_ROOM_WALLS)
    check_count(room.count_entities(), "token", limits.MAX_ENTITIES)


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
    imported = _summary(ROOM, Draft(room.main, found[MAIN_SCENE]))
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
    lights = {"light": len(scene.lights), "token light": sum(e.light > 0 for e in entities)}
    sources = "".join(tally(lights, " It has {}."))
    dark = "dark: tokens see only by light or darkvision"
    lines = [
        f"A {kind} of {width:g} by {height:g} squares.",
        f"{counted(len(walls), 'wall')}{among}.",
        f"{counted(len(entities), 'token')}{hidden}.",
        f"The scene is {dark if scene.dark else 'lit throughout'}.{sources}",
    ]
    if scene.grid != "square":
        lines.append("It has no grid." if scene.grid == "none" else "It has a hex grid.")
    if draft.picture:
        picture_format = media_type(draft.picture).removeprefix("image/").upper()
        lines.append(f"The picture, a {picture_format} of {counted(len(draft.picture), 'byte')}.")
    return lines
