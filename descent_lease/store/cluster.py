"""What one running node does in the ledger. Every time here is the database's."""

import asyncio
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4

import sqlalchemy as sa

from descent_lease.core import claims as rules
from descent_lease.core.claims import Claim
from descent_lease.core.errors import Conflict, NotFound
from descent_lease.store import rooms as room_rows
from descent_lease.store.database import Work
from descent_lease.store.ledger import Ledger, Swept, attempts, swap
from descent_lease.store.schema import ARCHIVED, claims, nodes, rooms, to_json, upsert
from descent_lease.store.store import Store

T = TypeVar("T")

# How long a dead node's row is kept.
FORGET_SECONDS = 600

Held = Mapping[str, int]  # the epoch at which each room was opened


class Member(NamedTuple):
    incarnation: str
    name: str
    url: str
    internal_url: str
    secret_check: str
    load: float
    draining: bool
    seen_at: float
    silence: float  # seconds since then, when it was read


class Holding(NamedTuple):
    """A live claim. `node` is None if no running process answers to it."""

    claim: Claim
    node: Member | None
    seconds_left: float


class Membership:
    """One process's place in the ledger. Among other nodes, send a heartbeat before a claim."""

    def __init__(
        self,
        store: Store,
        name: str,
        url: str,
        internal_url: str,
        ttl: float = rules.TTL_SECONDS,
        grace: float = rules.GRACE_SECONDS,
    ) -> None:
        self.name = name
        self.url = url
        self.internal_url = internal_url
        self.incarnation = uuid4().hex
        self.secret_check = ""
        self._ttl = ttl
        self._grace = grace
        self._store = store
        self._database = store.database
        self._ledger = Ledger(store.database)
        # A heartbeat must not queue behind a crowd of rooms that are being opened. Releases
        # share its thread, as two statements over many of the same rows could deadlock.
        self._pulse = None if store.database.one_writer else ThreadPoolExecutor(1, "store-pulse")
        self._prepare(self._database.clock)

    def _prepare(self, now: sa.ColumnElement[float]) -> None:
        """Building a statement costs more than running it, so the frequent ones are kept."""
        given = self._database.json_pairs(sa.bindparam("held", type_=sa.Text))
        pairs = given.table_valued("key", "value")
        unchanged = sa.select(rooms.c.id).join_from(pairs, rooms, rooms.c.id == pairs.c.key)
        unchanged = unchanged.where(rooms.c.epoch == sa.cast(pairs.c.value, sa.BigInteger))
        # This process's claims on the rooms that are still at the epochs given.
        self._still = (claims.c.incarnation == self.incarnation) & claims.c.room.in_(unchanged)
        # rules.decide for each room at once. A lapsed claim that nobody took is granted again.
        pinned = claims.c.state == "pinned"
        renewal = claims.update().values(
            state=sa.case((pinned, "pinned"), else_="active"),
            lease_expires_at=sa.case((pinned, None), else_=now + self._ttl),
        )
        self._renewal = renewal.where(self._still).returning(claims.c.room)
        running = nodes.c.seen_at > now - self._ttl
        node = (*nodes.c, now - nodes.c.seen_at)
        self._roster = sa.select(*node).where(running).order_by(nodes.c.name, nodes.c.incarnation)
        self._whereabouts = (
            sa.select(rooms.c.state, now, *claims.c, *node)
            .outerjoin_from(rooms, claims, claims.c.room == rooms.c.id)
            .outerjoin(nodes, running & (nodes.c.name == claims.c.owner))
            .where(rooms.c.id == sa.bindparam("id"), room_rows.EXISTS)
            # The process that the claim names, or else one that could take it up by name.
            .order_by(sa.case((nodes.c.incarnation == claims.c.incarnation, 0), else_=1))
            .order_by(nodes.c.incarnation)
        )
        self._forgotten = nodes.c.seen_at < now - FORGET_SECONDS
        # In a subquery the clock is read once, and not for each row.
        lapsed = claims.c.lease_expires_at <= sa.select(now).scalar_subquery()
        self._untidy = sa.select(sa.exists().where(lapsed) | sa.exists().where(self._forgotten))

    async def locate(self, room: str) -> Holding | None:
        """Who has a live claim on the room, which may be this process. Changes nothing.

        Like `claim` and `assign`, it raises NotFound, or Conflict if the room is archived.
        """
        return await self._store.run_read(self._locate, room)

    async def claim(self, room: str) -> int | Holding:
        """Take the claim and raise the epoch in one transaction, and return the epoch."""
        return await self._store.run_change(self._until_settled, self._try_claim, room)

    async def assign(self, room: str, node: Member) -> Holding:
        """Claim the room for another node unless it is held, and return whose it then is."""
        return await self._store.run_change(self._until_settled, self._try_assign, room, node)

    async def renew(self, held: Held) -> set[str]:
        """Renew the claims on `held`, and return the rooms that are no longer this process's.

        A room is lost when its claim is gone or someone else's, or its epoch has moved on.
        """
        return await self._on_pulse(self._renew, dict(held))

    async def heartbeat(self, held: Held, *, load: float = 0, draining: bool = False) -> set[str]:
        """`renew`, and tell the other nodes that this one is running."""
        return await self._on_pulse(self._beat, dict(held), load, draining)

    async def sweep(self) -> Swept:
        if not await self._store.run_read(lambda connection: connection.scalar(self._untidy)):
            return Swept([], [])
        return await self._store.run_change(self._sweep)

    async def release(self, held: Held) -> None:
        """Free these claims, once the rooms' last writes are on disk. Pins stay."""
        await self._on_pulse(_release, self._still, {"held": to_json(held)})

    async def succeed(self, node: Member) -> None:
        """Free the claims of a process that is known to have ended."""
        await self._on_pulse(_remove, node.incarnation)

    async def succeed_all(self) -> None:
        """Free the claims of every process, when none can be running."""
        in_use = claims.c.incarnation.is_not(None)
        if await self._store.run_read(lambda c: c.scalar(sa.select(sa.exists().where(in_use)))):
            await self._on_pulse(_release, in_use, {})

    async def leave(self) -> None:
        """Free every claim and withdraw from the list of nodes. Renew nothing afterwards."""
        try:
            await self._on_pulse(_remove, self.incarnation)
        finally:
            if self._pulse is not None:
                await asyncio.to_thread(self._pulse.shutdown)

    async def nodes(self) -> list[Member]:
        """The nodes heard from within the ttl, by name."""
        return await self._store.run_read(
            lambda c: [Member(*row) for row in c.execute(self._roster)]
        )

    async def _on_pulse(self, work: Work[..., T], *args: Any) -> T:
        return await self._store.run_change(
            lambda: self._database.write(work, *args), threads=self._pulse
        )

    def _until_settled(self, attempt: Work[..., T | None], *args: Any) -> T:
        outcomes = (self._database.write(attempt, *args) for _ in attempts())
        return next(outcome for outcome in outcomes if outcome is not None)

    def _try_claim(self, connection: sa.Connection, room: str) -> int | Holding | None:
        """Like `_try_assign`, it returns None after losing a race."""
        old, holder, now = self._entry(connection, room)
        decision = rules.for_process(
            rules.decide(old, room=room, owner=self.name, solved=False, now=now, ttl=self._ttl),
            self.incarnation,
            holder_running=bool(old and holder and holder.incarnation == old.incarnation),
        )
        if old is not None and decision.verdict == "rejected":
            return _holding(old, holder, now)
        return room_rows.take(connection, room) if swap(connection, old, decision.claim) else None

    def _try_assign(self, connection: sa.Connection, room: str, node: Member) -> Holding | None:
        old, holder, now = self._entry(connection, room)
        if old is not None and rules.is_live(old, now):
            return _holding(old, holder, now)
        new = rules.decide(old, room=room, owner=node.name, solved=False, now=now, ttl=self._ttl)
        assert new.claim is not None
        claim = new.claim._replace(incarnation=node.incarnation)
        if not swap(connection, old, claim):
            return None
        room_rows.raise_epoch(connection, room)
        return _holding(claim, node, now)

    def _locate(self, connection: sa.Connection, room: str) -> Holding | None:
        claim, holder, now = self._entry(connection, room)
        return _holding(claim, holder, now) if claim and rules.is_live(claim, now) else None

    def _entry(
        self, connection: sa.Connection, room: str
    ) -> tuple[Claim | None, Member | None, float]:
        row = connection.execute(self._whereabouts, {"id": room}).first()
        if row is None:
            raise NotFound(f"no such room: {room}")
        state, now, *rest = row
        if state == ARCHIVED:
            raise Conflict(f"room {room} is archived")
        claim, node = Claim(*rest[: len(claims.c)]), Member(*rest[len(claims.c) :])
        return claim if claim.room else None, node if node.incarnation else None, round(now, 6)

    def _beat(self, connection: sa.Connection, held: Held, load: float, draining: bool) -> set[str]:
        news = {"load": load, "draining": draining, "seen_at": self._database.clock}
        connection.execute(
            upsert(connection, nodes)
            .values(incarnation=self.incarnation, name=self.name, secret_check=self.secret_check)
            .values(url=self.url, internal_url=self.internal_url, **news)
            .on_conflict_do_update(index_elements=["incarnation"], set_=news)
        )
        return self._renew(connection, held) if held else set()

    def _renew(self, connection: sa.Connection, held: Held) -> set[str]:
        return held.keys() - connection.scalars(self._renewal, {"held": to_json(held)}).all()

    def _sweep(self) -> Swept:
        self._database.write(lambda c: c.execute(nodes.delete().where(self._forgotten)))
        return self._ledger.sweep(self._grace)


def _holding(claim: Claim, node: Member | None, now: float) -> Holding:
    until = math.inf if claim.lease_expires_at is None else claim.lease_expires_at
    return Holding(claim, node, until - now)


def _release(
    connection: sa.Connection, which: sa.ColumnElement[bool], values: dict[str, str]
) -> None:
    connection.execute(claims.delete().where(which, claims.c.state != "pinned"), values)
    connection.execute(claims.update().where(which).values(incarnation=None), values)


def _remove(connection: sa.Connection, incarnation: str) -> None:
    connection.execute(nodes.delete().where(nodes.c.incarnation == incarnation))
    _release(connection, claims.c.incarnation == incarnation, {})
