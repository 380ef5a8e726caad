"""Kill a server under load again and again, and audit its timelines after each restart.

Every move goes to a position that no other does, so the position names the move.
"""

import asyncio
import contextlib
import itertools
import random
from collections import Counter
from uuid import uuid4

import httpx
from websockets.exceptions import ConnectionClosed

from tests.support.table import ANA, BEN, GM, Table

ROOMS = 4
SIDE = 10_000
SOCKET_MOVERS = (ANA, ANA, ANA, BEN, BEN, GM)


class Audited:
    """A room whose every move is written down before it is sent, and again once answered."""

    def __init__(self, server, totals):
        self.table = Table(server)
        self.totals = totals
        self.entities = [str(uuid4()) for _ in range(len(SOCKET_MOVERS) + 1)]
        self.stored = dict.fromkeys(self.entities, (0, 0))
        self.sent, self.answered = set(), set()
        self.seq, self.tick = 1, 0
        self._numbers = itertools.count(1)

    async def create(self):
        entities = [{"id": id, "x": 0, "y": 0, "owners": [ANA, BEN]} for id in self.entities]
        await self.table.create(walls=[], entities=entities)

    async def movers(self):
        peers = {viewer: await self.table.join(viewer) for viewer in set(SOCKET_MOVERS)}
        assert min(peer.snapshot.transform_tick for peer in peers.values()) > self.tick
        api_entity, *dragged = self.entities
        return [
            self._keep_patching(api_entity),
            *map(self._keep_dragging, map(peers.get, SOCKET_MOVERS), dragged),
        ]

    def _next_move(self, entity):
        move = (entity, *divmod(next(self._numbers), SIDE))
        self.sent.add(move)
        return move

    async def _keep_dragging(self, peer, entity):
        while True:
            move = self._next_move(entity)
            try:
                answer = await peer.drop(entity, move[1:])
            except (AssertionError, ConnectionClosed):
                assert self.table.server.process.poll() is not None, "refused before the kill"
                self.tick = max(self.tick, peer.tick)
                return
            if answer.finalised:
                self.answered.add(move)

    async def _keep_patching(self, entity):
        with contextlib.suppress(httpx.TransportError):
            while True:
                move = self._next_move(entity)
                await self.table.do("PATCH", f"/entities/{entity}", {"x": move[1], "y": move[2]})
                self.answered.add(move)

    async def audit(self):
        """Check the events since the last audit, and that the room is their sum."""
        more = True
        while more:
            page = await self.table.do("GET", f"/events?after={self.seq}")
            more = page["more"]
            for event in page["events"]:
                self._check(event)
        assert not self.answered, f"answered, then lost: {self.answered}"
        entities = (await self.table.do("GET"))["entities"]
        assert {entity["id"]: (entity["x"], entity["y"]) for entity in entities} == self.stored
        self.totals["neither answered nor stored"] += len(self.sent)
        self.sent.clear()

    def _check(self, event):
        move = event["entity"], event["x"], event["y"]
        assert event["seq"] == self.seq + 1, f"a gap before {event}"
        assert move in self.sent, f"stored twice, or never sent: {event}"
        assert (event["from_x"], event["from_y"]) == self.stored[move[0]], f"out of order: {event}"
        self.totals["answered and stored" if move in self.answered else "stored unanswered"] += 1
        self.sent.remove(move)
        self.answered.discard(move)
        self.seq, self.stored[move[0]] = event["seq"], move[1:]


async def crash_rounds(server, rounds, seed, longest=0.5):
    """Yield the running totals after each round. A round's load lasts up to `longest` seconds."""
    dice, totals = random.Random(seed), Counter()
    rooms = [Audited(server, totals) for _ in range(ROOMS)]
    for room in rooms:
        await room.create()
    for _ in range(rounds):
        movers = [mover for room in rooms for mover in await room.movers()]
        load = asyncio.gather(*movers)
        while not (load.done() or all(room.answered for room in rooms)):
            await asyncio.sleep(0.01)
        await asyncio.sleep(dice.uniform(0, longest))
        server.kill()
        await load
        for room in rooms:
            await room.table.__aexit__()
            room.table = Table(server, room.table.room)
        await asyncio.to_thread(server.start)
        for room in rooms:
            await room.audit()
        yield totals
    for room in rooms:
        await room.table.__aexit__()
