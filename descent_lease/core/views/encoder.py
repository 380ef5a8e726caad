"""What the core asks of the wire format. It sends the results on without reading them."""

from abc import abstractmethod

from descent_lease.core.connections import Connection
from descent_lease.core.messages import Command, Position
from descent_lease.core.state.scene import Scene
from descent_lease.core.views.projection import EntityView

# This is one entity's state, encoded once to go into any number of messages.
EncodedEntity = tuple[int, bytes]


class Encoder:
    @abstractmethod
    def refusal(self, command: Command, rejection: int) -> bytes: ...

    @abstractmethod
    def held(self, command: Command, view: EntityView) -> bytes: ...

    @abstractmethod
    def grant(
        self, command: Command, holder: bytes, expires_at: int, pinned: bool, shown: Position
    ) -> bytes: ...

    @abstractmethod
    def finalised(self, command: Command, saved: Position) -> bytes: ...

    @abstractmethod
    def revoked(
        self, anchor: Position, reason: int, cause: int, message: str, saved: Position | None
    ) -> bytes: ...

    @abstractmethod
    def positions(self, tick: int, rows: list[Position]) -> bytes: ...

    @abstractmethod
    def entity(self, key: bytes, view: EntityView, returned: bool) -> EncodedEntity: ...

    @abstractmethod
    def snapshot(
        self,
        tick: int,
        paused: bool,
        connection: Connection,
        scene: Scene,
        entities: list[EncodedEntity],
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
