"""Gives each input to the real core and to the rulebook, and compares all that comes out."""

from descent_lease.core import codes
from descent_lease.core.codes import DOOR_STATES
from descent_lease.core.state.events import apply_event
from descent_lease.wire.client_codec import (
    Delta,
    EntityState,
    Positions,
    Response,
    Revoked,
    Snapshot,
)
from tests.support.bench_room import BenchRoom, id_of, key
from tests.support.mirror import Mirror, plain
from tests.support.rulebook import Rulebook, Soon

TICK_HZ = 20


def expected_state(spec, hold=None):
    x, y = hold.trail[-1] if hold else (spec.x, spec.y)
    return EntityState(
        *(key(spec.id), x, y, hold and key(hold.link.viewer), 0, spec.name, False),
        *(
            spec.size,
            -1 if spec.sight is None else spec.sight,
            [key(owner) for owner in spec.owners],
        ),
        *(spec.shared, spec.hidden, spec.locked, bool(hold and hold.state == "review")),
        *(hold.link.connection.name if hold else None, spec.data),
    )


def _by_entity(messages):
    """Messages about different entities may overtake each other, but not a snapshot."""
    snapshots, streams = 0, {}
    for message in messages:
        if isinstance(message, Response | Revoked):
            streams.setdefault((snapshots, message.entity), []).append(message)
        else:
            snapshots += 1
    return snapshots, streams


def _doors(walls, gm):
    return [w.door if gm or not w.secret or w.door == "open" else None for w in walls]


class Referee:
    """`watch(link, messages)` is shown what each connection was sent, before it is judged."""

    def __init__(self, scene, tick=0, *, watch=lambda link, messages: None, **stored):
        self.bench = BenchRoom(scene, tick, **stored)
        self.rules = Rulebook(scene, tick)
        self.mirrors = {}
        self._watch = watch
        self._doors = {}  # for each link, the doors as it knows them
        self._stirred = set()  # the links for which a setting or wall changed in this tick
        self._asked_for = set()  # the entities requested or released in this tick
        self._checked_write = None

    def join(self, link):
        self.mirrors[link] = Mirror()
        self._both("join", link)

    def leave(self, link):
        self._forget(link)
        self._both("leave", link)

    def command(self, link, verb, entity, correlation, force=False):
        self._both("command", link, verb, entity, correlation, force)

    def publish(self, link, rows):
        self._both("publish", link, rows)

    def order(self, name, actor, *arguments):
        self._both("order", name, actor, *arguments)

    def end_write(self, stored=True):
        before = self.rules.scene
        self._both("end_write", stored)
        after = self.rules.scene
        assert self.bench.world.scene == after
        for link in self.mirrors:
            if self._outline(before, link) != self._outline(after, link):
                self._stirred.add(link)

    @staticmethod
    def _outline(scene, link):
        """All that this connection may learn of the room but for its entities."""
        walls = [
            wall._replace(door=door, secret=wall.secret and link.gm)
            for wall, door in zip(scene.walls, _doors(scene.walls, link.gm), strict=True)
        ]
        return scene.name, scene.fog, scene.review, scene.paused, walls

    def _forget(self, link):
        del self.mirrors[link], self._doors[link]

    def _both(self, method, *arguments):
        getattr(self.bench, method)(*arguments)
        getattr(self.rules, method)(*arguments)
        for link, messages in self._collect().items():
            self._check_prompt(link, messages)
        self._check_rest()

    def _collect(self):
        sent = {link: link.read() for link in self.mirrors if link.unread}
        for link, messages in sent.items():
            self._watch(link, messages)
        return sent

    def _check_prompt(self, link, messages):
        """What is sent without waiting for a tick."""
        rules = self.rules
        expected = rules.said.pop(link, [])
        assert _by_entity(expected) == _by_entity(messages), (link, expected, messages)
        for message in messages:
            self.mirrors[link].take(message)
            if isinstance(message, Snapshot):
                self._check_snapshot(link, message)
            else:
                assert isinstance(message, Response | Revoked), (link, message)
                self._asked_for.add(id_of(message.entity))

    def _check_snapshot(self, link, snapshot):
        scene = self.rules.scene
        facts = (key(link.viewer), TICK_HZ, 40, scene.paused, link.gm, scene.width, scene.height)
        assert (snapshot.tick, *snapshot[2:]) == (self.rules.tick, *facts)
        assert not any(state.returned for state in snapshot.entities)
        is_first = link not in self._doors
        self._doors[link] = _doors(scene.walls, link.gm)
        # Commands that waited behind a replaced scene run after its snapshot.
        holds = self.rules.holds if is_first else {}
        if is_first or not self.rules.holds:
            view = self.rules.view(link)
            expected = {e: expected_state(scene.entities[e], holds.get(e)) for e in view}
            assert self.mirrors[link].entities == expected, link
        assert len(snapshot.entities) == len(self.mirrors[link].entities)

    def _check_rest(self):
        bench, rules = self.bench, self.rules
        assert not rules.said, f"not sent: {rules.said}"
        for link in list(self.mirrors):
            if link.close_code or link not in rules.links:
                assert link.close_code == codes.CLOSE_FORBIDDEN and link not in rules.links
                self._forget(link)
        assert bench.verdicts == rules.verdicts
        bench.verdicts.clear()
        rules.verdicts.clear()
        assert (bench.write is None) == (rules.writing is None), (bench.write, rules.writing)
        if bench.write is not None and bench.write is not self._checked_write:
            self._checked_write = bench.write
            self._check_write(bench.write, rules.writing)

    def _check_write(self, write, change):
        scene = self.rules.scene.copy()
        for event in write.events:
            apply_event(scene, event.kind, event.detail)
        assert (write.checkpoint or scene) == change.scene, write
        if not change.holds:
            assert len(write.events) == 1, write
            return
        fields = ("entity", "from_x", "from_y", "x", "y")
        moves = [(e.kind, e.viewer, *(e.detail[name] for name in fields)) for e in write.events]
        assert sorted(moves) == sorted(
            ("moved", hold.link.viewer, hold.entity, *hold.trail[0], *hold.trail[-1])
            for hold in change.holds
        )

    def tick(self):
        rules = self.rules
        self.bench.tick()
        rules.next_tick()
        sent = self._collect()
        states = {
            entity: expected_state(spec, rules.holds.get(entity))
            for entity, spec in rules.scene.entities.items()
        }
        listening = {hold.link for hold in rules.holds.values() if hold.state == "active"}
        for link in self.mirrors:
            messages = sent.get(link, [])
            update = messages.pop() if messages and isinstance(messages[-1], Positions) else None
            delta = messages.pop() if messages and isinstance(messages[-1], Delta) else None
            if messages:
                self._check_prompt(link, messages)
            due = link in listening or rules.tick % TICK_HZ == 0
            view = {entity: states[entity] for entity in rules.view(link)}
            if delta is None:
                assert not due, f"{link} did not hear tick {rules.tick}"
            else:
                self._check_delta(link, delta, due, view)
            self._check_update(link, update, view)
            mirror = self.mirrors[link]
            assert mirror.entities == view, (link, mirror.entities, view)
            assert mirror.paused == rules.scene.paused
            if link in self._stirred:
                assert self._doors[link] == _doors(rules.scene.walls, link.gm), link
        self._check_rest()
        for marks in (rules.dragged, rules.returned, self._stirred, self._asked_for):
            marks.clear()

    def _check_delta(self, link, delta, due, view):
        rules, mirror = self.rules, self.mirrors[link]
        assert delta.tick == rules.tick
        assert due or delta.upserts or delta.removed or link in self._stirred, (link, delta)
        assert link in self._stirred or not (delta.doors or delta.scene_changed), (link, delta)
        named = [state.key for state in delta.upserts] + delta.removed
        assert len(named) == len(set(named)), delta
        for state in delta.upserts:
            entity = id_of(state.key)
            known, hold = mirror.entities.get(entity), rules.holds.get(entity)
            assert plain(state) == view.get(entity), (link, state)
            assert plain(state) != known or entity in self._asked_for, f"not news: {link} {state}"
            assert state.returned == (known is not None and entity in rules.returned), (link, state)
            if hold is not None:
                until = hold.expires if hold.state == "active" else Soon(rules.tick)
                assert until == state.expires_at_tick, state
        for index, door in delta.doors:
            if not delta.scene_changed:
                self._doors[link][index] = DOOR_STATES[door]
        if delta.scene_changed:
            self._doors[link] = _doors(rules.scene.walls, link.gm)
        mirror.take(delta)

    def _check_update(self, link, update, view):
        rules = self.rules
        rows = sorted((id_of(row.key), row.x, row.y) for row in update.rows) if update else []
        expected = sorted((e, *rules.shown(e)) for e in rules.dragged if e in view)
        assert rows == expected, (link, rows, expected)
        if update is not None:
            assert rows and update.tick == rules.tick
            self.mirrors[link].take(update)
