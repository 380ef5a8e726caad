"""Blocking transactions, and what must differ between the two databases to run them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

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

    def read(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` on one snapshot of the database."""
        with self._reporting():
            return self._run(lambda connection: work(connection, *args, **kwargs), False)

    def write(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run `work` and commit. It may run twice, but never after a COMMIT was sent."""
        with self._reporting():
            result = self._run(lambda connection: work(connection, *args, **kwargs), True)
        self.tidy()
        return result

    @contextmanager
    def long_transaction(self, *, writing: bool) -> Iterator[sa.Connection]:
        """One transaction that may take as long as a backup or a migration does."""
        with (
            self._reporting(),
            self._begin(writing) as connection,
            self._without_timeouts(connection),
        ):
            yield connection
            self._commit(connection)

    @abstractmethod
    def begin_write(self) -> AbstractContextManager[sa.Connection]:
        """A write transaction, rolled back unless committed. The driver may be used directly."""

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
    def json_pairs(self, text: sa.BindParameter[str]) -> sa.Function[Any]:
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

    def _begin(self, writing: bool) -> AbstractContextManager[sa.Connection]:
        return self.begin_write() if writing else self.reader.connect()

    def _run(self, work: Callable[[sa.Connection], T], writing: bool, retry: bool = True) -> T:
        with self._begin(writing) as connection:
            try:
                result = work(connection)
            except sa.exc.DBAPIError as error:
                if not (retry and self.recover(error)):
                    raise
            else:
                if writing:
                    self._commit(connection)
                return result
        return self._run(work, writing, retry=False)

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
