"""One round: a fresh room takes random steps and faults, then heals and is audited."""

from random import Random

from descent_lease.core.state.scene import scene_to_json
from tests.simulation.client import Client
from tests.simulation.node import Node
from tests.simulation.promises import NOTHING_LOST, require
from tests.support import dice as dungeon
from tests.support.referee import expected_state
from tests.support.rulebook import Rulebook

GM = dungeon.GMS[0]


class Simulation:
    def __init__(self, seed, disk, counts):
        self.dice = dice = Random(seed)
        self.disk = disk
        self.counts = counts
        self.now = 0
        self.kept = dungeon.scene(dice)  # what the disk must hold, by the rulebook
        self.timeline = []  # every event stored after the room's creation
        disk.new_room(self.kept)
        self.owner = Node(self)
        self.nodes = [self.owner]  # with the old owners that do not know it yet
        viewers = dice.choices(dungeon.PLAYERS, k=dice.randint(1, 3))
        viewers += [GM, *dungeon.PLAYERS[:2], *dice.sample(dungeon.GMS, dice.randint(0, 1))]
        self.clients = [Client(viewer, viewer in dungeon.GMS) for viewer in viewers]
        if dice.random() < 0.2:  # one person with a token for each role
            self.clients.append(Client(dungeon.PLAYERS[0], True))
        odds = {
            self.client_acts: 200,
            self.message_arrives: 330,
            self.client_reads: 100,
            self.write_advances: 50,
            self.tick: 50,
            self.gm_orders: 15,
            self.client_drops: 3,
            self.client_stalls: 2,
            self.gm_rewinds: 0.6,
            self.write_fails: 8,
            self.time_passes: 0.3,
            self.viewer_is_revoked: 0.3,
            self.node_stalls: 0.3,
            self.outcome_is_lost: 0.2,
            self.node_crashes: 0.2,
            self.node_fails_over: 0.4,
        }
        # Each round has its own weather, so that some have a slow disk, say, and many orders.
        self._actions = list(odds)
        self._weights = [weight * dice.choice((0.3, 1, 1, 2)) for weight in odds.values()]

    def run(self, steps):
        for action in self.dice.choices(self._actions, self._weights, k=steps):
            self.now += 1
            self.counts[action.__name__.replace("_", " ")] += 1
            action()
            for node in self.nodes:
                node.promises.check_holders()
        self.heal()
        self.audit()

    def _awake_node(self):
        node = self.dice.choice(self.nodes)
        return node if node.frozen_until <= self.now else None

    # Clients

    def client_acts(self):
        client = self.dice.choice(self.clients)
        if client.node is None:
            if node := self._awake_node():
                self._connect(client, node)
        elif len(client.outbox) < 6:
            client.act(self.dice)

    def _connect(self, client, node):
        client.node = node
        node.connect(client, float(self.now))

    def message_arrives(self):
        ready = [
            client
            for client in self.clients
            if client.outbox and max(client.stalled_until, client.node.frozen_until) <= self.now
        ]
        if ready:
            client = self.dice.choice(ready)
            self.counts["messages delivered"] += 1
            client.node.deliver(client.link, client.outbox.popleft())

    def client_reads(self):
        client = self.dice.choice(self.clients)
        if client.stalled_until <= self.now:
            client.read()

    def client_drops(self):
        client = self.dice.choice(self.clients)
        if client.node and client.node.frozen_until <= self.now:
            client.hang_up()

    def client_stalls(self):
        self.dice.choice(self.clients).stalled_until = self.now + self.dice.randrange(1000)

    # The GM

    def gm_orders(self):
        if node := self._awake_node():
            node.referee.order(*dungeon.order(self.dice, node.referee.rules))

    def gm_rewinds(self):
        node = self._awake_node()
        if node is None or not self.timeline:
            return
        seq = max(2, len(self.timeline) + 1 - self.dice.randrange(6))
        event = self.timeline[seq - 2]
        if event.kind == "moved" and self.dice.random() < 0.7:
            node.referee.order("undo_move", GM, event.detail | {"seq": seq})
        else:
            node.referee.order("check_out", GM, seq, self.disk.scene_at(seq))

    def viewer_is_revoked(self):
        if node := self._awake_node():
            node.referee.order("revoke_viewer", GM, self.dice.choice(dungeon.PLAYERS), self.now)

    # Time and the disk

    def tick(self):
        if node := self._awake_node():
            node.referee.tick()

    def time_passes(self):
        if node := self._awake_node():
            for _ in range(self.dice.randrange(20, 42)):
                node.referee.tick()

    def write_advances(self):
        node = self.dice.choice(self.nodes)
        if node.frozen_until > self.now:
            node.commit()  # it was already on its way
        elif not node.advance_write():
            self._close(node)

    def write_fails(self):
        if (node := self._awake_node()) and not node.advance_write(fail=True):
            self._close(node)

    # Nodes

    def node_stalls(self):
        self.owner.frozen_until = self.now + self.dice.randrange(200)

    def outcome_is_lost(self):
        if self.owner.referee.bench.write is not None:
            self.counts["writes unknown"] += 1
            if self.dice.random() < 0.5:
                self.owner.commit()
            self._close(self.owner)

    def node_crashes(self):
        node = self.owner
        self._close(node)
        node.commit()  # its last write reaches the disk after the next load

    def node_fails_over(self):
        if len(self.nodes) == 3:
            self._close(self.nodes[0])
        self.owner.frozen_until = self.now + self.dice.randrange(300)
        self._load()
        for client in self.clients:
            if client.node and self.dice.random() < 0.5:
                client.hang_up()

    def _load(self):
        last_tick = self.owner.referee.rules.tick
        self.owner = Node(self)
        self.nodes.append(self.owner)
        assert self.owner.referee.rules.tick > last_tick

    def _close(self, node):
        for client in list(node.clients.values()):
            client.hang_up()
        self.nodes.remove(node)
        if node is self.owner:
            self._load()

    # Afterwards

    def heal(self):
        owner = self.owner
        for node in self.nodes[:-1]:
            self._close(node)
        for client in self.clients:
            while client.outbox:
                owner.deliver(client.link, client.outbox.popleft())
        while owner.referee.bench.write is not None:
            assert owner.advance_write()
        for client in self.clients:
            if client.node is None:
                self._connect(client, owner)
        for _ in range(41):
            owner.referee.tick()
        owner.promises.check_all_answered()

    def audit(self):
        """With every lease over but those under review, all must agree with the disk."""
        stored = self.disk.read_room().scene
        require(stored == self.kept, NOTHING_LOST, "the disk has", scene_to_json(stored))
        events = self.disk.events()[1:]
        for ours, theirs in zip(self.timeline, events, strict=True):
            require(theirs == theirs | ours.detail | {"kind": ours.kind}, NOTHING_LOST, ours)
        truth = Rulebook(stored, 0)
        truth.holds = self.owner.referee.rules.holds
        assert all(hold.state == "review" for hold in truth.holds.values())
        for client in self.clients:
            client.read()
            specs = [stored.entities[entity] for entity in truth.view(client.link)]
            view = {spec.id: expected_state(spec, truth.holds.get(spec.id)) for spec in specs}
            assert client.mirror.entities == view, client.link
            held = {entity for entity, hold in truth.holds.items() if hold.link is client.link}
            assert client.mirror.leases.keys() == held, client.link
