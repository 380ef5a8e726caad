"""What a player could have seen, given that the record only roughly times each commit."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from descent_lease.core.codes import RELEASE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.eyes import find_targets
from descent_lease.core.views.light import Lighting
from descent_lease.load.dialect import Dialect, Place
from descent_lease.load.script import Attempt, Sitting
from descent_lease.load.terrain import Point


class _Stand(NamedTuple):
    """A place where a player's token may have been committed, from when and until when."""

    place: Point
    since: float
    until: float


class Sightlines:
    def __init__(self, sitting: Sitting, dialect: Dialect) -> None:
        self._plan = plan = sitting.plan
        self._specs = {dialect.key(id): spec for id, spec in plan.scene.entities.items()}
        self._tokens = {n: viewer.token for n, viewer in enumerate(plan.viewers) if viewer.token}
        self._stands = {
            player: list(_stands(token, player, sitting.attempts))
            for player, token in self._tokens.items()
        }
        self._lightings: dict[tuple[tuple[Point, int], ...], Lighting] = {}

    def could_see(self, viewer: int, place: Place, since: float, until: float) -> bool:
        """Whether the viewer may have seen the entity in that place at any time in that span."""
        (key, x, y), scene, grid = place, self._plan.scene, self._plan.grid
        spec = self._specs[key]
        if not scene.fog or viewer not in self._tokens or spec is self._tokens[viewer]:
            return True
        lighting = self._lighting(since, until) if scene.dark else None
        targets = find_targets(Entity(spec._replace(x=x, y=y)), grid, lighting)
        return any(
            targets[at + 2] and grid.can_see(*eye, targets[at], targets[at + 1])
            for eye in self._places(viewer, since, until)
            for at in range(0, len(targets), 3)
        )

    def _places(self, player: int, since: float, until: float) -> list[Point]:
        return [s.place for s in self._stands[player] if s.since <= until and s.until >= since]

    def _lighting(self, since: float, until: float) -> Lighting:
        """The fixed lights, and each torch in every place where it may have stood."""
        torches = tuple(
            (place, token.light)
            for player, token in self._tokens.items()
            if token.light
            for place in self._places(player, since, until)
        )
        if torches not in self._lightings:
            carried = [{"x": x, "y": y, "radius": radius} for (x, y), radius in torches]
            self._lightings[torches] = Lighting(self._plan.scene.lights + carried, [])
        return self._lightings[torches]


def _stands(token: EntitySpec, player: int, attempts: list[Attempt]) -> Iterator[_Stand]:
    place, since = (token.x, token.y), -math.inf
    for attempt in attempts:
        if attempt.drag.viewer != player or attempt.released_at is None:
            continue
        if attempt.finalised:
            yield _Stand(place, since, attempt.answers[RELEASE][0])
            place, since = attempt.drag.path[-1], attempt.released_at
        elif RELEASE not in attempt.answers:
            yield _Stand(attempt.drag.path[-1], attempt.released_at, math.inf)
    yield _Stand(place, since, math.inf)
