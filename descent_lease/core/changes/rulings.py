"""Plans for a GM's say over leases: overriding one, and approving or refusing a move."""

from descent_lease.core import codes
from descent_lease.core.changes.transaction import Transaction, find_entity
from descent_lease.core.errors import Conflict, Invalid, NotFound
from descent_lease.core.ids import key_of
from descent_lease.core.leases import movement
from descent_lease.core.leases.lease import Drop, Lease
from descent_lease.core.leases.movement import Path, Point

# A move is named by its id, by where it ends, or by both.
End = tuple[int | None, int | None]


def override(transaction: Transaction, entity: str, message: str) -> None:
    find_entity(transaction.state, entity)
    lease = transaction.world.leases.get(key_of(entity))
    if lease is None:
        raise NotFound(f"nobody holds {entity}")
    if lease.in_review and lease.drop is not None:
        _refuse(transaction, lease.drop)
    else:
        transaction.ended_leases[entity] = codes.CAUSE_OVERRIDDEN
    transaction.message = message


def refuse(transaction: Transaction, entity: str, id: str | None, end: End, message: str) -> None:
    _refuse(transaction, _find_move(transaction, entity, id, end)[1])
    transaction.message = message


def _refuse(transaction: Transaction, drop: Drop) -> None:
    for lease in drop.leases:
        transaction.ended_leases[lease.entity.spec.id] = codes.CAUSE_REFUSED


def approve(
    transaction: Transaction,
    entity: str,
    id: str | None,
    end: End,
    stop_at: Point | None,
    message: str,
) -> None:
    """Commit a move under review, with those that were dropped together with it."""
    lease, drop = _find_move(transaction, entity, id, end)
    if id is None and transaction.world.leases.could_be_mistaken(lease):
        raise Conflict("an earlier move ended on the same spot: give this one's id", "id")
    paths = {each: each.path for each in drop.leases}
    if stop_at is not None and stop_at != lease.path[-1]:
        shortened = _cut_short(lease, stop_at)
        # The rest of a group get as far along their own paths, so that they stay together.
        walked = movement.length_of(shortened)
        paths = {each: movement.cut_after(path, walked) for each, path in paths.items()}
        paths[lease] = shortened
        transaction.approval_cause = codes.CAUSE_STOPPED_SHORT
    approver, transaction.actor = transaction.actor, lease.holder.viewer
    for each, path in paths.items():
        _check_walls(each, path)
        if path[0] != path[-1]:
            transaction.add(each.moved_along(path, approver))
    transaction.approved, transaction.message = drop, message


def _find_move(
    transaction: Transaction, entity: str, id: str | None, end: End
) -> tuple[Lease, Drop]:
    find_entity(transaction.state, entity)
    lease = transaction.world.leases.get(key_of(entity))
    if lease is None or lease.drop is None or not lease.in_review:
        raise Conflict("no move of that entity is under review")
    if id is not None and id != lease.drop.id:
        raise Conflict("that move was withdrawn, and another is now under review", "id")
    # A move that an unseen wall cut short is still shown where the player dropped it.
    ends = lease.path[-1], (lease.entity.x, lease.entity.y)
    if (id is None or end != (None, None)) and end not in ends:
        raise Conflict("the move under review now ends at {}, {}".format(*lease.path[-1]))
    return lease, lease.drop


def _cut_short(lease: Lease, stop_at: Point) -> Path:
    if path := movement.cut_at(lease.path, stop_at):
        return path
    if trail := movement.cut_at(lease.trail(), stop_at):
        # If the trail crosses a wall, it is returned as it is, and the wall is named later.
        return movement.pull_tight(lease.scene.grid, trail) or trail
    raise Invalid("is not on the move's path or trail", "stop_at")


def _check_walls(lease: Lease, path: Path) -> None:
    index = movement.wall_across(lease.scene.grid, path)
    if index is not None:
        wall = lease.scene.grid.walls[index]
        what = f"{wall.door} door" if wall.door else "wall"
        raise Conflict(f"the {what} {index} ({wall.id}) now blocks the move")
