"""The real core with no socket, store or clock. Bytes go in and out through the real codec."""

from functools import cache

from descent_lease.core import doors, orders
from descent_lease.core.connections import Connection
from descent_lease.core.counters import Counters
from descent_lease.core.ids import key_of, uuid_of
from descent_lease.core.messages import Command, Position
from descent_lease.core.room import Room
from descent_lease.core.world import World
from descent_lease.core.writes import Order
from descent_lease.wire import client_codec, server_codec
from descent_lease.wire.frames import locate_payload

ENCODER = server_codec.FrameEncoder()

key = cache(key_of)


@cache
def id_of(entity_key):
    return str(uuid_of(entity_key))


def encode_rows(rows):
    return client_codec.encode_positions([Position(key(entity), x, y) for entity, x, y in rows])


class Link:
    """One connection. `unread` has the frames that the room has sent to it."""

    def __init__(self, viewer, gm=False, issued_at=0.0):
        self.viewer = viewer
        self.gm = gm
        self.issued_at = issued_at
        self.unread = bytearray()
        self.close_code = None
        self.connection = Connection(
            viewer, viewer[-4:], gm, issued_at, self.unread.extend, self._close
        )

    def __repr__(self):
        return f"<{'GM' if self.gm else 'player'} {self.viewer[-4:]}>"

    def _close(self, code, reason):
        self.close_code = code

    def read(self):
        data, start, messages = bytes(self.unread), 0, []
        self.unread.clear()
        while start < len(data):
            payload, size = locate_payload(data, start)
            start = payload + size
            messages.append(client_codec.decode_message(data[payload:start]))
        return messages


class BenchRoom:
    """Wired as server/host.py wires it. A write waits in `write` until `end_write` is called."""

    def __init__(self, scene, tick=0, seq=1, checkpoint_seq=1, revoked=()):
        self.world = World(scene.copy(), dict(revoked), tick, ENCODER, Counters())
        self.room = Room(self.world, seq, checkpoint_seq, self._begin_write, lambda: None)
        self.write = None
        self.verdicts = []  # for each finished order, None or the name of its refusal

    def _begin_write(self, write):
        assert self.write is None, "two writes in flight"
        self.write = write

    def join(self, link):
        self.world.join(link.connection)

    def leave(self, link):
        self.world.leave(link.connection)

    def receive(self, link, payload):
        message = server_codec.decode(payload)
        if isinstance(message, Command):
            self.room.command(link.connection, message)
        else:
            for row in message:
                self.room.publish(link.connection, row)

    def command(self, link, verb, entity, correlation, force=False):
        self.receive(link, client_codec.encode_command(verb, key(entity), correlation, force))

    def publish(self, link, rows):
        self.receive(link, encode_rows(rows))

    def order(self, name, actor, *arguments):
        """`name` is a function of core/orders.py, or `work_door`."""
        plan = getattr(doors if name == "work_door" else orders, name)
        self.room.submit(Order(lambda world: plan(world, actor, *arguments), self._order_ended))

    def _order_ended(self, refusal):
        self.verdicts.append(refusal and type(refusal).__name__)

    def end_write(self, stored=True):
        self.write = None
        self.room.write_ended(stored)

    def tick(self):
        self.room.tick()
