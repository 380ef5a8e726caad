"""The one change that a player may make: working a door."""

from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.changes.walls import stacked_doors, update_wall
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, Forbidden
from descent_lease.core.geometry.wall_grid import WallGrid, points_beside, side_of, within_distance
from descent_lease.core.limits import DOOR_REACH
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.eyes import is_in_range, sight_of
from descent_lease.core.views.watching import choose_scene

# Whatever is out of reach gets this one refusal: a door, a wall, a secret door, or nothing at all.
_NO_DOOR = "none of your tokens is within reach and sight of such a door"


class DoorLocked(Forbidden):
    """The player now knows that this door is locked, and the caller should remember that."""

    def __init__(self, scene: str, door: str) -> None:
        super().__init__("the door is locked")
        self.scene = scene
        self.door = door


def work_door(transaction: Transaction, wanted: str | None, id: str | None, fields: Json) -> None:
    """`id` is None if the player named a wall that they do not know as a door."""
    if fields not in ({"door": "open"}, {"door": "closed"}):
        raise Forbidden("a player may only set door to open or closed")
    room, player = transaction.state, transaction.actor
    if room.settings.paused:
        raise Forbidden("the room is paused")
    scene = choose_scene(room, player, False, wanted)
    walls = room.scenes[scene].walls
    index = None if id is None else walls.index_of(id)
    if id is None or index is None or walls[index].door is None or walls[index].secret:
        raise Forbidden(_NO_DOOR)
    live = transaction.world.scene(scene)
    owned = [spec for spec in room.scenes[scene].entities.values() if player in spec.owners]
    near = [spec.id for spec in owned if _can_reach(live.grid, spec, walls[index])]
    if not near:
        raise Forbidden(_NO_DOOR)
    if room.settings.turn is not None and set(near).isdisjoint(room.settings.turn):
        raise Forbidden("it is not your turn")
    doors = [walls[each] for each in stacked_doors(walls, index)]
    if locked := [each.id for each in doors if each.id and each.door == "locked"]:
        raise DoorLocked(scene, locked[0])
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
    return any(
        is_in_range(sight_of(spec), x - spec.x, y - spec.y) and grid.can_see(spec.x, spec.y, x, y)
        for x, y in points_beside(door, side_of(door, spec.x, spec.y), 16)
    )
