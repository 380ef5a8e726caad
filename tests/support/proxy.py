"""A TCP proxy on loopback, which a test can make lose data, stall or break."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class _Trap:
    marker: bytes
    after: bytes
    deliver: bool
    then: Callable[[], object] | None
    sprung: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(eq=False)
class _Link:
    client: asyncio.StreamWriter
    server: asyncio.StreamWriter
    last_request: bytes = b""
    trap: _Trap | None = None

    def abort(self):
        self.client.transport.abort()
        self.server.transport.abort()


class Proxy:
    """Use it in an `async with`. It runs on the test's loop, so a blocking client needs a thread.

    While `lose_requests` or `lose_answers` is set, bytes going that way vanish.
    While `down` is set, new connections break at once.
    """

    def __init__(self, server_port):
        self.lose_requests = self.lose_answers = self.down = False
        self.requests = bytearray()  # all that clients have sent
        self._server_port = server_port
        self._links = set()
        self._traps = []
        self._flowing = asyncio.Event()
        self._flowing.set()

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._listener.sockets[0].getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *exception):
        self._listener.close()
        self.resume()
        while self._links:
            self.cut(down=True)
            await asyncio.sleep(0.001)

    def cut(self, *, down=False):
        """Break every connection, and stop losing bytes."""
        self.down, self.lose_requests, self.lose_answers = down, False, False
        for link in self._links:
            link.abort()

    def stall(self):
        """Go silent. As with a real partition, what is sent meanwhile arrives on `resume`."""
        self._flowing.clear()

    def resume(self):
        self._flowing.set()

    def lose_next_answer(self, marker=b"", *, after=b"", then=None):
        """Pass on the next request that has `marker`, and break its connection at the answer.

        With `after`, the request before it on that connection must have those bytes. At the break,
        `then` is called and the returned event is set. Call this again to lose a retry's too.
        """
        self._traps.append(trap := _Trap(marker, after, True, then))
        return trap.sprung

    def lose_next_request(self, marker=b"", *, after=b"", then=None):
        """The same, but the connection breaks before the server gets the request."""
        self._traps.append(trap := _Trap(marker, after, False, then))
        return trap.sprung

    async def _accept(self, from_client, to_client):
        if self.down:
            return to_client.transport.abort()
        try:
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._server_port)
        except ConnectionError:
            return to_client.transport.abort()
        self._links.add(link := _Link(to_client, to_server))
        try:
            await asyncio.gather(
                self._carry(link, from_client, to_server, self._passes_request),
                self._carry(link, from_server, to_client, self._passes_answer),
            )
        finally:
            self._links.remove(link)

    async def _carry(self, link, source, onward, passes):
        with contextlib.closing(onward), contextlib.suppress(ConnectionError):
            while data := await source.read(65536):
                await self._flowing.wait()
                if onward.is_closing():
                    return
                if passes(link, data):
                    onward.write(data)
            await self._flowing.wait()

    def _passes_request(self, link, data):
        self.requests += data
        if self._traps and link.trap is None:
            trap = self._traps[0]
            if trap.marker in data and trap.after in link.last_request:
                link.trap = self._traps.pop(0)
        link.last_request = data
        if link.trap and not link.trap.deliver:
            self._spring(link)
            return False
        return not self.lose_requests

    def _passes_answer(self, link, data):
        if link.trap:
            self._spring(link)
            return False
        return not self.lose_answers

    def _spring(self, link):
        link.abort()
        if link.trap.then:
            link.trap.then()
        link.trap.sprung.set()
