"""Reading and writing each FlatBuffers scalar as a plain Python value.

A getter takes 0 for the position of an absent field, and returns zero. A putter narrows its value
first, because mypyc inlines librt's functions only for arguments of the exact type.
"""

from librt.strings import (
    BytesWriter,
    read_f32_le,
    read_f64_le,
    read_i8,
    read_i16_le,
    read_i32_le,
    read_i64_le,
    read_u16_le,
    read_u32_le,
    read_u64_le,
    write_f32_le,
    write_f64_le,
    write_i8,
    write_i16_le,
    write_i32_le,
    write_i64_le,
    write_u16_le,
    write_u32_le,
    write_u64_le,
)
from mypy_extensions import i8, i16, i32, i64, u16, u32, u64


def get_bool(message: bytes, at: i64) -> bool:
    return get_uint8(message, at) != 0


def put_bool(out: BytesWriter, value: bool) -> None:
    out.append(value)


def get_uint8(message: bytes, at: i64) -> int:
    return message[at] if at else 0


def put_uint8(out: BytesWriter, value: int) -> None:
    out.append(value)


def get_int8(message: bytes, at: i64) -> int:
    return read_i8(message, at) if at else 0


def put_int8(out: BytesWriter, value: int) -> None:
    narrow: i8 = value
    write_i8(out, narrow)


def get_int16(message: bytes, at: i64) -> int:
    return read_i16_le(message, at) if at else 0


def put_int16(out: BytesWriter, value: int) -> None:
    narrow: i16 = value
    write_i16_le(out, narrow)


def get_uint16(message: bytes, at: i64) -> int:
    return read_u16_le(message, at) if at else 0


def put_uint16(out: BytesWriter, value: int) -> None:
    narrow: u16 = value
    write_u16_le(out, narrow)


def get_int32(message: bytes, at: i64) -> int:
    return read_i32_le(message, at) if at else 0


def put_int32(out: BytesWriter, value: int) -> None:
    narrow: i32 = value
    write_i32_le(out, narrow)


def get_uint32(message: bytes, at: i64) -> int:
    return read_u32_le(message, at) if at else 0


def put_uint32(out: BytesWriter, value: int) -> None:
    narrow: u32 = value
    write_u32_le(out, narrow)


def get_int64(message: bytes, at: i64) -> int:
    return read_i64_le(message, at) if at else 0


def put_int64(out: BytesWriter, value: int) -> None:
    narrow: i64 = value
    write_i64_le(out, narrow)


def get_uint64(message: bytes, at: i64) -> int:
    return read_u64_le(message, at) if at else 0


def put_uint64(out: BytesWriter, value: int) -> None:
    narrow: u64 = value
    write_u64_le(out, narrow)


def get_float32(message: bytes, at: i64) -> float:
    return read_f32_le(message, at) if at else 0.0


def put_float32(out: BytesWriter, value: float) -> None:
    write_f32_le(out, value)


def get_float64(message: bytes, at: i64) -> float:
    return read_f64_le(message, at) if at else 0.0


def put_float64(out: BytesWriter, value: float) -> None:
    write_f64_le(out, value)
