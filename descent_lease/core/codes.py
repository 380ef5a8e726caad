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
)

# LeaseEndReason
FINALISED: Final = 0
EXPIRED: Final = 1
FORCED: Final = 2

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
