"""A loopback TCP relay in front of the server, which a test can make lose data or break."""

import asyncio
import contextlib


class Relay:
    def __init__(self, port):
        self._port = port
        self._writers = []
        self.lose_requests = self.lose_answers = self.down = False
        self.requests = bytearray()

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exception):
        self._listener.close()
        self.cut()
        await asyncio.sleep(0)

    def cut(self, *, down=False):
        """Break every connection. While `down`, new ones break too."""
        self.down, self.lose_requests, self.lose_answers = down, False, False
        while self._writers:
            self._writers.pop().transport.abort()

    async def _relay(self, client_reader, client_writer):
        if self.down:
            return client_writer.transport.abort()
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += [client_writer, server_writer]
        await asyncio.gather(
            self._copy(client_reader, server_writer, upstream=True),
            self._copy(server_reader, client_writer, upstream=False),
        )

    async def _copy(self, reader, writer, upstream):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(65536):
                if upstream:
                    self.requests += data
                if not (self.lose_requests if upstream else self.lose_answers):
                    writer.write(data)
