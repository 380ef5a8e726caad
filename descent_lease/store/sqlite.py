"""The embedded database: one file, a write-ahead log, and one writer in each process."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from descent_lease.core.errors import Unavailable
from descent_lease.store.database import Database, driver_cause
from descent_lease.store.migrate import create_tables

FILE_NAME = "rooms.sqlite3"
# Held by the server for as long as it runs.
SERVE_LOCK = "serve.lock"
# How long to wait for another process's write, such as a `claims` command's.
BUSY_SECONDS = 5
# The log is copied into the file once it is larger than this.
LOG_BYTES = 4 * 1024 * 1024
# A file up to this size is checked whole when it is opened, in about a tenth of a second.
CHECKED_BYTES = 32 * 1024 * 1024
# A COMMIT that fails in one of these ways never got its last frame into the log.
NOT_WRITTEN = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_BUSY)


class SQLite(Database):
    one_writer = True
    driver_error = sqlite3.Error
    clock = sa.literal_column("(julianday('now') - 2440587.5) * 86400", sa.Double())
    placeholder = "?"

    def __init__(self, data: Path) -> None:
        self.path = data.absolute() / FILE_NAME
        self.name = str(self.path)
        self._log = f"{self.path}-wal"
        self.reader = self._engine(connections=4)
        sa.event.listen(self.reader, "begin", lambda reader: reader.exec_driver_sql("BEGIN"))
        self.writer = self._engine(connections=1)
        self._turn = threading.Lock()
        try:
            with self._reporting():
                if not self.path.exists():
                    self._create()
                self._check()
                # Kept out of the pool, which would add a fifth to the cost of a commit.
                self._writing = self.writer.connect()
        except OSError as error:
            raise Unavailable(f"cannot use {self.path}: {error.strerror}") from None

    @contextlib.contextmanager
    def begin_write(self) -> Iterator[sa.Connection]:
        with self._turn:
            driver = self._writing.connection
            driver.execute("BEGIN IMMEDIATE")
            try:
                yield self._writing
            finally:
                if driver.is_valid:
                    driver.rollback()  # SQLAlchemy does not know of what went straight to it
                self._writing.rollback()

    def close(self) -> None:
        with self._turn:
            self._writing.close()
        super().close()

    def recover(self, error: BaseException) -> bool:
        return False

    def in_doubt(self, error: BaseException) -> bool:
        return getattr(driver_cause(error), "sqlite_errorcode", None) not in NOT_WRITTEN

    def json_pairs(self, text: sa.BindParameter[str]) -> sa.Function[Any]:
        return sa.func.json_each(text)

    def lock_schema(self, connection: sa.Connection) -> None:
        """A write transaction already excludes every other."""

    def tidy(self) -> None:
        # Before 3.51.3, a checkpoint that races another process's write can corrupt the file.
        # So none is automatic, and this one runs while a second connection holds the write lock.
        # If it fails, nothing is lost: the log still has it all.
        with contextlib.suppress(OSError, sqlite3.Error, sa.exc.SQLAlchemyError):
            if os.stat(self._log).st_size > LOG_BYTES:
                with self.begin_write(), contextlib.closing(self._connect()) as copier:
                    copier.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode=rw",  # never makes an empty file in place of a lost one
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.executescript(
            "PRAGMA synchronous=FULL; PRAGMA wal_autocheckpoint=0;"
            f"PRAGMA journal_size_limit={LOG_BYTES}"
        )
        return connection

    def _engine(self, connections: int) -> sa.Engine:
        return sa.create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=sa.QueuePool,
            pool_size=connections,
            max_overflow=0,
            pool_use_lifo=True,
        )

    def _create(self) -> None:
        """Build the file aside and move it in whole, so that an empty one is always damage."""
        from filelock import FileLock  # slow to import, and needed once

        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(f"{self.path}.lock"):
            if self.path.exists():
                return
            if os.path.exists(self._log):
                raise Unavailable(
                    f"{self.path} is missing but its log is there: put the file back,"
                    f" or delete {self._log} to start with no rooms"
                )
            draft = self.path.with_suffix(".new")
            draft.unlink(missing_ok=True)
            draft.touch(mode=0o600)
            url = sa.URL.create("sqlite", database=str(draft))
            with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
                connection.exec_driver_sql("BEGIN")
                create_tables(connection)
                connection.commit()
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            draft.replace(self.path)

    def _check(self) -> None:
        advice = "move it away and restore a backup"
        size = self.path.stat().st_size
        # SQLite takes a file of one byte for an empty one; a real one has a page or more.
        if size < 512:
            raise Unavailable(f"{self.path} is damaged, being empty or cut short: {advice}")
        if not (os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)):
            raise Unavailable(f"cannot write to {self.path}: check it and its folder's permissions")
        try:
            with contextlib.closing(self._connect()) as connection:
                connection.execute("PRAGMA journal_mode=WAL")
                check = "PRAGMA quick_check(1)" if size <= CHECKED_BYTES else "SELECT 'ok'"
                (verdict,) = connection.execute(check).fetchone()
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            verdict = str(error)
        if verdict != "ok":
            raise Unavailable(f"{self.path} is damaged ({verdict.splitlines()[-1]}): {advice}")
