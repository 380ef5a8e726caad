"""Bounds-checked reading of FlatBuffers, which the Python runtime does not offer."""

from typing import Final, final

from librt.strings import read_i32_le, read_u16_le, read_u32_le
from mypy_extensions import i64

from descent_lease.core.codes import CLOSE_MALFORMED, CLOSE_VERSION
from descent_lease.wire.scalars import get_uint32

PROTOCOL_VERSION: Final = 1
SUBPROTOCOL: Final = "descent-lease.v1"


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

    def struct(self, slot: i64, size: i64) -> bytes | None:
        at = self.locate(slot, size)
        return self.message[at : at + size] if at else None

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

    def follow(self, at: i64) -> "Table":
        """The table that an item of a vector points to."""
        return Table(self.message, at + self._u32(at))


def root_table(message: bytes, version_slot: i64) -> Table:
    """Open a message whose identifier has been read, and check its version."""
    start: int = read_u32_le(message, 0)
    if start < 8:
        raise malformed("bad root offset")
    table = Table(message, start)
    if get_uint32(message, table.locate(version_slot, 4)) != PROTOCOL_VERSION:
        cause = f"protocol_version is absent or not supported: send {PROTOCOL_VERSION}"
        raise BadMessage(CLOSE_VERSION, cause)
    return table
