"""Writes writers.py: a function for each table. wire/layouts.py explains the bytes that it makes.

Each function first works out where every string and vector will go, and then writes once from
front to back. So a message's size is known in time for its frame header. Its locals start with
an underscore, so that a field may be called `shape` or `end`.
"""

from collections.abc import Iterator
from dataclasses import replace

from generator import names
from generator.reflection import OFFSET_SIZE, Field, Table, Type, snake_case
from generator.source import block, bracketed, module

IMPORTS = {
    "typing": "Final",
    "librt.strings": "BytesWriter",
    "mypy_extensions": "i64",
    "descent_lease.core.ids": "NO_KEY",
    "descent_lease.core.messages": "Position",
    "descent_lease.wire.frames": "put_frame_header",
    "descent_lease.wire.layouts": (
        "EncodedTable|Layout|Layouts|aligned|begin_vector|pack_tables|pad_to|put_link|vector_start"
    ),
    "descent_lease.wire.scalars": r"put_(?:bool|u?int\d+|float\d+)",
    "descent_lease.wire.tables": "PROTOCOL_VERSION",
}


def _presence(table: Table, field: Field) -> str | None:
    """The test for whether a field is written, or None if it always is."""
    if field.nullable:
        return f"{field.name} is not None"
    # A message has many entities, so their empty vectors are left out.
    if field.type.kind == "vector" and not table.identifier:
        return f"len({field.name}) > 0"
    return None


def _if_present(table: Table, field: Field, lines: list[str]) -> list[str]:
    test = _presence(table, field)
    return block(f"if {test}:", lines) if test else lines


def _shape_bits(table: Table) -> dict[Field, int]:
    optional = [field for field in table.fields if _presence(table, field)]
    return {field: 1 << place for place, field in enumerate(optional)}


def _in_written_order(table: Table) -> list[Field]:
    """Widest first, so that each is aligned whichever are absent.

    One four-byte field goes ahead, to fill the gap after the table's offset to its vtable.
    """
    fields = sorted(table.fields, key=lambda field: -field.type.alignment)
    filler = next(f for f in fields if f.type.size == OFFSET_SIZE and not _presence(table, f))
    return [filler, *(field for field in fields if field is not filler)]


def _layouts_name(table_name: str) -> str:
    return "_" + snake_case(table_name).upper()


def _layouts(table: Table) -> list[str]:
    bits = _shape_bits(table)
    fields = [f"({f.slot}, {f.type.size}, {bits.get(f, 0)})" for f in _in_written_order(table)]
    identifier = (table.identifier or "").encode()
    maker = "Layout" if table.identifier and not bits else "Layouts"
    return [f"{_layouts_name(table.name)}: Final = {maker}({identifier!r}, [{', '.join(fields)}])"]


def _put(type: Type, value: str) -> list[str]:
    if type.kind == "scalar":
        return [f"put_{type.name}(_out, {value})"]
    if type.kind == "key":
        return [f"_out.write({value})"]
    lines = ["_item_at = len(_out)"]
    for index, (offset, member) in enumerate(type.members):
        lines += [f"pad_to(_out, _item_at + {offset})"] if offset else []
        lines += _put(member, f"{value}[{index}]")
    return [*lines, f"pad_to(_out, _item_at + {type.size})"]


def _put_inline(field: Field) -> list[str]:
    if field.schema_name == names.VERSION_FIELD:
        return _put(field.type, "PROTOCOL_VERSION")
    if field.type.kind in ("scalar", "key"):
        return _put(field.type, field.name)
    return [f"put_link(_out, _start + {field.name}_at)"]


def _place_contents(field: Field) -> list[str]:
    """Find where a string or vector goes, and move `end` past it."""
    name, lines = field.name, []
    if field.type.kind == "text":
        lines = [f"{name}_bytes = {name}.encode()"]
        alignment, size = OFFSET_SIZE, f"len({name}_bytes) + 1"
    elif field.item.kind == "table":
        lines = [f"{name}_bytes = pack_tables({name}, {_layouts_name(field.item.name)})"]
        alignment, size = 8, f"len({name}_bytes)"
    else:
        alignment = max(field.item.alignment, OFFSET_SIZE)
        lines = [f"{name}_count: i64 = len({'rows' if field.column else name})"]
        size = f"{field.item.size} * {name}_count"
    place = f"{name}_at = vector_start(_end, {alignment})"
    return [*lines, place, f"_end = {name}_at + {OFFSET_SIZE} + {size}"]


def _put_contents(field: Field) -> list[str]:
    name = field.name
    if field.type.kind == "text":
        counted, lines = f"{name}_bytes", [f"_out.write({name}_bytes)", "_out.append(0)"]
    elif field.item.kind == "table":
        counted, lines = name, [f"_out.write({name}_bytes)"]
    elif field.column:
        counted, lines = (
            "rows",
            block("for _row in rows:", _put(field.item, f"_row.{field.column}")),
        )
    else:
        counted, lines = (
            name,
            block(f"for {name}_item in {name}:", _put(field.item, f"{name}_item")),
        )
    return [f"begin_vector(_out, _start + {name}_at, len({counted}))", *lines]


def _parameters(table: Table) -> Iterator[str]:
    yield "*"
    if table.identifier:
        yield "framed: bool"
    for field in table.values:
        of_tables = field.type.kind == "vector" and field.item.kind == "table"
        annotation = "list[EncodedTable]" if of_tables else field.annotation
        yield f"{field.name}: {annotation} = {field.default}"
    if table.columns:
        yield "rows: list[Position] = []"


def _body(table: Table) -> Iterator[str]:
    fields, layouts = _in_written_order(table), _layouts_name(table.name)
    linked = [field for field in fields if field.type.kind in ("text", "vector")]
    if table.identifier and not _shape_bits(table):
        yield f"_layout = {layouts}"
    else:
        yield "_shape: i64 = 0"
        for field, bit in _shape_bits(table).items():
            yield from _if_present(table, field, [f"_shape |= {bit}"])
        yield f"_layout = {layouts}.of(_shape)"
    yield "_end = _layout.size"
    for field in linked:
        yield from _if_present(table, field, _place_contents(field))
    yield "_out = BytesWriter()"
    if table.identifier:
        size = "_layout.start + _end"
        yield from block("if framed:", [f"put_frame_header(_out, {size})"])
        yield "_out.write(_layout.head)"
    if linked or not table.identifier:
        yield f"_start = len(_out) - {OFFSET_SIZE}"
    for field in fields:
        yield from _if_present(table, field, _put_inline(field))
    for field in linked:
        yield from _if_present(table, field, _put_contents(field))
    if table.identifier:
        yield "return _out.getvalue()"
    else:
        yield "pad_to(_out, _start + aligned(_end, 8))"
        yield "return _shape, _out.getvalue()"


def _writer(table: Table) -> list[str]:
    result = "bytes" if table.identifier else "EncodedTable"
    opening = f"def write_{snake_case(table.name)}("
    *signature, last = bracketed(opening, _parameters(table), f") -> {result}:")
    return [*signature, *block(last, _body(table))]


def _parts(schema: list[Table]) -> Iterator[list[str]]:
    for table in schema:
        forms = [
            replace(table, name=name, fields=[f for f in table.fields if f.schema_name in kept])
            for name, kept in names.SHORT_FORMS.get(table.schema_name, {}).items()
        ]
        for form in (table, *forms):
            yield _layouts(form)
            yield _writer(form)


def writers_module(schema: list[Table]) -> str:
    docstring = "A writer for each table. With `framed`, a message comes in a WebSocket frame."
    return module(docstring, IMPORTS, _parts(schema))
