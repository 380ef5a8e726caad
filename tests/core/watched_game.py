"""A random game, in which what every connection has been sent is held against the oracle."""

from collections import Counter
from random import Random

from descent_lease.core.changes import entities, scenes, walls
from descent_lease.core.codes import RELEASE, REQUEST, UNLIMITED_SIGHT
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import entity_to_json
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.wire.client_codec import Delta, Positions, Snapshot
from tests.core import random_rooms as rooms
from tests.core import sight_oracle as oracle
from tests.support.bench_room import BenchRoom, Link, id_of, key

DISAGREES = "disagrees with the oracle"
GM, *PLAYERS = rooms.make_ids(1, 4)
ENTITIES = rooms.make_ids(2, 7)
SCENES = (MAIN_SCENE, "attic")


class Watcher(Link):
    """A connection that keeps what it has been told, as a client does."""

    def catch_up(self):
        for message in self.read():
            if isinstance(message, Snapshot):
                self.scene = message.scene
                self.entities = {id_of(state.key): state for state in message.entities}
            elif isinstance(message, Delta):
                self.entities |= {id_of(state.key): state for state in message.upserts}
                for each in message.removed:
                    del self.entities[id_of(each)]
            elif isinstance(message, Positions):
                for row in message.rows:
                    id = id_of(row.key)
                    self.entities[id] = self.entities[id]._replace(x=row.x, y=row.y)
        return self.entities


def _from_wire(state):
    fields = state._asdict()
    for name in ("owners", "observers", "visible_to"):
        fields[name] = tuple(map(id_of, fields[name]))
    sight = None if state.sight == UNLIMITED_SIGHT else state.sight
    return fields | {"sight": sight, "holder": state.holder and id_of(state.holder)}


def _from_view(view):
    shown = {name: getattr(view, name) for name in ("x", "y", "observed", "out_of_turn")}
    return view.spec._asdict() | shown | {"holder": view.holder and view.holder.viewer}


class WatchedGame:
    def __init__(self, seed):
        self.seed, self.dice = seed, Random(seed)
        self.counts = Counter()
        contents = {id: rooms.scene(self.dice, id) for id in SCENES}
        for spec in map(self._entity, ENTITIES):
            contents[spec.scene].entities[spec.id] = spec
        self.bench = BenchRoom(RoomState(contents, Settings(shared_sight=seed % 3 == 0)))
        self.world = self.bench.world
        self.links = []
        self._join(GM, "gm")
        for viewer in PLAYERS:
            self._join(viewer, "player")
        self._join(PLAYERS[0], "spectator")

    def _scene(self):
        return SCENES[self.dice.random() < 0.1]

    def _entity(self, id):
        return rooms.entity(self.dice, id, PLAYERS)._replace(scene=self._scene())

    def _join(self, viewer, role):
        self.links.append(Watcher(viewer, role, scene=self._scene() if self.links else None))
        self.bench.join(self.links[-1])

    def _drag(self):
        dice, leases = self.dice, self.world.leases.all()
        held = [(link, e) for link in self.links for e in leases if e.holder is link.connection]
        if held and dice.random() < 0.7:
            link, lease = dice.choice(held)
            id, places = lease.entity.spec.id, [*lease.trail()[-2:], rooms.point(dice)]
        else:
            link, id = dice.choice([self.links[0], dice.choice(self.links)]), dice.choice(ENTITIES)
            places = [rooms.point(dice)]
            self.bench.command(link, REQUEST, id)
        self.bench.publish(link, [(id, *dice.choice(places))])
        if dice.random() < 0.25:
            self.bench.command(link, RELEASE, id)

    def _edit(self, transaction):
        dice, id, scene = self.dice, self.dice.choice(ENTITIES), self._scene()
        index = dice.randrange(len(transaction.state.scenes[scene].walls))
        match dice.randrange(16):
            case 0 | 1 | 2 | 3 | 4 | 5:
                fields = entity_to_json(self._entity(id))
                names = dice.sample(sorted(fields), 3)
                entities.update_entity(transaction, id, {name: fields[name] for name in names})
            case 6 | 7:
                entities.put_entity(transaction, self._entity(id))
            case 8:
                entities.delete_entity(transaction, id)
            case 9 | 10:
                door = {"door": dice.choice(("open", "closed"))}
                walls.update_wall(transaction, scene, dice.choice((0, index)), door)
            case 11 if index:
                walls.delete_wall(transaction, scene, index)
            case 11 | 12:
                added = rooms.wall(dice)._replace(id=str(dice.getrandbits(64)))
                walls.add_wall(transaction, scene, added)
            case 13 | 14:
                name = dice.choice(("lights", "lights", "dark", "fog"))
                value = getattr(rooms.scene(dice, scene), name)
                scenes.update_scene(transaction, scene, {name: value})
            case 15:
                turn = dice.choice((None, list(rooms.some(dice, ENTITIES, 0.6))))
                choices = {"turn": turn}, {"shared_sight": dice.random() < 0.4}
                scenes.update_room(transaction, dice.choice(choices))

    def _edits(self, transaction):
        for _ in range(self.dice.choice((1, 1, 3))):
            self._edit(transaction)

    def step(self):
        dice = self.dice
        match dice.randrange(20):
            case 0 if len(self.links) < 7:
                self._join(dice.choice(PLAYERS), dice.choice(("player", "spectator")))
            case 0 | 1 if len(self.links) > 4:
                self.bench.leave(self.links.pop(dice.randrange(1, len(self.links))))
            case 2 | 3 | 4 | 5:
                self.bench.tick()
                self._check()
            case 6 | 7 | 8 | 9 | 10 | 11:
                self.bench.change(self._edits, GM)
            case _:
                self._drag()
        while self.bench.write is not None:
            self.bench.end_write(dice.random() < 0.95)

    def _check(self):
        room = self.world.state
        for link in self.links:
            sent = {id: _from_wire(state) for id, state in link.catch_up().items()}
            self._compare(link, sent, lambda holder, link=link: holder is link.connection)
            if link.gm:
                continue
            theirs = {e.scene for e in room.entities() if oracle.observes(room, link.viewer, e)}
            assert link.scene in (theirs or {MAIN_SCENE}), f"the scene of {link} {DISAGREES}"
            live = self.world.scene(link.scene)
            views = live.seen_by(link.viewer, link.role == "spectator", self.world.tick)
            listed = {view.spec.id: _from_view(view) for view in views}
            self._compare(link, listed, lambda holder, link=link: holder.viewer == link.viewer)

    def _compare(self, link, found, is_theirs):
        room = self.world.state
        there = room.scenes[link.scene].entities
        where = f"seed {self.seed}, tick {self.world.tick}: {link} {DISAGREES}"
        assert found.keys() <= there.keys(), where
        for id, spec in there.items():
            lease = self.world.leases.get(key(id))
            x, y = lease.trail()[-1] if lease else (spec.x, spec.y)
            holder, holds = lease and lease.holder.viewer, lease and is_theirs(lease.holder)
            is_seen = link.gm or oracle.sees(room, link.viewer, spec, (x, y), holds)
            assert (id in found) == is_seen, f"{where} on whether they see {spec} at {x}, {y}"
            self.counts[is_seen] += not link.gm
            if is_seen:
                told = oracle.told(room, link.viewer, link.role, spec, holder, holds)
                for name, value in (told | {"x": x, "y": y}).items():
                    assert found[id][name] == value, f"{where} on the {name} of {spec}"


def check_games(seeds, steps=150):
    """Return how often a player did, and did not, see an entity."""
    counts = Counter()
    for game in map(WatchedGame, seeds):
        for _ in range(steps):
            game.step()
        counts += game.counts
    return counts[True], counts[False]
