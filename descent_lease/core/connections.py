"""A room's connections, addressed by mask."""

from collections.abc import Callable
from typing import final

from descent_lease.core.ids import key_of


class Connection:
    """One connection. Neither `send` nor `close` may call back into the room."""

    def __init__(
        self,
        viewer: str,
        name: str,
        gm: bool,
        issued_at: float,
        send: Callable[[bytes], object],
        close: Callable[[int, str], object],
    ) -> None:
        self.send = send
        self.bit = 0  # zero before it joins and after it leaves
        self.gm = gm
        self.lease_count = 0
        self.viewer = viewer
        self.key = key_of(viewer)
        self.name = name
        self.issued_at = issued_at
        self.close = close


@final
class Connections:
    def __init__(self) -> None:
        self.everyone = 0
        self._by_position: list[Connection | None] = []

    def add(self, connection: Connection) -> None:
        # The lowest free bit, which keeps masks within a machine word in all but huge rooms.
        connection.bit = ~self.everyone & (self.everyone + 1)
        self.everyone |= connection.bit
        position = connection.bit.bit_length() - 1
        if position == len(self._by_position):
            self._by_position.append(connection)
        else:
            self._by_position[position] = connection

    def remove(self, connection: Connection) -> None:
        self.everyone &= ~connection.bit
        self._by_position[connection.bit.bit_length() - 1] = None
        connection.bit = 0

    def all(self) -> list[Connection]:
        return [connection for connection in self._by_position if connection is not None]

    def send(self, mask: int, data: bytes) -> None:
        while mask:
            connection = self._by_position[mask.bit_length() - 1]
            assert connection is not None
            mask ^= connection.bit
            connection.send(data)
