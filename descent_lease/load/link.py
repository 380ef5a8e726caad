"""One connection. During a run it only stamps and keeps what arrives; judging comes later."""

import asyncio
import base64
import os
from array import array
from collections.abc import Callable
from time import perf_counter
from typing import cast

from websockets.frames import Close, Frame, Opcode

from descent_lease.core.errors import Unavailable
from descent_lease.wire.frames import WHOLE_BINARY, locate_payload


def masked(message: bytes, opcode: Opcode = Opcode.BINARY) -> bytes:
    return Frame(opcode, message).serialize(mask=True)


class Link(asyncio.Protocol):
    def __init__(self, host: str, prefix: str) -> None:
        self.messages: list[bytes] = []
        self.times = array("d")
        self.sizes = array("L")  # of each read
        self.read_times = array("d")
        self.joined_at = 0.0
        # Also given each message as it arrives, while an answer is awaited.
        self.listener: Callable[[bytes, float], None] | None = None
        # This is given every message, if the viewer fetches the map.
        self.watcher: Callable[[bytes, float], None] | None = None
        # Why the server ended the connection, if it did.
        self.lost: str | None = None
        self._host, self._prefix = host, prefix
        self._transport: asyncio.Transport
        self._upgraded = False
        self._unread = b""
        self._arrival = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost = self.lost or "the server dropped the connection"
        self._arrival.set()

    def data_received(self, data: bytes) -> None:
        now = perf_counter()
        self.read_times.append(now)
        self.sizes.append(len(data))
        if self._unread:
            data = self._unread + data
        start = 0
        while self._upgraded and start < len(data):
            payload, size = locate_payload(data, start)
            end = payload + size
            if not payload or end > len(data):
                break
            message = data[payload:end]
            if data[start] == WHOLE_BINARY:
                self.messages.append(message)
                self.times.append(now)
                if self.listener:
                    self.listener(message, now)
                if self.watcher:
                    self.watcher(message, now)
            else:
                self._on_control(data[start] & 0x0F, message)
            start = end
        self._unread = data[start:]
        self._arrival.set()

    def _on_control(self, opcode: int, payload: bytes) -> None:
        if opcode == Opcode.PING:
            self.write(masked(payload, Opcode.PONG))
        elif opcode == Opcode.CLOSE:
            self.lost = f"the server closed the connection: {str(Close.parse(payload))!r}"
            self.abort()

    def write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)

    def abort(self) -> None:
        self._transport.abort()

    async def request(
        self, method: str, path: str, token: str, *headers: str, body: str = ""
    ) -> bytes:
        """Return the body of the answer. An HTTP library would cost more than the server does."""
        lines = [
            f"{method} {self._prefix}{path} HTTP/1.1",
            f"Host: {self._host}",
            f"Authorization: Bearer {token}",
            *headers,
            *([f"Content-Length: {len(body)}"] if body else []),
        ]
        self.write("\r\n".join([*lines, "", body]).encode())
        await self._until(lambda: b"\r\n\r\n" in self._unread)
        head, _, self._unread = self._unread.partition(b"\r\n\r\n")
        status, *fields = head.decode("latin-1").lower().split("\r\n")
        if status.split()[1:2] not in (["101"], ["200"]):
            raise Unavailable(f"joining a room was answered with {status!r}")
        lengths = [field.split(":")[1] for field in fields if field.startswith("content-length:")]
        length = int(lengths[0]) if lengths else 0
        await self._until(lambda: len(self._unread) >= length)
        answer, self._unread = self._unread[:length], self._unread[length:]
        return answer

    async def upgrade(self, path: str, token: str, *headers: str) -> None:
        """Become a WebSocket, and wait for the server's first message."""
        await self.request(
            "GET",
            path,
            token,
            "Connection: Upgrade",
            "Upgrade: websocket",
            "Sec-WebSocket-Version: 13",
            f"Sec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}",
            *headers,
        )
        self._upgraded = True
        self.data_received(b"")
        await self.received(1)

    async def received(self, count: int) -> None:
        await self._until(lambda: len(self.messages) >= count)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self.lost:
                raise Unavailable(self.lost)
            self._arrival.clear()
            await self._arrival.wait()
