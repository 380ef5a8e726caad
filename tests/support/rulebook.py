"""docs/protocol.md as a slow, plain program: what the room must say and store.

It shares only data types and enumerations with the core. It keeps no masks, marks or grid, and
works out what a connection sees from nothing each time that it is asked.
"""

from collections import deque
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from descent_lease.core import codes
from descent_lease.wire.client_codec import Response, Revoked
from tests.support.bench_room import key

LEASE_TICKS = 40
MAX_LEASES = 256
NEVER = 2**53 - 1
DOOR_REACH = 1280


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


@lru_cache(2**16)
def is_clear(segments, start, end):
    return not any(touches(start, end, a, b) for a, b in segments)


def _opaque(walls):
    """Limited, one-way and proximity walls are left to the tests of the sight kernel."""
    return tuple((w[:2], w[2:4]) for w in walls if w.sight == "block" and w.door != "open")


def _solid(walls):
    return tuple((w[:2], w[2:4]) for w in walls if w.move and w.door != "open")


def _in_range(eye, x, y):
    return eye.sight is None or (
        eye.sight > 0 and (x - eye.x) ** 2 + (y - eye.y) ** 2 <= eye.sight**2
    )


def _can_reach(spec, walls, index):
    ax, ay, bx, by = walls[index][:4]
    dx, dy = bx - ax, by - ay
    along = min(max(Fraction((spec.x - ax) * dx + (spec.y - ay) * dy, dx * dx + dy * dy), 0), 1)
    gap = (ax + along * dx - spec.x) ** 2 + (ay + along * dy - spec.y) ** 2
    others = _opaque(walls[:index] + walls[index + 1 :])
    points = [(ax + dx * n // 16, ay + dy * n // 16) for n in range(1, 16)]
    return gap <= (spec.size // 2 + DOOR_REACH) ** 2 and any(
        _in_range(spec, *point) and is_clear(others, (spec.x, spec.y), point) for point in points
    )


class Ask(NamedTuple):
    link: Any
    verb: int | None  # None for a row of positions
    entity: str
    correlation: bytes = b""
    force: bool = False
    position: tuple[int, int] = (0, 0)


class Soon(NamedTuple):
    """Equal to any tick of the next 40: all that others are promised of a pinned lease."""

    now: int

    def __eq__(self, tick):
        return self.now < tick <= self.now + LEASE_TICKS


@dataclass(eq=False)
class Hold:
    entity: str
    link: Any
    trail: list  # the anchor first, and where it is shown last
    expires: int = 0
    state: str = "active"
    release: Ask | None = None
    waiting: list = field(default_factory=list)


class Change(NamedTuple):
    """A write: what the scene becomes, and whose moves it holds."""

    scene: Any
    holds: tuple = ()
    ordered: bool = True
    afresh: bool = False
    revokes: tuple | None = None


class Refusal(Exception):
    pass


class Rulebook:
    def __init__(self, scene, tick):
        self.tick = tick
        self.links = []
        self.holds = {}
        self.writing = None
        self._set_scene(scene.copy())
        self._queue = deque()
        self._resumed = deque()
        # What is expected of the room; the reader clears them.
        self.said = {}  # link: its messages, where "snapshot" stands for one
        self.verdicts = []
        self.dragged = set()  # entities with a row to send
        self.returned = set()

    def _set_scene(self, scene):
        self.scene = scene
        self._opaque, self._solid = _opaque(scene.walls), _solid(scene.walls)
        self._eyes = {}
        for spec in scene.entities.values():
            for owner in spec.owners:
                self._eyes.setdefault(owner, []).append(spec)

    # Sight

    def shown(self, entity):
        spec = self.scene.entities[entity]
        return self.holds[entity].trail[-1] if entity in self.holds else (spec.x, spec.y)

    def sees(self, link, entity):
        spec = self.scene.entities.get(entity)
        if spec is None:
            return False
        if link.gm or link.viewer in spec.owners:
            return True
        if spec.hidden:
            return False
        if not self.scene.fog or (entity in self.holds and self.holds[entity].link is link):
            return True
        at = self.shown(entity)
        return any(
            _in_range(eye, *at) and is_clear(self._opaque, (eye.x, eye.y), at)
            for eye in self._eyes.get(link.viewer, ())
        )

    def view(self, link):
        return [entity for entity in self.scene.entities if self.sees(link, entity)]

    # Input

    def join(self, link):
        self.links.append(link)
        self._say(link, "snapshot")

    def leave(self, link):
        self.links.remove(link)

    def command(self, link, verb, entity, correlation, force=False):
        self._hear(Ask(link, verb, entity, correlation, force))
        self._carry_on()

    def publish(self, link, rows):
        for entity, x, y in rows:
            self._hear(Ask(link, None, entity, position=(x, y)))

    def order(self, name, actor, *arguments):
        self._queue.append((name, actor, arguments))
        self._carry_on()

    def next_tick(self):
        self.tick += 1
        for hold in list(self.holds.values()):
            if hold.state == "active" and hold.expires == self.tick:
                self._revoke(hold, codes.EXPIRED)

    def end_write(self, stored=True):
        change, self.writing = self.writing, None
        for hold in change.holds:
            if stored:
                self._finalise(hold)
            elif change.ordered:
                hold.state = "review"
                self._resume(hold)
            else:
                self._reject(hold, codes.NOT_SAVED)
        if stored:
            self._apply(change)
        if change.ordered:
            self.verdicts.append(None if stored else "Unavailable")
        self._carry_on()

    # Commands

    def _say(self, link, message):
        if link in self.links:
            self.said.setdefault(link, []).append(message)

    def _answer(self, ask, rejection=0, **fields):
        blank = Response(ask.correlation, key(ask.entity), False, rejection, 0, None, *[0] * 4)
        self._say(ask.link, blank._replace(**fields) if fields else blank)

    def _confirm(self, ask, hold):
        x, y = hold.trail[-1]
        fields = {"holder": key(hold.link.viewer), "pinned": hold.state == "review", "x": x, "y": y}
        self._answer(ask, granted=True, expires_at_tick=hold.expires, **fields)

    def _waits(self, ask, hold):
        if hold is None or hold.state != "saving":
            return False
        if any(earlier.link is ask.link for earlier in hold.waiting):
            return True
        overrides = ask.verb == codes.REQUEST and ask.force and ask.link.gm
        if ask.verb is None or not self.sees(ask.link, ask.entity):
            return False
        return overrides or ask.link.viewer == hold.link.viewer

    def _hear(self, ask):
        hold = self.holds.get(ask.entity)
        is_holder = hold is not None and hold.link is ask.link
        if ask.link not in self.links:
            pass
        elif self._waits(ask, hold):
            hold.waiting.append(ask)
        elif ask.verb is None:
            if is_holder and hold.state == "active":
                self._drag(hold, *ask.position)
        elif not self.sees(ask.link, ask.entity):
            self._answer(ask, codes.UNKNOWN_ENTITY)
        elif ask.verb == codes.REQUEST:
            self._request(ask, hold)
        elif not is_holder:
            self._answer(ask, codes.NOT_HOLDER)
        elif hold.state == "review":
            self._confirm(ask, hold)
        elif ask.verb == codes.RENEW:
            hold.expires = self.tick + LEASE_TICKS
            self._confirm(ask, hold)
        else:
            hold.state, hold.release = "saving", ask
            if hold.trail[-1] == hold.trail[0]:
                self._finalise(hold)
            else:
                self._queue.append(hold)

    def _drag(self, hold, x, y):
        if (x, y) != hold.trail[0]:
            x, y = min(max(x, 0), self.scene.width), min(max(y, 0), self.scene.height)
        if (x, y) != hold.trail[-1]:
            hold.trail.append((x, y))
            self.dragged.add(hold.entity)

    def _request(self, ask, hold):
        link, spec = ask.link, self.scene.entities[ask.entity]
        taken = hold is not None and hold.link.viewer != link.viewer
        if self.scene.paused and not link.gm:
            self._answer(ask, codes.PAUSED)
        elif spec.locked:
            self._answer(ask, codes.LOCKED)
        elif not link.gm and (ask.force or not (link.viewer in spec.owners or spec.shared)):
            self._answer(ask, codes.FORBIDDEN)
        elif taken and not ask.force:
            until = hold.expires if hold.state == "active" else Soon(self.tick)
            self._answer(ask, codes.HELD, holder=key(hold.link.viewer), expires_at_tick=until)
        elif not taken and sum(h.link is link for h in self.holds.values()) >= MAX_LEASES:
            self._answer(ask, codes.TOO_MANY)
        else:
            if taken:
                self._revoke(hold, codes.FORCED)
            hold = self.holds.setdefault(spec.id, Hold(spec.id, link, [(spec.x, spec.y)]))
            if hold.link is not link:
                self._say(hold.link, Revoked(key(spec.id), codes.FORCED, *hold.trail[0]))
            hold.link, hold.state, hold.expires = link, "active", self.tick + LEASE_TICKS
            self._confirm(ask, hold)

    # How leases end

    def _resume(self, hold):
        self._resumed += hold.waiting
        hold.waiting = []

    def _end(self, hold):
        del self.holds[hold.entity]
        self.dragged.discard(hold.entity)
        self._resume(hold)

    def _finalise(self, hold):
        if hold.release is None:
            self._say(hold.link, Revoked(key(hold.entity), codes.FINALISED, *hold.trail[0]))
        else:
            x, y = hold.trail[-1]
            self._answer(hold.release, codes.NOT_HOLDER, finalised=True, x=x, y=y)
        self.returned.discard(hold.entity)
        self._end(hold)

    def _revoke(self, hold, reason):
        self._say(hold.link, Revoked(key(hold.entity), reason, *hold.trail[0]))
        if hold.release is not None:
            self._resumed.append(hold.release)
        self.returned.add(hold.entity)
        self._end(hold)

    def _reject(self, hold, rejection):
        release, hold.release = hold.release, None
        self._revoke(hold, codes.FORCED)
        self._answer(release, rejection)

    # The order of writes

    def _carry_on(self):
        while self._resumed or (self._queue and self.writing is None):
            if self._resumed:
                self._hear(self._resumed.popleft())
            elif isinstance(self._queue[0], Hold):
                self._start_moves()
            else:
                name, actor, arguments = self._queue.popleft()
                try:
                    self.writing = getattr(self, f"_{name}")(actor, *arguments)
                except Refusal as refusal:
                    self.verdicts.append(str(refusal))
                else:
                    if self.writing is None:
                        self.verdicts.append(None)

    def _is_walkable(self, trail):
        return is_clear(self._solid, trail[0], trail[-1]) or all(
            is_clear(self._solid, *step) for step in pairwise(trail)
        )

    def _start_moves(self):
        moves = []
        while self._queue and isinstance(self._queue[0], Hold):
            hold = self._queue.popleft()
            if self.holds.get(hold.entity) is not hold:
                continue
            if hold.link.gm:
                moves.append(hold)
            elif not self._is_walkable(hold.trail):
                self._reject(hold, codes.BLOCKED)
            elif self.scene.review:
                hold.state, hold.expires = "review", NEVER
                self._confirm(hold.release, hold)
                hold.release = None
                self._resume(hold)
            else:
                moves.append(hold)
        if moves:
            self.writing = self._moves(moves)._replace(ordered=False)

    def _moves(self, holds):
        scene = self.scene.copy()
        for hold in holds:
            x, y = hold.trail[-1]
            scene.entities[hold.entity] = scene.entities[hold.entity]._replace(x=x, y=y)
        return Change(scene, tuple(holds))

    def _apply(self, change):
        before, after = self.scene, change.scene
        viewer, tokens_before = change.revokes or (None, 0)
        for hold in list(self.holds.values()):
            link, spec = hold.link, after.entities.get(hold.entity)
            if (
                change.afresh
                or spec is None
                or spec.locked
                or (spec.x, spec.y) != hold.trail[0]
                or (after.paused and not before.paused)
                or (hold.state == "review" and not after.review)
                or (link.viewer == viewer and link.issued_at <= tokens_before)
                or not (link.gm or link.viewer in spec.owners or (spec.shared and not spec.hidden))
            ):
                self._revoke(hold, codes.FORCED)
        for entity in list(self.returned):
            old, new = before.entities.get(entity), after.entities.get(entity)
            if change.afresh or not old or not new or (old.x, old.y) != (new.x, new.y):
                self.returned.discard(entity)
        self._set_scene(after)
        for link in list(self.links):
            if change.afresh:
                self._say(link, "snapshot")
            elif link.viewer == viewer and link.issued_at <= tokens_before:
                self.leave(link)

    # Orders. Each returns its write, or None if it needs none.

    def _changed(self, **fields):
        scene = replace(self.scene, **fields)
        return None if scene == self.scene else Change(scene)

    def _spec(self, entity):
        if entity not in self.scene.entities:
            raise Refusal("NotFound")
        return self.scene.entities[entity]

    def _change_settings(self, actor, settings):
        return self._changed(**settings)

    def _put_entity(self, actor, spec):
        return self._changed(entities=self.scene.entities | {spec.id: spec})

    def _change_entity(self, actor, entity, changes):
        change = self._put_entity(actor, self._spec(entity)._replace(**changes))
        if change is None and "x" in changes and entity in self.holds:
            self._revoke(self.holds[entity], codes.FORCED)
        return change

    def _remove_entity(self, actor, entity):
        gone = self._spec(entity)
        return self._changed(entities={i: e for i, e in self.scene.entities.items() if e != gone})

    def _undo_move(self, actor, move):
        spec = self.scene.entities.get(move["entity"])
        if spec is None or (spec.x, spec.y) != (move["x"], move["y"]):
            raise Refusal("Conflict")
        return self._put_entity(actor, spec._replace(x=move["from_x"], y=move["from_y"]))

    def _replace_walls(self, actor, walls):
        return self._changed(walls=walls)

    def _change_wall(self, actor, index, changes):
        walls = list(self.scene.walls)
        if index >= len(walls):
            raise Refusal("NotFound")
        walls[index] = walls[index]._replace(**changes)
        return self._changed(walls=tuple(walls))

    def _work_door(self, actor, index, changes):
        walls = self.scene.walls
        if index >= len(walls):
            raise Refusal("NotFound")
        workable = walls[index].door in ("open", "closed") and not walls[index].secret
        near = any(_can_reach(spec, walls, index) for spec in self._eyes.get(actor, ()))
        if self.scene.paused or not workable or not near:
            raise Refusal("Forbidden")
        return self._change_wall(actor, index, changes)

    def _replace_scene(self, actor, scene, kept):
        return Change(scene.copy(), afresh=True)

    def _check_out(self, actor, seq, scene):
        return Change(scene.copy(), afresh=True)

    def _end_lease(self, actor, entity):
        if entity not in self.holds:
            raise Refusal("NotFound")
        self._revoke(self.holds[entity], codes.FORCED)

    def _approve_move(self, actor, entity, x, y):
        hold = self.holds.get(self._spec(entity).id)
        if hold is None or hold.state != "review" or hold.trail[-1] != (x, y):
            raise Refusal("Conflict")
        hold.state = "saving"
        return self._moves([hold])

    def _revoke_viewer(self, actor, viewer, now):
        issued = [link.issued_at for link in self.links if link.viewer == viewer]
        return Change(self.scene, revokes=(viewer, max([now, *issued])))
