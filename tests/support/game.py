"""A bench room whose every message and write is judged against the invariants."""

from itertools import count

from descent_lease.core.changes.queue import Change
from descent_lease.core.codes import RELEASE, REQUEST
from descent_lease.wire.client_codec import Response
from tests.support import dice as dungeon
from tests.support.bench_room import BenchRoom, Link
from tests.support.invariants import Judge


class Game:
    def __init__(self, contents):
        self.bench = BenchRoom(contents)
        self.world = self.bench.world
        self.judge = Judge(self.world, self.world.state.copy())
        self.heard = []  # This has each message that was sent, with its link.
        self.bytes_sent = []
        self._numbers = count(1)

    @property
    def links(self):
        return list(self.judge.mirrors)

    def join(self, viewer, role=None, scene=None):
        link = Link(viewer, role or ("gm" if viewer in dungeon.GMS else "player"), scene=scene)

        def send(data):
            self.bytes_sent.append((link.connection.bit, data))
            link.unread.extend(data)
            for message in link.read():
                self.judge.sent(link, message)
                self.heard.append((link, message))

        link.connection.send = send
        self.judge.joining(link)
        self.bench.join(link)
        return link

    def leave(self, link):
        self.judge.left(link)
        self.bench.leave(link)

    def take(self, kind, link=None):
        """The messages of that kind since the last call."""
        heard, self.heard = self.heard, []
        return [
            message for to, message in heard if isinstance(message, kind) and link in (to, None)
        ]

    def send(self, link, verb, entity, force=False, together=()):
        """Return the answer, if it came at once."""
        command = verb, entity, next(self._numbers).to_bytes(16), force, together
        start = len(self.heard)
        self.judge.asking(link, *command)
        self.bench.command(link, *command)
        answers = (message for _, message in self.heard[start:] if isinstance(message, Response))
        return next((answer for answer in answers if answer.correlation == command[2]), None)

    def publish(self, link, rows):
        self.judge.publishing(link, rows)
        self.bench.publish(link, rows)

    def drag(self, link, entity, *trail):
        self.send(link, REQUEST, entity)
        for point in trail:
            self.publish(link, [(entity, *point)])

    def drop(self, link, entity, *trail, together=()):
        self.drag(link, entity, *trail)
        return self.send(link, RELEASE, entity, together=together)

    def gesture(self, dice, link):
        for message in dungeon.gesture(dice, self.judge.mirrors[link], link.gm):
            if isinstance(message, dungeon.Ask):
                self.send(link, *message)
            else:
                self.publish(link, message)

    def submit(self, order, request=None):
        def plan(transaction):
            order.plan(transaction)
            self.judge.order = order

        self.bench.room.submit(Change(order.actor, plan, self.bench.outcomes.append, request))

    def do(self, order):
        """Submit an order, let every write through, and return the order's outcome."""
        self.submit(order)
        self.settle()
        return self.bench.outcomes[-1]

    def end_write(self, stored=True):
        self.judge.check_write(self.bench.write)
        with self.judge.write_ending(self.bench.write, stored):
            self.bench.end_write(stored)
        assert self.world.state == self.judge.room

    def settle(self):
        while self.bench.write:
            self.end_write()

    def wait(self, ticks=1):
        for _ in range(ticks):
            self.bench.tick()
            self.judge.check_tick()
