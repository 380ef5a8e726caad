"""One lease, and a drop of one or more of them."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from descent_lease.core.connections import Connection
from descent_lease.core.leases.movement import Path
from descent_lease.core.leases.rules import Action, State, is_bound_by_walls, next_state
from descent_lease.core.limits import MAX_TRAIL_LENGTH, MAX_TRAIL_POINTS
from descent_lease.core.messages import Command
from descent_lease.core.state.events import Moved
from descent_lease.core.views.entity import Entity, Hold
from descent_lease.core.views.scene import LiveScene


@final
class Lease(Hold):
    def __init__(self, entity: Entity, scene: LiveScene, holder: Connection) -> None:
        super().__init__(holder)
        self.state = State.FREE
        self.entity = entity
        self.scene = scene
        self.anchor_x: i64 = entity.x
        self.anchor_y: i64 = entity.y
        # This is x, y, x, y and so on: the anchor, and then each position that was published.
        self._trail = vec[i64]([entity.x, entity.y])
        self._walked: i64 = 0
        self.granted_spec = entity.spec
        self.drop: Drop | None = None
        self.path: Path = []  # It is set when the drop has been checked against the walls.
        self.reviewed_at = 0  # This is the tick on which it last went to review.
        self.waiters: set[Connection] = set()  # They have messages that wait for its drop.

    def advance(self, action: Action) -> None:
        """Change the state, or raise IllegalTransition."""
        self.state = next_state(self.state, action)
        self.in_review = self.state is State.IN_REVIEW
        if self.state is not State.SAVING:
            self.shown_in_review = self.in_review

    def is_being_saved(self) -> bool:
        return self.state is State.DROPPED or self.state is State.SAVING

    def is_at_anchor(self) -> bool:
        return self.entity.x == self.anchor_x and self.entity.y == self.anchor_y

    def move_to(self, x: i64, y: i64) -> None:
        # An anchor outside the scene is not clamped, or the drag could not be cancelled.
        if x != self.anchor_x or y != self.anchor_y:
            x = min(max(x, 0), self.scene.width)
            y = min(max(y, 0), self.scene.height)
        entity = self.entity
        if x != entity.x or y != entity.y:
            entity.x, entity.y = x, y
            self._extend_trail(x, y)
            self.scene.broadcaster.moved(entity)

    def _extend_trail(self, x: i64, y: i64) -> None:
        length = len(self._trail)
        if length > 2 * MAX_TRAIL_POINTS or self._walked > MAX_TRAIL_LENGTH:
            self._trail[length - 2] = x
            self._trail[length - 1] = y
        else:
            dx, dy = x - self._trail[length - 2], y - self._trail[length - 1]
            self._walked += max(dx, -dx) + max(dy, -dy)
            self._trail = append(append(self._trail, x), y)

    def flat_trail(self) -> vec[i64]:
        return self._trail[:]

    def trail(self) -> Path:
        flat = self._trail
        return [(int(flat[at]), int(flat[at + 1])) for at in range(0, len(flat), 2)]

    def moved_along(self, path: Path, approved_by: str | None) -> Moved:
        (from_x, from_y), (x, y) = path[0], path[-1]
        id, walked = self.entity.spec.id, is_bound_by_walls(self.holder) or None
        return Moved(id, from_x, from_y, x, y, self.scene.id, path, approved_by, walked)


@final
class Drop:
    """Leases that one Release let go of. They are saved, reviewed or returned together."""

    def __init__(self, leases: list[Lease], release: Command) -> None:
        self.leases = leases  # The first is the one that the Release named.
        self.release: Command | None = release  # It is None once it has been answered.
        self.id = ""  # It is given one when it goes to review.
