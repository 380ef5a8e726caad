"""What the generated writers need to write FlatBuffers from front to back, with no builder.

A message is its root offset and identifier, a vtable, the root table, and then that table's strings
and vectors. Every table starts on a multiple of 8, so a table inside a message can be encoded once
and copied into any number of them.

A table's shape has a bit for each optional field that is present. An absent field takes no space,
so each shape has a vtable of its own.
"""

import struct
from typing import final

from librt.strings import BytesWriter
from mypy_extensions import i64

from descent_lease.wire.scalars import put_int32, put_int64

# A field's slot, its size, and its bit in the shape, which is 0 if it is always present.
FieldLayout = tuple[int, int, int]
# A table's shape, and all of it but the offset to its vtable, which differs in each message.
EncodedTable = tuple[int, bytes]


@final
class Layout:
    """One shape of a table. `head` is its vtable, or for a message all that precedes its fields."""

    def __init__(self, identifier: bytes, fields: list[FieldLayout], shape: int = 0) -> None:
        offsets: dict[int, int] = {}
        end = 4
        for slot, size, bit in fields:
            if shape & bit == bit:
                offsets[slot] = end
                end += size
        entries = [offsets.get(slot, 0) for slot in range(max(offsets) + 1)]
        head = struct.pack(f"<{len(entries) + 2}H", 4 + 2 * len(entries), end, *entries)
        head += bytes(-len(head) % 8)
        if identifier:
            root = struct.pack("<I4s", 8 + len(head), identifier)
            head = root + head + struct.pack("<i", len(head))
        self.head = head
        self.start: i64 = len(head) - 4  # where a message's root table starts
        self.size: i64 = end


@final
class Layouts:
    """The layouts of a table with optional fields, each made when its shape is first written."""

    def __init__(self, identifier: bytes, fields: list[FieldLayout]) -> None:
        self._identifier = identifier
        self._fields = fields
        shape_count = sum([bit for _, _, bit in fields]) + 1
        self._by_shape: list[Layout | None] = [None] * shape_count

    def of(self, shape: int) -> Layout:
        layout = self._by_shape[shape]
        if layout is None:
            layout = self._by_shape[shape] = Layout(self._identifier, self._fields, shape)
        return layout


def aligned(at: i64, alignment: i64) -> i64:
    return (at + alignment - 1) & -alignment


def vector_start(end: i64, alignment: i64) -> i64:
    """The first place from `end` on for a vector's count, such that its items are aligned."""
    return aligned(end + 4, alignment) - 4


def pad_to(out: BytesWriter, at: i64) -> None:
    while len(out) < at:
        out.append(0)


def put_link(out: BytesWriter, target: i64) -> None:
    put_int32(out, target - len(out))


def begin_vector(out: BytesWriter, at: i64, count: int) -> None:
    pad_to(out, at)
    put_int32(out, count)


def pack_tables(tables: list[EncodedTable], layouts: Layouts) -> bytes:
    """A vector's offsets and then its tables, to be written at a multiple of 8.

    The first table of each shape is preceded by its vtable, which the later ones share.
    """
    if not tables:
        return b""
    out = BytesWriter()
    for _ in range((len(tables) + 1) // 2):
        put_int64(out, 0)  # room for two offsets
    shapes: list[int] = []
    vtables: list[int] = []
    link: i64 = 0
    for shape, body in tables:
        # A message has few shapes, so a search is quicker than a dict.
        index = 0
        while index < len(shapes) and shapes[index] != shape:
            index += 1
        if index == len(shapes):
            shapes.append(shape)
            vtables.append(len(out))
            out.write(layouts.of(shape).head)
        _set_link(out, link)
        put_int32(out, len(out) - vtables[index])
        out.write(body)
        link += 4
    return out.getvalue()


def _set_link(out: BytesWriter, link: i64) -> None:
    """Point the offset at `link` to what is written next."""
    distance: int = len(out) - link
    out[link] = distance & 0xFF
    out[link + 1] = distance >> 8 & 0xFF
    out[link + 2] = distance >> 16 & 0xFF
    out[link + 3] = distance >> 24
