"""Plain sockets to a server, for what an HTTP library would not send or leave unread."""

import asyncio
import contextlib
import socket

from tests.support.table import PATIENCE


class RawSocket:
    """It reads only when asked to, into a small buffer."""

    def __init__(self):
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32 * 1024)
        self.socket.setblocking(False)
        self._loop = asyncio.get_running_loop()

    async def send(self, data):
        await asyncio.wait_for(self._loop.sock_sendall(self.socket, data), PATIENCE)

    async def read(self, size=1 << 20):
        """Nothing once the server has closed or reset the socket."""
        with contextlib.suppress(ConnectionError):
            return await asyncio.wait_for(self._loop.sock_recv(self.socket, size), PATIENCE)
        return b""

    async def status(self):
        return int((await self.read(12)).split()[1])

    async def rest(self):
        pieces = []
        while piece := await self.read():
            pieces.append(piece)
        return b"".join(pieces)


class RawSockets:
    UPGRADE = (
        b"GET /rooms/a/ws HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        b"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
    )

    def __init__(self, server):
        self._server = server
        self._opened = []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exception):
        self.close()

    def close(self):
        while self._opened:
            self._opened.pop().socket.close()

    async def open(self, sent=b""):
        self._opened.append(raw := RawSocket())
        await asyncio.get_running_loop().sock_connect(raw.socket, ("127.0.0.1", self._server.port))
        await raw.send(sent)
        return raw

    async def request(self, table, method, path, *headers, token=None, body=b""):
        """About the table's room, and as an admin unless given a token."""
        bearer = f"Authorization: Bearer {token or self._server.token('admin')}"
        start = f"{method} /api/rooms/{table.room}{path} HTTP/1.1"
        lines = [start, "Host: a", bearer, *headers, "", ""]
        return await self.open("\r\n".join(lines).encode() + body)
