"""The entities that a viewer sees from, and the points at which an entity can be seen."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from descent_lease.core.codes import UNLIMITED_SIGHT
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.limits import SQUARE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.light import Lighting

# A giant's edge is looked at in no more places than this along each side.
_MOST_ALONG_A_SIDE: Final = 12


def sight_of(spec: EntitySpec) -> i64:
    return UNLIMITED_SIGHT if spec.sight is None else spec.sight


def is_in_range(sight: i64, dx: i64, dy: i64) -> bool:
    return sight == UNLIMITED_SIGHT or (sight > 0 and dx * dx + dy * dy <= sight * sight)


def is_in_party(spec: EntitySpec) -> bool:
    """Whether `shared_sight` lets everyone observe it."""
    return len(spec.owners) > 0 and not spec.hidden and spec.alias is None


def observes(viewer: str, spec: EntitySpec, shared_sight: bool) -> bool:
    """Whether a player always sees the entity, and sees from it."""
    return viewer in spec.owners or viewer in spec.observers or (shared_sight and is_in_party(spec))


@final
class Eyes:
    """Some entities, and the connections that see from all of them."""

    def __init__(self) -> None:
        self.connections = 0
        # This is each one's x, y, sight and darkvision, kept flat because every tick reads them.
        # An eye stays at the committed position, so dragging it through a wall reveals nothing.
        self._flat = vec[i64]()
        self.entities: dict[bytes, Entity] = {}

    def refresh(self) -> None:
        """Call after `entities`, or any of them, has changed."""
        flat = vec[i64]()
        for entity in self.entities.values():
            spec = entity.spec
            if spec.sight != 0:
                flat = append(append(flat, spec.x), spec.y)
                flat = append(append(flat, sight_of(spec)), spec.darkvision)
        self._flat = flat

    def see(self, grid: WallGrid, x: i64, y: i64, is_lit: bool) -> bool:
        flat = self._flat
        for at in range(0, len(flat), 4):
            eye_x, eye_y = flat[at], flat[at + 1]
            dx, dy = x - eye_x, y - eye_y
            in_range = is_in_range(flat[at + 2], dx, dy)
            in_range = in_range and (is_lit or is_in_range(flat[at + 3], dx, dy))
            if in_range and grid.can_see(eye_x, eye_y, x, y):
                return True
        return False

    def see_any(self, grid: WallGrid, targets: vec[i64]) -> bool:
        for at in range(0, len(targets), 3):
            if self.see(grid, targets[at], targets[at + 1], targets[at + 2] != 0):
                return True
        return False


def find_targets(entity: Entity, grid: WallGrid, lighting: Lighting | None) -> vec[i64]:
    """The points at which an entity can be seen where it is shown: x, y, and 1 if it is lit.

    They are its centre and, if it is large, the middles of the squares along its edge.
    """
    centre_x, centre_y, spec = entity.x, entity.y, entity.spec
    if spec.light:
        lighting = None
    targets = _add_target(vec[i64](), centre_x, centre_y, grid, lighting)
    size: i64 = spec.size
    span = size - SQUARE
    last = min((size - 1) // SQUARE, _MOST_ALONG_A_SIDE - 1)
    for column in range(last + 1 if last else 0):
        for row in range(last + 1):
            if 0 < column < last and 0 < row < last:
                continue
            x = centre_x - span // 2 + span * column // last
            y = centre_y - span // 2 + span * row // last
            # A part that reaches a wall, or pokes through one, must not give the rest away.
            if not grid.is_cut_off(centre_x, centre_y, x, y):
                targets = _add_target(targets, x, y, grid, lighting)
    return targets


def _add_target(
    targets: vec[i64], x: i64, y: i64, grid: WallGrid, lighting: Lighting | None
) -> vec[i64]:
    is_lit = lighting is None or lighting.is_lit(grid, x, y)
    return append(append(append(targets, x), y), 1 if is_lit else 0)
