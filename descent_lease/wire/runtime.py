"""The part of the `flatbuffers` runtime that generated/accessors.py calls, under the same names.

That package is several times slower, and imports numpy. Like it, this checks no bounds.
"""

from typing import Final, final

from librt.strings import read_i32_le, read_u16_le, read_u32_le
from mypy_extensions import i64

from descent_lease.wire import scalars

BoolFlags: Final = 0
Uint8Flags: Final = 1
Uint16Flags: Final = 2
Uint32Flags: Final = 3
Uint64Flags: Final = 4
Int8Flags: Final = 5
Int16Flags: Final = 6
Int32Flags: Final = 7
Int64Flags: Final = 8


@final
class UOffsetTFlags:
    @staticmethod
    def py_type(offset: int) -> int:
        return offset


@final
class Table:
    def __init__(self, message: bytes, start: int) -> None:
        self.Bytes = message
        self.Pos = start

    def Offset(self, entry: i64) -> int:
        """How far into the table a field is, given its place in the vtable; 0 if it is absent."""
        back: int = read_i32_le(self.Bytes, self.Pos)
        vtable: i64 = self.Pos - back
        size: int = read_u16_le(self.Bytes, vtable)
        return read_u16_le(self.Bytes, vtable + entry) if entry < size else 0

    def Get(self, flags: int, at: i64) -> int:
        if flags == Uint64Flags:
            return scalars.get_uint64(self.Bytes, at)
        if flags == Uint32Flags:
            return scalars.get_uint32(self.Bytes, at)
        if flags == Uint16Flags:
            return scalars.get_uint16(self.Bytes, at)
        if flags == Int64Flags:
            return scalars.get_int64(self.Bytes, at)
        if flags == Int32Flags:
            return scalars.get_int32(self.Bytes, at)
        if flags == Int16Flags:
            return scalars.get_int16(self.Bytes, at)
        if flags == Int8Flags:
            return scalars.get_int8(self.Bytes, at)
        return scalars.get_uint8(self.Bytes, at)

    def Vector(self, offset: int) -> int:
        """Where the items of a vector start, given the field's offset in the table."""
        at = self.Pos + offset
        distance: int = read_u32_le(self.Bytes, at)
        return at + distance + 4

    def VectorLen(self, offset: int) -> int:
        return read_u32_le(self.Bytes, self.Vector(offset) - 4)

    def String(self, at: int) -> bytes:
        start = self.Vector(at - self.Pos)
        return self.Bytes[start : start + self.VectorLen(at - self.Pos)]
