"""What the clients raise, beyond the HTTP statuses in core/errors.py. All derive from Refused."""

from enum import IntEnum
from uuid import UUID

from descent_lease.core import codes
from descent_lease.core.errors import Refused, Unavailable


class EndCause(IntEnum):
    """Why a lease ended, as the server tells it. schemas/ explains each value."""

    UNKNOWN = codes.CAUSE_UNKNOWN
    EXPIRED = codes.CAUSE_EXPIRED
    SAVED = codes.CAUSE_SAVED
    APPROVED = codes.CAUSE_APPROVED
    STOPPED_SHORT = codes.CAUSE_STOPPED_SHORT
    OVERRIDDEN = codes.CAUSE_OVERRIDDEN
    REFUSED = codes.CAUSE_REFUSED
    PAUSED = codes.CAUSE_PAUSED
    TURN = codes.CAUSE_TURN
    OTHER_CONNECTION = codes.CAUSE_OTHER_CONNECTION
    ENTITY_MOVED = codes.CAUSE_ENTITY_MOVED
    ENTITY_EDITED = codes.CAUSE_ENTITY_EDITED
    ENTITY_GONE = codes.CAUSE_ENTITY_GONE
    SCENE = codes.CAUSE_SCENE
    REVIEW_OFF = codes.CAUSE_REVIEW_OFF
    ACCESS_REVOKED = codes.CAUSE_ACCESS_REVOKED
    BLOCKED = codes.CAUSE_BLOCKED
    NOT_SAVED = codes.CAUSE_NOT_SAVED
    GROUP = codes.CAUSE_GROUP
    SHUTDOWN = codes.CAUSE_SHUTDOWN

    @classmethod
    def _missing_(cls, value: object) -> "EndCause":
        return cls.UNKNOWN  # A later server may have more causes.


_EXPLANATIONS = {
    EndCause.EXPIRED: "the lease expired",
    EndCause.OVERRIDDEN: "the lease was overridden",
    EndCause.REFUSED: "the move was under review and was not approved",
    EndCause.PAUSED: "the room was paused",
    EndCause.TURN: "the entity's turn ended",
    EndCause.OTHER_CONNECTION: "this viewer took the entity on another connection",
    EndCause.ENTITY_MOVED: "a GM moved the entity",
    EndCause.ENTITY_EDITED: "the entity was locked, or this viewer may no longer move it",
    EndCause.ENTITY_GONE: "the entity is gone, or this viewer can no longer see it",
    EndCause.SCENE: "the scene was replaced or left",
    EndCause.REVIEW_OFF: "review was turned off while the move was waiting",
    EndCause.ACCESS_REVOKED: "this viewer's access was revoked",
    EndCause.BLOCKED: "a wall blocks the move",
    EndCause.NOT_SAVED: "the move was not stored",
    EndCause.GROUP: "another lease of the selection ended",
    EndCause.SHUTDOWN: "the room closed while the move was under review",
}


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
    """A drag did not start, or ended without its move being stored.

    `end_cause` is why the lease ended, if the server said, and `message` is what the GM added.
    """

    explanation = "the lease failed"

    def __init__(
        self,
        entity: UUID,
        cause: str | None = None,
        *,
        end_cause: EndCause = EndCause.UNKNOWN,
        message: str = "",
    ) -> None:
        super().__init__(cause or _EXPLANATIONS.get(end_cause, self.explanation))
        self.entity = entity
        self.end_cause = end_cause
        self.message = message

    def __str__(self) -> str:
        return f"{self.cause}: {self.message}" if self.message else self.cause


class LeaseRefused(LeaseError):
    """The entity could not be taken."""

    explanation = "the server refused the lease"


class Held(LeaseRefused):
    """`holder` is None if the entity has an alias, which hides who holds it."""

    explanation = "the entity is being held"

    def __init__(self, entity: UUID, holder: UUID | None = None) -> None:
        super().__init__(entity)
        self.holder = holder


class UnknownEntity(LeaseRefused):
    explanation = "the entity does not exist, or this viewer cannot see it"


class NotAllowed(LeaseRefused):
    explanation = "this viewer may not take the entity"


class NotYourTurn(LeaseRefused):
    explanation = "it is not the entity's turn"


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
    explanation = _EXPLANATIONS[EndCause.EXPIRED]


class Forced(LeaseLost):
    explanation = _EXPLANATIONS[EndCause.OVERRIDDEN]


class Vetoed(Forced):
    explanation = _EXPLANATIONS[EndCause.REFUSED]


class Blocked(LeaseLost):
    explanation = _EXPLANATIONS[EndCause.BLOCKED]


class NotSaved(LeaseLost):
    explanation = _EXPLANATIONS[EndCause.NOT_SAVED]
