"""One round: a fresh room takes random steps and faults, then heals and is audited."""

import asyncio
from random import Random

from descent_lease.core.changes import access, scenes
from descent_lease.core.changes.undo import undo_step
from descent_lease.core.state.events import EntityEvent
from descent_lease.core.state.writes import Outcome
from tests.simulation.call import Call
from tests.simulation.client import Client, Link
from tests.simulation.ledger import Ledger
from tests.simulation.node import Node
from tests.support import dice as dungeon
from tests.support import orders


class Simulation:
    """Its tasks run on the event loop, which gets one turn after each step and has no timers."""

    def __init__(self, seed, disk, counts):
        self.dice = dice = Random(seed)
        self.disk = disk
        self.counts = counts
        self.now = 0
        self.errors = []
        self.ledger = Ledger(disk.new_room(dungeon.room(dice)))
        self.owner = Node(self)
        self.nodes = [self.owner]  # Old owners that do not know it yet are here too.
        self.calls = []
        self.tasks = []
        self.clients = [Client(player, "player", None) for player in dungeon.PLAYERS[:2]]
        self.clients += [Client(*dungeon.viewer(dice)) for _ in range(dice.randint(0, 3))]
        self.clients += [Client(orders.GM, "gm", None)] * dice.randint(0, 1)
        odds = {
            self.client_acts: 200,
            self.message_arrives: 450,
            self.client_reads: 170,
            self.write_advances: 80,
            self.tick: 40,
            self.call_is_made: 11,
            self.gm_rules: 12,
            self.call_arrives: 30,
            self.call_is_repeated: 3,
            self.client_drops: 3,
            self.client_stalls: 2,
            self.gm_undoes: 2,
            self.gm_checks_out: 0.4,
            self.write_fails: 8,
            self.time_passes: 0.3,
            self.viewer_is_revoked: 0.3,
            self.node_stalls: 0.3,
            self.outcome_is_lost: 0.6,
            self.node_crashes: 0.3,
            self.node_shuts_down: 0.3,
            self.node_fails_over: 0.4,
        }
        # Each round has its own weather, so that some have a slow disk, say, and many orders.
        self._actions = list(odds)
        self._weights = [weight * dice.choice((0.3, 1, 1, 2)) for weight in odds.values()]

    async def run(self, steps):
        for action in self.dice.choices(self._actions, self._weights, k=steps):
            self.counts[action.__name__.replace("_", " ")] += 1
            await self._step(action)
        await self.heal()
        self.ledger.check_load(self.disk.read_room().state)
        self.ledger.check_timeline(self.disk.events())

    async def _step(self, action):
        self.now += 1
        action()
        await asyncio.sleep(0)
        for task in [task for task in self.tasks if task.done()]:
            self.tasks.remove(task)
            task.result()
        if self.errors:
            raise self.errors[0]
        closed = [node for node in self.nodes if not node.host.is_running]
        if self.owner in closed:
            self._load()
        for node in closed:
            self.nodes.remove(node)
            node.commit()  # Its last write reaches the disk after the next load.

    def _awake_node(self):
        node = self.dice.choice(self.nodes)
        return node if node.frozen_until <= self.now else None

    def _live_links(self):
        return [
            client.link
            for client in self.clients
            if client.is_connected
            and max(client.stalled_until, client.link.node.frozen_until) <= self.now
        ]

    # Clients

    def client_acts(self):
        client = self.dice.choice(self.clients)
        if not client.is_connected:
            if node := self._awake_node():
                client.link = Link(client, node, self.now)
        elif len(client.link.outbox) < 3:
            client.link.act(self.dice)

    def message_arrives(self):
        if ready := [link for link in self._live_links() if link.outbox]:
            self.counts["messages delivered"] += 1
            self.dice.choice(ready).deliver()

    def client_reads(self):
        if links := self._live_links():
            self.dice.choice(links).read()

    def client_drops(self):
        if links := self._live_links():
            self.dice.choice(links).hang_up()

    def client_stalls(self):
        self.dice.choice(self.clients).stalled_until = self.now + self.dice.randrange(1000)

    # Calls. Each is made from what the room is like now, and arrives later.

    def _make(self, order):
        self.calls.append(Call(order, self.now, self.counts))

    def _send(self, calls):
        if calls and (node := self._awake_node()):
            self.tasks.append(asyncio.create_task(self.dice.choice(calls).attempt(node)))

    def call_is_made(self):
        self._make(orders.random_order(self.dice, self.owner.world))

    def gm_rules(self):
        if waiting := [lease for lease in self.owner.world.leases.all() if lease.in_review]:
            self._make(orders.ruling(self.dice, self.dice.choice(waiting)))

    def call_arrives(self):
        """An impatient caller sends a call again while an earlier attempt is under way."""
        self._send([call for call in self.calls[-8:] if not call.is_settled])

    def call_is_repeated(self):
        self._send(self.calls[-20:])

    def gm_undoes(self):
        room = self.owner.world.state
        if self.dice.random() < 0.5:
            found = self.disk.latest_moves(room)
        else:
            found = self.disk.step(max(1, room.seq - self.dice.randrange(4)))
        if found is None:
            return
        step, events = found

        def is_undone(before, after):
            """Each field of an entity that the step changed is as it was before the step."""
            past, then = self.ledger.before_step[step], self.disk.state_at(step)
            for id in {event.entity for event in events if isinstance(event, EntityEvent)}:
                old, new, now = past.entity(id), then.entity(id), after.entity(id)
                if None in (old, new):
                    if now != old:
                        return False
                elif any(a != b and a != c for a, b, c in zip(old, new, now, strict=True)):
                    return False
            return True

        self._make(orders.order("undo", undo_step, step, events, is_done=is_undone))

    def gm_checks_out(self):
        past = self.disk.state_at(max(1, self.owner.world.state.seq - self.dice.randrange(20)))

        def is_back(before, after):
            kept = ("paused", "review", "turn")
            same = all(
                getattr(before.settings, key) == getattr(after.settings, key) for key in kept
            )
            return same and after.scenes == past.scenes

        self._make(orders.order("checkout", scenes.check_out, past, is_done=is_back))

    def viewer_is_revoked(self):
        viewer = self.dice.choice(dungeon.PLAYERS)
        self._make(orders.order("revoke", access.revoke, viewer, float(self.now)))

    # Time and the disk

    def tick(self):
        if node := self._awake_node():
            node.tick()

    def time_passes(self):
        if node := self._awake_node():
            for _ in range(self.dice.randrange(20, 42)):
                node.tick()

    def write_advances(self):
        node = self.dice.choice(self.nodes)
        if node.frozen_until > self.now:
            node.commit()  # It was already on its way.
        else:
            node.advance_write()

    def write_fails(self):
        if node := self._awake_node():
            node.fail_write()

    # Nodes

    def node_stalls(self):
        self.owner.frozen_until = self.now + self.dice.randrange(200)

    def outcome_is_lost(self):
        if self.owner.in_flight is not None:
            if self.dice.random() < 0.5:
                self.owner.commit()
            self.owner.report(Outcome.UNKNOWN)

    def node_crashes(self):
        self.owner.crash()

    def node_shuts_down(self):
        self.tasks.append(asyncio.create_task(self.owner.shut_down()))

    def node_fails_over(self):
        if len(self.nodes) == 3:
            self.nodes[0].crash()
        self.owner.frozen_until = self.now + self.dice.randrange(300)
        self._load()
        for client in self.clients:
            if client.is_connected and self.dice.random() < 0.5:
                client.link.hang_up()

    def _load(self):
        last_tick = self.owner.world.tick
        self.owner = Node(self)
        self.nodes.append(self.owner)
        assert self.owner.world.tick > last_tick

    # Afterwards

    async def heal(self):
        """Let all that is under way finish, and every drag run out."""
        for node in self.nodes[:-1]:
            await self._step(node.crash)
        while self.tasks or self.owner.in_flight:
            await self._step(self.owner.advance_write)
        for _ in range(41):
            await self._step(self.owner.tick)
        self.owner.judge.check_all_answered()
        assert all(lease.in_review for lease in self.owner.world.leases.all())
