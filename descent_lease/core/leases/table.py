"""The leases that a room has granted, and the messages that go with each transition.

An entity has at most one lease, because the table is keyed by entity. A lease leaves the table
once and never comes back. rules.py says which transitions exist and who may cause them.
"""

from typing import final
from uuid import UUID

from descent_lease.core import codes
from descent_lease.core.connections import Connection
from descent_lease.core.counters import Counters
from descent_lease.core.leases.lease import Drop, Lease
from descent_lease.core.leases.rules import Action, State
from descent_lease.core.leases.unruled import UnruledMoves
from descent_lease.core.limits import (
    LEASE_TICKS,
    MAX_WAITING_MESSAGES,
    NEVER_TICK,
)
from descent_lease.core.messages import Command, Position
from descent_lease.core.views.encoder import Encoder
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.projection import EntityView
from descent_lease.core.views.scene import LiveScene


@final
class LeaseTable:
    def __init__(self, encoder: Encoder, counters: Counters) -> None:
        self._by_entity: dict[bytes, Lease] = {}
        # `expire` found these holders, and need not look again before this tick.
        self._holders = 0
        self._settled_until = 0
        self._resumed: list[tuple[Connection, Command | Position]] = []
        self._waiting_by_viewer: dict[bytes, int] = {}
        self._reviews = 0
        self._unruled = UnruledMoves()
        self._encoder = encoder
        self._counters = counters

    def get(self, key: bytes) -> Lease | None:
        return self._by_entity.get(key)

    def all(self) -> list[Lease]:
        return list(self._by_entity.values())

    def count(self) -> int:
        return len(self._by_entity)

    def could_be_mistaken(self, lease: Lease) -> bool:
        """Whether a ruling that names only this move's end may be meant for an earlier move."""
        return self._unruled.has_same_end(lease)

    # Messages that wait for a drop to be settled

    def defer(self, lease: Lease, connection: Connection, message: Command | Position) -> None:
        waiting = self._waiting_by_viewer.get(connection.key, 0)
        if waiting >= MAX_WAITING_MESSAGES:
            cause = "too many messages are waiting for moves to save"
            connection.close(codes.CLOSE_OVER_LIMIT, cause)
            return
        self._waiting_by_viewer[connection.key] = waiting + 1
        lease.waiters.add(connection)
        lease.waiting.append((connection, message))

    def has_resumed(self) -> bool:
        return len(self._resumed) > 0

    def take_resumed(self) -> list[tuple[Connection, Command | Position]]:
        """The messages that need wait no longer. The caller must handle them next, in order."""
        messages, self._resumed = self._resumed, []
        return messages

    def _resume(self, lease: Lease) -> None:
        for connection, _ in lease.waiting:
            self._waiting_by_viewer[connection.key] -= 1
        self._resumed.extend(lease.waiting)
        lease.waiting.clear()
        lease.waiters.clear()

    # Answers

    def refuse(self, connection: Connection, command: Command, rejection: int) -> None:
        self._counters.rejected[rejection] += 1
        _tell(connection, self._encoder.refusal(command, rejection))

    def refuse_as_held(self, connection: Connection, command: Command, view: EntityView) -> None:
        self._counters.rejected[codes.HELD] += 1
        _tell(connection, self._encoder.held(command, view))

    def confirm(self, lease: Lease, command: Command) -> None:
        self._counters.granted += 1
        holder, until = lease.holder, lease.expires_at
        _tell(
            holder, self._encoder.grant(command, holder.key, until, lease.in_review, lease.entity)
        )

    # Transitions

    def grant(
        self, connection: Connection, command: Command, entity: Entity, scene: LiveScene, tick: int
    ) -> None:
        """Grant a free entity, or hand this viewer's lease on it to this connection."""
        lease = self._by_entity.get(entity.key)
        if lease is None:
            lease = entity.hold = self._by_entity[entity.key] = Lease(entity, scene, connection)
            connection.lease_count += 1
            scene.lease_count += 1
        elif lease.holder is not connection:
            self._tell_ended(lease, codes.FORCED, codes.CAUSE_OTHER_CONNECTION, "")
            lease.holder.lease_count -= 1
            lease.holder = connection
            connection.lease_count += 1
        # Picking up one entity of a group under review withdraws the whole group's move.
        for each in [lease] if lease.drop is None else lease.drop.leases:
            if each.in_review:
                self._unruled.withdrawn(each)
            self._advance(each, Action.GRANT)
            each.drop = None
            each.expires_at = tick + LEASE_TICKS
        self.confirm(lease, command)

    def renew(self, lease: Lease, command: Command, tick: int) -> None:
        lease.advance(Action.RENEW)
        lease.expires_at = tick + LEASE_TICKS
        self.confirm(lease, command)

    def drop(self, leases: list[Lease], release: Command) -> Drop:
        drop = Drop(leases, release)
        for lease in leases:
            self._advance(lease, Action.DROP)
            lease.drop = drop
        return drop

    def begin_saving(self, drop: Drop) -> None:
        for lease in drop.leases:
            self._advance(lease, Action.WRITE)

    def hold_for_review(self, drop: Drop, tick: int) -> None:
        for lease in drop.leases:
            self._advance(lease, Action.REVIEW)
            lease.expires_at, lease.reviewed_at = NEVER_TICK, tick
            self._resume(lease)
        if drop.release is not None:
            # A room's ticks only ever rise, so no other load of it can make the same id.
            self._reviews += 1
            drop.id = str(UUID(int=tick << 64 | self._reviews))
            self.confirm(drop.leases[0], drop.release)
            drop.release = None

    def finish(self, drop: Drop, cause: int, message: str) -> None:
        """End a drop whose entities are now committed where they are to stay."""
        # The answer comes last, so a client that has it has heard of the whole group.
        for lease in drop.leases[::-1]:
            self._counters.finalised += 1
            if cause != codes.CAUSE_SAVED:
                self._unruled.ruled(lease)
            self._remove(lease, Action.FINISH, False)
            if drop.release is not None and lease is drop.leases[0]:
                _tell(lease.holder, self._encoder.finalised(drop.release, lease.entity))
            else:
                self._tell_ended(lease, codes.FINALISED, cause, message)
            self._resume(lease)

    def fail(self, drop: Drop, rejection: int, cause: int) -> None:
        """Return a drop to its anchors, and answer its Release with the rejection."""
        for lease in drop.leases:
            self._remove(lease, Action.FAIL, True)
            self._tell_ended(lease, codes.FORCED, cause, "")
            self._resume(lease)
        assert drop.release is not None
        self.refuse(drop.leases[0].holder, drop.release, rejection)

    def revoke(self, causes: dict[Lease, int], message: str = "") -> None:
        """End these leases, each for its cause, and with them any that were dropped together."""
        for lease in list(causes):
            drop = lease.drop
            if drop is None:
                continue
            for each in drop.leases:
                each.drop = None
                causes.setdefault(each, codes.CAUSE_GROUP)
            release = drop.release
            if release is not None:
                # Its turn never came, so it is answered like any Release that comes too late.
                late = Command(release.verb, release.entity, release.correlation, False, [])
                self._resumed.append((lease.holder, late))
        for lease, cause in causes.items():
            if cause == codes.CAUSE_REFUSED:
                self._unruled.ruled(lease)
            elif lease.in_review:
                self._unruled.withdrawn(lease)
            spec = lease.entity.spec
            self._remove(
                lease, Action.REVOKE, spec.x == lease.anchor_x and spec.y == lease.anchor_y
            )
            self._tell_ended(lease, codes.FORCED, _as_told(lease, cause), message)
            self._resume(lease)

    def holders_changed(self) -> None:
        self._settled_until = 0

    def any_due(self, tick: int) -> bool:
        return tick >= self._settled_until and any(_is_due(lease, tick) for lease in self.all())

    def expire(self, tick: int) -> int:
        """End the leases that are due, and return the connections that are still dragging."""
        if tick >= self._settled_until:
            holders, earliest = 0, NEVER_TICK
            for lease in self.all():
                if _is_due(lease, tick):
                    self._remove(lease, Action.EXPIRE, True)
                    self._tell_ended(lease, codes.EXPIRED, codes.CAUSE_EXPIRED, "")
                elif lease.state is State.ACTIVE:
                    holders |= lease.holder.bit
                    earliest = min(earliest, lease.expires_at)
            self._holders, self._settled_until = holders, earliest
        return self._holders

    def _advance(self, lease: Lease, action: Action) -> None:
        was_in_review = lease.in_review
        lease.advance(action)
        if action is Action.GRANT or lease.in_review != was_in_review:
            lease.scene.broadcaster.changed(lease.entity)
        self.holders_changed()

    def _remove(self, lease: Lease, action: Action, returned: bool) -> None:
        self._advance(lease, action)
        entity = lease.entity
        del self._by_entity[entity.key]
        lease.drop = entity.hold = None
        lease.scene.broadcaster.let_go(entity, returned)
        entity.x, entity.y = entity.spec.x, entity.spec.y
        lease.holder.lease_count -= 1
        lease.scene.lease_count -= 1

    def _tell_ended(self, lease: Lease, reason: int, cause: int, message: str) -> None:
        self._counters.revoked[reason] += 1
        anchor = Position(lease.entity.key, lease.anchor_x, lease.anchor_y)
        saved = lease.entity if reason == codes.FINALISED else None
        _tell(lease.holder, self._encoder.revoked(anchor, reason, cause, message, saved))


def _as_told(lease: Lease, cause: int) -> int:
    """A holder who no longer sees the entity is not told what was done to it."""
    holder = lease.holder
    if cause not in (codes.CAUSE_ENTITY_MOVED, codes.CAUSE_ENTITY_EDITED):
        return cause
    return (
        cause
        if lease.scene.visibility.audience(lease.entity, holder.bit)
        else codes.CAUSE_ENTITY_GONE
    )


def _is_due(lease: Lease, tick: int) -> bool:
    return lease.state is State.ACTIVE and lease.expires_at <= tick


def _tell(connection: Connection, message: bytes) -> None:
    if connection.bit:
        connection.send(message)
