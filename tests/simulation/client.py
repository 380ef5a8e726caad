"""A client and its socket. Its messages take time both ways, so it acts on old news."""

from collections import deque
from itertools import count

from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.server import ServerProtocol

from descent_lease.core import codes
from descent_lease.server.sockets.websocket import RoomSocket
from descent_lease.tokens import Identity
from descent_lease.wire.client_codec import decode_message, encode_command
from descent_lease.wire.frames import EMPTY_PING, WHOLE_BINARY, locate_payload
from tests.support import dice as dungeon
from tests.support.bench_room import encode_rows, key
from tests.support.mirror import Mirror


def identity(viewer, role, now):
    return Identity(viewer, role, "room", viewer[-4:], float(now), float("inf"))


class Link:
    """One connection. It is the transport under a real RoomSocket."""

    def __init__(self, client, node, now):
        self.viewer, self.role, self.gm = client.viewer, client.role, client.role == "gm"
        self.node = node
        self.inbox = deque()
        self.outbox = deque()  # It holds what `dice.gesture` makes, and bytes that are rubbish.
        self.mirror = Mirror()
        self.is_open = True
        self._numbers = count(1)
        host, who = node.host, identity(self.viewer, self.role, now)
        protocol, traffic = ServerProtocol(state=State.OPEN), host.budgets.traffic(who)
        self._socket = RoomSocket(self, protocol, who, traffic, host.detach, host.fault)
        self.connection = self._socket.connection
        self.connection.wanted_scene = client.scene
        node.judge.joining(self)
        host.attach(self._socket)

    def __repr__(self):
        return f"<{self.role} {self.viewer[-4:]}>"

    def act(self, dice):
        if dice.random() < 0.002:
            self.outbox.append(encode_command(codes.REQUEST, bytes(16), bytes(16))[:20])
        else:
            self.outbox += dungeon.gesture(dice, self.mirror, self.gm)

    def read(self):
        while self.inbox:
            self.mirror.take(self.inbox.popleft())

    def deliver(self):
        """The oldest message that the client has sent reaches the server."""
        message, judge = self.outbox.popleft(), self.node.judge
        if isinstance(message, dungeon.Ask):
            verb, entity, force, together = message
            correlation, others = next(self._numbers).to_bytes(16), list(map(key, together))
            judge.asking(self, verb, entity, correlation, force, together)
            self._arrive(
                Opcode.BINARY, encode_command(verb, key(entity), correlation, force, others)
            )
        elif isinstance(message, list):
            if self._socket.room is not None:
                judge.publishing(self, message)
            self._arrive(Opcode.BINARY, encode_rows(message))
        else:
            self._arrive(Opcode.BINARY, message)
            assert not self.is_open, "a broken message was accepted"

    def _arrive(self, opcode, payload):
        self._socket.data_received(Frame(opcode, payload).serialize(mask=True))

    def hang_up(self):
        if self.is_open:
            self.is_open = False
            self.node.judge.left(self)
            self._socket.connection_lost(None)

    # The socket calls these.

    def write(self, data):
        self.node.note_sent(data)
        if data == EMPTY_PING:
            self._arrive(Opcode.PONG, b"")
        start = 0
        while start < len(data) and data[start] == WHOLE_BINARY:
            payload, size = locate_payload(data, start)
            start = payload + size
            message = decode_message(data[payload:start])
            self.node.judge.sent(self, message)
            self.inbox.append(message)

    def write_eof(self):
        self.hang_up()

    abort = write_eof

    def is_closing(self):
        return not self.is_open

    def get_write_buffer_size(self):
        return 0


class Client:
    def __init__(self, viewer, role, scene):
        self.viewer, self.role, self.scene = viewer, role, scene
        self.stalled_until = 0
        self.link = None

    @property
    def is_connected(self):
        return self.link is not None and self.link.is_open
