"""PostgreSQL, with a bound on every wait: for the network, for a lock, and for a frozen peer."""

import contextlib
from collections.abc import Generator, Iterator
from typing import Any, cast

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from descent_lease.core.errors import Invalid
from descent_lease.store.database import Database, driver_cause

APPLICATION = "descent-lease"
# Each outlasts the one before, so a frozen peer is gone before those who wait for it give up.
IDLE_IN_TRANSACTION_SECONDS = 2
LOCK_SECONDS = 3
SILENCE_SECONDS = 4
CONNECT_SECONDS = 3
POLL_SECONDS = 0.1
SCHEMA_LOCK = int.from_bytes(b"descent")

SETTINGS = """
    SET idle_in_transaction_session_timeout = '{idle}s';
    SET lock_timeout = '{lock}s';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
NO_TIMEOUTS = f"""
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL lock_timeout = 0;
    SET LOCAL statement_timeout = 0;
    SET LOCAL application_name = '{APPLICATION} maintenance'
"""
# A node that froze halfway through sending a statement is not idle, so no timeout ends it.
END_FROZEN_PEERS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user
    AND application_name = '{application}' AND wait_event_type = 'Client'
    AND backend_xid IS NOT NULL
    AND state_change < clock_timestamp() - interval '{idle}s'
"""


class WatchedConnection(psycopg.Connection[Any]):
    """Gives up on a silent server. TCP alone would not, behind a proxy that still answers."""

    patient = False

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(gen if self.patient else self._watch(gen), *args, **kwargs)

    def _watch(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        # Polls are counted, not timed, so that a pause of this process is not taken for silence.
        silent_polls = 0
        try:
            wanted = next(exchange)
            while silent_polls * POLL_SECONDS < SILENCE_SECONDS:
                ready = yield wanted
                silent_polls = 0 if ready else silent_polls + 1
                wanted = exchange.send(ready)
        except StopIteration as finished:
            return finished.value
        self.pgconn.finish()
        raise psycopg.OperationalError(f"no answer for {SILENCE_SECONDS} seconds")


class PostgreSQL(Database):
    one_writer = False
    driver_error = psycopg.Error
    placeholder = "%s"
    clock = sa.literal_column("extract(epoch FROM clock_timestamp())::float8", sa.Double())

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            given = None  # the driver's message quotes the URL
        # With a bare @ or / in the password, part of it is read as the host, port or database.
        if given is None or any("@" in str(given.get(key)) for key in ("host", "port", "dbname")):
            raise Invalid(
                "not a valid postgresql:// URL; percent-encode any @, / or % in the password",
                "store",
            )
        self._options: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, **given}
        self._options |= {"application_name": APPLICATION, "client_encoding": "utf8"}
        self.name = f"PostgreSQL at {given.get('host', 'the default host')}"
        self.reader = self._engine("REPEATABLE READ")
        self.writer = self._engine("READ COMMITTED")

    @contextlib.contextmanager
    def begin_write(self) -> Iterator[sa.Connection]:
        with self.writer.connect() as connection:
            try:
                yield connection
            except psycopg.Error:
                connection.invalidate()  # the pool did not see whether the link broke
                raise

    def recover(self, error: BaseException) -> bool:
        cause = driver_cause(error)
        if isinstance(cause, psycopg.errors.LockNotAvailable):
            ending = END_FROZEN_PEERS.format(
                application=APPLICATION, idle=IDLE_IN_TRANSACTION_SECONDS
            )
            with contextlib.suppress(psycopg.Error), self._connect() as connection:
                connection.execute(ending)
            return True
        if _is_disconnect(cause):
            self.close()  # after a restart of the database, the idle connections are dead too
            return True
        return isinstance(cause, psycopg.errors.DeadlockDetected)

    def in_doubt(self, error: BaseException) -> bool:
        return True

    def tidy(self) -> None:
        """The server looks after itself."""

    def json_pairs(self, text: sa.BindParameter[str]) -> sa.Function[Any]:
        return sa.func.json_each_text(sa.cast(text, sa.JSON))

    def lock_schema(self, connection: sa.Connection) -> None:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(SCHEMA_LOCK)))

    @contextlib.contextmanager
    def _without_timeouts(self, connection: sa.Connection) -> Iterator[None]:
        watched = cast(WatchedConnection, connection.connection.driver_connection)
        connection.exec_driver_sql(NO_TIMEOUTS)
        watched.patient = True
        try:
            yield
        finally:
            watched.patient = False

    def _connect(self) -> WatchedConnection:
        connection = WatchedConnection.connect(**self._options)
        connection.execute(SETTINGS.format(idle=IDLE_IN_TRANSACTION_SECONDS, lock=LOCK_SECONDS))
        connection.commit()
        return connection

    def _engine(self, isolation: str) -> sa.Engine:
        # The callers' threads bound the number of connections.
        return sa.create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            isolation_level=isolation,
            max_overflow=-1,
            pool_use_lifo=True,
        )


def _is_disconnect(error: BaseException) -> bool:
    if isinstance(error, psycopg.errors.IdleInTransactionSessionTimeout):
        return True
    state = getattr(error, "sqlstate", None) or "08"
    return isinstance(error, psycopg.OperationalError) and state.startswith(("08", "57P"))
