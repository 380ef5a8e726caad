"""Messages that are held back until a drop is settled.

What a connection sends about one entity is handled in the order sent. A group's Release is about
several, so once it waits, all that follows it about any of them waits too.
"""

from typing import final

from descent_lease.core import codes
from descent_lease.core.connections import Connection
from descent_lease.core.limits import MAX_WAITING_MESSAGES
from descent_lease.core.messages import Command, Position


@final
class _Backlog:
    """One connection's messages, each with its number in the room's order of arrival."""

    def __init__(self) -> None:
        self.messages: list[tuple[int, Connection, Command | Position]] = []
        self.keys: set[bytes] = set()
        self.cost = 0


@final
class Waiting:
    def __init__(self) -> None:
        self._backlogs: dict[Connection, _Backlog] = {}
        self._cost_by_viewer: dict[bytes, int] = {}
        self._arrivals = 0
        self._resumed: list[tuple[int, Connection, Command | Position]] = []

    def has_any_about(self, connection: Connection, key: bytes) -> bool:
        if not self._backlogs:
            return False
        backlog = self._backlogs.get(connection)
        return backlog is not None and key in backlog.keys

    def add(self, connection: Connection, message: Command | Position, keys: list[bytes]) -> None:
        """Hold back a message about these entities. It counts once for each of them."""
        cost = self._cost_by_viewer.get(connection.key, 0) + len(keys)
        if cost > MAX_WAITING_MESSAGES:
            cause = "too many messages are waiting for moves to save"
            connection.close(codes.CLOSE_OVER_LIMIT, cause)
            return
        self._cost_by_viewer[connection.key] = cost
        backlog = self._backlogs.get(connection)
        if backlog is None:
            backlog = self._backlogs[connection] = _Backlog()
        self._arrivals += 1
        backlog.messages.append((self._arrivals, connection, message))
        backlog.keys.update(keys)
        backlog.cost += len(keys)

    def resume(self, connection: Connection) -> None:
        """Let all of a connection's messages be tried again. Some may have to wait once more."""
        backlog = self._backlogs.pop(connection, None)
        if backlog is not None:
            self._cost_by_viewer[connection.key] -= backlog.cost
            self._resumed.extend(backlog.messages)

    def resume_after(self, connection: Connection, command: Command) -> None:
        """Resume them behind a command that is older than any that are waiting."""
        self._resumed.append((0, connection, command))
        self.resume(connection)

    def has_resumed(self) -> bool:
        return len(self._resumed) > 0

    def take_resumed(self) -> list[tuple[Connection, Command | Position]]:
        """The caller must handle these next, in order."""
        resumed, self._resumed = self._resumed, []
        resumed.sort(key=lambda each: each[0])
        return [(connection, message) for _, connection, message in resumed]
