"""Backups. One is a gzipped SQLite database, so an old one is read by migrating a copy of it."""

import contextlib
import gzip
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import sqlalchemy as sa

from descent_lease.core import limits
from descent_lease.core.errors import Conflict, Invalid, Unavailable
from descent_lease.store import viewers as viewer_rows
from descent_lease.store.connect import open_database
from descent_lease.store.database import Database
from descent_lease.store.rooms import EXISTS, new_history
from descent_lease.store.schema import (
    DELETED,
    ERASING,
    checkpoints,
    chunks,
    events,
    explored,
    pictures,
    receipts,
    rooms,
    viewers,
)
from descent_lease.store.sqlite import FILE_NAME, SERVE_LOCK

SQLITE_MAGIC = b"SQLite format 3\0"
LAST_EPOCH = limits.NEVER_TICK // limits.TICKS_PER_EPOCH
# Loads that a room is assumed to have had since a backup, however recent that is.
SPARE_EPOCHS = 1024
# Rows in memory at a time.
SMALL_ROWS, LARGE_ROWS = 1000, 4

stamp = sa.Table("backup", sa.MetaData(), sa.Column("made_at", sa.Double(), nullable=False))


class Totals(NamedTuple):
    rooms: int
    events: int
    pictures: int

    def __str__(self) -> str:
        counts = self._asdict().items()
        return ", ".join(f"{n:,} {noun[:-1] if n == 1 else noun}" for noun, n in counts)


def back_up(url: str | None, data: Path, file: Path, *, overwrite: bool = False) -> Totals:
    """Write one snapshot of the store to `file`, which appears only once it is whole."""
    if not url:
        if not (data / FILE_NAME).exists():
            raise Invalid(f"there is no database in {data}", "data")
        if file.resolve().parent == data.resolve() and file.name.startswith((FILE_NAME, "secret")):
            raise Invalid(f"{file} is one of the server's own files: choose another name")
    if file.exists() and not file.is_file():
        raise Invalid(f"{file} is not a file: give the name of the backup to write")
    _refuse_to_overwrite(file, overwrite)
    with (
        _file_errors(f"cannot write {file}"),
        tempfile.TemporaryDirectory(prefix=".backup-", dir=file.parent) as folder,
    ):
        scratch = Path(folder)
        with _opened(url, data) as store, _opened(None, scratch) as copy:
            totals = _snapshot(store, copy)
        draft = scratch / "draft"
        draft.touch(mode=0o600)
        with (scratch / FILE_NAME).open("rb") as plain, draft.open("wb") as raw:
            with gzip.GzipFile(FILE_NAME, "wb", compresslevel=1, fileobj=raw) as packed:
                shutil.copyfileobj(plain, packed)
            raw.flush()
            os.fsync(raw.fileno())
        _refuse_to_overwrite(file, overwrite)
        draft.replace(file)
    return totals


def restore(url: str | None, data: Path, file: Path, *, replace: bool = False) -> Totals:
    """Add a backup's rooms to the store, all or none. Its other rooms are left alone."""
    with _no_server(url, data), tempfile.TemporaryDirectory(prefix="descent-lease-") as folder:
        _unpack(file, Path(folder) / FILE_NAME)
        with (
            _opened(None, Path(folder)) as copy,
            copy.long_transaction(writing=False) as source,
        ):
            if not sa.inspect(source).has_table(stamp.name):
                raise Invalid(f"{file} is not a Descent Lease backup")
            age = time.time() - source.execute(sa.select(stamp)).scalar_one()
            with _opened(url, data) as store, store.long_transaction(writing=True) as target:
                for room in source.execute(sa.select(rooms).order_by(rooms.c.id)):
                    _make_room(target, room, max(age, 0), replace)
                return _copy_contents(source, target)


def _snapshot(store: Database, copy: Database) -> Totals:
    with (
        store.long_transaction(writing=False) as source,
        copy.long_transaction(writing=True) as target,
    ):
        stamp.create(target)
        target.execute(stamp.insert().values(made_at=time.time()))
        _copy(source, target, rooms, sa.true(), SMALL_ROWS)
        target.execute(rooms.update().where(rooms.c.state == ERASING).values(state=DELETED))
        return _copy_contents(source, target)


def _copy_contents(source: sa.Connection, target: sa.Connection) -> Totals:
    ids = sa.select(rooms.c.id).where(EXISTS)
    whole = pictures.c.room.in_(ids) & pictures.c.digest.is_not(None)
    of_whole = chunks.c.picture.in_(sa.select(pictures.c.id).where(whole))
    _copy(source, target, checkpoints, checkpoints.c.room.in_(ids), LARGE_ROWS)
    _copy(source, target, chunks, of_whole, LARGE_ROWS)
    _copy(source, target, explored, explored.c.room.in_(ids), LARGE_ROWS)
    _copy(source, target, receipts, receipts.c.room.in_(ids), SMALL_ROWS)
    # A revocation or a demotion that was made since the backup stands.
    merge = viewer_rows.merge(target, only_if_later=True)
    _copy(source, target, viewers, viewers.c.room.in_(ids), SMALL_ROWS, merge)
    return Totals(
        rooms=source.execute(sa.select(sa.func.count()).where(EXISTS)).scalar_one(),
        events=_copy(source, target, events, events.c.room.in_(ids), SMALL_ROWS),
        pictures=_copy(source, target, pictures, whole, SMALL_ROWS),
    )


def _copy(
    source: sa.Connection,
    target: sa.Connection,
    table: sa.Table,
    which: sa.ColumnElement[bool],
    step: int,
    insert: sa.Insert | None = None,
) -> int:
    count = 0
    query = sa.select(table).where(which).execution_options(yield_per=step)
    with source.execute(query) as result:
        for rows in result.mappings().partitions():
            target.execute(table.insert() if insert is None else insert, list(map(dict, rows)))
            count += len(rows)
    return count


def _make_room(target: sa.Connection, saved: sa.Row[Any], age: float, replace: bool) -> None:
    """Write a room's own row, and clear away what the store has under that id."""
    room = saved.id
    # Ticks count from the epoch, and the store that knew the latest one may be gone. A room
    # stays loaded for UNLOAD_SECONDS, which bounds how often it has been loaded since.
    skipped = SPARE_EPOCHS + int(age / limits.UNLOAD_SECONDS)
    row = saved._asdict() | {"epoch": saved.epoch + min(skipped, (LAST_EPOCH - saved.epoch) // 2)}
    row["history"] = new_history()
    present = target.execute(sa.select(rooms).where(rooms.c.id == room).with_for_update()).first()
    if present is None:
        target.execute(rooms.insert(), row)
    elif saved.state == DELETED:
        return
    elif present.state in (ERASING, DELETED) or replace:
        row["epoch"] = max(row["epoch"], present.epoch + 1)
        row["tokens_before"] = max(saved.tokens_before, present.tokens_before)
        target.execute(rooms.update().where(rooms.c.id == room).values(row))
        target.execute(events.delete().where(events.c.room == room))
        target.execute(checkpoints.delete().where(checkpoints.c.room == room))
        target.execute(
            viewers.delete().where(viewers.c.room == room, ~viewer_rows.HAS_REFUSED_TOKENS)
        )
    else:
        raise Conflict(
            f"room {room} is already in the store, so nothing was restored;"
            " --replace puts the backup's rooms in place of the store's"
        )
    for table in (receipts, explored):
        target.execute(table.delete().where(table.c.room == room))
    its = pictures.c.room == room
    target.execute(chunks.delete().where(chunks.c.picture.in_(sa.select(pictures.c.id).where(its))))
    target.execute(pictures.delete().where(its))


def _unpack(file: Path, into: Path) -> None:
    with _file_errors(f"cannot unpack {file}"), gzip.open(file) as packed, into.open("wb") as plain:
        try:
            if packed.read(len(SQLITE_MAGIC)) != SQLITE_MAGIC:
                raise Invalid(f"{file} is not a Descent Lease backup")
            plain.write(SQLITE_MAGIC)
            shutil.copyfileobj(packed, plain)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Invalid(f"{file} is damaged, or not a Descent Lease backup: {error}") from None


@contextlib.contextmanager
def _no_server(url: str | None, data: Path) -> Iterator[None]:
    """A restore holds SQLite's one write lock for longer than a server's moves can wait."""
    with contextlib.ExitStack() as held:
        if not url:
            with _file_errors(f"cannot use {data}"):
                data.mkdir(mode=0o700, parents=True, exist_ok=True)
                try:
                    held.enter_context(filelock.FileLock(data / SERVE_LOCK, timeout=0))
                except filelock.Timeout:
                    raise Conflict(f"a server is using {data}: stop it, then restore") from None
        yield


def _refuse_to_overwrite(file: Path, overwrite: bool) -> None:
    if file.exists() and not overwrite:
        raise Conflict(f"{file} already exists; --overwrite replaces it")


def _opened(url: str | None, data: Path) -> contextlib.closing[Database]:
    return contextlib.closing(open_database(url, data))


@contextlib.contextmanager
def _file_errors(what: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"{what}: {error.strerror}") from None
