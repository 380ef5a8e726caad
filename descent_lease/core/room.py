"""A room. It takes commands, positions, changes, ticks and the store's answers, one at a time.

Its effects leave at once and in order, through each connection's `send` and the `store` callback.
"""

from collections.abc import Callable
from typing import final

from descent_lease.core import codes
from descent_lease.core.changes.queue import Change, WriteQueue
from descent_lease.core.connections import Connection
from descent_lease.core.leases.lease import Lease
from descent_lease.core.leases.rules import State, check_request
from descent_lease.core.messages import Command, Position
from descent_lease.core.state.writes import Write
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.scene import LiveScene
from descent_lease.core.world import World


@final
class Room:
    def __init__(
        self,
        world: World,
        checkpoint_seq: int,
        store: Callable[[Write], object],
        on_news: Callable[[], object],
    ) -> None:
        """After each call to `store`, call `write_ended` once, and not from within that call.

        `on_news` is called when a step has been applied or a move has gone to review.
        """
        self.world = world
        self.writes = WriteQueue(world, checkpoint_seq, store, on_news)
        self._leases = world.leases
        self._waiting = world.leases.waiting

    def tick(self) -> None:
        self.world.next_tick()

    def publish(self, connection: Connection, position: Position) -> None:
        if self._waiting.has_any_about(connection, position.key):
            # A Request may be waiting. If that is granted, this position belongs to the new drag.
            self._waiting.add(connection, position, [position.key])
            return
        lease = self._leases.get(position.key)
        if lease is not None and lease.state is State.ACTIVE and lease.holder is connection:
            lease.move_to(position.x, position.y)

    def command(self, connection: Connection, command: Command) -> None:
        self._decide(connection, command)
        self._advance()

    def submit(self, change: Change) -> None:
        self.writes.add_change(change)
        self._advance()

    def write_ended(self, stored: bool) -> None:
        """Report a write's certain outcome. With an uncertain one, the room must be dropped."""
        self.writes.write_ended(stored)
        self._advance()

    def shut_down(self) -> None:
        """Tell those whose moves await review that these are lost. Drags can be taken up again."""
        waiting = [lease for lease in self._leases.all() if lease.in_review]
        self._leases.revoke(dict.fromkeys(waiting, codes.CAUSE_SHUTDOWN))

    def _advance(self) -> None:
        while True:
            if self._waiting.has_resumed():
                for connection, message in self._waiting.take_resumed():
                    if isinstance(message, Command):
                        self._decide(connection, message)
                    else:
                        self.publish(connection, message)
            elif not self.writes.step():
                return

    def _decide(self, connection: Connection, command: Command) -> None:
        if not connection.bit:  # It left while its command was waiting.
            return
        keys = _group_of(command)
        for key in keys:
            if self._waiting.has_any_about(connection, key):
                self._waiting.add(connection, command, keys)
                return
        leases, scene = self._leases, self.world.watched_by(connection)
        entity = scene.entities.get(command.entity)
        if entity is not None and not scene.visibility.audience(entity, connection.bit):
            entity = None
        lease = leases.get(command.entity)
        force = command.verb == codes.REQUEST and command.force and connection.gm
        if lease is not None and entity is not None and _must_wait(lease, connection, force):
            lease.waiters.add(connection)
            self._waiting.add(connection, command, keys)
        elif command.verb == codes.REQUEST and entity is not None:
            self._request(connection, command, entity, scene)
        elif entity is None or lease is None or lease.holder is not connection:
            self._refuse(connection, command, entity is not None)
        elif lease.in_review:
            leases.confirm(lease, command)
        elif command.verb == codes.RENEW:
            leases.renew(lease, command, self.world.tick)
        else:
            self._release(connection, command, keys)

    def _request(
        self, connection: Connection, command: Command, entity: Entity, scene: LiveScene
    ) -> None:
        leases, tick = self._leases, self.world.tick
        rejection = check_request(connection, entity, command.force, self.world.state.settings)
        if rejection is None:
            lease = leases.get(entity.key)
            if lease is not None and lease.holder.key != connection.key:
                leases.revoke({lease: codes.CAUSE_OVERRIDDEN})
            leases.grant(connection, command, entity, scene, tick)
        elif rejection == codes.HELD:
            view = scene.broadcaster.view_for(entity, connection.bit, tick)
            leases.refuse_as_held(connection, command, view)
        else:
            leases.refuse(connection, command, rejection)

    def _release(self, connection: Connection, command: Command, keys: list[bytes]) -> None:
        group = self._dragged_by(connection, keys)
        if len(group) < len(keys):
            self._refuse(connection, command, True)
            return
        drop = self._leases.drop(group, command)
        if all(lease.is_at_anchor() for lease in group):
            self._leases.finish(drop, codes.CAUSE_SAVED, "")
        else:
            self.writes.add_drop(drop)

    def _refuse(self, connection: Connection, command: Command, is_seen: bool) -> None:
        if command.verb == codes.RELEASE and command.together:
            # A group is dropped whole or not at all, so what is left of it goes back.
            rest = self._dragged_by(connection, _group_of(command))
            self._leases.revoke(dict.fromkeys(rest, codes.CAUSE_GROUP))
        self._leases.refuse(
            connection, command, codes.NOT_HOLDER if is_seen else codes.UNKNOWN_ENTITY
        )

    def _dragged_by(self, connection: Connection, keys: list[bytes]) -> list[Lease]:
        leases = [self._leases.get(key) for key in keys]
        return [
            lease
            for lease in leases
            if lease is not None and lease.holder is connection and lease.state is State.ACTIVE
        ]


def _group_of(command: Command) -> list[bytes]:
    if command.verb != codes.RELEASE or not command.together:
        return [command.entity]
    return list(dict.fromkeys([command.entity, *command.together]))


def _must_wait(lease: Lease, connection: Connection, force: bool) -> bool:
    """Whether a command about an entity has to wait until its drop is settled.

    The viewer who dropped it may grab it again at once, and a GM may force it, but neither may
    disturb the move.
    """
    return lease.is_being_saved() and (force or connection.key == lease.holder.key)
