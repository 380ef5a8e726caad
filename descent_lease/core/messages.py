"""What a client sends to its room."""

from mypy_extensions import i64


class Command:
    def __init__(self, verb: int, entity: bytes, correlation: bytes, force: bool) -> None:
        self.verb = verb
        self.entity = entity
        self.correlation = correlation
        self.force = force


class Position:
    """An entity's key and a position."""

    def __init__(self, key: bytes, x: i64, y: i64) -> None:
        self.key = key
        self.x = x
        self.y = y
