"""The link between one node and the database: a TCP proxy on loopback that a test can cut."""

import asyncio
import contextlib


class Cable:
    def __init__(self, port):
        self._port = port
        self._whole = asyncio.Event()
        self._whole.set()
        self._ends = set()
        self._at_commit = None
        self._commit_lost = asyncio.Event()

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        self.port = self._listener.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *exception):
        self._listener.close()
        self.mend()
        for end in list(self._ends):
            end.transport.abort()
        while self._ends:
            await asyncio.sleep(0.01)

    def cut(self):
        """Go silent. As with a real partition, what was sent meanwhile arrives when it mends."""
        self._whole.clear()

    def mend(self):
        self._whole.set()

    async def lose_a_commits_reply(self, *, then_cut):
        """Deliver the next COMMIT of a move, and break that connection before its answer."""
        self._commit_lost.clear()
        self._at_commit = self.cut if then_cut else self.mend
        await self._commit_lost.wait()

    async def _accept(self, from_node, to_node):
        ends = {to_node}
        self._ends |= ends
        try:
            from_database, to_database = await asyncio.open_connection("127.0.0.1", self._port)
            ends.add(to_database)
            self._ends |= ends
            await asyncio.gather(
                self._carry(from_node, to_database, to_node), self._carry(from_database, to_node)
            )
        except ConnectionError:
            to_node.close()
        finally:
            self._ends -= ends

    async def _carry(self, source, onward, to_node=None):
        storing_a_move = False
        with contextlib.closing(onward), contextlib.suppress(ConnectionError):
            while data := await source.read(65536):
                await self._whole.wait()
                if onward.is_closing():
                    return
                onward.write(data)
                if to_node and storing_a_move and b"COMMIT\0" in data and self._at_commit:
                    to_node.transport.abort()
                    self._at_commit()
                    self._at_commit = None
                    self._commit_lost.set()
                    return
                storing_a_move = b'"from_x"' in data
            await self._whole.wait()
