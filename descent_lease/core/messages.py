"""What a client sends to its room. Entities are named by their keys."""

from typing import final

from mypy_extensions import i64


@final
class Command:
    def __init__(
        self, verb: int, entity: bytes, correlation: bytes, force: bool, together: list[bytes]
    ) -> None:
        self.verb = verb
        self.entity = entity
        self.correlation = correlation
        self.force = force
        self.together = together  # A Release drops these entities too.


class Position:
    def __init__(self, key: bytes, x: i64, y: i64) -> None:
        self.key = key
        self.x = x
        self.y = y
