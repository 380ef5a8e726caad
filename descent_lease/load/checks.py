"""Judges a room's record after the run. Each check reports only what the record proves."""

import math
from collections import defaultdict
from itertools import combinations
from typing import Any, NamedTuple

from descent_lease.core.codes import RELEASE, REQUEST
from descent_lease.core.data import Json
from descent_lease.core.limits import LEASE_TICKS
from descent_lease.load.dialect import Dialect, Place
from descent_lease.load.plan import CANARY_NAME
from descent_lease.load.script import Attempt, Sitting
from descent_lease.load.sightlines import Sightlines


def double_grants(attempts: list[Attempt]) -> int:
    """Pairs of viewers who had both been granted an entity, and neither released nor expired."""
    by_entity = defaultdict(list)
    for attempt in attempts:
        if attempt.granted:
            by_entity[attempt.drag.entity].append(attempt)
    return sum(_overlap(a, b) for held in by_entity.values() for a, b in combinations(held, 2))


def _overlap(a: Attempt, b: Attempt) -> bool:
    (a_heard, a_grant), (b_heard, b_grant) = a.answers[REQUEST], b.answers[REQUEST]
    return (
        a.drag.viewer != b.drag.viewer
        and max(a_heard, b_heard) < min(a.released_at or math.inf, b.released_at or math.inf)
        and abs(a_grant.expires_at_tick - b_grant.expires_at_tick) < LEASE_TICKS
    )


def lost_moves(attempts: list[Attempt], timeline: list[Json]) -> int:
    """Drops answered as saved that are not on the timeline, or were kept at another place."""
    stored = {(e["entity"], e["x"], e["y"]) for e in timeline if e["kind"] == "moved"}
    lost = 0
    for attempt in attempts:
        if attempt.finalised:
            end, (_, answer) = attempt.drag.path[-1], attempt.answers[RELEASE]
            lost += (answer.x, answer.y) != end or (attempt.drag.entity, *end) not in stored
    return lost


def canary_leaks(sitting: Sitting, dialect: Dialect) -> int:
    """Players whose bytes hold a hidden entity's id or name, in a message of any kind."""
    hidden = [spec.id for spec in sitting.plan.scene.entities.values() if spec.hidden]
    secrets = [CANARY_NAME.encode(), *map(dialect.key, hidden)]
    leaks = 0
    for viewer, seat in zip(sitting.plan.viewers, sitting.seats, strict=True):
        if viewer.role == "player":
            received = b"".join(seat.link.messages)
            leaks += any(secret in received for secret in secrets)
    return leaks


class Observed(NamedTuple):
    rows: int  # published positions that reached a connection, the holder's own included
    delays: list[float]  # from a holder's send to each other viewer's read
    sight_leaks: int


def observe(
    sitting: Sitting, dialect: Dialect, window: tuple[float, float], sight_stride: int
) -> Observed:
    """Mirror the world as each connection heard it, and test every nth place for a leak."""
    published: dict[Place, tuple[float, int]] = {}
    for attempt in sitting.attempts:
        if attempt.granted:
            key = dialect.key(attempt.drag.entity)
            for point, sent in zip(attempt.drag.path, attempt.sent[1:], strict=False):
                published.setdefault((key, *point), (sent, attempt.drag.viewer))
    (opens, closes), sightlines = window, Sightlines(sitting, dialect)
    decoded: dict[bytes, Any] = {}
    rows = places_heard = sight_leaks = 0
    delays = []
    for index, seat in enumerate(sitting.seats):
        mirror: dict[bytes, Place] = {}
        news = dialect.replay(seat.link.messages, decoded)
        for heard, (places, gone) in zip(seat.link.times, news, strict=True):
            for key in gone:
                mirror.pop(key, None)
            for place in places:
                known = mirror.get(place[0])
                if known == place:
                    continue
                mirror[place[0]] = place
                sent, holder = published.get(place, (-math.inf, index))
                if opens <= sent < closes:
                    rows += 1
                    # One that has just come into view may have stood there for a while.
                    if known and holder != index:
                        delays.append(heard - sent)
                places_heard += 1
                if places_heard % sight_stride == 0:
                    sight_leaks += not sightlines.could_see(index, place, sent, heard)
    return Observed(rows, delays, sight_leaks)
