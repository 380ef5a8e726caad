"""What one running node does in the ledger. Every time here is the database's."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from descent_lease.core import claims as rules
from descent_lease.core.claims import Claim
from descent_lease.core.errors import Conflict
from descent_lease.store import rooms as room_rows
from descent_lease.store.ledger import Ledger, Swept, attempts, swap
from descent_lease.store.rooms import StoredRoom
from descent_lease.store.schema import claims, nodes, rooms, to_json, upsert
from descent_lease.store.store import Store

# How long a dead node's row is kept.
FORGET_SECONDS = 600

Held = Mapping[str, int]  # the epoch at which each room was opened


class Node(NamedTuple):
    incarnation: str
    name: str
    url: str
    load: float
    draining: bool
    seen_at: float


class Elsewhere(NamedTuple):
    """Another node has the room. `node` is None if no running process answers to the claim."""

    claim: Claim
    node: Node | None


class Membership:
    """One process's place among the nodes. Send a heartbeat before claiming any room."""

    def __init__(
        self,
        store: Store,
        name: str,
        url: str,
        ttl: float = rules.TTL_SECONDS,
        grace: float = rules.GRACE_SECONDS,
    ) -> None:
        self.name = name
        self.url = url
        self.incarnation = uuid4().hex
        self.ttl = ttl
        self._grace = grace
        self._store = store
        self._database = store.database
        self._ledger = Ledger(store.database)
        self._mine = claims.c.incarnation == self.incarnation
        # A heartbeat must not queue behind a crowd of rooms that are being opened.
        self._pulse = None if store.database.one_writer else ThreadPoolExecutor(1, "store-pulse")

    async def claim_and_open(self, room: str) -> StoredRoom | Elsewhere:
        """Take the claim and raise the epoch in one transaction, then read the room.

        Raises NotFound, or Conflict if it is archived, and then claims nothing.
        """
        taken = await self._store.run_change(self._claim, room)
        return taken if isinstance(taken, Elsewhere) else await self._store.load(room, taken)

    async def locate(self, room: str) -> Elsewhere | None:
        """Who has a live claim on the room, which may be this process. Changes nothing."""
        return await self._store.run_read(self._locate, room)

    async def heartbeat(self, held: Held, *, load: float = 0, draining: bool = False) -> set[str]:
        """Renew this node and its claims on `held`. Return the rooms that are no longer its own.

        A room is lost when its claim is gone or someone else's, or its epoch has moved on.
        """
        held = dict(held)
        kept: set[str] = await self._store.run_change(
            self._database.write, self._beat, held, load, draining, threads=self._pulse
        )
        return held.keys() - kept

    async def sweep(self) -> Swept:
        return await self._store.run_change(self._sweep)

    async def release(self, held: Held) -> None:
        """Free these claims, once the rooms' last writes are on disk. Pins stay."""
        await self._store.run_change(self._database.write, self._release, dict(held))

    async def leave(self) -> None:
        """Free every claim and withdraw from the list of nodes. Call nothing afterwards."""
        if self._pulse is not None:
            await asyncio.to_thread(self._pulse.shutdown)
        await self._store.run_change(self._database.write, self._leave)

    async def nodes(self) -> list[Node]:
        """The nodes heard from within the ttl, by name."""
        return await self._store.run_read(self._running, sa.true())

    def _claim(self, room: str) -> int | Elsewhere:
        for _ in attempts():
            if (taken := self._database.write(self._try_claim, room)) is not None:
                break
        assert taken is not None
        return taken

    def _try_claim(self, connection: sa.Connection, room: str) -> int | Elsewhere | None:
        old, solved, now = self._ledger.entry(connection, room)
        holder = None if old is None else self._holder(connection, old)
        decision = rules.for_process(
            rules.decide(old, room=room, owner=self.name, solved=solved, now=now, ttl=self.ttl),
            self.incarnation,
            holder_running=bool(old and holder and holder.incarnation == old.incarnation),
        )
        if decision.reason == "solved":
            raise Conflict(f"room {room} is archived")
        if old is not None and decision.reason == "held":
            return Elsewhere(old, holder)
        return room_rows.take(connection, room) if swap(connection, old, decision.claim) else None

    def _locate(self, connection: sa.Connection, room: str) -> Elsewhere | None:
        claim, _, now = self._ledger.entry(connection, room)
        if claim is None or not rules.is_live(claim, now):
            return None
        return Elsewhere(claim, self._holder(connection, claim))

    def _holder(self, connection: sa.Connection, claim: Claim) -> Node | None:
        """The process that the claim names, or else one that could take it up by name."""
        namesakes = self._running(connection, nodes.c.name == claim.owner)
        return min(namesakes, key=lambda node: node.incarnation != claim.incarnation, default=None)

    def _running(self, connection: sa.Connection, which: sa.ColumnElement[bool]) -> list[Node]:
        query = sa.select(nodes).where(which, nodes.c.seen_at > self._database.clock - self.ttl)
        found = [Node(*row) for row in connection.execute(query)]
        return sorted(found, key=lambda node: (node.name, node.incarnation))

    def _beat(self, connection: sa.Connection, held: Held, load: float, draining: bool) -> set[str]:
        now = self._database.clock
        news = {"load": load, "draining": draining, "seen_at": now}
        connection.execute(
            upsert(connection, nodes)
            .values(incarnation=self.incarnation, name=self.name, url=self.url, **news)
            .on_conflict_do_update(index_elements=["incarnation"], set_=news)
        )
        # rules.decide for each room at once. A lapsed claim that nobody took is granted again.
        pinned = claims.c.state == "pinned"
        renew = claims.update().values(
            state=sa.case((pinned, "pinned"), else_="active"),
            lease_expires_at=sa.case((pinned, None), else_=now + self.ttl),
        )
        return set(connection.scalars(renew.where(self._still(held)).returning(claims.c.room)))

    def _still(self, held: Held) -> sa.ColumnElement[bool]:
        """This process's claims on the rooms that are still at these epochs."""
        given = self._database.json_pairs(to_json(held)).table_valued("key", "value")
        unchanged = sa.select(rooms.c.id).join_from(given, rooms, rooms.c.id == given.c.key)
        unchanged = unchanged.where(rooms.c.epoch == sa.cast(given.c.value, sa.BigInteger))
        return self._mine & claims.c.room.in_(unchanged)

    def _sweep(self) -> Swept:
        dead = nodes.c.seen_at < self._database.clock - FORGET_SECONDS
        if self._database.read(lambda c: c.scalar(sa.select(sa.exists().where(dead)))):
            self._database.write(lambda c: c.execute(nodes.delete().where(dead)))
        return self._ledger.sweep(self._grace)

    def _release(self, connection: sa.Connection, held: Held | None) -> None:
        which = self._mine if held is None else self._still(held)
        connection.execute(claims.delete().where(which, claims.c.state != "pinned"))
        connection.execute(claims.update().where(which).values(incarnation=None))

    def _leave(self, connection: sa.Connection) -> None:
        connection.execute(nodes.delete().where(nodes.c.incarnation == self.incarnation))
        self._release(connection, None)
