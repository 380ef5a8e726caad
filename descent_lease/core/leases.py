"""The lease table: every transition of a lease, and the answer that goes with it.

    free --grant--> ACTIVE --pin--> SAVING --finish, revoke--> free
                    |   ^           |   ^
               revoke   grant     hold  approval
                    v   |           v   |
                    free +------- IN_REVIEW --revoke--> free

An entity has at most one lease because the table is keyed by entity. A lease leaves the table
once and never comes back. Whether a transition is allowed is for the caller to decide.
"""

from typing import final

from descent_lease.core.codes import CLOSE_OVER_LIMIT, EXPIRED, FINALISED, FORCED, HELD
from descent_lease.core.connections import Connection
from descent_lease.core.counters import Counters
from descent_lease.core.limits import LEASE_TICKS, MAX_WAITING_MESSAGES, NEVER_TICK
from descent_lease.core.messages import Command, Position
from descent_lease.core.model import ACTIVE, IN_REVIEW, SAVING, Entity, Lease
from descent_lease.core.views.broadcast import Feed
from descent_lease.core.views.encoder import Encoder


@final
class LeaseTable:
    def __init__(self, encoder: Encoder, feed: Feed, counters: Counters) -> None:
        self.by_entity: dict[bytes, Lease] = {}
        # Messages that waited for a lease to finish saving. The room runs them next, in order.
        self.unblocked: list[tuple[Connection, Command | Position]] = []
        self._waiting_by_viewer: dict[bytes, int] = {}
        # What `expire` last found, which holds until this tick or the next change of hands.
        self._holders = 0
        self._settled_until = 0
        self._encoder = encoder
        self._feed = feed
        self._counters = counters

    def all(self) -> list[Lease]:
        return list(self.by_entity.values())

    def defer(self, lease: Lease, connection: Connection, message: Command | Position) -> None:
        """Keep a message until the lease has finished saving."""
        waiting = self._waiting_by_viewer.get(connection.key, 0)
        if waiting >= MAX_WAITING_MESSAGES:
            connection.close(CLOSE_OVER_LIMIT, "too many messages are waiting for moves to save")
            return
        self._waiting_by_viewer[connection.key] = waiting + 1
        lease.waiters.add(connection)
        lease.waiting.append((connection, message))

    # Answers

    def refuse(self, connection: Connection, command: Command, rejection: int) -> None:
        self._counters.rejected[rejection] += 1
        _tell(connection, self._encoder.refusal(command, rejection))

    def refuse_as_held(
        self, connection: Connection, command: Command, lease: Lease, tick: int
    ) -> None:
        self._counters.rejected[HELD] += 1
        _tell(
            connection,
            self._encoder.held(command, lease.connection.key, lease.expiry_for_others(tick)),
        )

    def confirm(self, lease: Lease, command: Command) -> None:
        self._counters.granted += 1
        _tell(lease.connection, self._encoder.grant(command, lease))

    # Transitions

    def grant(self, connection: Connection, command: Command, entity: Entity, tick: int) -> None:
        """Grant a free entity, or hand this viewer's lease on it to this connection."""
        self._feed.about_to_change(entity)
        lease = entity.lease
        if lease is None:
            lease = entity.lease = self.by_entity[entity.key] = Lease(entity, connection, tick)
            connection.lease_count += 1
        elif lease.connection is not connection:
            self._tell_revoked(lease, FORCED)
            lease.connection.lease_count -= 1
            lease.connection = connection
            connection.lease_count += 1
        lease.state = ACTIVE
        self.holders_changed()
        self.renew(lease, command, tick)

    def renew(self, lease: Lease, command: Command, tick: int) -> None:
        lease.expires_at = tick + LEASE_TICKS
        self.confirm(lease, command)

    def pin(self, lease: Lease, release: Command | None) -> None:
        """Hold the lease still while it is saved. An approval has no Release to answer."""
        if lease.state == IN_REVIEW:
            self._feed.about_to_change(lease.entity)
        lease.state = SAVING
        self.holders_changed()
        lease.release = release

    def hold_for_review(self, lease: Lease) -> None:
        self._feed.about_to_change(lease.entity)
        lease.state = IN_REVIEW
        lease.expires_at = NEVER_TICK
        if lease.release is not None:
            self.confirm(lease, lease.release)
            lease.release = None
        self._unblock(lease)

    def finish(self, lease: Lease) -> None:
        """End a pinned lease whose position is on disk, or never left the anchor."""
        self._counters.finalised += 1
        if lease.release is None:
            self._tell_revoked(lease, FINALISED)
        else:
            _tell(lease.connection, self._encoder.finalised(lease.release, lease.entity))
        self._remove(lease, False)

    def revoke(self, lease: Lease, reason: int) -> None:
        """End a lease and return its entity to the anchor."""
        self._tell_revoked(lease, reason)
        if lease.release is not None:
            # Its turn never came, so it is answered like any Release that came too late.
            self.unblocked.append((lease.connection, lease.release))
        self._remove(lease, True)

    def reject_move(self, lease: Lease, rejection: int) -> None:
        release = lease.release
        assert release is not None
        lease.release = None
        self.revoke(lease, FORCED)
        self.refuse(lease.connection, release, rejection)

    def holders_changed(self) -> None:
        self._settled_until = 0

    def any_due(self, tick: int) -> bool:
        return tick >= self._settled_until and any(_is_due(lease, tick) for lease in self.all())

    def expire(self, tick: int) -> int:
        """End the leases that are due; return the connections that hold an unpinned one still."""
        if tick >= self._settled_until:
            holders, earliest = 0, NEVER_TICK
            for lease in self.all():
                if _is_due(lease, tick):
                    self.revoke(lease, EXPIRED)
                elif lease.state == ACTIVE:
                    holders |= lease.connection.bit
                    earliest = min(earliest, lease.expires_at)
            self._holders, self._settled_until = holders, earliest
        return self._holders

    def _tell_revoked(self, lease: Lease, reason: int) -> None:
        self._counters.revoked[reason] += 1
        _tell(lease.connection, self._encoder.revoked(lease, reason))

    def _remove(self, lease: Lease, returned: bool) -> None:
        entity = lease.entity
        self._feed.lease_ending(entity, returned)
        del self.by_entity[entity.key]
        entity.lease = None
        entity.x, entity.y = lease.anchor_x, lease.anchor_y
        lease.connection.lease_count -= 1
        self.holders_changed()
        self._unblock(lease)

    def _unblock(self, lease: Lease) -> None:
        for connection, _ in lease.waiting:
            self._waiting_by_viewer[connection.key] -= 1
        self.unblocked.extend(lease.waiting)
        lease.waiting.clear()
        lease.waiters.clear()


def _is_due(lease: Lease, tick: int) -> bool:
    return lease.state == ACTIVE and lease.expires_at <= tick


def _tell(connection: Connection, message: bytes) -> None:
    if connection.bit:
        connection.send(message)
