"""A client's side of the codec. Ids are keys (see core/ids.py), and nothing here is framed."""

from collections.abc import Sequence

from descent_lease.core.messages import Position
from descent_lease.wire.generated.readers import (
    Delta,
    EntityState,
    Message,
    Positions,
    Response,
    Revoked,
    Snapshot,
    decode_message,
)
from descent_lease.wire.generated.writers import write_command_fields, write_positions

__all__ = [
    "Delta",
    "EntityState",
    "Message",
    "Positions",
    "Response",
    "Revoked",
    "Snapshot",
    "decode_message",
    "encode_command",
    "encode_positions",
]


def encode_command(
    verb: int,
    entity: bytes,
    correlation: bytes,
    force: bool = False,
    together: Sequence[bytes] = (),
) -> bytes:
    return write_command_fields(
        framed=False,
        verb=verb,
        entity=entity,
        correlation=correlation,
        force=force,
        together=list(together),
    )


def encode_positions(rows: list[Position]) -> bytes:
    return write_positions(framed=False, rows=rows)
