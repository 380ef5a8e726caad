"""Writes readers.py: each table as a named tuple, and a bounds-checked function that reads it."""

import sys
from collections.abc import Iterator

from generator import names
from generator.reflection import Field, Table, Type, snake_case
from generator.source import block, bracketed, module

IMPORTS = {
    "typing": "Final|NamedTuple",
    "librt.strings": "BytesWriter",
    "descent_lease.core.ids": "NO_KEY",
    "descent_lease.core.messages": "Position",
    "descent_lease.wire.generated": "accessors",
    "descent_lease.wire.scalars": r"(?:get|put)_\w+",
    "descent_lease.wire.tables": "Table|identifier_of|malformed|root_table",
}


def _value_at(type: Type, at: str) -> str:
    if type.kind == "scalar":
        return f"get_{type.name}(message, {at})"
    if type.kind == "key":
        return f"message[{at} : {at} + {type.size}]"
    if type.kind == "struct":
        members = (_value_at(member, f"{at} + {offset}") for offset, member in type.members)
        return f"({', '.join(members)},)"
    return f"read_{snake_case(type.name)}(table.follow({at}))"


def _check(field: Field) -> str:
    """A call that raises if the field lies outside the message, and otherwise finds it."""
    if field.type.kind == "vector":
        return f"table.vector({field.slot}, {field.item.size})"
    if field.type.kind == "text":
        return f"table.vector({field.slot}, 1)"
    return f"table.locate({field.slot}, {field.type.size})"


def _find_vector(field: Field) -> str:
    return f"{field.name}_at, {field.name}_count = {_check(field)}"


def _item(field: Field) -> str:
    return _value_at(field.item, f"{field.name}_at + {field.item.size} * n")


def _or_default(field: Field, value: str) -> str:
    return value if field.nullable else f"{value} or {field.default}"


def _read(field: Field) -> str:
    if field.type.kind == "scalar":
        return _value_at(field.type, _check(field))
    if field.type.kind == "key":
        return _or_default(field, f"table.struct({field.slot}, {field.type.size})")
    if field.type.kind == "text":
        return _or_default(field, f"table.text({field.slot})")
    return f"[{_item(field)} for n in range({field.name}_count)]"


def _read_with_accessor(field: Field) -> str:
    method = "command." + field.schema_name.title().replace("_", "")
    if field.type.kind == "scalar":
        return f"{method}()"
    if field.type.kind in ("key", "text"):
        return _or_default(field, f"_{field.type.kind}({method}())")
    if field.item.kind not in ("scalar", "key"):
        sys.exit(f"{field.schema_name}: a command's vectors must hold scalars or UUIDs")
    item = f"{method}(n)" if field.item.kind == "scalar" else f"_key({method}(n)) or NO_KEY"
    return f"[{item} for n in range({method}Length())]"


_FROM_ACCESSORS = f"""\
def _key(uuid: accessors.{names.KEY_STRUCT} | None) -> bytes | None:
    if uuid is None:
        return None
    out = BytesWriter()
    put_uint64(out, uuid.Hi())
    put_uint64(out, uuid.Lo())
    return out.getvalue()


def _text(encoded: bytes | None) -> str | None:
    return None if encoded is None else encoded.decode(errors="replace")"""


def _named_tuple(table: Table) -> list[str]:
    fields = [f"{field.name}: {field.annotation} = {field.default}" for field in table.values]
    rows = ["rows: list[Position] = []"] if table.columns else []
    return block(f"class {table.name}(NamedTuple):", fields + rows)


def _open(table: Table) -> str:
    [version] = [field for field in table.fields if field.schema_name == names.VERSION_FIELD]
    return f"table = root_table(message, {version.slot})"


def _rows_reader(table: Table) -> list[str]:
    first, *others = table.columns
    listed = ", ".join(field.schema_name for field in table.columns[:-1])
    cause = f"{listed} and {others[-1].schema_name} differ in length"
    unequal = " or ".join(f"{field.name}_count != {first.name}_count" for field in others)
    body = [
        "message = table.message",
        *map(_find_vector, table.columns),
        *block(f"if {unequal}:", [f'raise malformed("{cause}")']),
        "rows: list[Position] = []",
        *block(
            f"for n in range({first.name}_count):",
            bracketed(
                "rows.append(Position(", (f"{f.column}={_item(f)}" for f in table.columns), "))"
            ),
        ),
        "return rows",
    ]
    return block(f"def _rows_of_{snake_case(table.name)}(table: Table) -> list[Position]:", body)


def _rows_only_reader(table: Table) -> list[str]:
    """For the server, which is spared the cost of a named tuple."""
    name = snake_case(table.name)
    body = [_open(table), *map(_check, table.values), f"return _rows_of_{name}(table)"]
    return block(f"def read_{name}_rows(message: bytes) -> list[Position]:", body)


def _reader(table: Table) -> list[str]:
    if table.identifier:
        parameter, body = "message: bytes", [_open(table)]
    else:
        parameter, body = "table: Table", ["message = table.message"]
    if table.schema_name == names.COMMAND_TABLE:
        body += map(_check, table.values)
        body += [f"command = accessors.{table.schema_name}()", "command.Init(message, table.start)"]
        values = [_read_with_accessor(field) for field in table.values]
    else:
        body += [_find_vector(field) for field in table.values if field.type.kind == "vector"]
        values = [_read(field) for field in table.values]
    if table.columns:
        values.append(f"_rows_of_{snake_case(table.name)}(table)")
    body += bracketed(f"return {table.name}(", values, ")")
    return block(f"def read_{snake_case(table.name)}({parameter}) -> {table.name}:", body)


def _identifier(table: Table) -> str:
    assert table.identifier
    number = int.from_bytes(table.identifier.encode(), "little")
    return f"{_constant(table)}: Final = {number:#x}  # {table.identifier}"


def _constant(table: Table) -> str:
    return snake_case(table.schema_name).upper()


def _any_reader(tables: list[Table]) -> list[str]:
    body = [
        '"""Read a server\'s message, or raise BadMessage. None is a kind that is unknown here."""',
        "identifier = identifier_of(message)",
    ]
    for table in tables:
        read = f"return read_{snake_case(table.name)}(message)"
        body += block(f"if identifier == {_constant(table)}:", [read])
    return block("def decode_message(message: bytes) -> Message | None:", [*body, "return None"])


def _parts(schema: list[Table]) -> Iterator[list[str]]:
    messages = [table for table in schema if table.identifier]
    from_server = [table for table in messages if table.schema_name != names.COMMAND_TABLE]
    yield ["# File identifiers, as little-endian numbers.", *map(_identifier, messages)]
    yield from map(_named_tuple, schema)
    yield ["Message = " + " | ".join(table.name for table in from_server)]
    yield [_FROM_ACCESSORS]
    for table in schema:
        if table.columns:
            yield from (_rows_reader(table), _rows_only_reader(table))
    yield from map(_reader, schema)
    yield _any_reader(from_server)


def readers_module(schema: list[Table]) -> str:
    docstring = "Each table as a named tuple, and its reader, which may raise BadMessage."
    return module(docstring, IMPORTS, _parts(schema))
