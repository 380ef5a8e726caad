"""A room: it takes commands, positions, orders, ticks and the store's answers, one at a time.

Its effects leave through the connections' `send` and the `store` callback, at once and in order.
"""

from collections.abc import Callable

from descent_lease.core import codes
from descent_lease.core.connections import Connection
from descent_lease.core.limits import MAX_LEASES, TICK_HZ
from descent_lease.core.messages import Command, Position
from descent_lease.core.model import ACTIVE, SAVING, Entity, Lease, may_move
from descent_lease.core.state.events import Write
from descent_lease.core.world import World
from descent_lease.core.writes import Order, WriteQueue


def _must_wait(lease: Lease, connection: Connection, is_seen: bool, force: bool) -> bool:
    """A move being saved is never revoked, so its viewer and a GM's force wait their turn.

    So does all that they send about the entity after that, or it would overtake.
    """
    if lease.state != SAVING:
        return False
    return connection in lease.waiters or (
        is_seen and (force or connection.key == lease.connection.key)
    )


class Room:
    def __init__(
        self,
        world: World,
        seq: int,
        checkpoint_seq: int,
        store: Callable[[Write], object],
        on_news: Callable[[], object],
    ) -> None:
        """After each call to `store`, call `write_ended` once, and not from within that call."""
        self.world = world
        self.writes = WriteQueue(world, seq, checkpoint_seq, store, on_news)
        self._leases = world.leases

    def tick(self) -> None:
        world = self.world
        world.tick += 1
        holders = self._leases.expire(world.tick)
        world.feed.send_tick(
            world.tick, holders if world.tick % TICK_HZ else world.connections.everyone
        )

    def publish(self, connection: Connection, row: Position) -> None:
        lease = self._leases.by_entity.get(row.key)
        if lease is None:
            return
        if lease.state != ACTIVE:
            if connection in lease.waiters:  # so it may hold the entity again by then
                self._leases.defer(lease, connection, row)
            return
        if lease.connection is not connection:
            return
        entity, x, y = lease.entity, row.x, row.y
        # An anchor outside the scene is not clamped, or the drag could not be cancelled.
        if x != lease.anchor_x or y != lease.anchor_y:
            x = min(max(x, 0), self.world.width)
            y = min(max(y, 0), self.world.height)
        if x != entity.x or y != entity.y:
            entity.x, entity.y = x, y
            lease.extend_trail(x, y)
            self.world.feed.moved(entity)

    def command(self, connection: Connection, command: Command) -> None:
        self._decide(connection, command)
        self._advance()

    def submit(self, order: Order) -> None:
        self.writes.add_order(order)
        self._advance()

    def write_ended(self, stored: bool) -> None:
        """Report a write's certain outcome. With an uncertain one, the room must be dropped."""
        if stored:
            self.writes.stored()
        else:
            self.writes.not_stored()
        self._advance()

    def _advance(self) -> None:
        leases = self._leases
        while True:
            if leases.unblocked:
                messages, leases.unblocked = leases.unblocked, []
                for connection, message in messages:
                    if isinstance(message, Command):
                        self._decide(connection, message)
                    else:
                        self.publish(connection, message)
            elif not self.writes.step():
                return

    def _decide(self, connection: Connection, command: Command) -> None:
        entity = self.world.entities.get(command.entity)
        lease = None if entity is None else entity.lease
        is_request = command.verb == codes.REQUEST
        is_seen = entity is not None and self.world.gate.audience(entity, connection.bit) != 0
        force = is_request and command.force and connection.gm
        if lease is not None and _must_wait(lease, connection, is_seen, force):
            self._leases.defer(lease, connection, command)
        elif entity is None or not is_seen:
            self._leases.refuse(connection, command, codes.UNKNOWN_ENTITY)
        elif is_request:
            self._request(connection, command, entity)
        elif lease is None or lease.connection is not connection:
            self._leases.refuse(connection, command, codes.NOT_HOLDER)
        elif lease.state != ACTIVE:
            self._leases.confirm(lease, command)  # still under review
        elif command.verb == codes.RENEW:
            self._leases.renew(lease, command, self.world.tick)
        else:
            self._leases.pin(lease, command)
            if lease.at_anchor():
                self._leases.finish(lease)
            else:
                self.writes.add_move(lease)

    def _request(self, connection: Connection, command: Command, entity: Entity) -> None:
        leases, lease, tick = self._leases, entity.lease, self.world.tick
        if self.world.feed.paused and not connection.gm:
            leases.refuse(connection, command, codes.PAUSED)
        elif entity.spec.locked:
            leases.refuse(connection, command, codes.LOCKED)
        elif not may_move(connection, entity.spec) or (command.force and not connection.gm):
            leases.refuse(connection, command, codes.FORBIDDEN)
        elif lease is not None and lease.connection.key != connection.key:
            if command.force:
                leases.revoke(lease, codes.FORCED)
                leases.grant(connection, command, entity, tick)
            else:
                leases.refuse_as_held(connection, command, lease, tick)
        elif connection.lease_count >= MAX_LEASES:
            leases.refuse(connection, command, codes.TOO_MANY)
        else:
            leases.grant(connection, command, entity, tick)
