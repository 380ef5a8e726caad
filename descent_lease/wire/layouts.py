"""Fixed FlatBuffers layouts, written front to back with no builder.

A layout is a list of (slot, size) in the order that the fields are written, widest first so
that each is aligned. Tests read every layout back with the generated code.
"""

import struct
from typing import Final

from librt.strings import BytesWriter, write_i32_le, write_i64_le
from mypy_extensions import i32, i64

from descent_lease.core.ids import KEY_BYTES
from descent_lease.core.messages import Position
from descent_lease.wire.tables import POSITIONS, PROTOCOL_VERSION

# Space in a table for a field that is absent.
UNUSED: Final = -1


def vtable(fields: list[tuple[int, int]]) -> bytes:
    """Describe a table that starts on a multiple of 8. The result is padded to one too."""
    offsets = [0] * (max([slot for slot, _ in fields]) + 1)
    end = 4
    for slot, size in fields:
        if slot != UNUSED:
            assert end % min(size, 8) == 0, "a field is not aligned"
            offsets[slot] = end
        end += size
    packed = struct.pack(f"<{len(offsets) + 2}H", 4 + 2 * len(offsets), end, *offsets)
    return packed + bytes(-len(packed) % 8)


def message_head(identifier: int, fields: list[tuple[int, int]]) -> bytes:
    """All that precedes the given fields: root offset, identifier, vtable and version."""
    table = vtable([(0, 4), *fields])
    root = struct.pack("<II", 8 + len(table), identifier)
    return root + table + struct.pack("<iI", len(table), PROTOCOL_VERSION)


def put_int32(out: BytesWriter, value: int) -> None:
    narrow: i32 = value
    write_i32_le(out, narrow)


def pad(out: BytesWriter, remainder: i64 = 0) -> None:
    """Write zeros until the length leaves that remainder by 8."""
    while len(out) & 7 != remainder:
        out.append(0)


def link(out: BytesWriter, field: i64) -> None:
    """Point the offset reserved at `field` to what is written next."""
    distance: int = len(out) - field
    out[field] = distance & 0xFF
    out[field + 1] = distance >> 8 & 0xFF
    out[field + 2] = distance >> 16 & 0xFF
    out[field + 3] = distance >> 24


def reserve_link(out: BytesWriter) -> i64:
    write_i32_le(out, 0)
    return len(out) - 4


def begin_vector(out: BytesWriter, field: i64, count: int) -> None:
    """The items, which the caller writes next, start on a multiple of 8."""
    pad(out, 4)
    link(out, field)
    put_int32(out, count)


def put_text(out: BytesWriter, field: i64, text: str) -> None:
    encoded = text.encode()
    begin_vector(out, field, len(encoded))
    out.write(encoded)
    out.append(0)


# tick, entities, raw_x, raw_y
_POSITIONS_HEAD: Final = message_head(POSITIONS, [(1, 8), (2, 4), (3, 4), (4, 4)])


def positions_size(count: i64) -> i64:
    return len(_POSITIONS_HEAD) + 8 + 3 * 4 + 3 * 4 + count * (KEY_BYTES + 8)


def put_positions(out: BytesWriter, tick: int, rows: list[Position]) -> None:
    """Write a LeasePositionsUpdate. The three vectors follow the table back to back."""
    count = len(rows)
    out.write(_POSITIONS_HEAD)
    write_i64_le(out, tick)
    put_int32(out, 12)
    put_int32(out, 12 + count * KEY_BYTES)
    put_int32(out, 12 + count * (KEY_BYTES + 4))
    put_int32(out, count)
    for row in rows:
        out.write(row.key)
    put_int32(out, count)
    for row in rows:
        put_int32(out, row.x)
    put_int32(out, count)
    for row in rows:
        put_int32(out, row.y)
