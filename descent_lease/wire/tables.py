"""Bounds-checked reading of FlatBuffers, which the Python runtime does not offer."""

from typing import Final, final

from librt.strings import read_i32_le, read_i64_le, read_u16_le, read_u32_le
from mypy_extensions import i64

from descent_lease.core.codes import CLOSE_MALFORMED, CLOSE_VERSION
from descent_lease.core.ids import KEY_BYTES
from descent_lease.core.messages import Position

PROTOCOL_VERSION: Final = 1
SUBPROTOCOL: Final = "descent-lease.v1"

# File identifiers, as the little-endian numbers that their four letters make.
COMMAND: Final = 0x314C5644  # DVL1
POSITIONS: Final = 0x504C5644  # DVLP
RESPONSE: Final = 0x524C5644  # DVLR
REVOKED: Final = 0x584C5644  # DVLX
SNAPSHOT: Final = 0x31535644  # DVS1
DELTA: Final = 0x31445644  # DVD1


class BadMessage(Exception):
    """The peer's fault. Its arguments are the close code and the reason."""


def malformed(cause: str) -> BadMessage:
    return BadMessage(CLOSE_MALFORMED, "malformed message: " + cause)


def identifier_of(message: bytes) -> int:
    if len(message) < 8:
        raise malformed("truncated")
    return read_u32_le(message, 4)


@final
class Table:
    """A field is named by its slot: its place in the schema, counted from 0."""

    def __init__(self, message: bytes, start: i64) -> None:
        self.message = message
        self.start = start
        self._need(start, 4)
        back: int = read_i32_le(message, start)
        self.vtable: i64 = start - back
        self._need(self.vtable, 4)
        vtable_size: int = read_u16_le(message, self.vtable)
        table_size: int = read_u16_le(message, self.vtable + 2)
        if vtable_size < 4 or vtable_size & 1:
            raise malformed("bad vtable")
        self.vtable_size: i64 = vtable_size
        self._need(self.vtable, vtable_size)
        self._need(start, table_size)

    def _need(self, at: i64, size: i64) -> None:
        if at < 0 or at + size > len(self.message):
            raise malformed("truncated")

    def _u32(self, at: i64) -> int:
        return read_u32_le(self.message, at)

    def locate(self, slot: i64, size: i64) -> i64:
        """Where the field's bytes start, or 0 if it is absent."""
        entry = 4 + 2 * slot
        if entry >= self.vtable_size:
            return 0
        offset: int = read_u16_le(self.message, self.vtable + entry)
        if offset == 0:
            return 0
        if offset < 4:
            raise malformed("bad vtable")
        self._need(self.start + offset, size)
        return self.start + offset

    def byte(self, slot: i64) -> int:
        at = self.locate(slot, 1)
        return self.message[at] if at else 0

    def flag(self, slot: i64) -> bool:
        return self.byte(slot) != 0

    def uint16(self, slot: i64) -> int:
        at = self.locate(slot, 2)
        if not at:
            return 0
        return read_u16_le(self.message, at)

    def int32(self, slot: i64) -> int:
        at = self.locate(slot, 4)
        if not at:
            return 0
        return read_i32_le(self.message, at)

    def int64(self, slot: i64) -> int:
        at = self.locate(slot, 8)
        if not at:
            return 0
        return read_i64_le(self.message, at)

    def key(self, slot: i64) -> bytes | None:
        at = self.locate(slot, KEY_BYTES)
        return self.message[at : at + KEY_BYTES] if at else None

    def vector(self, slot: i64, item_size: i64) -> tuple[i64, i64]:
        """Where the items start and how many there are; 0, 0 if the field is absent."""
        at = self.locate(slot, 4)
        if not at:
            return 0, 0
        at += self._u32(at)
        self._need(at, 4)
        count: i64 = self._u32(at)
        self._need(at + 4, count * item_size)
        return at + 4, count

    def text(self, slot: i64) -> str | None:
        at, size = self.vector(slot, 1)
        return self.message[at : at + size].decode(errors="replace") if at else None

    def keys(self, slot: i64) -> list[bytes]:
        at, count = self.vector(slot, KEY_BYTES)
        return [self.message[at + n * KEY_BYTES : at + (n + 1) * KEY_BYTES] for n in range(count)]

    def tables(self, slot: i64) -> "list[Table]":
        at, count = self.vector(slot, 4)
        return [Table(self.message, at + 4 * n + self._u32(at + 4 * n)) for n in range(count)]


def root_table(message: bytes) -> Table:
    """Open a message whose identifier has been read, and check its version."""
    start: int = read_u32_le(message, 0)
    if start < 8:
        raise malformed("bad root offset")
    table = Table(message, start)
    if table.int32(0) != PROTOCOL_VERSION:
        cause = f"protocol_version is absent or not supported: send {PROTOCOL_VERSION}"
        raise BadMessage(CLOSE_VERSION, cause)
    return table


def read_rows(update: Table) -> list[Position]:
    """The rows of a LeasePositionsUpdate."""
    update.locate(1, 8)
    keys, count = update.vector(2, KEY_BYTES)
    xs, x_count = update.vector(3, 4)
    ys, y_count = update.vector(4, 4)
    if x_count != count or y_count != count:
        raise malformed("entities, raw_x and raw_y differ in length")
    message = update.message
    rows: list[Position] = []
    for n in range(count):
        x: int = read_i32_le(message, xs + 4 * n)
        y: int = read_i32_le(message, ys + 4 * n)
        rows.append(Position(message[keys + n * KEY_BYTES : keys + (n + 1) * KEY_BYTES], x, y))
    return rows
