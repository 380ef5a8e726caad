"""The one change that a player may make: working a door."""

from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.changes.walls import find_wall, stacked_doors, update_wall
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, Forbidden, NotFound
from descent_lease.core.geometry.wall_grid import WallGrid, within_distance
from descent_lease.core.limits import DOOR_REACH
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.eyes import is_in_range, sight_of
from descent_lease.core.views.projection import project_wall
from descent_lease.core.views.watching import choose_scene


def work_door(transaction: Transaction, wanted: str | None, door: int | str, fields: Json) -> None:
    if fields not in ({"door": "open"}, {"door": "closed"}):
        raise Forbidden("a player may only set door to open or closed")
    room, player = transaction.state, transaction.actor
    scene = choose_scene(room, player, False, wanted)
    walls, (_, index) = room.scenes[scene].walls, find_wall(room, scene, door)
    wall = walls[index]
    if isinstance(door, str) and project_wall(wall, gm=False).id is None:
        raise NotFound(f"no wall {door}")
    if room.settings.paused:
        raise Forbidden("the room is paused")
    # A secret door must answer exactly as a plain wall does.
    if wall.door is None or wall.secret:
        raise Forbidden("that is not a door that players can work")
    live = transaction.world.scene(scene)
    owned = [spec for spec in room.scenes[scene].entities.values() if player in spec.owners]
    near = [spec.id for spec in owned if _can_reach(live.grid, spec, wall)]
    if not near:
        raise Forbidden("none of your tokens is within reach and sight of that door")
    if room.settings.turn is not None and set(near).isdisjoint(room.settings.turn):
        raise Forbidden("it is not your turn")
    doors = [walls[each] for each in stacked_doors(walls, index)]
    if any(each.door == "locked" for each in doors):
        raise Forbidden("the door is locked")
    if fields["door"] == "closed":
        # An entity that the player cannot see does not count, or the refusal would give it away.
        seen = live.seen_by(player, False, transaction.world.tick)
        centres = [(view.x, view.y) for view in seen] + [(spec.x, spec.y) for spec in owned]
        for each in doors:
            if each.door == "open" and any(within_distance(each, x, y, 0) for x, y in centres):
                raise Conflict("a token is standing in the doorway")
    update_wall(transaction, scene, index, fields)


def _can_reach(grid: WallGrid, spec: EntitySpec, door: Wall) -> bool:
    if not within_distance(door, spec.x, spec.y, spec.size // 2 + DOOR_REACH):
        return False
    dx, dy = door.bx - door.ax, door.by - door.ay
    # The points looked at lie just on this side of the door, so that neither it nor a door that
    # lies on it is in the way. Its ends are left out, as a line to those would touch the frame.
    side = _sign(dx * (spec.y - door.ay) - dy * (spec.x - door.ax))
    step_x, step_y = -2 * side * _sign(dy), 2 * side * _sign(dx)
    for sixteenth in range(1, 16):
        x, y = door.ax + dx * sixteenth // 16, door.ay + dy * sixteenth // 16
        in_range = is_in_range(sight_of(spec), x - spec.x, y - spec.y)
        if in_range and grid.can_see(spec.x, spec.y, x + step_x, y + step_y):
            return True
    return False


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)
