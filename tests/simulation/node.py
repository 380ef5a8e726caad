"""One load of the room: the refereed core, and its write on the way to the disk."""

from descent_lease.core.limits import TICKS_PER_EPOCH
from descent_lease.core.state.events import Outcome
from descent_lease.wire.tables import BadMessage
from tests.simulation.promises import NOBODY_HURT, NOTHING_LOST, Promises, require
from tests.support.bench_room import Link
from tests.support.referee import Referee


class Node:
    def __init__(self, simulation):
        stored = simulation.disk.open_room()
        require(stored.scene == simulation.kept, NOTHING_LOST, "the room loaded as", stored.scene)
        self.epoch = stored.epoch
        self.frozen_until = 0
        self.clients = {}  # by link
        self.promises = Promises(self._acknowledged)
        self.referee = Referee(
            stored.scene,
            stored.epoch * TICKS_PER_EPOCH + simulation.dice.randrange(20),
            watch=self._sent,
            seq=stored.seq,
            # So that the next periodic checkpoint is only a few events away.
            checkpoint_seq=stored.seq - simulation.dice.randrange(950, 1000),
            revoked=stored.revoked,
        )
        self._simulation = simulation
        self._outcome = None  # of the write in flight, once the disk has had it
        self._kept = stored.scene  # the scene after the last write that this node knows is stored

    def _sent(self, link, messages):
        self.promises.check_sent(self.referee.rules, link, messages)
        self.clients[link].inbox.extend(messages)

    def _acknowledged(self, entity, x, y):
        spec = self._kept.entities[entity]
        require((spec.x, spec.y) == (x, y), NOTHING_LOST, "answered before it was stored", entity)
        self._simulation.counts["moves acknowledged"] += 1

    def connect(self, client, now):
        link = client.link = Link(client.viewer, client.gm, now)
        self.clients[link] = client
        self.referee.join(link)

    def disconnect(self, link):
        del self.clients[link]
        self.promises.left(link)
        if link in self.referee.mirrors:
            self.referee.leave(link)

    def deliver(self, link, message):
        self.promises.sender = None if link.gm else link
        if isinstance(message, tuple):
            self.promises.asked(link, *message[:3])
            self.referee.command(link, *message)
        elif isinstance(message, list):
            self.referee.publish(link, message)
        else:
            try:
                self.referee.bench.receive(link, message)
            except BadMessage:
                self.clients[link].hang_up()
            else:
                require(False, NOBODY_HURT, "a broken message was accepted", message)
        self.promises.sender = None

    def commit(self):
        """The write in flight reaches the disk. The room hears of that later, if ever."""
        simulation, write = self._simulation, self.referee.bench.write
        if write is None or self._outcome is not None:
            return
        self._outcome = simulation.disk.commit(self.epoch, write)
        if self._outcome is Outcome.STORED:
            is_owner = self is simulation.owner
            require(is_owner, NOTHING_LOST, "an old owner stored what the new one never loaded")
            simulation.kept = self.referee.rules.writing.scene
            simulation.timeline += write.events
        else:
            assert self._outcome is Outcome.FENCED and self is not simulation.owner

    def advance_write(self, fail=False):
        """Take the write in flight one stage on. Return False if the room must be given up."""
        if self.referee.bench.write is None:
            return True
        if self._outcome is None and not fail:
            self.commit()
            return True
        outcome, self._outcome = self._outcome or Outcome.NOT_STORED, None
        self._simulation.counts[f"writes {outcome.value}"] += 1
        if outcome is Outcome.FENCED:
            return False
        if outcome is Outcome.STORED:
            self._kept = self.referee.rules.writing.scene
        self.referee.end_write(outcome is Outcome.STORED)
        for link in [link for link in self.clients if link.close_code]:
            self.clients[link].hang_up()
        return True
