"""The one WebSocket frame that is nearly all the traffic: a whole binary message.

Building it here lets many connections share one frame, and finding it here spares the
general parser. An idle node's pings and pongs get the same treatment, and the `websockets`
library handles every other kind.
"""

from typing import Final

from librt.strings import (
    BytesWriter,
    read_u16_be,
    read_u32_be,
    write_i64_be,
    write_u16_be,
    write_u32_be,
)
from mypy_extensions import i64, u16

WHOLE_BINARY: Final = 0x82
WHOLE_PONG: Final = 0x8A
MASKED: Final = 0x80
EMPTY_PING: Final = b"\x89\x00"


def put_frame_header(out: BytesWriter, size: int) -> None:
    """Begin an unmasked frame, as a server sends."""
    out.append(WHOLE_BINARY)
    if size < 126:
        out.append(size)
    elif size < 65536:
        short: u16 = size
        out.append(126)
        write_u16_be(out, short)
    else:
        out.append(127)
        write_i64_be(out, size)


def framed(message: bytes) -> bytes:
    out = BytesWriter()
    put_frame_header(out, len(message))
    out.write(message)
    return out.getvalue()


def locate_payload(data: bytes, start: i64) -> tuple[i64, i64]:
    """The start and size of the payload of the frame at `start`, or 0, 0 until it can be told."""
    if start + 2 > len(data):
        return 0, 0
    second: i64 = data[start + 1]
    size = second & 0x7F
    payload = start + (2 if size < 126 else 4 if size == 126 else 10)
    if second & MASKED:
        payload += 4
    if payload > len(data):
        return 0, 0
    if size == 126:
        short: int = read_u16_be(data, start + 2)
        return payload, short
    if size == 127:
        # Anything with its high half set is far past every limit, so its exact size is moot.
        if read_u32_be(data, start + 2):
            return payload, 2**32
        long: int = read_u32_be(data, start + 6)
        return payload, long
    return payload, size


def unmask(data: bytes, payload: i64, size: i64) -> bytes:
    mask = read_u32_be(data, payload - 4)
    out = BytesWriter()
    at, end = payload, payload + size
    while at + 4 <= end:
        write_u32_be(out, read_u32_be(data, at) ^ mask)
        at += 4
    for odd in range(end - at):
        out.append(data[at + odd] ^ data[payload - 4 + odd])
    return out.getvalue()
