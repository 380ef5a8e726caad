"""What the core asks of the wire format. It sends the results on without reading them."""

from abc import abstractmethod

from descent_lease.core.connections import Connection
from descent_lease.core.messages import Command, Position
from descent_lease.core.model import Entity, Lease
from descent_lease.core.state.scene import Scene

# One entity's state, encoded once to go into any number of messages.
EncodedEntity = tuple[int, bytes]


class Encoder:
    @abstractmethod
    def refusal(self, command: Command, rejection: int) -> bytes: ...

    @abstractmethod
    def held(self, command: Command, holder: bytes, expires_at: int) -> bytes: ...

    @abstractmethod
    def grant(self, command: Command, lease: Lease) -> bytes: ...

    @abstractmethod
    def finalised(self, command: Command, entity: Entity) -> bytes: ...

    @abstractmethod
    def revoked(self, lease: Lease, reason: int) -> bytes: ...

    @abstractmethod
    def positions(self, tick: int, rows: list[Position]) -> bytes: ...

    @abstractmethod
    def entity(self, tick: int, entity: Entity, returned: bool) -> EncodedEntity: ...

    @abstractmethod
    def snapshot(
        self, tick: int, connection: Connection, scene: Scene, entities: list[EncodedEntity]
    ) -> bytes: ...

    @abstractmethod
    def empty_delta(self, tick: int, paused: bool) -> bytes: ...

    @abstractmethod
    def delta(
        self,
        tick: int,
        paused: bool,
        upserts: list[EncodedEntity],
        removed: list[bytes],
        scene_changed: bool,
        doors: list[tuple[int, int]],
    ) -> bytes: ...
