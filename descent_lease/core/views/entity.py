"""An entity in a scene that is being watched."""

from typing import final

from librt.vecs import vec
from mypy_extensions import i64

from descent_lease.core.connections import Connection
from descent_lease.core.ids import key_of
from descent_lease.core.limits import LEASE_TICKS, SQUARE
from descent_lease.core.messages import Position
from descent_lease.core.state.entity import EntitySpec


class Hold:
    """The part of a lease that viewers can be shown."""

    def __init__(self, holder: Connection) -> None:
        self.holder = holder
        self.expires_at = 0
        self.in_review = False
        # This stays true while an approval is being stored, since the store may not keep it.
        self.shown_in_review = False

    def expiry_for_others(self, tick: int) -> int:
        """When to try again. A dropped entity has no deadline that others could use."""
        return min(max(self.expires_at, tick + 1), tick + LEASE_TICKS)


@final
class Entity(Position):
    """Its `x` and `y` are where it is shown. Its `spec` has where it is committed."""

    def __init__(self, spec: EntitySpec) -> None:
        super().__init__(key_of(spec.id), spec.x, spec.y)
        self.hold: Hold | None = None
        self.known_to = 0  # These connections were last told that it is there.
        self.hidden = spec.hidden
        self.is_large = spec.size > SQUARE
        self.has_unsent_position = False
        self.is_gone = False  # It was deleted, or it travelled to another scene.
        # `Visibility` keeps the rest. The masks are of players' connections, and those in
        # `observed_by` include the owners'.
        self.is_in_party = False
        self.owned_by = 0
        self.observed_by = 0
        self.revealed_to = 0
        # `targets` has the x and y of each point at which it can be seen. sight.py works them out,
        # and notes which generation of the walls and lights they are for.
        self.targets_generation = 0
        self.targets = vec[i64]()
        self.spec = spec

    def take(self, spec: EntitySpec) -> None:
        self.spec = spec
        self.hidden = spec.hidden
        self.is_large = spec.size > SQUARE
        if self.hold is None:
            self.x, self.y = spec.x, spec.y
