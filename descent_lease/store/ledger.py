"""The claim ledger: reads a row, lets core/claims.py decide, and writes by compare-and-swap."""

import random
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from descent_lease.core import claims as rules
from descent_lease.core.claims import Claim, Decision
from descent_lease.core.errors import Unavailable
from descent_lease.store.database import Database
from descent_lease.store.rooms import raise_epoch
from descent_lease.store.schema import ARCHIVED, OPEN, claims, rooms, upsert

# Each lost race means that someone else won, so this many outlast any likely crowd.
ATTEMPTS = 60
FIRST_PAUSE_SECONDS = 0.002
LONGEST_PAUSE_SECONDS = 0.1
# Claims swept in one transaction, so that a dead node's thousands are not all locked at once.
SWEEP_STEP = 500


class Entry(NamedTuple):
    """All that a decision about one room depends on."""

    claim: Claim | None
    solved: bool
    now: float


class Swept(NamedTuple):
    marked_expiring: list[str]
    deleted: list[str]


class Ledger:
    """Blocks. Wherever `now` is None, the time is the database's."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def decide(self, room: str, owner: str, ttl: float, now: float | None = None) -> Decision:
        for _ in attempts():
            old, solved, at = self._database.read(self.entry, room, now)
            decision = rules.decide(old, room=room, owner=owner, solved=solved, now=at, ttl=ttl)
            if decision.claim == old or self._database.write(swap, old, decision.claim):
                break
        return decision

    def pin(self, room: str, owner: str, now: float | None = None) -> tuple[Claim, bool]:
        """Return the pinned claim, and whether there was none before."""
        for _ in attempts():
            old, _, at = self._database.read(self.entry, room, now)
            new = rules.pin(old, room=room, owner=owner, now=at)
            if new == old or self._database.write(swap, old, new):
                break
        return new, old is None

    def free(self, room: str) -> bool:
        """Delete the claim and fence off whoever serves the room. False if it had no claim."""
        return self._database.write(_free, room)

    def sweep(self, grace: float, now: float | None = None) -> Swept:
        at = self._database.read(self._time, now)
        swept = Swept([], [])
        after = ""
        # Most sweeps find nothing, and then take no lock.
        while lapsed := self._database.read(_lapsed, at, after):
            marked, deleted = self._database.write(_sweep, lapsed, at, grace)
            swept.marked_expiring.extend(marked)
            swept.deleted.extend(deleted)
            after = lapsed[-1]
        return swept

    def release_solved(self) -> list[str]:
        return self._database.write(_release_solved)

    def claims(self) -> list[Claim]:
        query = sa.select(claims).order_by(claims.c.room)
        return self._database.read(lambda c: [Claim(*row) for row in c.execute(query)])

    def free_rooms(self, now: float | None = None) -> list[str]:
        """The rooms that are not archived and have no live claim."""
        return self._database.read(lambda c: _free_rooms(c, self._time(c, now)))

    def entry(self, connection: sa.Connection, room: str, now: float | None = None) -> Entry:
        row = connection.execute(sa.select(claims).where(claims.c.room == room)).first()
        state = connection.scalar(sa.select(rooms.c.state).where(rooms.c.id == room))
        claim = None if row is None else Claim(*row)
        return Entry(claim, state == ARCHIVED, self._time(connection, now))

    def _time(self, connection: sa.Connection, now: float | None) -> float:
        if now is not None:
            return now
        return round(connection.execute(sa.select(self._database.clock)).scalar_one(), 6)


def attempts() -> Iterator[int]:
    """Pace a compare-and-swap loop, and raise Unavailable if it is never left."""
    for attempt in range(ATTEMPTS):
        yield attempt
        time.sleep(random.uniform(0, min(FIRST_PAUSE_SECONDS * 2**attempt, LONGEST_PAUSE_SECONDS)))
    raise Unavailable(f"the claim changed under each of {ATTEMPTS} attempts; nothing was written")


def swap(connection: sa.Connection, old: Claim | None, new: Claim | None) -> bool:
    """Write `new` only if the ledger still holds exactly `old`."""
    assert new is not None
    statement: sa.Insert | sa.Update
    if old is None:
        statement = upsert(connection, claims).values(new._asdict()).on_conflict_do_nothing()
    else:
        statement = claims.update().filter_by(**old._asdict()).values(new._asdict())
    return bool(connection.execute(statement.execution_options(preserve_rowcount=True)).rowcount)


def _free(connection: sa.Connection, room: str) -> bool:
    freed = connection.execute(claims.delete().where(claims.c.room == room)).rowcount
    raise_epoch(connection, room)
    return bool(freed)


def _lapsed(connection: sa.Connection, now: float, after: str) -> list[str]:
    query = sa.select(claims.c.room).where(claims.c.lease_expires_at <= now, claims.c.room > after)
    return list(connection.scalars(query.order_by(claims.c.room).limit(SWEEP_STEP)))


def _sweep(connection: sa.Connection, lapsed: list[str], now: float, grace: float) -> Swept:
    # A locked claim is being renewed, taken or swept by someone else.
    query = sa.select(claims).where(claims.c.room.in_(lapsed)).order_by(claims.c.room)
    swept = Swept([], [])
    changes = defaultdict(list)
    for row in connection.execute(query.with_for_update(skip_locked=True)).all():
        old = Claim(*row)
        new = rules.sweep(old, now=now, grace=grace)
        if new is None:
            swept.deleted.append(old.room)
        elif new != old:
            swept.marked_expiring.append(old.room)
            changes[new.state, new.lease_expires_at].append(old.room)
    for (state, until), changed in changes.items():
        update = claims.update().where(claims.c.room.in_(changed))
        connection.execute(update.values(state=state, lease_expires_at=until))
    connection.execute(claims.delete().where(claims.c.room.in_(swept.deleted)))
    return swept


def _release_solved(connection: sa.Connection) -> list[str]:
    solved = sa.exists().where(rooms.c.id == claims.c.room, rooms.c.state == ARCHIVED)
    return sorted(connection.scalars(claims.delete().where(solved).returning(claims.c.room)))


def _free_rooms(connection: sa.Connection, now: float) -> list[str]:
    ledger = (Claim(*row) for row in connection.execute(sa.select(claims)))
    live = {claim.room for claim in ledger if rules.is_live(claim, now)}
    query = sa.select(rooms.c.id).where(rooms.c.state == OPEN).order_by(rooms.c.id)
    return [room for room in connection.scalars(query) if room not in live]
