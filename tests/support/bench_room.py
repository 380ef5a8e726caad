"""The real core with no socket, store or clock. Bytes go in and out through the real codec."""

from functools import cache

from descent_lease.core.changes.queue import Change
from descent_lease.core.changes.scenes import creation
from descent_lease.core.connections import Connection
from descent_lease.core.counters import Counters
from descent_lease.core.ids import key_of, uuid_of
from descent_lease.core.messages import Command, Position
from descent_lease.core.room import Room
from descent_lease.core.state.apply import apply
from descent_lease.core.state.room import RoomState
from descent_lease.core.world import World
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

    def __init__(self, viewer, role="player", issued_at=1.0, scene=None):
        self.viewer = viewer
        self.role = role
        self.gm = role == "gm"
        self.unread = bytearray()
        self.close_code = None
        send = self.unread.extend
        self.connection = Connection(viewer, viewer[-4:], role, issued_at, send, self._close)
        self.connection.wanted_scene = scene

    def __repr__(self):
        return f"<{self.role} {self.viewer[-4:]}>"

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


def created(contents):
    """The state of a room just after it was created with these contents."""
    state = RoomState({})
    apply(state, creation(contents.with_wall_ids()))
    return state


class BenchRoom:
    """Wired as its host wires it. A write waits in `write` until `end_write` is called."""

    def __init__(self, contents, tick=0):
        self.world = World(created(contents), {}, tick, ENCODER, Counters())
        self.room = Room(self.world, 1, self._begin_write, lambda: None)
        self.write = None
        self.outcomes = []  # Each finished change adds its answer, or its refusal.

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

    def command(self, link, verb, entity, correlation=bytes(16), force=False, together=()):
        others = [key(other) for other in together]
        self.receive(
            link, client_codec.encode_command(verb, key(entity), correlation, force, others)
        )

    def publish(self, link, rows):
        self.receive(link, encode_rows(rows))

    def change(self, plan, actor, *arguments):
        """`plan` is a function of core/changes/, which is given a transaction and the arguments."""
        self.room.submit(Change(actor, lambda each: plan(each, *arguments), self.outcomes.append))

    def end_write(self, stored=True):
        self.write = None
        self.room.write_ended(stored)

    def tick(self):
        self.room.tick()
