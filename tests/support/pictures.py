"""Real pictures, which the server will decode and accept."""

import random
import struct
import zlib


def _chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_claiming(width, height, rows=b""):
    """A grey PNG. It is whole only if `rows` has a zero and then `width` bytes for each row."""
    header = _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    pixels = _chunk(b"IDAT", zlib.compress(rows, level=0))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + _chunk(b"IEND", b"")


def png(size=4096, seed=0):
    """A square of noise whose file has about `size` bytes. Each seed gives another."""
    side, dice = round(size**0.5), random.Random(seed)
    return png_claiming(side, side, b"".join(b"\0" + dice.randbytes(side) for _ in range(side)))


def encoded_as(suffix, size=4096, seed=0, **options):
    """The same noise in another format, such as ".jpg" or ".webp"."""
    # Most users of this module want only a PNG, and some of them fork, which libvips forbids.
    import pyvips

    return pyvips.Image.new_from_buffer(png(size, seed), "").write_to_buffer(suffix, **options)
