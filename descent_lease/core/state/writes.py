"""What a room hands to the store, and what it hears back."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from descent_lease.core.data import Json
from descent_lease.core.state.events import Event
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.viewer import Viewer


class Step(NamedTuple):
    """The events of one transaction, which are undone together."""

    viewer: str  # This is who did it.
    events: Sequence[Event]
    undoes: int | None = None


class RequestKey(NamedTuple):
    """It names one API request, however many times that is sent."""

    key: str  # This is a digest of the caller and their Idempotency-Key.
    fingerprint: str  # This is a digest of the request.


class Receipt(NamedTuple):
    """The answer to a request, kept so that a repeat of it gets the same one."""

    request: RequestKey
    answer: Json


class Write(NamedTuple):
    """All of this is stored, or none of it. The events are numbered from `first_seq`."""

    first_seq: int
    steps: Sequence[Step]
    # This is the room after the last event. A write with a bulk event always has one.
    checkpoint: RoomState | None = None
    viewers: Sequence[Viewer] = ()
    receipt: Receipt | None = None
    new_name: str | None = None


class Outcome(Enum):
    STORED = "stored"
    NOT_STORED = "not_stored"  # It certainly was not, and the room may carry on.
    FENCED = "fenced"  # It certainly was not, because the room now belongs to another load.
    UNKNOWN = "unknown"
