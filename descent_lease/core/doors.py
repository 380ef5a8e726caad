"""The one change that a player may order: working a door."""

from descent_lease.core.data import Json
from descent_lease.core.errors import Forbidden
from descent_lease.core.geometry.wall_grid import within_distance
from descent_lease.core.limits import DOOR_REACH
from descent_lease.core.orders import change_wall, find_wall
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.sight import is_in_range, sight_of
from descent_lease.core.world import World
from descent_lease.core.writes import Draft


def work_door(world: World, actor: str, index: int, changes: Json) -> Draft | None:
    if changes not in ({"door": "open"}, {"door": "closed"}):
        raise Forbidden("a player may only set door to open or closed")
    wall = find_wall(world, index)
    if world.scene.paused:
        raise Forbidden("the room is paused")
    # A secret door must answer exactly as a plain wall does.
    if wall.door is None or wall.secret:
        raise Forbidden("that is not a door that players can work")
    owned = (spec for spec in world.scene.entities.values() if actor in spec.owners)
    if not any(_can_reach(world, spec, index, wall) for spec in owned):
        raise Forbidden("none of your tokens is within reach and sight of that door")
    if wall.door == "locked":
        raise Forbidden("the door is locked")
    return change_wall(world, actor, index, changes)


def _can_reach(world: World, spec: EntitySpec, index: int, wall: Wall) -> bool:
    if not within_distance(wall, spec.x, spec.y, spec.size // 2 + DOOR_REACH):
        return False
    grid, sight = world.gate.grid, sight_of(spec)
    # A line to either end would touch the frame, so look at points along the door.
    for sixteenth in range(1, 16):
        x = wall.ax + (wall.bx - wall.ax) * sixteenth // 16
        y = wall.ay + (wall.by - wall.ay) * sixteenth // 16
        in_range = is_in_range(sight, x - spec.x, y - spec.y)
        if in_range and grid.can_see_past(index, spec.x, spec.y, x, y):
            return True
    return False
