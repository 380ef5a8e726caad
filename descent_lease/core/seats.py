"""A room's connections, addressed by mask."""

from typing import final

from descent_lease.core.model import Seat


@final
class Seats:
    def __init__(self) -> None:
        self.everyone = 0
        self._by_position: list[Seat | None] = []

    def add(self, seat: Seat) -> None:
        # The lowest free bit, which keeps masks within a machine word in all but huge rooms.
        seat.bit = ~self.everyone & (self.everyone + 1)
        self.everyone |= seat.bit
        position = seat.bit.bit_length() - 1
        if position == len(self._by_position):
            self._by_position.append(seat)
        else:
            self._by_position[position] = seat

    def remove(self, seat: Seat) -> None:
        self.everyone &= ~seat.bit
        self._by_position[seat.bit.bit_length() - 1] = None
        seat.bit = 0

    def all(self) -> list[Seat]:
        return [seat for seat in self._by_position if seat is not None]

    def send(self, mask: int, data: bytes) -> None:
        while mask:
            seat = self._by_position[mask.bit_length() - 1]
            assert seat is not None
            mask ^= seat.bit
            seat.send(data)
