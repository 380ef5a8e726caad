"""Stores the writes of many rooms in one transaction, each behind its room's fence.

This is the hot path, so the two statements that a move needs go straight to the driver, each
with the rows of the whole batch. That takes about half of the time that `executemany` does.
"""

import time
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa
import structlog
from sqlalchemy.engine.interfaces import DBAPICursor

from descent_lease.core.errors import Unavailable
from descent_lease.core.state.events import event_to_json
from descent_lease.core.state.writes import Outcome, Write
from descent_lease.store import receipts, viewers
from descent_lease.store import rooms as room_rows
from descent_lease.store.checkpoints import Checkpoint
from descent_lease.store.database import Database
from descent_lease.store.schema import ARCHIVED, OPEN, events, rooms, to_json

log = structlog.get_logger()

# Batches between two looks at whether the database needs housekeeping.
TIDY_BATCHES = 32
# How long to keep asking what became of a COMMIT whose answer was lost.
LEARN_SECONDS = 2.0
LEARN_PAUSE_SECONDS = 0.1

# Rows in one statement, which bounds how many different statements the database has to prepare.
STATEMENT_ROWS = 32

# Rows of (room, epoch, its last event so far, its last event after this write).
FENCE = (
    "UPDATE rooms SET seq = given.column4 FROM (VALUES {}) AS given"
    " WHERE id = given.column1 AND epoch = given.column2 AND seq = given.column3"
)
APPEND = "INSERT INTO events (room, seq, kind, at, viewer, detail, step) VALUES {}"


class Pending(NamedTuple):
    room: str
    epoch: int
    write: Write
    checkpoint: Checkpoint | None
    done: Callable[[Outcome], None]


class _Fenced(Exception):
    """A room of the batch is not at the epoch and event that its write expects."""


class BatchWriter:
    """Blocks, and belongs to one thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._batches = 0

    def store(self, batch: list[Pending], retry: bool = True) -> list[Outcome]:
        database = self._database
        at = time.time()
        begun = committing = False
        try:
            with database.begin_write() as connection:
                begun = True
                self._apply(connection, batch, at)
                committing = True
                connection.connection.commit()
        except _Fenced:
            return self._store_halves(batch, retry) if len(batch) > 1 else [Outcome.FENCED]
        except Exception as error:
            log.warning("write failed", rooms=len(batch), cause=database.cause(error))
            if committing and database.in_doubt(error):
                return self._learn(batch, at)
            if begun and retry and database.recover(error):
                return self.store(batch, retry=False)
            if begun and len(batch) > 1:
                return self._store_halves(batch, retry)
            return [Outcome.NOT_STORED] * len(batch)
        return [Outcome.STORED] * len(batch)

    def tidy(self) -> None:
        self._batches += 1
        if self._batches % TIDY_BATCHES == 0:
            self._database.tidy()

    def _store_halves(self, batch: list[Pending], retry: bool) -> list[Outcome]:
        half = len(batch) // 2
        return self.store(batch[:half], retry) + self.store(batch[half:], retry)

    def _apply(self, connection: sa.Connection, batch: list[Pending], at: float) -> None:
        fences: list[object] = []
        rows: list[object] = []
        for pending in batch:
            room, seq = pending.room, pending.write.first_seq
            for viewer, its_events, undoes in pending.write.steps:
                step = seq
                for event in its_events:
                    detail = event_to_json(event)
                    if undoes is not None:
                        detail["undoes"] = undoes
                    rows += (room, seq, event.kind, at, viewer, to_json(detail), step)
                    seq += 1
            fences += (room, pending.epoch, pending.write.first_seq - 1, seq - 1)
        cursor = connection.connection.cursor()
        if self._execute(cursor, FENCE, 4, fences) != len(batch):
            raise _Fenced
        self._execute(cursor, APPEND, 7, rows)
        for pending in batch:
            _store_the_rest(connection, pending)

    def _execute(self, cursor: DBAPICursor, template: str, width: int, values: list[object]) -> int:
        changed = 0
        for start in range(0, len(values), width * STATEMENT_ROWS):
            some = values[start : start + width * STATEMENT_ROWS]
            sql = _statement(template, self._database.placeholder, width, len(some) // width)
            cursor.execute(sql, some)
            changed += cursor.rowcount
        return changed

    def _learn(self, batch: list[Pending], at: float) -> list[Outcome]:
        # After a failed sync, what SQLite reads now may differ from what it finds after a crash.
        deadline = time.monotonic() + (0 if self._database.one_writer else LEARN_SECONDS)
        while time.monotonic() < deadline:
            try:
                return self._database.write(
                    lambda connection: [_outcome(connection, pending, at) for pending in batch]
                )
            except Unavailable:
                time.sleep(LEARN_PAUSE_SECONDS)
        return [Outcome.UNKNOWN] * len(batch)


@cache
def _statement(template: str, placeholder: str, width: int, rows: int) -> str:
    row = f"({', '.join([placeholder] * width)})"
    return template.format(", ".join([row] * rows))


def _store_the_rest(connection: sa.Connection, pending: Pending) -> None:
    """Store what a write has apart from events. A drop seldom has anything."""
    room, write = pending.room, pending.write
    viewers.put(connection, room, write.viewers)
    receipts.add(connection, room, write.receipt)
    if write.new_name is not None:
        room_rows.rename(connection, room, write.new_name)
    if pending.checkpoint is not None:
        room_rows.add_checkpoint(connection, room, pending.checkpoint)


def _outcome(connection: sa.Connection, pending: Pending, at: float) -> Outcome:
    # The transaction in doubt locked this row, so once the lock is ours it has ended either way.
    room = connection.execute(
        sa.select(rooms).where(rooms.c.id == pending.room).with_for_update()
    ).one()
    first = sa.select(events.c.at).where(
        events.c.room == pending.room, events.c.seq == pending.write.first_seq
    )
    if connection.scalar(first) == at:
        return Outcome.STORED
    # A write with no events ends up here even if it was kept, and it is harmless to repeat.
    if room.epoch == pending.epoch:
        return Outcome.NOT_STORED
    return Outcome.FENCED if room.state in (OPEN, ARCHIVED) else Outcome.UNKNOWN
