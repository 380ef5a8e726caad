"""What the docs say that a viewer may see and do, worked out from nothing at every call.

It covers entities of one square, in daylight, among plain walls and doors.
"""

import math
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise

from descent_lease.wire.client_codec import EntityState
from tests.support.bench_room import key


def _side(a, b, c):
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


@lru_cache(2**18)
def touches(a, b, c, d):
    """Whether the segments ab and cd share a point."""
    if _side(a, b, c) * _side(a, b, d) > 0 or _side(c, d, a) * _side(c, d, b) > 0:
        return False
    return all(
        min(a[i], b[i]) <= max(c[i], d[i]) and min(c[i], d[i]) <= max(a[i], b[i]) for i in (0, 1)
    )


def _is_clear(walls, start, end, may_lie_on):
    return not any(
        wall.door != "open"
        and touches(start, end, wall[:2], wall[2:4])
        and not any(touches(point, point, wall[:2], wall[2:4]) for point in may_lie_on)
        for wall in walls
    )


def is_walkable(scene, path):
    solid = [wall for wall in scene.walls if wall.move]
    return all(_is_clear(solid, tuple(a), tuple(b), [tuple(a)]) for a, b in pairwise(path))


def until_wall(scene, route):
    """The route as far as the exact point at which it first meets a wall, or None if none does."""
    solid = [wall for wall in scene.walls if wall.move]
    for at, (start, end) in enumerate(pairwise(route)):
        if met := [wall for wall in solid if not _is_clear([wall], start, end, [start])]:
            share = min(_share_before(start, end, wall[:2], wall[2:4]) for wall in met)
            return [*route[: at + 1], _between(start, end, share)]
    return None


def _share_before(start, end, a, b):
    if closing := _side(a, b, start) - _side(a, b, end):
        return Fraction(_side(a, b, start), closing)
    axis = start[0] == end[0]
    return min(Fraction(each[axis] - start[axis], end[axis] - start[axis]) for each in (a, b))


def _between(start, end, share):
    return tuple(a + (b - a) * share for a, b in zip(start, end, strict=True))


def sees_the_end(room, viewer, scene, route):
    """Whether they see where a route ends. It is None at the very edge of their sight."""
    end, back = route[-1], min(1, 2 / math.dist(*route[-2:]))
    x, y = _between(end, route[-2], back)
    near = [(round(x) + dx, round(y) + dy) for dx in (-2, 0, 2) for dy in (-2, 0, 2)]
    there = room.scenes[scene]
    solid = [wall for wall in there.walls if wall.move]
    near = [each for each in near if _is_clear(solid, route[-2], each, [route[-2]])]
    theirs = eyes(room, viewer, scene)
    verdicts = {any(_in_sight(there, eye, each) for eye in theirs) for each in near}
    return verdicts.pop() if len(verdicts) == 1 else None


def _in_sight(scene, eye, point):
    start, opaque = (eye.x, eye.y), (wall for wall in scene.walls if wall.sight == "block")
    gap = (point[0] - eye.x) ** 2 + (point[1] - eye.y) ** 2
    in_range = eye.sight is None or (eye.sight > 0 and gap <= eye.sight**2)
    return in_range and _is_clear(opaque, start, point, (start, point))


def observes(room, viewer, spec):
    is_shared = room.settings.shared_sight and bool(spec.owners) and not spec.hidden
    return viewer in spec.owners or viewer in spec.observers or is_shared


def eyes(room, viewer, scene):
    return [spec for spec in room.scenes[scene].entities.values() if observes(room, viewer, spec)]


def scene_for(room, link):
    """The scene that a connection is given when it joins, or has to leave another."""
    wanted = link.connection.wanted_scene
    if link.gm:
        return wanted if wanted in room.scenes else "main"
    theirs = [spec for spec in room.entities() if observes(room, link.viewer, spec)]
    if any(spec.scene == wanted for spec in theirs):
        return wanted
    arrivals = [(room.arrivals[spec.id], spec.scene == "main", spec.scene) for spec in theirs]
    return max(arrivals)[2] if theirs else "main"


def sees(room, link, spec, shown_at, holds_it=False):
    if link.gm or observes(room, link.viewer, spec):
        return True
    if spec.hidden and link.viewer not in spec.visible_to:
        return False
    scene = room.scenes[spec.scene]
    if holds_it or not scene.fog:
        return True
    return any(_in_sight(scene, eye, shown_at) for eye in eyes(room, link.viewer, spec.scene))


def _is_open_to(viewer, spec):
    is_shared = spec.shared and (not spec.hidden or viewer in spec.visible_to)
    return not spec.locked and (viewer in spec.owners or is_shared)


def is_out_of_turn(room, spec):
    return room.settings.turn is not None and spec.id not in room.settings.turn


def may_hold(room, viewer, role, spec):
    if role != "player":
        return role == "gm" and not spec.locked
    return _is_open_to(viewer, spec) and not room.settings.paused and not is_out_of_turn(room, spec)


def view(room, link, scene, leases):
    """The mirror that a connection should have. `leases` are the room's, by entity."""
    states = {}
    for spec in room.scenes[scene].entities.values():
        lease = leases.get(spec.id)
        holder = lease and lease.holder
        x, y = (lease.entity.x, lease.entity.y) if lease else (spec.x, spec.y)
        if not sees(room, link, spec, (x, y), holder is link.connection):
            continue
        knows_all = link.gm or link.viewer in spec.owners
        could_move = link.role == "player" and _is_open_to(link.viewer, spec)
        states[spec.id] = EntityState(
            *(key(spec.id), x, y, holder and holder.key),
            name=spec.name,
            size=spec.size,
            sight=-1 if spec.sight is None else spec.sight,
            owners=list(map(key, spec.owners)),
            shared=spec.shared,
            hidden=spec.hidden,
            locked=spec.locked,
            in_review=bool(lease and lease.drop and lease.drop.id),
            holder_name=holder and holder.name,
            data=spec.data,
            out_of_turn=could_move and is_out_of_turn(room, spec),
            observed=not knows_all and observes(room, link.viewer, spec),
            observers=list(map(key, spec.observers)) if knows_all else [],
            visible_to=list(map(key, spec.visible_to)) if knows_all else [],
        )
    return states


def doors(room, scene):
    """Each wall's ends and the state of its door, as a GM knows them."""
    return [[wall[:4], wall.door] for wall in room.scenes[scene].walls]
