# Generated from schemas/ by `make generate`. Do not edit.
"""Each table as a named tuple, and its reader, which may raise BadMessage."""

from typing import Final, NamedTuple
from librt.strings import BytesWriter
from descent_lease.core.ids import NO_KEY
from descent_lease.core.messages import Position
from descent_lease.wire.generated import accessors
from descent_lease.wire.scalars import get_bool, get_int32, get_int64, get_uint16, get_uint32, get_uint8, put_uint64
from descent_lease.wire.tables import Table, identifier_of, malformed, root_table


# File identifiers, as little-endian numbers.
LEASE_COMMAND: Final = 0x314c5644  # DVL1
LEASE_POSITIONS_UPDATE: Final = 0x504c5644  # DVLP
LEASE_RESPONSE: Final = 0x524c5644  # DVLR
LEASE_REVOKED: Final = 0x584c5644  # DVLX
WORLD_DELTA: Final = 0x31445644  # DVD1
WORLD_SNAPSHOT: Final = 0x31535644  # DVS1


class EntityState(NamedTuple):
    key: bytes = NO_KEY
    x: int = 0
    y: int = 0
    holder: bytes | None = None
    expires_at_tick: int = 0
    name: str = ""
    returned: bool = False
    size: int = 0
    sight: int = 0
    owners: list[bytes] = []
    shared: bool = False
    hidden: bool = False
    locked: bool = False
    in_review: bool = False
    holder_name: str | None = None
    data: str | None = None
    out_of_turn: bool = False
    observed: bool = False
    light: int = 0
    darkvision: int = 0
    observers: list[bytes] = []
    visible_to: list[bytes] = []
    alias: str | None = None
    owner_data: str | None = None
    gm_data: str | None = None


class CommandFields(NamedTuple):
    entity: bytes | None = None
    verb: int = 0
    correlation: bytes | None = None
    force: bool = False
    together: list[bytes] = []


class Positions(NamedTuple):
    tick: int = 0
    rows: list[Position] = []


class Response(NamedTuple):
    correlation: bytes = NO_KEY
    entity: bytes = NO_KEY
    granted: bool = False
    rejection: int = 0
    expires_at_tick: int = 0
    holder: bytes | None = None
    finalised: bool = False
    pinned: bool = False
    x: int = 0
    y: int = 0


class Revoked(NamedTuple):
    entity: bytes = NO_KEY
    reason: int = 0
    anchor_x: int = 0
    anchor_y: int = 0
    cause: int = 0
    message: str | None = None
    x: int = 0
    y: int = 0


class Delta(NamedTuple):
    tick: int = 0
    upserts: list[EntityState] = []
    removed: list[bytes] = []
    paused: bool = False
    scene_changed: bool = False
    doors: list[tuple[int, int]] = []


class Snapshot(NamedTuple):
    tick: int = 0
    entities: list[EntityState] = []
    viewer: bytes = NO_KEY
    tick_hz: int = 0
    lease_ticks: int = 0
    paused: bool = False
    gm: bool = False
    width: int = 0
    height: int = 0
    scene: str = ""


Message = Positions | Response | Revoked | Delta | Snapshot


def _key(uuid: accessors.Uuid | None) -> bytes | None:
    if uuid is None:
        return None
    out = BytesWriter()
    put_uint64(out, uuid.Hi())
    put_uint64(out, uuid.Lo())
    return out.getvalue()


def _text(encoded: bytes | None) -> str | None:
    return None if encoded is None else encoded.decode(errors="replace")


def _rows_of_positions(table: Table) -> list[Position]:
    message = table.message
    entities_at, entities_count = table.vector(2, 16)
    x_at, x_count = table.vector(3, 4)
    y_at, y_count = table.vector(4, 4)
    if x_count != entities_count or y_count != entities_count:
        raise malformed("entities, raw_x and raw_y differ in length")
    rows: list[Position] = []
    for n in range(entities_count):
        rows.append(Position(
            key=message[entities_at + 16 * n : entities_at + 16 * n + 16],
            x=get_int32(message, x_at + 4 * n),
            y=get_int32(message, y_at + 4 * n),
        ))
    return rows


def read_positions_rows(message: bytes) -> list[Position]:
    table = root_table(message, 0)
    table.locate(1, 8)
    return _rows_of_positions(table)


def read_entity_state(table: Table) -> EntityState:
    message = table.message
    owners_at, owners_count = table.vector(9, 16)
    observers_at, observers_count = table.vector(20, 16)
    visible_to_at, visible_to_count = table.vector(21, 16)
    return EntityState(
        table.struct(0, 16) or NO_KEY,
        get_int32(message, table.locate(1, 4)),
        get_int32(message, table.locate(2, 4)),
        table.struct(3, 16),
        get_int64(message, table.locate(4, 8)),
        table.text(5) or "",
        get_bool(message, table.locate(6, 1)),
        get_int32(message, table.locate(7, 4)),
        get_int32(message, table.locate(8, 4)),
        [message[owners_at + 16 * n : owners_at + 16 * n + 16] for n in range(owners_count)],
        get_bool(message, table.locate(10, 1)),
        get_bool(message, table.locate(11, 1)),
        get_bool(message, table.locate(12, 1)),
        get_bool(message, table.locate(13, 1)),
        table.text(14),
        table.text(15),
        get_bool(message, table.locate(16, 1)),
        get_bool(message, table.locate(17, 1)),
        get_int32(message, table.locate(18, 4)),
        get_int32(message, table.locate(19, 4)),
        [message[observers_at + 16 * n : observers_at + 16 * n + 16] for n in range(observers_count)],
        [message[visible_to_at + 16 * n : visible_to_at + 16 * n + 16] for n in range(visible_to_count)],
        table.text(22),
        table.text(23),
        table.text(24),
    )


def read_command_fields(message: bytes) -> CommandFields:
    table = root_table(message, 0)
    table.locate(1, 16)
    table.locate(2, 1)
    table.locate(3, 16)
    table.locate(4, 1)
    table.vector(5, 16)
    command = accessors.LeaseCommand()
    command.Init(message, table.start)
    return CommandFields(
        _key(command.Entity()),
        command.Verb(),
        _key(command.Correlation()),
        command.Force(),
        [_key(command.Together(n)) or NO_KEY for n in range(command.TogetherLength())],
    )


def read_positions(message: bytes) -> Positions:
    table = root_table(message, 0)
    return Positions(
        get_int64(message, table.locate(1, 8)),
        _rows_of_positions(table),
    )


def read_response(message: bytes) -> Response:
    table = root_table(message, 0)
    return Response(
        table.struct(1, 16) or NO_KEY,
        table.struct(2, 16) or NO_KEY,
        get_bool(message, table.locate(3, 1)),
        get_uint8(message, table.locate(4, 1)),
        get_int64(message, table.locate(5, 8)),
        table.struct(6, 16),
        get_bool(message, table.locate(7, 1)),
        get_bool(message, table.locate(8, 1)),
        get_int32(message, table.locate(9, 4)),
        get_int32(message, table.locate(10, 4)),
    )


def read_revoked(message: bytes) -> Revoked:
    table = root_table(message, 0)
    return Revoked(
        table.struct(1, 16) or NO_KEY,
        get_uint8(message, table.locate(2, 1)),
        get_int32(message, table.locate(3, 4)),
        get_int32(message, table.locate(4, 4)),
        get_uint8(message, table.locate(5, 1)),
        table.text(6),
        get_int32(message, table.locate(7, 4)),
        get_int32(message, table.locate(8, 4)),
    )


def read_delta(message: bytes) -> Delta:
    table = root_table(message, 0)
    upserts_at, upserts_count = table.vector(2, 4)
    removed_at, removed_count = table.vector(3, 16)
    doors_at, doors_count = table.vector(6, 8)
    return Delta(
        get_int64(message, table.locate(1, 8)),
        [read_entity_state(table.follow(upserts_at + 4 * n)) for n in range(upserts_count)],
        [message[removed_at + 16 * n : removed_at + 16 * n + 16] for n in range(removed_count)],
        get_bool(message, table.locate(4, 1)),
        get_bool(message, table.locate(5, 1)),
        [(get_uint32(message, doors_at + 8 * n + 0), get_uint8(message, doors_at + 8 * n + 4),) for n in range(doors_count)],
    )


def read_snapshot(message: bytes) -> Snapshot:
    table = root_table(message, 0)
    entities_at, entities_count = table.vector(2, 4)
    return Snapshot(
        get_int64(message, table.locate(1, 8)),
        [read_entity_state(table.follow(entities_at + 4 * n)) for n in range(entities_count)],
        table.struct(3, 16) or NO_KEY,
        get_uint16(message, table.locate(4, 2)),
        get_uint16(message, table.locate(5, 2)),
        get_bool(message, table.locate(6, 1)),
        get_bool(message, table.locate(7, 1)),
        get_int32(message, table.locate(8, 4)),
        get_int32(message, table.locate(9, 4)),
        table.text(10) or "",
    )


def decode_message(message: bytes) -> Message | None:
    """Read a server's message, or raise BadMessage. None is a kind that is unknown here."""
    identifier = identifier_of(message)
    if identifier == LEASE_POSITIONS_UPDATE:
        return read_positions(message)
    if identifier == LEASE_RESPONSE:
        return read_response(message)
    if identifier == LEASE_REVOKED:
        return read_revoked(message)
    if identifier == WORLD_DELTA:
        return read_delta(message)
    if identifier == WORLD_SNAPSHOT:
        return read_snapshot(message)
    return None
