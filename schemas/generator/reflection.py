"""The tables of the schemas, as flatc describes them."""

import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from generator import names

Json = dict[str, Any]
# The size of the offset that stands in a table for a string, a vector or another table.
OFFSET_SIZE = 4


@dataclass(frozen=True)
class Type:
    kind: Literal["scalar", "key", "struct", "table", "text", "vector"]
    name: str  # for a scalar, the name of its functions in wire/scalars.py
    annotation: str
    size: int = OFFSET_SIZE
    alignment: int = OFFSET_SIZE
    members: tuple[tuple[int, "Type"], ...] = ()  # a struct's, each with its offset
    element: "Type | None" = None


@dataclass(frozen=True)
class Field:
    schema_name: str
    name: str
    slot: int
    type: Type
    nullable: bool
    column: str | None  # the attribute of Position that this vector holds

    @property
    def item(self) -> Type:
        assert self.type.element
        return self.type.element

    @property
    def annotation(self) -> str:
        return self.type.annotation + (" | None" if self.nullable else "")

    @property
    def default(self) -> str:
        if self.nullable:
            return "None"
        zeros = {"bool": "False", "int": "0", "float": "0.0", "bytes": "NO_KEY", "str": '""'}
        return zeros.get(self.type.annotation, "[]")


@dataclass(frozen=True)
class Table:
    schema_name: str
    name: str
    identifier: str | None  # only a message has one
    fields: list[Field]

    @property
    def values(self) -> list[Field]:
        """The fields that Python code passes and gets one by one."""
        return [f for f in self.fields if f.schema_name != names.VERSION_FIELD and not f.column]

    @property
    def columns(self) -> list[Field]:
        return [field for field in self.fields if field.column]


def snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def _scalar(base: str) -> Type | None:
    if base == "boolean":
        return Type("scalar", "bool", "bool", 1, 1)
    if match := re.fullmatch(r"([suf])(\d+)", base):
        family, size = {"s": "int", "u": "uint", "f": "float"}[match[1]], int(match[2]) // 8
        return Type("scalar", family + match[2], family.removeprefix("u"), size, size)
    return None


def _short_name(described: Json) -> str:
    return str(described["name"]).rpartition(".")[2]


def _attributes(described: Json) -> dict[str, str]:
    return {pair["key"]: pair["value"] for pair in described.get("attributes", [])}


def _type(described: Json, objects: list[Json]) -> Type:
    base = described["base"]
    if scalar := _scalar(base):
        return scalar
    if base == "text":
        return Type("text", "string", "str")
    if base == "vector":
        element = _type(described | {"base": described["element"]}, objects)
        if element.kind == "text":
            raise NotImplementedError("a vector of strings")
        return Type("vector", "vector", f"list[{element.annotation}]", element=element)
    if base != "object":
        raise NotImplementedError(f"the type {base}")
    target = objects[described["object_index"]]
    name = _short_name(target)
    if not target["is_struct"]:
        return Type("table", names.TABLES.get(name, name), names.TABLES.get(name, name))
    if name == names.KEY_STRUCT:
        return Type("key", name, "bytes", target["size"], target["alignment"])
    by_offset = sorted(target["fields"], key=lambda member: member["offset"])
    members = tuple((member["offset"], _type(member["type"], objects)) for member in by_offset)
    if any(member.kind != "scalar" for _, member in members):
        raise NotImplementedError("a struct within a struct")
    annotation = f"tuple[{', '.join(member.annotation for _, member in members)}]"
    return Type("struct", name, annotation, target["size"], target["alignment"], members)


def _field(table: str, described: Json, objects: list[Json]) -> Field:
    name, type = described["name"], _type(described["type"], objects)
    if type.kind in ("struct", "table"):
        raise NotImplementedError(f"a {type.kind} outside a vector")
    if type.kind == "scalar" and any(
        described[key] for key in ("default_integer", "default_real", "is_optional")
    ):
        raise NotImplementedError("a default other than zero")
    nullable = type.kind in ("key", "text") and "always_set" not in _attributes(described)
    column = names.COLUMNS.get(table, {}).get(name)
    return Field(name, names.FIELDS.get(name, name), described["slot"], type, nullable, column)


def _table(described: Json, objects: list[Json]) -> Table:
    name, fields = _short_name(described), []
    for field in sorted(described["fields"], key=lambda field: field["slot"]):
        try:
            if not field["is_deprecated"]:
                fields.append(_field(name, field, objects))
        except NotImplementedError as feature:
            sys.exit(f"{name}.{field['name']}: schemas/generator does not support {feature}")
    return Table(
        name, names.TABLES.get(name, name), _attributes(described).get("identifier"), fields
    )


def read_schema(flatc: str, source: Path) -> list[Table]:
    """Every table of a schema and its includes, with the messages last."""
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, source.stem + ".bfbs")
        subprocess.run([flatc, "--binary", "--schema", "-o", folder, source], check=True)
        as_json = [flatc, "--json", "--strict-json", "--defaults-json", "-o", folder]
        subprocess.run([*as_json, Path(__file__).with_suffix(".fbs"), "--", binary], check=True)
        objects = json.loads(binary.with_suffix(".json").read_text())["objects"]
    tables = [_table(described, objects) for described in objects if not described["is_struct"]]
    return sorted(tables, key=lambda table: table.identifier is not None)
