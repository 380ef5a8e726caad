"""A room's connections.

Each connection owns one bit, so any set of connections is an integer, called a mask.
"""

from collections.abc import Callable
from typing import final

from descent_lease.core.ids import MAIN_SCENE, key_of


@final
class Connection:
    """One client of a room. Neither `send` nor `close` may call back into the room."""

    def __init__(
        self,
        viewer: str,
        name: str,
        role: str,
        issued_at: float,
        send: Callable[[bytes], object],
        close: Callable[[int, str], object],
    ) -> None:
        self.send = send
        self.bit = 0  # It is zero before the connection joins and after it leaves.
        self.gm = role == "gm" or role == "admin"
        self.spectator = role == "spectator"
        self.lease_count = 0
        self.scene = MAIN_SCENE  # This is the scene that it watches.
        self.wanted_scene: str | None = None
        self.viewer = viewer
        self.key = key_of(viewer)
        self.name = name
        self.role = role
        self.issued_at = issued_at
        self.close = close


@final
class Connections:
    def __init__(self) -> None:
        self.everyone = 0
        self._by_position: list[Connection | None] = []

    def add(self, connection: Connection) -> None:
        # Taking the lowest free bit keeps masks within a machine word in all but huge rooms.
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
