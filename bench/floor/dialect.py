"""The floor is sent what Descent Lease is sent. A command that comes back counts as its answer."""

from descent_lease.core.codes import RELEASE
from descent_lease.load.dialect import Answer, LeaseDialect


class FloorDialect(LeaseDialect):
    has_rules = False
    has_metrics = False

    def __init__(self) -> None:
        self._answers: dict[bytes, Answer] = {}

    def command(self, verb: int, key: bytes, correlation: int) -> bytes:
        message = super().command(verb, key, correlation)
        self._answers[message] = Answer(correlation, verb != RELEASE, verb == RELEASE, 0, 0, 0)
        return message

    def answer(self, message: bytes) -> Answer | None:
        return self._answers.get(message)
