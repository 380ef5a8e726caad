"""What one client knows and holds, kept current by the link, and the way to wait on it."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from descent_lease.client.errors import Unreachable
from descent_lease.client.lease import Lease, State, Want
from descent_lease.client.outbox import Outbox
from descent_lease.client.world import World
from descent_lease.core.errors import Refused
from descent_lease.core.ids import uuid_of
from descent_lease.wire.client_codec import Delta, Message, Positions, Response, Revoked, Snapshot

T = TypeVar("T")


class Session:
    def __init__(self, patience: float) -> None:
        self.world = World()
        self.outbox: Outbox | None = None  # None while there is no connection
        self.closed: BaseException | None = None
        self._patience = patience
        self._leases: dict[UUID, Lease] = {}
        self._deadlines: list[asyncio.TimerHandle] = []
        self._waiters: dict[asyncio.Future[Any], Callable[[], object]] = {}

    async def until(self, condition: Callable[[], T | None]) -> T:
        """Return the condition's first true value. It is tried after every single message."""
        if value := condition():
            return value
        if self.closed:
            raise self.closed
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiters[future] = condition
        try:
            return await future
        finally:
            del self._waiters[future]

    def lease_on(self, entity: UUID) -> Lease | None:
        lease = self._leases.get(entity)
        return lease if lease and lease.state is not State.ENDED else None

    def request(self, entity: UUID, force: bool) -> Lease:
        if self.closed:
            raise self.closed
        if lease := self.lease_on(entity):
            lease.ask_to(Want.HOLD)
            return lease
        lease = self._leases[entity] = Lease(entity, self.world, force)
        if self.outbox:
            lease.connected(self.outbox)
        else:
            self._set_deadline([lease])
        return lease

    def cancel_drags(self) -> None:
        for lease in self._live():
            if lease.want is Want.HOLD:
                lease.ask_to(Want.CANCEL)

    def close(self, error: BaseException) -> None:
        self.closed = self.closed or error
        self._clear_deadlines()
        for lease in self._live():
            lease.give_up(error if isinstance(error, Refused) else Unreachable(repr(error)))
        self.wake()

    def on_joined(self, snapshot: Snapshot, outbox: Outbox) -> None:
        self.outbox = outbox
        self.world.apply_snapshot(snapshot)
        self._clear_deadlines()
        for lease in self._live():
            lease.connected(outbox)
        self.wake()

    def on_message(self, message: Message) -> None:
        match message:
            case Positions():
                self.world.apply_positions(message)
            case Delta():
                self.world.apply_delta(message)
                for lease in self._live():
                    lease.on_tick()
            case Snapshot():
                self.world.apply_snapshot(message)
                for lease in self._live():
                    lease.on_scene_replaced()
            case Response() if held := self.lease_on(uuid_of(message.entity)):
                held.on_response(message)
            case Revoked() if held := self.lease_on(uuid_of(message.entity)):
                held.on_revoked(message)
        self.wake()

    def on_left(self) -> None:
        self.outbox = None
        for lease in self._live():
            lease.disconnected()
        if leases := self._live():
            self._set_deadline(leases)
        self.wake()

    def wake(self) -> None:
        for future, condition in self._waiters.items():
            if future.done():
                continue
            try:
                if value := condition():
                    future.set_result(value)
                elif self.closed:
                    future.set_exception(self.closed)
            except Exception as error:  # the waiter's own, to be raised in its task
                future.set_exception(error)

    def _live(self) -> list[Lease]:
        self._leases = {id: lease for id in self._leases if (lease := self.lease_on(id))}
        return list(self._leases.values())

    def _set_deadline(self, leases: list[Lease]) -> None:
        def give_up() -> None:
            for lease in leases:
                if lease.state is State.OFFLINE:
                    lease.give_up(Unreachable(f"no connection for {self._patience:g} s"))
            self.wake()

        self._deadlines.append(asyncio.get_running_loop().call_later(self._patience, give_up))

    def _clear_deadlines(self) -> None:
        while self._deadlines:
            self._deadlines.pop().cancel()
