"""The things in a running room.

Each connection owns one bit, so any set of connections is an integer, called a mask.
"""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from descent_lease.core.connections import Connection
from descent_lease.core.ids import key_of
from descent_lease.core.limits import LEASE_TICKS, MAX_TRAIL_LENGTH, MAX_TRAIL_POINTS
from descent_lease.core.messages import Command, Position
from descent_lease.core.state.entity import EntitySpec

# A lease is ACTIVE, or pinned: SAVING from Release until its turn in the order of writes is
# over, and IN_REVIEW while it waits for the GM.
ACTIVE: Final = 0
SAVING: Final = 1
IN_REVIEW: Final = 2
STATE_NAMES: Final = ("active", "saving", "review")

UNLIMITED_SIGHT: Final = -1


class Entity(Position):
    """Its row is where it is shown; `spec` has where it is committed."""

    def __init__(self, spec: EntitySpec) -> None:
        super().__init__(key_of(spec.id), spec.x, spec.y)
        self.lease: Lease | None = None
        self.known_to = 0  # the connections that were last told it is there
        self.owned_by = 0  # its owners' connections
        self.hidden = spec.hidden
        self.has_unsent_row = False
        self.deleted = False
        self.spec = spec

    def take(self, spec: EntitySpec) -> None:
        self.spec = spec
        self.hidden = spec.hidden
        if self.lease is None:
            self.x, self.y = spec.x, spec.y


class Lease:
    def __init__(self, entity: Entity, connection: Connection, expires_at: int) -> None:
        self.entity = entity
        self.connection = connection
        self.state = ACTIVE
        self.expires_at = expires_at
        self.anchor_x: i64 = entity.x
        self.anchor_y: i64 = entity.y
        # x, y, x, y: the anchor, then each position published.
        self.trail = vec[i64]([entity.x, entity.y])
        self._walked: i64 = 0
        # While SAVING: the Release still to be answered, and the messages behind it.
        self.release: Command | None = None
        self.waiting: list[tuple[Connection, Command | Position]] = []
        self.waiters: set[Connection] = set()

    def extend_trail(self, x: i64, y: i64) -> None:
        length = len(self.trail)
        if length > 2 * MAX_TRAIL_POINTS or self._walked > MAX_TRAIL_LENGTH:
            self.trail[length - 2] = x
            self.trail[length - 1] = y
        else:
            dx, dy = x - self.trail[length - 2], y - self.trail[length - 1]
            self._walked += max(dx, -dx) + max(dy, -dy)
            self.trail = append(self.trail, x)
            self.trail = append(self.trail, y)

    def at_anchor(self) -> bool:
        return self.entity.x == self.anchor_x and self.entity.y == self.anchor_y

    def expiry_for_others(self, tick: int) -> int:
        """When to try again. A pinned lease has no deadline that others could use."""
        return min(max(self.expires_at, tick + 1), tick + LEASE_TICKS)


def may_move(connection: Connection, spec: EntitySpec) -> bool:
    return connection.gm or connection.viewer in spec.owners or (spec.shared and not spec.hidden)
