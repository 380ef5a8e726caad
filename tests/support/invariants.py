"""What must always be true of a room, judged from the bytes that it sends and what it stores.

The judge does not predict what the room will do. It keeps what each connection has been told, and
the room as stored, and checks each message and write against those. It reads the room's lease
table only to learn where dragged entities are shown and by what trail, since a holder who has left
is told nothing.
"""

import math
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any, NamedTuple

from descent_lease.core import codes
from descent_lease.core.leases.rules import State
from descent_lease.core.state.apply import apply
from descent_lease.core.state.events import BulkEvent, Moved
from descent_lease.wire.client_codec import Delta, Positions, Response, Revoked, Snapshot
from descent_lease.wire.generated.LeaseEndCause import LeaseEndCause
from tests.support import sight
from tests.support.bench_room import id_of
from tests.support.mirror import Mirror, plain

ONE_HOLDER = "an entity has one holder, who is told before the next grant"
ON_ITS_TICK = "a lease ends on exactly its tick"
ANSWERED = "every command is answered once, in order for each entity"
HAS_THE_RIGHT = "only someone with the right holds or moves an entity"
AS_DRAGGED = "a drop ends at the last position that was published before its Release"
TRUE_MIRROR = "a connection knows just what it may see, in the right scene"
ONLY_NEWS = "a connection is sent only news, once a tick"
WHOLE_STEP = "a step is stored whole, and its events are consecutive"
STORED_FIRST = "nothing is acknowledged before it is stored"
WALKABLE = "a player's stored move has a walkable path"
WHOLE_GROUP = "a group drop is all or nothing"
BLIND = "a move ends just short of an unseen wall, and one in plain sight blocks it"
AS_JUDGED = "an approval stores the very path that was judged"
TRUE_CAUSE = "a LeaseRevoked has a true cause"

LEASE_TICKS, TICK_HZ = 40, 20
# A blind move ends a sixteenth of a square short of its wall, give or take some rounding.
JUST_SHORT = 80
CAUSE_NAMES = {value: name for name, value in vars(LeaseEndCause).items() if name[0] != "_"}
SAVED_CAUSES = (codes.CAUSE_SAVED, codes.CAUSE_APPROVED, codes.CAUSE_STOPPED_SHORT)


def require(condition, invariant, *evidence):
    if not condition:
        raise AssertionError(f"broken: {invariant}: " + " ".join(map(str, evidence)))


class Asked(NamedTuple):
    """A command that has not been answered yet."""

    number: int
    verb: int
    group: list  # The first is the entity that it names.
    force: bool
    rows: dict  # For each of those, this is the number and position of the last row before it.


@dataclass
class Belief:
    """A lease, as its holder has been told of it."""

    link: Any
    anchor: Any  # This is the entity as it was stored at the grant.
    since: int  # This is the number of the command that was last granted.
    at: tuple | None  # It was shown here then. None means that the holder was not told.
    expires_at: int
    review: list | None = None  # These entities are under review together.


class Judge:
    def __init__(self, world, stored, counts=None):
        self.room = stored  # This is the room as the store has confirmed it.
        self.order = None  # This is the latest order that the room has planned.
        self.is_shutting_down = False
        self.mirrors = {}
        self.beliefs = {}
        self.counts = Counter() if counts is None else counts
        self._world = world
        self._numbers = count(1)
        self._unanswered = {}
        self._rows = {}
        self._walls = {}
        self._gms = set()
        self._latest = {}  # This is the room's latest lease on each entity, even if it has ended.
        self._saved = {}  # These are the moves of the group whose answer comes next.
        # These are set while the room is hearing the outcome of a write.
        self._before = self._kept = self._lost = None
        # These are about the current tick.
        self._leases = {}
        self._changed_hands = set()
        self._heard = set()

    # What clients do

    def joining(self, link):
        self.mirrors[link], self._unanswered[link], self._rows[link] = Mirror(), {}, {}
        if link.gm:
            self._gms.add(link.viewer)

    def left(self, link):
        del self.mirrors[link], self._unanswered[link], self._rows[link]
        self.beliefs = {id: each for id, each in self.beliefs.items() if each.link is not link}

    def asking(self, link, verb, entity, correlation, force=False, together=()):
        group = list(dict.fromkeys([entity, *together]))
        rows = {id: self._rows[link].get(id, (0, None)) for id in group}
        self._unanswered[link][correlation] = Asked(next(self._numbers), verb, group, force, rows)

    def publishing(self, link, rows):
        for entity, x, y in rows:
            self._rows[link][entity] = next(self._numbers), (x, y)

    def check_all_answered(self):
        require(not any(self._unanswered.values()), ANSWERED, self._unanswered)

    # Writes

    def check_write(self, write):
        require(write.first_seq == self.room.seq + 1, WHOLE_STEP, write)
        for step in write.steps:
            for event in step.events:
                if isinstance(event, Moved) and event.path is not None:
                    self._check_move(step.viewer, event)

    def _check_move(self, viewer, move):
        room, path = self.room, list(move.path)
        spec = room.entity(move.entity)
        require((path[0], path[-1]) == ((spec.x, spec.y), (move.x, move.y)), WALKABLE, move)
        if viewer not in self._gms:
            require(sight.is_walkable(room.scenes[spec.scene], path), WALKABLE, move)
            require(sight.may_hold(room, viewer, "player", spec), HAS_THE_RIGHT, move)
            require(room.settings.review == bool(move.approved_by), HAS_THE_RIGHT, move)
            self.counts["paths round a wall"] += len(path) > 2
        if move.approved_by and self.order.paths:
            judged, stop_at = self.order.paths[move.entity], self.order.stop_at
            if stop_at is None:
                require(path == judged, AS_JUDGED, move, judged)
            elif move.entity == self.order.entities[0]:
                require(path[-1] == stop_at, AS_JUDGED, move, stop_at)
            else:
                require(path[:-1] == judged[: len(path) - 1], AS_JUDGED, move, judged)

    @contextmanager
    def write_ending(self, write, stored):
        """Tell the room of the outcome within this block."""
        self._before = self.room
        if stored:
            self._kept, self.room = write, after(self.room, write)
        else:
            self._lost = write
        yield
        self._before = self._kept = self._lost = None
        for id, belief in self.beliefs.items():
            spec, link = self.room.entity(id), belief.link
            is_in_place = spec and _place(spec) == _place(belief.anchor)
            may_hold = is_in_place and sight.may_hold(self.room, link.viewer, link.role, spec)
            require(may_hold, HAS_THE_RIGHT, link, "still holds", spec)
            require(self.room.settings.review or not belief.review, HAS_THE_RIGHT, belief)

    # Messages

    def sent(self, link, message):
        if isinstance(message, Response):
            self._check_answer(link, message)
        elif isinstance(message, Revoked):
            self._check_revoked(link, message)
        elif isinstance(message, Snapshot):
            self._check_snapshot(link, message)
        else:
            self._check_news(link, message)
        self.mirrors[link].take(message)

    def _check_answer(self, link, answer):
        id, asked = id_of(answer.entity), self._unanswered[link].pop(answer.correlation, None)
        require(asked and asked.group[0] == id, ANSWERED, link, "did not ask for", answer)
        if not answer.granted and answer.rejection == codes.NOT_READY:
            require(self.is_shutting_down, ANSWERED, answer)
            return
        earlier = [each for each in self._unanswered[link].values() if each.number < asked.number]
        require(all(each.group[0] != id for each in earlier), ANSWERED, asked, "overtook", earlier)
        if answer.granted:
            self._latest[id] = self._table()[id]
            self._check_grant(link, id, asked, answer)
        elif answer.finalised:
            self._check_saved(self._end(link, id), asked, (answer.x, answer.y))
            self._check_group_saved(link, asked)
        else:
            self.counts[f"rejected: {codes.REJECTION_NAMES[answer.rejection]}"] += 1
            if asked.verb == codes.RELEASE:
                held = [self.beliefs.get(each) for each in asked.group]
                for belief in (each for each in held if each and each.link is link):
                    dropped = any(belief.anchor.id in each.group for each in earlier)
                    require(belief.review or dropped, WHOLE_GROUP, belief, "outlived", asked)

    def _check_grant(self, link, id, asked, grant):
        spec, tick = self.room.entity(id), self._world.tick
        require(spec and spec.scene == self.mirrors[link].scene, HAS_THE_RIGHT, link, grant)
        require(sight.may_hold(self.room, link.viewer, link.role, spec), HAS_THE_RIGHT, link, spec)
        belief, at = self.beliefs.get(id), (grant.x, grant.y)
        if belief is None:
            require(asked.verb == codes.REQUEST, ONE_HOLDER, link, "held nothing", grant)
            belief = self.beliefs[id] = Belief(link, spec, asked.number, at, 0)
            self._changed_hands.add(id)
        require(belief.link is link, ONE_HOLDER, link, "was granted", belief)
        require(self._dragged_to(belief, asked) in (at, None), AS_DRAGGED, belief, asked, grant)
        if not grant.pinned:
            require(grant.expires_at_tick == tick + LEASE_TICKS, ON_ITS_TICK, grant)
            self._withdraw(belief)
            belief.expires_at = grant.expires_at_tick
        elif not belief.review:
            require(asked.verb == codes.RELEASE and not link.gm, HAS_THE_RIGHT, asked, grant)
            for each in asked.group:
                member = self.beliefs.get(each)
                require(member and member.link is link and not member.review, WHOLE_GROUP, asked)
                member.at, member.review = self._dragged_to(member, asked), asked.group
            self._check_paths(self.room, link, asked.group)
        belief.since, belief.at = asked.number, at

    def _withdraw(self, belief):
        """Picking up one entity of a group under review sets the others running again."""
        for member in filter(None, map(self.beliefs.get, belief.review or ())):
            member.review, member.at = None, None
            member.expires_at = self._world.tick + LEASE_TICKS

    def _dragged_to(self, belief, asked):
        anchor = belief.anchor
        number, row = asked.rows[anchor.id]
        if belief.review or belief.at is None or number < belief.since:
            return belief.at
        if row == (anchor.x, anchor.y):
            return row
        scene = self.room.scenes[anchor.scene]
        return min(max(row[0], 0), scene.width), min(max(row[1], 0), scene.height)

    def _release_of(self, belief):
        releases = (
            each
            for each in self._unanswered[belief.link].values()
            if each.verb == codes.RELEASE and belief.anchor.id in each.group
        )
        return next((each for each in releases if each.number > belief.since), None)

    def _end(self, link, id):
        belief = self.beliefs.pop(id, None)
        require(belief and belief.link is link, ONE_HOLDER, link, "did not hold", id)
        return belief

    def _check_saved(self, belief, release, at):
        spec = self.room.entity(belief.anchor.id)
        require((spec.x, spec.y) == at, STORED_FIRST, at, spec)
        if release is not None:
            lease, dropped_at = self._latest[spec.id], self._dragged_to(belief, release)
            require(at == _path_of(lease)[-1], STORED_FIRST, belief, release)
            require(dropped_at in (lease.trail()[-1], None), AS_DRAGGED, belief, release)
            is_unmoved = _place(spec) == _place(belief.anchor)
            self._saved[spec.id] = not is_unmoved

    def _check_group_saved(self, link, release):
        saved, self._saved = self._saved, {}
        require(saved.keys() == set(release.group), WHOLE_GROUP, release, saved)
        self._check_paths(self._before if any(saved.values()) else self.room, link, release.group)
        if moved := {id for id, has_moved in saved.items() if has_moved}:
            steps = [{move.entity for move in step.events} for step in self._kept.steps]
            require(moved in steps, WHOLE_GROUP, release, self._kept)
            self.counts["groups acknowledged" if len(moved) > 1 else "moves acknowledged"] += 1

    def _check_revoked(self, link, revoked):
        belief, cause = self._end(link, id_of(revoked.entity)), revoked.cause
        release, anchor = self._release_of(belief), belief.anchor
        self.counts[f"ended: {CAUSE_NAMES[cause]}"] += 1
        if cause == codes.CAUSE_EXPIRED:
            on_time = belief.expires_at == self._world.tick and not belief.review
            require(on_time and revoked.reason == codes.EXPIRED, ON_ITS_TICK, belief, revoked)
        else:
            reason = codes.FINALISED if cause in SAVED_CAUSES else codes.FORCED
            is_true = revoked.reason == reason and self._is_true(cause, belief, release)
            require(is_true, TRUE_CAUSE, CAUSE_NAMES[cause], belief, revoked)
        require((revoked.anchor_x, revoked.anchor_y) == (anchor.x, anchor.y), TRUE_CAUSE, revoked)
        if cause == codes.CAUSE_OTHER_CONNECTION:
            self._withdraw(belief)
        if cause in SAVED_CAUSES:
            at = revoked.x, revoked.y
            self._check_saved(belief, release if cause == codes.CAUSE_SAVED else None, at)
            lease = self._latest[anchor.id]
            is_as_judged = at == _path_of(lease)[-1] and belief.at in (lease.trail()[-1], None)
            require(cause != codes.CAUSE_APPROVED or is_as_judged, AS_JUDGED, belief)

    def _is_true(self, cause, belief, release):
        room, link, anchor = self.room, belief.link, belief.anchor
        spec, group = room.entity(anchor.id), belief.review or [anchor.id]
        is_here = spec and spec.scene == anchor.scene
        is_seen = is_here and sight.sees(room, link, spec, (spec.x, spec.y))
        ordered = self.order and not set(group).isdisjoint(self.order.entities) and self.order.kind
        rivals = [
            (other, asked)
            for other, unanswered in self._unanswered.items()
            for asked in unanswered.values()
            if other is not link and asked.verb == codes.REQUEST and asked.group == [anchor.id]
        ]
        match cause:
            case codes.CAUSE_SAVED:
                return release
            case codes.CAUSE_APPROVED | codes.CAUSE_STOPPED_SHORT:
                return belief.review and ordered == "approve"
            case codes.CAUSE_OVERRIDDEN:
                return ordered == "override" or any(o.gm and asked.force for o, asked in rivals)
            case codes.CAUSE_REFUSED:
                return belief.review and ordered in ("refuse", "override")
            case codes.CAUSE_PAUSED:
                return self._kept and room.settings.paused and not self._before.settings.paused
            case codes.CAUSE_TURN:
                return not link.gm and sight.is_out_of_turn(room, anchor)
            case codes.CAUSE_OTHER_CONNECTION:
                return any(other.viewer == link.viewer for other, _ in rivals)
            case codes.CAUSE_ENTITY_MOVED:
                return is_seen and (_place(spec) != _place(anchor) or ordered == "batch")
            case codes.CAUSE_ENTITY_EDITED:
                return is_seen and not sight.may_hold(room, link.viewer, link.role, spec)
            case codes.CAUSE_ENTITY_GONE:
                return not is_seen
            case codes.CAUSE_SCENE:
                has_travelled = spec and not is_here and sight.sees(room, link, spec, (-9, -9))
                return self._kept and (has_travelled or self._must_leave(link, anchor.scene))
            case codes.CAUSE_REVIEW_OFF:
                return belief.review and not room.settings.review
            case codes.CAUSE_ACCESS_REVOKED:
                return self._kept and any(each.id == link.viewer for each in self._kept.viewers)
            case codes.CAUSE_BLOCKED:
                return release and any(self._is_blocked(link, id) for id in release.group)
            case codes.CAUSE_NOT_SAVED:
                return release and self._lost
            case codes.CAUSE_GROUP:
                releases = (each.group for each in self._unanswered[link].values())
                return any(anchor.id in each and len(each) > 1 for each in (group, *releases))
            case codes.CAUSE_SHUTDOWN:
                return belief.review and self.is_shutting_down
        return False

    def _ways_to_a_wall(self, room, link, id):
        """The trail and the straight line, each as far as a wall, and whether the holder sees that.

        There are none if either can be walked.
        """
        lease = self._latest[id]
        scene, trail = room.scenes[lease.scene.id], lease.trail()
        ways = [sight.until_wall(scene, route) for route in (trail, [trail[0], trail[-1]])]
        if link.gm or None in ways:
            return []
        if not scene.fog or scene.map == "open":
            return [(way, True) for way in ways]
        return [(way, sight.sees_the_end(room, link.viewer, lease.scene.id, way)) for way in ways]

    def _is_blocked(self, link, id):
        ways = self._ways_to_a_wall(self.room, link, id)
        return ways and all(is_seen is not False for _, is_seen in ways)

    def _check_paths(self, room, link, group):
        """Judge where a drop that was not blocked is to end, in the room as it was at the drop."""
        leases, cuts = [self._latest[id] for id in group], []
        for id, lease in zip(group, leases, strict=True):
            if ways := self._ways_to_a_wall(room, link, id):
                unseen = [way for way, is_seen in ways if not is_seen]
                require(unseen, BLIND, "it was in plain sight", ways)
                cuts.append((lease.path, unseen))
        if not cuts:
            require(
                all(_path_of(each)[-1] == each.trail()[-1] for each in leases), AS_DRAGGED, group
            )
            return
        self.counts["groups cut short" if len(group) > 1 else "moves cut short"] += 1
        # One of them has reached its wall, and none has gone further than that one.
        furthest = max(_length(_path_of(lease)) for lease in leases)
        at_a_wall = [
            path
            for path, ways in cuts
            if any(math.dist(path[-1], way[-1]) <= JUST_SHORT for way in ways)
        ]
        require(any(furthest <= _length(path) + 2 for path in at_a_wall), BLIND, cuts, furthest)

    def _must_leave(self, link, id):
        """Whether the step that was just stored gives reason for a new snapshot."""
        old, new = self._before.scenes[id], self.room.scenes.get(id)
        if new is None or (old.width, old.height) != (new.width, new.height):
            return True
        if any(isinstance(event, BulkEvent) for step in self._kept.steps for event in step.events):
            return True
        return not link.gm and not sight.eyes(self.room, link.viewer, id)

    # Mirrors

    def _table(self):
        return {lease.entity.spec.id: lease for lease in self._world.leases.all()}

    def _check_snapshot(self, link, snapshot):
        room, watched = self.room, self.mirrors[link].scene
        if watched is not None:
            require(self._kept and self._must_leave(link, watched), ONLY_NEWS, link, snapshot)
            self.counts["changes of scene"] += watched != snapshot.scene
        require(all(each.link is not link for each in self.beliefs.values()), ONE_HOLDER, link)
        require(snapshot.scene == sight.scene_for(room, link), TRUE_MIRROR, link, snapshot)
        told = {id_of(state.key): plain(state) for state in snapshot.entities}
        expected = sight.view(room, link, snapshot.scene, self._table())
        _check_same(link, told, expected)
        self._walls[link] = sight.doors(room, snapshot.scene)

    def _check_news(self, link, news):
        mirror, kind = self.mirrors[link], (link, type(news))
        require(news.tick == self._world.tick and kind not in self._heard, ONLY_NEWS, link, news)
        self._heard.add(kind)
        if isinstance(news, Positions):
            require(all(id_of(row.key) in mirror.entities for row in news.rows), TRUE_MIRROR, link)
            return
        table = self._table()
        for state in news.upserts:
            id = id_of(state.key)
            known = mirror.entities.get(id)
            changed_hands = id in self._changed_hands or self._leases.get(id) is not table.get(id)
            require(plain(state) != known or changed_hands, ONLY_NEWS, link, state)
            require(not state.returned or (known and changed_hands), ONLY_NEWS, link, state)
        require(link.gm or not news.doors, TRUE_MIRROR, link, news)
        if news.scene_changed:
            self._walls[link] = sight.doors(self.room, mirror.scene)
        else:
            for index, door in news.doors:
                self._walls[link][index][1] = codes.DOOR_STATES[door]

    def check_tick(self):
        """Call after each tick. A step that reached anyone in parts would fail this."""
        room, tick, table = self.room, self._world.tick, self._table()
        for lease in table.values():
            require(lease.state is not State.ACTIVE or lease.expires_at > tick, ON_ITS_TICK, tick)
        held = {id: lease.holder for id, lease in table.items()}
        for id, belief in self.beliefs.items():
            require(held.pop(id, None) is belief.link.connection, ONE_HOLDER, "not told", belief)
            if not belief.review and not self._release_of(belief):
                require(belief.expires_at > tick, ON_ITS_TICK, tick, belief)
                require((belief.link, Delta) in self._heard, ON_ITS_TICK, "no delta", belief)
        for link, mirror in self.mirrors.items():
            require(link.connection not in held.values(), ONE_HOLDER, link, "was not told")
            require(mirror.scene in room.scenes, TRUE_MIRROR, link, mirror.scene)
            stays = link.gm or sight.eyes(room, link.viewer, mirror.scene)
            require(stays or mirror.scene == sight.scene_for(room, link), TRUE_MIRROR, link)
            expected = sight.view(room, link, mirror.scene, table)
            _check_same(link, mirror.entities, expected)
            doors = sight.doors(room, mirror.scene)
            require(not link.gm or self._walls[link] == doors, TRUE_MIRROR, link, doors)
            require(mirror.paused == room.settings.paused, TRUE_MIRROR, link, "paused")
            require(tick % TICK_HZ or (link, Delta) in self._heard, TRUE_MIRROR, link, "no delta")
        self._leases = table
        self._changed_hands.clear()
        self._heard.clear()


def after(room, write):
    room = room.copy()
    for step in write.steps:
        for event in step.events:
            apply(room, event)
    return room


def _check_same(link, told, expected):
    for id in told | expected:
        require(told.get(id) == expected.get(id), TRUE_MIRROR, link, told.get(id), expected.get(id))


def _path_of(lease):
    """A drop at the anchor is given no path."""
    trail = lease.trail()
    return trail[:1] if trail[0] == trail[-1] else lease.path


def _length(path):
    return sum(math.dist(a, b) for a, b in pairwise(path))


def _place(spec):
    return spec.scene, spec.x, spec.y
