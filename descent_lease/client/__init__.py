"""Clients for a running server: `Api` over HTTP, and `Room` over the socket.

docs/python-client.md is the guide.
"""

import importlib
from typing import TYPE_CHECKING

from descent_lease.client.api import Api, RoomApi
from descent_lease.client.backoff import retry_if_changed
from descent_lease.client.batch import Batch
from descent_lease.client.errors import (
    Blocked,
    Disconnected,
    EndCause,
    Expired,
    Forced,
    Held,
    LeaseError,
    LeaseLost,
    LeaseRefused,
    Locked,
    NotAllowed,
    NotSaved,
    NotYourTurn,
    OutcomeUnknown,
    Paused,
    TooMany,
    UnknownEntity,
    Unreachable,
    Vetoed,
)
from descent_lease.client.following import Ruling
from descent_lease.client.ground import Ground
from descent_lease.client.identity import stable_id
from descent_lease.client.measuring import first_entry, grid_of, measure
from descent_lease.client.shapes import LeaseInfo
from descent_lease.core.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Overloaded,
    PreconditionFailed,
    Refused,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from descent_lease.core.limits import SQUARE
from descent_lease.tokens import mint_token, room_link

# The socket client is imported on first use, so that HTTP alone starts quickly.
_SOCKET_MODULES = {
    "Room": "room",
    "Drag": "drag",
    "Selection": "drag",
    "Change": "world",
    "Entity": "world",
}

if TYPE_CHECKING:
    from descent_lease.client.drag import Drag, Selection
    from descent_lease.client.room import Room
    from descent_lease.client.world import Change, Entity
else:

    def __getattr__(name: str) -> object:
        if name not in _SOCKET_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_SOCKET_MODULES[name]}"), name)


__all__ = [
    "SQUARE",
    "Api",
    "Batch",
    "Blocked",
    "Change",
    "Conflict",
    "Disconnected",
    "Drag",
    "EndCause",
    "Entity",
    "Expired",
    "Forbidden",
    "Forced",
    "Ground",
    "Held",
    "Invalid",
    "LeaseError",
    "LeaseInfo",
    "LeaseLost",
    "LeaseRefused",
    "Locked",
    "NotAllowed",
    "NotFound",
    "NotSaved",
    "NotYourTurn",
    "OutcomeUnknown",
    "Overloaded",
    "Paused",
    "PreconditionFailed",
    "Refused",
    "Room",
    "RoomApi",
    "Ruling",
    "Selection",
    "TooLarge",
    "TooMany",
    "Unauthenticated",
    "Unavailable",
    "UnknownEntity",
    "Unreachable",
    "Vetoed",
    "first_entry",
    "grid_of",
    "measure",
    "mint_token",
    "retry_if_changed",
    "room_link",
    "stable_id",
]
