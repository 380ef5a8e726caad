"""The rules of a lease: its states, the transitions between them, and who may grab, drop and keep.

    FREE --grant--> ACTIVE --drop--> DROPPED --write--> SAVING --finish--> ENDED
                      ^                 |               ^    |
                      |              review         write    review
                      |                 v               |    v
                      +-----grant------ IN_REVIEW ------+----+

A lease is ACTIVE while its holder drags, and only then can it move or expire. A Release makes it
DROPPED, and it waits its turn in the room's one order of writes. When that comes, the move is
either blocked, held IN_REVIEW for a GM, or written. A change that was ahead of it in that order
may revoke it meanwhile. Once it is SAVING nothing can, because the move may already be on disk.

To add a rule about who may hold an entity, add it to `check_right`. It then applies both when the
entity is asked for and, after every change to the room, to those who already hold it. If it is
about which entities are a player's to move at all, put it in `is_open_to`, which also decides
whom to tell that an entity is out of turn.
"""

from enum import Enum
from typing import Final

from descent_lease.core import codes
from descent_lease.core.connections import Connection
from descent_lease.core.limits import MAX_LEASES
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import Settings
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.eyes import observes


class State(Enum):
    FREE = "free"
    ACTIVE = "active"
    DROPPED = "dropped"
    SAVING = "saving"
    IN_REVIEW = "review"
    ENDED = "ended"


class Action(Enum):
    GRANT = "grant"
    RENEW = "renew"
    DROP = "drop"
    REVIEW = "review"
    WRITE = "write"
    FINISH = "finish"
    FAIL = "fail"
    EXPIRE = "expire"
    REVOKE = "revoke"


TRANSITIONS: Final = {
    (State.FREE, Action.GRANT): State.ACTIVE,
    (State.ACTIVE, Action.GRANT): State.ACTIVE,  # The same viewer asks again, on any connection.
    (State.ACTIVE, Action.RENEW): State.ACTIVE,
    (State.ACTIVE, Action.DROP): State.DROPPED,
    (State.ACTIVE, Action.EXPIRE): State.ENDED,
    (State.ACTIVE, Action.REVOKE): State.ENDED,
    (State.DROPPED, Action.FINISH): State.ENDED,  # It is at its anchor, with nothing to store.
    (State.DROPPED, Action.FAIL): State.ENDED,  # A wall blocks the move.
    (State.DROPPED, Action.REVIEW): State.IN_REVIEW,
    (State.DROPPED, Action.WRITE): State.SAVING,
    (State.DROPPED, Action.REVOKE): State.ENDED,
    (State.IN_REVIEW, Action.GRANT): State.ACTIVE,  # The holder picks it up again.
    (State.IN_REVIEW, Action.WRITE): State.SAVING,  # A GM approves.
    (State.IN_REVIEW, Action.REVOKE): State.ENDED,
    (State.SAVING, Action.FINISH): State.ENDED,
    (State.SAVING, Action.FAIL): State.ENDED,  # The store certainly did not keep the drop.
    (State.SAVING, Action.REVIEW): State.IN_REVIEW,  # The store did not keep the approval.
}


class IllegalTransition(Exception):
    """This is a fault in the server. The room closes, and loads again from the store."""


def next_state(state: State, action: Action) -> State:
    following = TRANSITIONS.get((state, action))
    if following is None:
        raise IllegalTransition(f"a lease that is {state.value} cannot {action.value}")
    return following


def is_open_to(spec: EntitySpec, is_owner: bool, is_in_visible_to: bool) -> bool:
    """Whether a player may move it when nothing is paused, locked or out of turn."""
    return is_owner or (spec.shared and (is_in_visible_to or not spec.hidden))


def check_right(connection: Connection, spec: EntitySpec, settings: Settings) -> int | None:
    """Why this connection may not hold the entity, as a LeaseRejection, or None if it may."""
    if settings.paused and not connection.gm:
        return codes.PAUSED
    if spec.locked:
        return codes.LOCKED
    if connection.gm:
        return None
    viewer = connection.viewer
    if connection.spectator or not is_open_to(
        spec, viewer in spec.owners, viewer in spec.visible_to
    ):
        return codes.FORBIDDEN
    if settings.turn is not None and spec.id not in settings.turn:
        return codes.NOT_YOUR_TURN
    return None


def check_request(
    connection: Connection, entity: Entity, force: bool, settings: Settings
) -> int | None:
    """Why a Request for an entity that the connection can see is refused, or None to grant it."""
    rejection = check_right(connection, entity.spec, settings)
    if force and not connection.gm and (rejection is None or rejection == codes.NOT_YOUR_TURN):
        return codes.FORBIDDEN
    if rejection is not None:
        return rejection
    hold = entity.hold
    if hold is not None and hold.holder.key != connection.key:
        return None if force else codes.HELD
    return codes.TOO_MANY if connection.lease_count >= MAX_LEASES else None


def is_bound_by_walls(holder: Connection) -> bool:
    return not holder.gm


def needs_review(holder: Connection, settings: Settings) -> bool:
    return settings.review and not holder.gm


def check_keep(
    holder: Connection,
    state: State,
    anchor: EntitySpec,
    spec: EntitySpec | None,
    settings: Settings,
    was_paused: bool,
) -> int | None:
    """Why a lease ends after a change to the room, as a LeaseEndCause, or None if it goes on.

    `anchor` is the entity as it was when it was granted, and `spec` is what it has become.
    """
    if spec is None or _is_hidden_from(holder, spec):
        return codes.CAUSE_ENTITY_GONE
    if spec.scene != anchor.scene:
        # To anyone who cannot follow it there, it might as well have been deleted.
        can_follow = holder.gm or observes(holder.viewer, spec, settings.shared_sight)
        return codes.CAUSE_SCENE if can_follow else codes.CAUSE_ENTITY_GONE
    if spec.x != anchor.x or spec.y != anchor.y:
        return codes.CAUSE_ENTITY_MOVED
    if settings.paused and not was_paused:  # This stops a GM too, who may then grab again.
        return codes.CAUSE_PAUSED
    rejection = check_right(holder, spec, settings)
    if rejection is not None:
        return codes.CAUSE_TURN if rejection == codes.NOT_YOUR_TURN else codes.CAUSE_ENTITY_EDITED
    if state is State.IN_REVIEW and not settings.review:
        return codes.CAUSE_REVIEW_OFF
    return None


def _is_hidden_from(holder: Connection, spec: EntitySpec) -> bool:
    if holder.gm or not spec.hidden:
        return False
    return holder.viewer not in spec.owners + spec.observers + spec.visible_to
