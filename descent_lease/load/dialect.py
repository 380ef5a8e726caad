"""How to speak to a server. The peers in bench/ have dialects too, so one generator drives all."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

from descent_lease.core.ids import KEY_BYTES, key_of
from descent_lease.core.messages import Position
from descent_lease.load.link import Link
from descent_lease.wire import client_codec as codec
from descent_lease.wire.generated.readers import LEASE_RESPONSE
from descent_lease.wire.tables import SUBPROTOCOL, identifier_of

# An entity's key, and where it is shown.
Place = tuple[bytes, int, int]
# What one message tells: where entities are, and which have gone.
News = tuple[list[Place], list[bytes]]


class Answer(NamedTuple):
    correlation: int
    granted: bool
    finalised: bool
    expires_at_tick: int
    x: int
    y: int


class Dialect(Protocol):
    # False for a server with no rooms or rules, which leaves nothing to create or check.
    has_rules: bool
    has_metrics: bool

    def key(self, entity: str) -> bytes:
        """An entity's id as this wire spells it."""

    async def join(self, link: Link, room: str, token: str) -> None:
        """Return once the room's state has arrived."""

    def command(self, verb: int, key: bytes, correlation: int) -> bytes: ...

    def position(self, key: bytes, x: int, y: int) -> bytes: ...

    def answer(self, message: bytes) -> Answer | None:
        """Called during the run, so it must be quick to say None."""

    def replay(self, messages: list[bytes], decoded: dict[bytes, Any]) -> Iterator[News]:
        """One item for each of a connection's messages. `decoded` is a cache for its room."""


class LeaseDialect:
    has_rules = True
    has_metrics = True

    def key(self, entity: str) -> bytes:
        return key_of(entity)

    async def join(self, link: Link, room: str, token: str) -> None:
        await link.upgrade(f"/rooms/{room}/ws", token, f"Sec-WebSocket-Protocol: {SUBPROTOCOL}")

    def command(self, verb: int, key: bytes, correlation: int) -> bytes:
        return codec.encode_command(verb, key, correlation.to_bytes(KEY_BYTES))

    def position(self, key: bytes, x: int, y: int) -> bytes:
        return codec.encode_positions([Position(key, x, y)])

    def answer(self, message: bytes) -> Answer | None:
        if identifier_of(message) != LEASE_RESPONSE:
            return None
        said = codec.decode_message(message)
        assert isinstance(said, codec.Response)
        correlation = int.from_bytes(said.correlation)
        return Answer(
            correlation, said.granted, said.finalised, said.expires_at_tick, said.x, said.y
        )

    def replay(self, messages: list[bytes], decoded: dict[bytes, Any]) -> Iterator[News]:
        for message in messages:
            if message not in decoded:
                decoded[message] = _news(codec.decode_message(message))
            yield decoded[message]


def _news(message: codec.Message | None) -> News:
    if isinstance(message, codec.Positions):
        return [(row.key, row.x, row.y) for row in message.rows], []
    if isinstance(message, codec.Delta):
        return [(state.key, state.x, state.y) for state in message.upserts], message.removed
    if isinstance(message, codec.Snapshot):
        return [(state.key, state.x, state.y) for state in message.entities], []
    return [], []
