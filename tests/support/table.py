"""A small room on a real server, and raw sockets into it that use only generated code."""

import asyncio
import contextlib
from copy import copy
from uuid import uuid4

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from descent_lease.core import codes
from tests.support.generated import build_command, build_positions, read_message

GM, ANA, BEN = (str(uuid4()) for _ in range(3))
HERO, SQUIRE, CRATE, GOBLIN, GHOUL, LURKER = (str(uuid4()) for _ in range(6))
DOOR, SECRET_DOOR, PLAIN_WALL = 1, 3, 0
PATIENCE = 20


def document(**changes):
    """Two chambers. The players start in the west one; only the ghoul is in the east."""
    return {
        "width": 10_000,
        "height": 10_000,
        "walls": [
            {"a": [5000, 0], "b": [5000, 2000]},
            {"a": [5000, 2000], "b": [5000, 3000], "door": "closed"},
            {"a": [5000, 3000], "b": [5000, 4000]},
            {"a": [5000, 4000], "b": [5000, 5000], "door": "closed", "secret": True},
            {"a": [5000, 5000], "b": [5000, 10_000]},
        ],
        "entities": [
            {"id": HERO, "name": "Hero", "x": 4000, "y": 2500, "owners": [ANA]},
            {"id": SQUIRE, "name": "Squire", "x": 1000, "y": 8000, "owners": [BEN]},
            {"id": CRATE, "name": "Crate", "x": 2000, "y": 2000, "shared": True},
            {"id": GOBLIN, "name": "Goblin", "x": 3000, "y": 6000},
            {"id": GHOUL, "name": "Ghoul", "x": 8000, "y": 2500},
            {"id": LURKER, "name": "Lurker", "x": 3000, "y": 3000, "hidden": True},
        ],
    } | changes


class Peer:
    """It keeps all that it receives, and mirrors the world."""

    def __init__(self, socket):
        self.socket = socket
        self.messages = []
        self.world = {}
        self.tick = 0
        self._taken = set()
        self._changed = asyncio.Event()
        self.reader = asyncio.create_task(self._read())

    async def _read(self):
        with contextlib.suppress(ConnectionClosed):
            async for data in self.socket:
                self._mirror(read_message(data))
                self._changed.set()
        self._changed.set()

    def _mirror(self, message):
        self.messages.append(message)
        self.tick = getattr(message, "transform_tick", self.tick)
        if message.kind == "WorldSnapshot":
            self.world = {entity.id: copy(entity) for entity in message.entities}
        elif message.kind == "WorldDelta":
            self.world |= {entity.id: copy(entity) for entity in message.upserts}
            for entity in message.removed:
                del self.world[entity]
        elif message.kind == "LeasePositionsUpdate":
            for entity, x, y in zip(message.entities, message.raw_x, message.raw_y, strict=True):
                self.world[entity].raw_x, self.world[entity].raw_y = x, y

    def forget(self):
        self.messages.clear()
        self._taken.clear()

    def at(self, entity):
        state = self.world.get(entity)
        return state and (state.raw_x, state.raw_y)

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not (result := condition()):
                assert not self.reader.done(), (self.reader.result(), self.socket.close_code)
                self._changed.clear()
                await self._changed.wait()
        return result

    async def take(self, kind, **fields):
        """The first such message that has not been taken before."""

        def find():
            for message in self.messages:
                fresh = message.kind == kind and id(message) not in self._taken
                if fresh and all(getattr(message, k) == v for k, v in fields.items()):
                    self._taken.add(id(message))
                    return message

        return await self.until(find)

    async def send(self, verb, entity, force=False, together=()):
        correlation = str(uuid4())
        await self.socket.send(build_command(verb, entity, correlation, force, together=together))
        return correlation

    async def answer(self, correlation):
        return await self.take("LeaseResponse", correlation=correlation)

    async def request(self, entity, force=False):
        return await self.answer(await self.send(codes.REQUEST, entity, force))

    async def renew(self, entity):
        return await self.answer(await self.send(codes.RENEW, entity))

    async def release(self, entity, *together):
        return await self.answer(await self.send(codes.RELEASE, entity, together=together))

    async def move(self, entity, x, y):
        await self.socket.send(build_positions([entity], [x], [y]))

    async def hold(self, entity, *trail):
        assert (await self.request(entity)).granted
        for x, y in trail:
            await self.move(entity, x, y)

    async def drop(self, entity, *trail):
        await self.hold(entity, *trail)
        return await self.release(entity)

    async def closed(self):
        await asyncio.wait_for(self.reader, PATIENCE)
        return self.socket.close_code, self.socket.close_reason


class Table:
    def __init__(self, server, room=None):
        self.server = server
        self.room = room or f"room-{uuid4().hex[:12]}"
        self.http = httpx.AsyncClient(timeout=60, verify=False)
        self._peers = []

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exception):
        for peer in self._peers:
            # Python 3.11 cannot abort a transport that had bytes to flush when it was closed.
            if not peer.socket.connection_lost_waiter.done():
                peer.socket.transport.abort()
            await peer.reader
        await self.http.aclose()

    def token(self, viewer, role=None, **more):
        role = role or ("gm" if viewer == GM else "player")
        return self.server.token(role, self.room, viewer, **more)

    async def call(self, method, path="", json=None, *, token=None, **more):
        """As an admin, unless given a token. An empty token sends none."""
        token = self.server.token("admin") if token is None else token
        headers = more.pop("headers", {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        url = path.removeprefix("/") if path.startswith("//") else f"/api/rooms/{self.room}{path}"
        return await self.http.request(
            method, self.server.url + url, json=json, headers=headers, **more
        )

    async def do(self, method, path="", json=None, **more):
        response = await self.call(method, path, json, **more)
        assert response.is_success, response.text
        return response.json()

    async def refusal(self, method, path="", json=None, **more):
        """The status and the field of a call that must be refused."""
        response = await self.call(method, path, json, **more)
        assert not response.is_success, response.text
        return response.status_code, response.json()["error"]["field"]

    async def batch(self, *changes, **more):
        return await self.do("POST", "/changes", {"changes": changes}, **more)

    async def create(self, **changes):
        await self.do("PUT", "", document(**changes))
        return self

    async def events(self, kind=None):
        events = (await self.do("GET", "/events"))["events"]
        return [event for event in events if kind in (None, event["kind"])]

    async def stored(self, entity):
        state = await self.do("GET", f"/entities/{entity}")
        return state["x"], state["y"]

    async def open_socket(self, token, scene=None, **options):
        offers = ["descent-lease.v1", *([f"bearer.{token}"] if token else [])]
        options = {"subprotocols": offers, "max_size": None, "proxy": None} | options
        return await connect(
            self.server.socket_url(self.room) + (f"?scene={scene}" if scene else ""), **options
        )

    async def connect(self, token, **options):
        self._peers.append(Peer(await self.open_socket(token, **options)))
        return self._peers[-1]

    async def join(self, viewer, scene=None, **more):
        peer = await self.connect(self.token(viewer, **more), scene=scene)
        peer.snapshot = await peer.take("WorldSnapshot")
        return peer


@pytest.fixture
async def table(shared_server):
    async with Table(shared_server) as table:
        yield await table.create()


@pytest.fixture
async def own_table(server):
    """On a server that the test may stop."""
    async with Table(server) as table:
        yield await table.create()
