"""Moves that left review with no ruling, as when the player picked the entity up again.

Someone may still be judging such a move. If their approval names only where it ended, it must not
be taken for a later move that ends on the same spot by another route.
"""

from descent_lease.core.leases.lease import Lease
from descent_lease.core.leases.movement import Point
from descent_lease.core.limits import MAX_UNRULED_MOVES, RULING_SECONDS, TICK_HZ


class UnruledMoves:
    def __init__(self) -> None:
        # For each entity and spot, this is the tick on which the move went to review.
        self._ends: dict[bytes, dict[Point, int]] = {}

    def withdrawn(self, lease: Lease) -> None:
        ends = self._ends[lease.entity.key] = self._recent(lease)
        # At the limit every spot counts as used, so it is enough to keep the newest.
        if len(ends) >= MAX_UNRULED_MOVES:
            del ends[next(iter(ends))]
        ends[lease.path[-1]] = lease.reviewed_at

    def ruled(self, lease: Lease) -> None:
        self._ends.get(lease.entity.key, {}).pop(lease.path[-1], None)

    def has_same_end(self, lease: Lease) -> bool:
        ends = self._recent(lease)
        return len(ends) >= MAX_UNRULED_MOVES or lease.path[-1] in ends

    def _recent(self, lease: Lease) -> dict[Point, int]:
        since = lease.reviewed_at - RULING_SECONDS * TICK_HZ
        return {end: at for end, at in self._ends.get(lease.entity.key, {}).items() if at > since}
