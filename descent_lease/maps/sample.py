"""The demo's dungeon. Coordinates here are in grid squares."""

from itertools import pairwise
from typing import Any
from uuid import NAMESPACE_URL, uuid5

from descent_lease.core.data import data_to_text
from descent_lease.core.limits import SQUARE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import RoomState, room_of
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls


def _id(name: str) -> str:
    return str(uuid5(NAMESPACE_URL, f"descent-lease:demo:{name}"))


GM = _id("gm")
PLAYERS = {name: _id(f"player:{name}") for name in ("Mira", "Odo", "Tobin")}
# These three start on the lower floor, where it is dark.
CELLAR = "cellar"
CELLAR_PLAYERS = {name: _id(f"player:{name}") for name in ("Brann", "Sylva")}
SPECTATORS = {"Wren": _id("spectator:Wren")}


def _walls(*corners: tuple[float, float], **kind: Any) -> list[Wall]:
    points = [(round(x * SQUARE), round(y * SQUARE)) for x, y in corners]
    return [Wall(*a, *b, **kind) for a, b in pairwise(points)]


def _pillar(x: int, y: int) -> list[Wall]:
    return _walls((x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1), (x, y))


def _token(name: str, column: int, row: int, colour: str, **more: Any) -> EntitySpec:
    half = more.get("size", SQUARE) // 2
    data = data_to_text({"colour": colour})
    # Players are sent the id, so it must not be made from a name that they may not know.
    id = _id(more.get("alias", name))
    return EntitySpec(id, column * SQUARE + half, row * SQUARE + half, name, data=data, **more)


def dungeon() -> RoomState:
    room = room_of(_gate())
    return RoomState(room.scenes | {CELLAR: _cellar()}, room.settings)


def _gate() -> Scene:
    walls = [
        # The gatehouse, where the party starts, opens east into the hall.
        *_walls((7, 6), (7, 5), (1, 5), (1, 12), (3, 12)),
        *_walls((4, 12), (7, 12), (7, 10)),
        *_walls((3, 12), (4, 12), door="closed"),
        *_walls((3, 12), (2, 13), (2, 15), (6, 15), (6, 12)),
        # The hall, with a grille to the north that can be seen through but not passed.
        *_walls((7, 5), (7, 4), (10, 4)),
        *_walls((10, 4), (13, 4), sight="none"),
        *_walls((13, 4), (17, 4), (17, 7)),
        *_walls((17, 7), (17, 9), door="closed"),
        *_walls((17, 9), (17, 13), (13, 13)),
        *_walls((13, 13), (12, 13), door="closed", secret=True),
        *_walls((12, 13), (7, 13), (7, 12)),
        *_pillar(10, 6),
        *_pillar(14, 6),
        *_pillar(10, 10),
        *_pillar(14, 10),
        # The cell behind the grille, and the vault behind the secret door.
        *_walls((9, 4), (9, 1), (15, 1), (15, 2)),
        *_walls((15, 2), (15, 3), door="locked"),
        *_walls((15, 3), (15, 4)),
        *_walls((10, 13), (10, 16), (15, 16), (15, 13)),
        # The crypt, and its passage round to the cell.
        *_walls((15, 2), (21, 2), (21, 4), (23, 4), (25, 6), (25, 11), (23, 13), (17, 13)),
        *_walls((15, 3), (20, 3), (20, 4), (17, 4)),
    ]
    tokens = [
        _token("Ranger", 5, 7, "#3f9d6b", owners=(PLAYERS["Mira"],)),
        _token("Cleric", 4, 8, "#d9a441", owners=(PLAYERS["Odo"],)),
        _token("Rogue", 5, 9, "#5b8fd9", owners=(PLAYERS["Tobin"],)),
        _token("Pack mule", 3, 7, "#a58a6f", shared=True),
        _token("Goblin", 12, 8, "#c9564b"),
        _token("Goblin archer", 15, 5, "#c9564b"),
        _token(
            "Doppelganger",
            9,
            10,
            "#8a7f72",
            alias="Lost pilgrim",
            gm_data=data_to_text({"hit_points": 52}),
        ),
        _token("Prisoner", 11, 2, "#9aa3ad"),
        _token("Lurker", 8, 8, "#8d62c9", hidden=True),
        _token("Bone ogre", 21, 7, "#b5463c", size=2 * SQUARE),
        _token("Chest", 13, 14, "#c7a23a", shared=True),
    ]
    entities = {token.id: token for token in tokens}
    return Scene(26 * SQUARE, 17 * SQUARE, "The Sunken Gate", walls=Walls(walls), entities=entities)


def _cellar() -> Scene:
    walls = [
        *_walls((1, 3), (3, 1), (19, 1), (19, 13), (3, 13), (1, 11), (1, 3)),
        # This screens off the tomb, where the wisp is.
        *_walls((19, 8), (12, 8), (12, 12)),
        *_pillar(6, 3),
        *_pillar(6, 8),
        *_pillar(14, 4),
    ]
    brann, sylva = CELLAR_PLAYERS.values()
    tokens = [
        _token("Torch-bearer", 5, 6, "#e08a3c", owners=(brann,), light=4 * SQUARE),
        _token("Elf", 8, 6, "#4fb3a5", owners=(sylva,), darkvision=6 * SQUARE),
        _token("Wisp", 15, 11, "#a9c8f0", observers=(*SPECTATORS.values(),), light=3 * SQUARE),
        # The torch lights the rat, but a pillar hides it from the elf.
        _token("Giant rat", 5, 9, "#c9564b"),
        # The ghoul is beyond the torchlight, but within the elf's darkvision.
        _token("Ghoul", 12, 4, "#c9564b"),
        _token("Skeleton", 17, 10, "#c9564b"),
        # Nobody sees the spider yet.
        _token("Giant spider", 17, 2, "#b5463c"),
    ]
    entities = {token.id: token._replace(scene=CELLAR) for token in tokens}
    return Scene(
        20 * SQUARE,
        14 * SQUARE,
        "The Dark Cellar",
        dark=True,
        walls=Walls(walls),
        entities=entities,
    )
