"""The schemas as flatc's Python code shows them, so that tests cover fields as they are appended.

Nothing here comes from schemas/generator but its Python names, since that is what is being tested.
"""

import importlib
import inspect
import pkgutil
import re
from typing import NamedTuple

import flatbuffers
from flatbuffers import number_types

from descent_lease.core.ids import NO_KEY
from descent_lease.wire import generated
from descent_lease.wire.generated.Uuid import Uuid
from schemas.generator import names
from tests.support.generated import TABLES

MODULES = {
    found.name: importlib.import_module(f"{generated.__name__}.{found.name}")
    for found in pkgutil.iter_modules(generated.__path__)
    if found.name[0].isupper()
}
CLASSES = {name: getattr(module, name) for name, module in MODULES.items()}
ENUMS = [cls for cls in CLASSES.values() if not hasattr(cls, "Init")]


class Field(NamedTuple):
    accessor: str
    name: str  # as our code spells it
    type: type  # `str`, a class of flatc's, or the runtime's flags for a scalar
    is_vector: bool


def snake_case(name):
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def is_struct(cls):
    return hasattr(cls, "SizeOf")


def is_table(cls):
    return hasattr(cls, "GetRootAs")


def _fields(cls):
    for accessor, method in vars(cls).items():
        if not inspect.isfunction(method) or re.search("^Init$|(Length|IsNone|AsNumpy)$", accessor):
            continue
        source = inspect.getsource(method)
        if nested := re.search(r"obj = (\w+)\(\)", source):
            type = CLASSES[nested[1]]
        elif scalar := re.search(r"Get\(flatbuffers\.number_types\.(\w+)", source):
            type = getattr(number_types, scalar[1])
        else:
            type = str
        name = names.FIELDS.get(snake_case(accessor), snake_case(accessor))
        yield Field(accessor, name, type, hasattr(cls, accessor + "Length"))


FIELDS = {cls: list(_fields(cls)) for cls in CLASSES.values() if cls not in ENUMS}


def read_with_flatc(value):
    """A table as a dict, a UUID as a key, and another struct as a tuple."""
    if isinstance(value, Uuid):
        return value.Hi().to_bytes(8, "little") + value.Lo().to_bytes(8, "little")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if type(value) not in FIELDS:
        return value
    values = {}
    for field in FIELDS[type(value)]:
        read = getattr(value, field.accessor)
        if field.is_vector:
            count = getattr(value, field.accessor + "Length")()
            values[field.name] = [read_with_flatc(read(n)) for n in range(count)]
        else:
            values[field.name] = read_with_flatc(read())
    return tuple(values.values()) if is_struct(value) else values


def read_root(data):
    return read_with_flatc(CLASSES[TABLES[data[4:8]]].GetRootAs(data))


def _build(builder, type, value, shuffle):
    """Write a string, a table or a struct. A scalar is returned, for the caller to write."""
    if type is str:
        return builder.CreateString(value)
    if type is Uuid:
        value = [int.from_bytes(half, "little") for half in (value[:8], value[8:])]
    if is_struct(type):
        return getattr(MODULES[type.__name__], "Create" + type.__name__)(builder, *value)
    return _build_table(builder, type, value, shuffle) if is_table(type) else value


def _build_vector(builder, module, field, items, shuffle):
    if is_table(field.type):
        items = [_build_table(builder, field.type, item, shuffle) for item in items]
    getattr(module, f"Start{field.accessor}Vector")(builder, len(items))
    for item in reversed(items):
        if is_table(field.type):
            builder.PrependUOffsetTRelative(item)
        elif is_struct(field.type):
            _build(builder, field.type, item, shuffle)
        else:
            builder.Prepend(field.type, item)
    return builder.EndVector()


def _build_table(builder, cls, values, shuffle):
    module, offsets = MODULES[cls.__name__], {}
    present = [field for field in FIELDS[cls] if values[field.name] is not None]
    shuffle(present)
    for field in present:
        if field.is_vector:
            offsets[field] = _build_vector(builder, module, field, values[field.name], shuffle)
        elif field.type is str:
            offsets[field] = _build(builder, str, values[field.name], shuffle)
    module.Start(builder)
    for field in present:
        value = offsets.get(field) or _build(builder, field.type, values[field.name], shuffle)
        getattr(module, "Add" + field.accessor)(builder, value)
    return module.End(builder)


def build_root(identifier, values, shuffle):
    """Build a message with flatc's code, with its fields in the order that `shuffle` gives."""
    builder = flatbuffers.Builder(0)
    builder.Finish(_build_table(builder, CLASSES[TABLES[identifier]], values, shuffle), identifier)
    return bytes(builder.Output())


def _check_table(ours, theirs):
    values = ours._asdict()
    if (rows := values.pop("rows", None)) is not None:
        for vector, attribute in names.COLUMNS["LeasePositionsUpdate"].items():
            values[names.FIELDS.get(vector, vector)] = [getattr(row, attribute) for row in rows]
    assert values.keys() == theirs.keys()
    for name, value in values.items():
        if theirs[name] is None:
            # A field that is marked always_set reads as empty where a peer leaves it out.
            assert value in (None, "", NO_KEY) and value == ours._field_defaults[name], name
        elif isinstance(value, list) and value and hasattr(value[0], "_asdict"):
            for pair in zip(value, theirs[name], strict=True):
                _check_table(*pair)
        else:
            assert value == theirs[name], name


def check_reading(ours, data):
    """Assert that one of our named tuples has every field of a message, as flatc reads it."""
    theirs = read_root(data)
    assert theirs.pop("protocol_version") == 1
    _check_table(ours, theirs)
