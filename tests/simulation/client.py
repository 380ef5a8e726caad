"""A client that mostly plays fair. Its messages take time both ways, so it acts on old news."""

from collections import deque
from itertools import count

from descent_lease.core.codes import RELEASE, RENEW, REQUEST
from descent_lease.wire.client_codec import encode_command
from tests.support import dice as dungeon
from tests.support.bench_room import key
from tests.support.mirror import Mirror


class Client:
    def __init__(self, viewer, gm):
        self.viewer = viewer
        self.gm = gm
        self.node = self.link = None
        self.stalled_until = 0
        self.mirror = Mirror()
        self.inbox = deque()
        self.outbox = deque()  # a tuple is a command, a list is rows, and bytes are rubbish
        self._numbers = count(1)

    def hang_up(self):
        self.node.disconnect(self.link)
        self.node = self.link = None
        self.inbox.clear()
        self.outbox.clear()
        self.mirror.leases.clear()

    def read(self):
        while self.inbox:
            self.mirror.take(self.inbox.popleft())

    def _ask(self, verb, entities, force=False):
        self.outbox += [(verb, e, next(self._numbers).to_bytes(16), force) for e in entities]

    def _drag(self, dice, entities):
        self.outbox.append([(entity, *dungeon.point(dice)) for entity in entities])

    def act(self, dice):
        held, seen = list(self.mirror.leases), list(self.mirror.entities) or dungeon.ENTITIES
        some = held if dice.random() < 0.3 else held[-1:]
        roll = dice.random()
        if roll < 0.002:
            self.outbox.append(encode_command(REQUEST, key(seen[0]), bytes(16))[:-9])
        elif roll < 0.08:
            entity = [dice.choice(dungeon.ENTITIES)]
            self._ask(dice.choice((REQUEST, RENEW, RELEASE)), entity, dice.random() < 0.3)
            self._drag(dice, entity)
        elif roll < 0.2 or not held:
            selection = dice.sample(seen, min(len(seen), dice.choice((1, 1, 1, 3))))
            self._ask(REQUEST, selection, self.gm and dice.random() < 0.4)
        elif roll < 0.6:
            self._drag(dice, some)
        elif roll < 0.68:
            self._ask(RENEW, some)
        elif roll < 0.73:
            grants = self.mirror.leases
            self.outbox.append([(entity, grants[entity].x, grants[entity].y) for entity in some])
            self._ask(RELEASE, some)
        elif roll < 0.9:
            self._ask(RELEASE, some)
        else:  # a second grab that does not wait for the first drop's answer
            self._ask(RELEASE, some)
            self._ask(REQUEST, some)
            self._drag(dice, some)
            self._ask(dice.choice((RENEW, RELEASE)), some)
