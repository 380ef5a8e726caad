"""What the clients raise, beyond the HTTP statuses in core/errors.py. All derive from Refused."""

from uuid import UUID

from descent_lease.core.errors import Refused, Unavailable


class Unreachable(Unavailable):
    """No server answered, and nothing was changed."""


class OutcomeUnknown(Unavailable):
    """A change was sent and its answer was lost. It may or may not have been stored."""


class Disconnected(Unavailable):
    """The room's socket is closed for good. `code` is the server's close code, if it sent one."""

    def __init__(self, cause: str, code: int | None = None) -> None:
        super().__init__(cause)
        self.code = code


class LeaseError(Refused):
    """A drag did not start, or ended without its move being stored."""

    explanation = "the lease failed"

    def __init__(self, entity: UUID, cause: str | None = None) -> None:
        super().__init__(cause or self.explanation)
        self.entity = entity


class LeaseRefused(LeaseError):
    """The entity could not be taken."""

    explanation = "the server refused the lease"


class Held(LeaseRefused):
    explanation = "the entity is being held"

    def __init__(self, entity: UUID, holder: UUID | None = None) -> None:
        super().__init__(entity)
        self.holder = holder


class UnknownEntity(LeaseRefused):
    explanation = "the entity does not exist, or this viewer cannot see it"


class NotAllowed(LeaseRefused):
    explanation = "this viewer may not take the entity"


class Paused(LeaseRefused):
    explanation = "the room is paused"


class Locked(LeaseRefused):
    explanation = "the entity is locked"


class TooMany(LeaseRefused):
    explanation = "the connection is at its limit of leases"


class LeaseLost(LeaseError):
    """The lease ended and the move is not in effect. A subclass says why, if that is known."""

    explanation = "the lease ended while the connection was down"


class Expired(LeaseLost):
    explanation = "the lease expired"


class Forced(LeaseLost):
    explanation = "the lease was overridden"


class Vetoed(Forced):
    explanation = "the move was under review and was not approved"


class Blocked(LeaseLost):
    explanation = "a wall blocks the move"


class NotSaved(LeaseLost):
    explanation = "the move was not stored"
