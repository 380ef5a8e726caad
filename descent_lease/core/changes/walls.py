"""Plans that add, change and remove walls."""

from typing import Final

from descent_lease.core import limits
from descent_lease.core.changes.transaction import Transaction, find_scene
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, Invalid, NotFound, TooLarge
from descent_lease.core.geometry.wall_grid import within_distance
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.events import WallAdded, WallChanged, WallRemoved, WallsReplaced
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls, wall_from_json, wall_to_json

# Map makers draw two doors this close together without meaning there to be a gap.
_HAIRLINE: Final = limits.SQUARE // 32


def find_wall(room: RoomState, scene: str | None, wall: int | str) -> tuple[str, int]:
    """Return the scene and index of a wall that is given by its index or its id.

    With no scene, an index counts in the main one, and an id is looked for in all.
    """
    if isinstance(wall, int):
        if not 0 <= wall < len(find_scene(room, scene or MAIN_SCENE).walls):
            raise NotFound(f"no wall {wall}")
        return scene or MAIN_SCENE, wall
    scenes = room.scenes if scene is None else {scene: find_scene(room, scene)}
    indexes = ((id, each.walls.index_of(wall)) for id, each in scenes.items())
    found = [(id, index) for id, index in indexes if index is not None]
    if not found:
        raise NotFound(f"no wall {wall}")
    if len(found) > 1:
        raise Invalid(f"scenes {found[0][0]} and {found[1][0]} both have that wall", "scene")
    return found[0]


def add_wall(transaction: Transaction, scene: str, wall: Wall, index: int | None = None) -> None:
    """Add a wall that has an id, at the end unless an index is given."""
    walls = find_scene(transaction.state, scene).walls
    assert wall.id is not None
    if walls.index_of(wall.id) is not None:
        raise Conflict(f"there is already a wall {wall.id}", "id")
    if len(walls) >= limits.MAX_WALLS:
        raise TooLarge(f"a scene holds at most {limits.MAX_WALLS} walls")
    transaction.add(WallAdded(scene, len(walls) if index is None else min(index, len(walls)), wall))
    check_wall_count(transaction.state)


def update_wall(transaction: Transaction, scene: str, index: int, fields: Json) -> None:
    """Replace the keys that are given. Working a door works those that lie on it too."""
    walls = transaction.state.scenes[scene].walls
    if fields.get("id", walls[index].id) != walls[index].id:
        raise Invalid("a wall's id cannot be changed", "id")
    is_working = fields.keys() == {"door"} and fields["door"] and walls[index].door
    for each in stacked_doors(walls, index) if is_working else [index]:
        put_wall(transaction, scene, each, wall_from_json(wall_to_json(walls[each]) | fields))


def put_wall(transaction: Transaction, scene: str, index: int, wall: Wall) -> None:
    before = transaction.state.scenes[scene].walls[index]
    if wall != before:
        transaction.add(WallChanged(scene, index, wall, before))


def delete_wall(transaction: Transaction, scene: str, index: int) -> None:
    transaction.add(WallRemoved(scene, index, transaction.state.scenes[scene].walls[index]))


def replace_walls(transaction: Transaction, scene: str, walls: Walls) -> None:
    if walls != find_scene(transaction.state, scene).walls:
        contents = RoomState({scene: Scene(0, 0, walls=walls)})
        transaction.add(WallsReplaced(scene, len(walls), contents=contents))
        check_wall_count(transaction.state)


def check_wall_count(room: RoomState) -> None:
    if room.count_walls() > limits.MAX_ROOM_WALLS:
        raise TooLarge(f"a room's scenes hold at most {limits.MAX_ROOM_WALLS} walls between them")


def stacked_doors(walls: Walls, index: int) -> list[int]:
    """A door, and the others that lie on it. A secret door never goes with a plain one."""
    door = walls[index]
    left, right = min(door.ax, door.bx) - _HAIRLINE, max(door.ax, door.bx) + _HAIRLINE
    stacked = [index]
    for each in walls.doors():
        other = walls[each]
        if (other.ax < left and other.bx < left) or (other.ax > right and other.bx > right):
            continue
        is_alike = each != index and other.secret == door.secret
        if is_alike and (_lies_on(door, other) or _lies_on(other, door)):
            stacked.append(each)
    return stacked


def _lies_on(door: Wall, other: Wall) -> bool:
    return within_distance(other, door.ax, door.ay, _HAIRLINE) and within_distance(
        other, door.bx, door.by, _HAIRLINE
    )
