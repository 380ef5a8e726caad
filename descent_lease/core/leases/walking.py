"""Checking a drop against the walls.

Where the map is secret, refusing a move because of a wall that the player cannot see would tell
them where it is, at no risk. So such a move is not refused. It ends just short of that wall.
"""

from typing import Final

from descent_lease.core.leases import movement
from descent_lease.core.leases.lease import Drop, Lease
from descent_lease.core.leases.movement import Path
from descent_lease.core.leases.rules import is_bound_by_walls
from descent_lease.core.limits import SQUARE

_SHORT_OF_THE_WALL: Final = SQUARE // 16


def find_paths(drop: Drop, map_is_secret: bool) -> bool:
    """Set the path of each of a drop's leases, or return False if a wall blocks the drop."""
    cut_short: list[Lease] = []
    for lease in drop.leases:
        path = _whole_path(lease)
        if path is None:
            path = _blind_path(lease) if map_is_secret else None
            if path is None:
                return False
            cut_short.append(lease)
        lease.path = path
    if cut_short and len(drop.leases) > 1:
        # The rest of a group get as far along their own paths, so that they stay together.
        walked = min([movement.length_of(lease.path) for lease in cut_short])
        for lease in drop.leases:
            lease.path = _if_walkable(lease, movement.cut_after(lease.path, walked))
    return True


def _whole_path(lease: Lease) -> Path | None:
    entity, grid = lease.entity, lease.scene.grid
    x, y = lease.anchor_x, lease.anchor_y
    # Most moves are straight, and then the trail need not be read at all.
    if not is_bound_by_walls(lease.holder) or grid.can_walk(x, y, entity.x, entity.y):
        return [(int(x), int(y)), (int(entity.x), int(entity.y))]
    return movement.pull_tight(grid, lease.trail())


def _blind_path(lease: Lease) -> Path | None:
    """The move as far as an unseen wall, or None if each way there ends at one in plain sight."""
    trail, scene = lease.trail(), lease.scene
    for route in (trail, [trail[0], trail[-1]]):
        walked = movement.walk_until_wall(scene.grid, route)
        x, y = walked[-1]
        if not scene.visibility.sees_point(lease.holder.viewer, x, y):
            path = movement.pull_tight(scene.grid, walked) or walked
            short = movement.cut_after(path, movement.length_of(path) - _SHORT_OF_THE_WALL)
            return _if_walkable(lease, short)
    return None


def _if_walkable(lease: Lease, path: Path) -> Path:
    """Move the rounded end of a shortened path off any wall. Failing that, its last leg goes."""
    scene = lease.scene
    if movement.wall_across(scene.grid, path[-2:]) is None:
        return path
    for x, y in movement.walkable_near(scene.grid, path[-2], path[-1]):
        if 0 <= x <= scene.width and 0 <= y <= scene.height:
            return [*path[:-1], (x, y)]
    return path[:-1] if len(path) > 2 else [path[0], path[0]]
