"""The protocol's enumerations, as plain integers so that compiled code inlines them."""

from typing import Final

# LeaseVerb
REQUEST: Final = 1
RENEW: Final = 2
RELEASE: Final = 3

# LeaseRejection
HELD: Final = 0
NOT_READY: Final = 1
UNKNOWN_ENTITY: Final = 2
NOT_HOLDER: Final = 3
FORBIDDEN: Final = 4
PAUSED: Final = 5
LOCKED: Final = 6
BLOCKED: Final = 7
TOO_MANY: Final = 8
NOT_SAVED: Final = 9
NOT_YOUR_TURN: Final = 10
REJECTION_NAMES: Final = (
    "held",
    "not_ready",
    "unknown_entity",
    "not_holder",
    "forbidden",
    "paused",
    "locked",
    "blocked",
    "too_many",
    "not_saved",
    "not_your_turn",
)

# LeaseEndReason
FINALISED: Final = 0
EXPIRED: Final = 1
FORCED: Final = 2

# LeaseEndCause
CAUSE_UNKNOWN: Final = 0
CAUSE_EXPIRED: Final = 1
CAUSE_SAVED: Final = 2
CAUSE_APPROVED: Final = 3
CAUSE_STOPPED_SHORT: Final = 4
CAUSE_OVERRIDDEN: Final = 5
CAUSE_REFUSED: Final = 6
CAUSE_PAUSED: Final = 7
CAUSE_TURN: Final = 8
CAUSE_OTHER_CONNECTION: Final = 9
CAUSE_ENTITY_MOVED: Final = 10
CAUSE_ENTITY_EDITED: Final = 11
CAUSE_ENTITY_GONE: Final = 12
CAUSE_SCENE: Final = 13
CAUSE_REVIEW_OFF: Final = 14
CAUSE_ACCESS_REVOKED: Final = 15
CAUSE_BLOCKED: Final = 16
CAUSE_NOT_SAVED: Final = 17
CAUSE_GROUP: Final = 18
CAUSE_SHUTDOWN: Final = 19

# EntityState.sight, for an entity that sees any distance
UNLIMITED_SIGHT: Final = -1

# DoorState, by the room document's names
DOOR_STATES: Final = (None, "open", "closed", "locked")

# WebSocket close codes
CLOSE_TOO_LARGE: Final = 1009
CLOSE_RESTARTING: Final = 1012
CLOSE_ELSEWHERE: Final = 4307
CLOSE_MALFORMED: Final = 4400
CLOSE_UNAUTHENTICATED: Final = 4401
CLOSE_FORBIDDEN: Final = 4403
CLOSE_NO_ROOM: Final = 4404
CLOSE_NOT_READING: Final = 4408
CLOSE_VERSION: Final = 4426
CLOSE_OVER_LIMIT: Final = 4429
# What a close frame has room for after its code.
CLOSE_REASON_BYTES: Final = 123
