"""A client's side of the codec. Ids are keys (see core/ids.py), and nothing here is framed."""

from typing import Final, NamedTuple

from librt.strings import BytesWriter, read_u32_le

from descent_lease.core.codes import DOOR_STATES
from descent_lease.core.ids import KEY_BYTES, NO_KEY
from descent_lease.core.messages import Position
from descent_lease.core.model import UNLIMITED_SIGHT
from descent_lease.wire.layouts import message_head, put_positions
from descent_lease.wire.tables import (
    COMMAND,
    DELTA,
    POSITIONS,
    RESPONSE,
    REVOKED,
    SNAPSHOT,
    Table,
    identifier_of,
    read_rows,
    root_table,
)


class Response(NamedTuple):
    correlation: bytes
    entity: bytes
    granted: bool
    rejection: int
    expires_at_tick: int
    holder: bytes | None
    finalised: bool
    pinned: bool
    x: int
    y: int


class Revoked(NamedTuple):
    entity: bytes
    reason: int
    anchor_x: int
    anchor_y: int


class Positions(NamedTuple):
    tick: int
    rows: list[Position]


class EntityState(NamedTuple):
    key: bytes
    x: int
    y: int
    holder: bytes | None
    expires_at_tick: int
    name: str
    returned: bool
    size: int
    sight: int | None
    owners: list[bytes]
    shared: bool
    hidden: bool
    locked: bool
    in_review: bool
    holder_name: str
    data: str | None  # JSON text


class Snapshot(NamedTuple):
    tick: int
    entities: list[EntityState]
    viewer: bytes
    tick_hz: int
    lease_ticks: int
    paused: bool
    gm: bool
    width: int
    height: int


class Delta(NamedTuple):
    tick: int
    upserts: list[EntityState]
    removed: list[bytes]
    paused: bool
    scene_changed: bool
    doors: list[tuple[int, str | None]]  # a wall's index and its `door`


Message = Response | Revoked | Positions | Snapshot | Delta

# entity, correlation, verb, force
_COMMAND_HEAD: Final = message_head(COMMAND, [(1, KEY_BYTES), (3, KEY_BYTES), (2, 1), (4, 1)])


def encode_command(verb: int, entity: bytes, correlation: bytes, force: bool = False) -> bytes:
    return _COMMAND_HEAD + entity + correlation + bytes((verb, force))


def encode_positions(rows: list[Position]) -> bytes:
    out = BytesWriter()
    put_positions(out, 0, rows)
    return out.getvalue()


def decode_message(message: bytes) -> Message | None:
    """Read a server's message, or raise BadMessage. None is a kind newer than this client."""
    identifier = identifier_of(message)
    table = root_table(message)
    if identifier == POSITIONS:
        return Positions(table.int64(1), read_rows(table))
    if identifier == DELTA:
        return _read_delta(table)
    if identifier == RESPONSE:
        return _read_response(table)
    if identifier == REVOKED:
        return Revoked(table.key(1) or NO_KEY, table.byte(2), table.int32(3), table.int32(4))
    if identifier == SNAPSHOT:
        return _read_snapshot(table)
    return None


def _read_response(table: Table) -> Response:
    return Response(
        table.key(1) or NO_KEY,
        table.key(2) or NO_KEY,
        table.flag(3),
        table.byte(4),
        table.int64(5),
        table.key(6),
        table.flag(7),
        table.flag(8),
        table.int32(9),
        table.int32(10),
    )


def _read_entity(table: Table) -> EntityState:
    sight = table.int32(8)
    return EntityState(
        table.key(0) or NO_KEY,
        table.int32(1),
        table.int32(2),
        table.key(3),
        table.int64(4),
        table.text(5) or "",
        table.flag(6),
        table.int32(7),
        None if sight == UNLIMITED_SIGHT else sight,
        table.keys(9),
        table.flag(10),
        table.flag(11),
        table.flag(12),
        table.flag(13),
        table.text(14) or "",
        table.text(15),
    )


def _read_snapshot(table: Table) -> Snapshot:
    return Snapshot(
        table.int64(1),
        [_read_entity(entity) for entity in table.tables(2)],
        table.key(3) or NO_KEY,
        table.uint16(4),
        table.uint16(5),
        table.flag(6),
        table.flag(7),
        table.int32(8),
        table.int32(9),
    )


def _read_delta(table: Table) -> Delta:
    start, count = table.vector(6, 8)
    doors: list[tuple[int, str | None]] = []
    for at in range(start, start + 8 * count, 8):
        state = table.message[at + 4]
        if state < len(DOOR_STATES):  # a newer server may have more
            doors.append((read_u32_le(table.message, at), DOOR_STATES[state]))
    upserts = [_read_entity(entity) for entity in table.tables(2)]
    return Delta(table.int64(1), upserts, table.keys(3), table.flag(4), table.flag(5), doors)
