"""Blocking transactions, and what must differ between the two databases to run them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import DBAPICursor

from descent_lease.core.errors import Unavailable

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[Concatenate[sa.Connection, P], T]


class Database(ABC):
    name: str  # for messages: it has no password
    one_writer: bool
    reader: sa.Engine
    writer: sa.Engine
    driver_error: type[Exception]
    clock: sa.ColumnElement[float]  # seconds since 1970, as the database has it
    placeholder: str  # the driver's mark for a parameter
    begin_write: str | None = None  # None where the driver begins transactions itself

    def read(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` on one snapshot of the database."""
        with self._reporting():
            return self._run(self.reader, lambda connection: work(connection, *args, **kwargs))

    def write(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` and commit. It may run twice, but never after a COMMIT was sent."""
        with self._reporting():
            result = self._run(self.writer, lambda connection: work(connection, *args, **kwargs))
        self.tidy()
        return result

    @contextmanager
    def long_transaction(self, *, writing: bool) -> Iterator[sa.Connection]:
        """One transaction that may take as long as a backup or a migration does."""
        engine = self.writer if writing else self.reader
        with self._reporting(), engine.connect() as connection, self._without_timeouts(connection):
            yield connection
            self._commit(connection)

    @contextmanager
    def driver_transaction(self) -> Iterator[tuple[sa.Connection, DBAPICursor]]:
        """A write transaction for the hot path, to be committed on `connection.connection`."""
        with self.writer.connect() as connection:
            try:
                cursor = connection.connection.cursor()
                if self.begin_write:
                    cursor.execute(self.begin_write)
                yield connection, cursor
            except self.driver_error:
                if not self.one_writer:
                    connection.invalidate()  # the pool did not see whether the link broke
                raise

    def close(self) -> None:
        self.reader.dispose()
        self.writer.dispose()

    def cause(self, error: BaseException) -> str:
        """The driver's own words, without the statement or its values."""
        lines = str(driver_cause(error)).strip().splitlines()
        return f"{self.name}: {lines[0] if lines else type(error).__name__}"

    @abstractmethod
    def recover(self, error: BaseException) -> bool:
        """After a failure before COMMIT: clear the way if need be, and say whether to retry."""

    @abstractmethod
    def in_doubt(self, error: BaseException) -> bool:
        """Whether a COMMIT that failed like this may still have taken effect."""

    @abstractmethod
    def tidy(self) -> None:
        """Housekeeping, between write transactions."""

    @abstractmethod
    def json_pairs(self, text: str) -> sa.Function[Any]:
        """A JSON object as rows of `key` and `value`: any number of them in one parameter."""

    @abstractmethod
    def lock_schema(self, connection: sa.Connection) -> None:
        """Keep other migrations out until this transaction ends."""

    @contextmanager
    def _without_timeouts(self, connection: sa.Connection) -> Iterator[None]:
        yield

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, self.driver_error) as error:
            raise Unavailable(f"the store failed: {self.cause(error)}") from None

    def _run(self, engine: sa.Engine, work: Callable[[sa.Connection], T], retry: bool = True) -> T:
        with engine.connect() as connection:
            try:
                result = work(connection)
            except sa.exc.DBAPIError as error:
                if not (retry and self.recover(error)):
                    raise
            else:
                if engine is self.writer:
                    self._commit(connection)
                return result
        return self._run(engine, work, retry=False)

    def _commit(self, connection: sa.Connection) -> None:
        try:
            connection.commit()
        except sa.exc.DBAPIError as error:
            if self.in_doubt(error):
                cause = self.cause(error)
                raise Unavailable(f"the change may or may not have been kept: {cause}") from None
            raise


def driver_cause(error: BaseException) -> BaseException:
    return getattr(error, "orig", None) or error
