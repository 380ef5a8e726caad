"""One open WebSocket: frames in, rate and liveness checks, and closing.

The `websockets` protocol is given only whole frames, so between frames it holds no bytes, and
the usual frames, a whole binary message and our ping's empty pong, can go around it.
"""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import Final

from mypy_extensions import i64
from websockets.frames import Frame, Opcode
from websockets.server import ServerProtocol

from descent_lease.core import codes, limits
from descent_lease.core.connections import Connection
from descent_lease.core.messages import Command
from descent_lease.core.room import Room
from descent_lease.core.token_bucket import TokenBucket
from descent_lease.tokens import Identity
from descent_lease.wire.frames import (
    EMPTY_PING,
    MASKED,
    WHOLE_BINARY,
    WHOLE_PONG,
    locate_payload,
    unmask,
)
from descent_lease.wire.server_codec import FrameEncoder, decode
from descent_lease.wire.tables import BadMessage, malformed

ENCODER: Final = FrameEncoder()

# Copies that are not Final, so that mypyc does not inline them and a test can shorten them.
PING_SECONDS = limits.PING_SECONDS
PONG_SECONDS = limits.PONG_SECONDS
CLOSE_SECONDS = limits.CLOSE_SECONDS


def _discard(data: bytes) -> None:
    pass


class WebSocket:
    """A WebSocket that can be closed, and until then ignores what it receives."""

    def __init__(self, transport: asyncio.Transport, protocol: ServerProtocol) -> None:
        self.closed = False
        self.transport = transport
        self.protocol = protocol
        self._ignored_bytes = 0
        self._abort: asyncio.TimerHandle | None = None

    def close(self, code: int, reason: str) -> None:
        if not self.closed:
            fitted = reason.encode()[: codes.CLOSE_REASON_BYTES].decode(errors="ignore")
            self.protocol.fail(code, fitted)
            self.flush()

    def flush(self) -> None:
        """Send what the protocol has to send."""
        for data in self.protocol.data_to_send():
            if self.transport.is_closing():
                break
            if data:
                self.transport.write(data)
            else:
                self._half_close()

    def _half_close(self) -> None:
        # Closing outright with input unread would reset the socket and lose the close frame.
        self.transport.write_eof()
        loop = asyncio.get_running_loop()
        self._abort = loop.call_later(CLOSE_SECONDS, self.transport.abort)
        self.stop()

    def stop(self) -> None:
        self.closed = True

    def data_received(self, data: bytes) -> None:
        self._ignored_bytes += len(data)
        if self._ignored_bytes > limits.MAX_UNSENT_BYTES:
            self.transport.pause_reading()

    def eof_received(self) -> None:
        # The transport would wait for its buffer to drain, which a dead peer never lets it do.
        if self.transport.get_write_buffer_size():
            self.transport.abort()

    def connection_lost(self, error: Exception | None) -> None:
        if self._abort is not None:
            self._abort.cancel()
        self.stop()

    def pause_writing(self) -> None:
        """The room never waits for a reader: `check_liveness` drops one that falls behind."""

    def resume_writing(self) -> None:
        pass


class RoomSocket(WebSocket):
    def __init__(
        self,
        transport: asyncio.Transport,
        protocol: ServerProtocol,
        identity: Identity,
        viewer_traffic: TokenBucket,
        on_gone: "Callable[[RoomSocket], object]",
        on_fault: Callable[[], object],
    ) -> None:
        super().__init__(transport, protocol)
        self.room: Room | None = None  # None while the room loads, and once it is closing
        self.unread = b""
        self.has_backlog = False
        self._fragments: bytearray | None = None
        self._frames = TokenBucket(limits.MESSAGE_RATE, limits.MESSAGE_BURST, monotonic())
        self._viewer_traffic = viewer_traffic
        self.connection = Connection(
            identity.viewer,
            identity.name,
            identity.role,
            identity.issued_at,
            transport.write,
            self.close,
        )
        self.identity = identity
        self._expires_at = identity.expires_at
        self._seconds_since_ping = 0
        self._awaiting_pong = False
        self._was_behind = False
        self._on_gone = on_gone
        self._on_fault = on_fault

    def stop(self) -> None:
        if not self.closed:
            self.closed = True
            self.connection.send = _discard
            # Not at once: the room may be in the middle of sending to its connections.
            asyncio.get_running_loop().call_soon(self._on_gone, self)

    def data_received(self, data: bytes) -> None:
        if self.closed:
            super().data_received(data)
        else:
            self._read(self.unread + data if len(self.unread) else data, limits.FRAMES_PER_TURN)

    def catch_up(self) -> None:
        """Read all that has been received, without giving way. The buckets bound it."""
        self._read(self.unread, len(self.unread))

    def _read(self, data: bytes, most_frames: i64) -> None:
        try:
            self._read_frames(data, most_frames)
        except BadMessage as error:
            self.close(error.args[0], error.args[1])
        except Exception:
            self._on_fault()

    def _read_frames(self, data: bytes, most_frames: i64) -> None:
        start: i64 = 0
        frames: i64 = 0
        now = monotonic()
        while start < len(data) and not self.closed:
            payload, size = locate_payload(data, start)
            if size > limits.MAX_MESSAGE_BYTES:
                cause = f"message too large: the limit is {limits.MAX_MESSAGE_BYTES} bytes"
                raise BadMessage(codes.CLOSE_TOO_LARGE, cause)
            if not payload or payload + size > len(data):
                break
            if frames == most_frames:
                self._give_way()
                break
            if data[start] == WHOLE_BINARY and data[start + 1] & MASKED and self._fragments is None:
                self._charge(now, 1, size)
                self._handle(unmask(data, payload, size))
            elif data[start] == WHOLE_PONG and data[start + 1] == MASKED:
                self._charge(now, limits.ODD_FRAME_UNITS, size)
                self._awaiting_pong = False
            else:
                self._charge(now, limits.ODD_FRAME_UNITS, size)
                self._read_other_frame(data[start : payload + size])
            start = payload + size
            frames += 1
        self.unread = data[start:] if start < len(data) else b""

    def _charge(self, now: float, units: i64, size: i64) -> None:
        if not self._frames.spend(now, 1.0):
            cause = f"over the limit of {limits.MESSAGE_RATE} messages a second"
            raise BadMessage(codes.CLOSE_OVER_LIMIT, cause)
        if not self._viewer_traffic.spend(now, float(units + size // limits.TRAFFIC_UNIT_BYTES)):
            cause = "over the limit on traffic from all of one viewer's connections"
            raise BadMessage(codes.CLOSE_OVER_LIMIT, cause)

    def _give_way(self) -> None:
        if not self.has_backlog:
            self.has_backlog = True
            self.transport.pause_reading()
            asyncio.get_running_loop().call_soon(self._read_backlog)

    def _read_backlog(self) -> None:
        self.has_backlog = False
        if not self.transport.is_closing():
            self.transport.resume_reading()
        self.data_received(b"")

    def _read_other_frame(self, data: bytes) -> None:
        self.protocol.receive_data(data)
        for frame in self.protocol.events_received():
            assert isinstance(frame, Frame)
            if frame.opcode is Opcode.TEXT:
                raise malformed("text, where binary was expected")
            elif frame.opcode is Opcode.BINARY or frame.opcode is Opcode.CONT:
                fragments = self._fragments or bytearray()
                fragments.extend(frame.data)
                self._fragments = None if frame.fin else fragments
                if frame.fin:
                    self._handle(bytes(fragments))
        self.flush()

    def _handle(self, payload: bytes) -> None:
        message = decode(payload)
        room = self.room
        if isinstance(message, Command):
            if room is None:
                self.connection.send(ENCODER.refusal(message, codes.NOT_READY))
            else:
                room.command(self.connection, message)
        elif room is not None:
            for row in message:
                room.publish(self.connection, row)

    def check_liveness(self, now: float, unsent_limit: int) -> None:
        """Call once a second, with the time of day. A stall therefore times nobody out."""
        if self.closed:
            return
        if self._expires_at < now + 1.5:
            delay = max(0.0, self._expires_at - now)
            loop = asyncio.get_running_loop()
            loop.call_later(delay, self.close, codes.CLOSE_UNAUTHENTICATED, "token expired")
        # Twice running, so that one large message is not held against a client that reads.
        behind = self.transport.get_write_buffer_size() > unsent_limit
        if behind and self._was_behind:
            self.close(codes.CLOSE_NOT_READING, "not reading its messages")
            return
        self._was_behind = behind
        self._seconds_since_ping += 1
        if self._awaiting_pong:
            if self._seconds_since_ping >= PONG_SECONDS:
                self.close(codes.CLOSE_NOT_READING, "not reading its messages: no answer to a ping")
        elif self._seconds_since_ping >= PING_SECONDS:
            self._seconds_since_ping = 0
            self._awaiting_pong = True
            self.transport.write(EMPTY_PING)
