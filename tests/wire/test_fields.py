"""The generated readers and writers agree with flatc's code on every field of every table."""

import contextlib

import pytest
from flatbuffers import number_types
from hypothesis import given
from hypothesis import strategies as st

from descent_lease.core.messages import Position
from descent_lease.wire.frames import framed
from descent_lease.wire.generated import readers, writers
from descent_lease.wire.generated.Uuid import Uuid
from descent_lease.wire.tables import BadMessage
from schemas.generator import names
from tests.support.generated import TABLES
from tests.wire.schema import (
    CLASSES,
    FIELDS,
    build_root,
    check_reading,
    is_struct,
    is_table,
    read_root,
    snake_case,
)

every_message = pytest.mark.parametrize("identifier", TABLES, ids=TABLES.values())


def our_name(cls):
    return names.TABLES.get(cls.__name__, cls.__name__)


def values_of(type):
    if type is str:
        return st.text(max_size=9)
    if type is Uuid:
        return st.binary(min_size=16, max_size=16)
    if is_struct(type):
        return st.tuples(*(values_of(field.type) for field in FIELDS[type]))
    if is_table(type):
        return tables(type)
    if type.py_type is float:
        return st.floats(width=8 * type.bytewidth, allow_nan=False)
    return st.booleans() if type.py_type is bool else st.integers(type.min_val, type.max_val)


@st.composite
def tables(draw, cls):
    defaults, values = getattr(readers, our_name(cls))._field_defaults, {}
    row_count = draw(st.integers(0, 4)) if "rows" in defaults else 0
    for field in FIELDS[cls]:
        value = values_of(field.type)
        if field.name == "protocol_version":
            value = st.just(1)
        elif field.name not in defaults:
            value = st.lists(value, min_size=row_count, max_size=row_count)
        elif field.is_vector:
            value = st.lists(value, max_size=3)
        elif defaults[field.name] is None:
            value = st.none() | value
        values[field.name] = draw(value)
    return values


def write(cls, values, **options):
    arguments = {name: value for name, value in values.items() if name != "protocol_version"}
    for field in FIELDS[cls]:
        if is_table(field.type):
            arguments[field.name] = [write(field.type, item) for item in values[field.name]]
    if cls.__name__ in names.COLUMNS:
        columns = [arguments.pop(name) for name in ("entities", "x", "y")]
        arguments["rows"] = list(map(Position, *columns))
    return getattr(writers, "write_" + snake_case(our_name(cls)))(**arguments, **options)


def read(identifier, data):
    return getattr(readers, "read_" + snake_case(our_name(CLASSES[TABLES[identifier]])))(data)


def alignment(type):
    if is_struct(type):
        return max(alignment(field.type) for field in FIELDS[type])
    return getattr(type, "bytewidth", 4)


def check_alignment(table):
    """What FlatBuffers' C++ verifier asks for, and its Python runtime does not."""
    tab = table._tab
    assert tab.Pos % 4 == 0 and tab.Get(number_types.SOffsetTFlags, tab.Pos) % 2 == 0
    for slot, field in enumerate(FIELDS[type(table)]):
        if not (offset := tab.Offset(4 + 2 * slot)):
            continue
        if not field.is_vector and field.type is not str:
            assert (tab.Pos + offset) % alignment(field.type) == 0, field
            continue
        start, count = tab.Vector(offset), tab.VectorLen(offset)
        assert (tab.Pos + offset) % 4 == start % max(alignment(field.type), 4) == 0, field
        if field.type is str:
            assert tab.Bytes[start + count] == 0
        elif is_table(field.type):
            for n in range(count):
                check_alignment(getattr(table, field.accessor)(n))


@every_message
@given(st.data())
def test_flatc_reads_what_we_write(identifier, data):
    cls = CLASSES[TABLES[identifier]]
    values = data.draw(tables(cls))
    message = write(cls, values, framed=False)
    assert message[4:8] == identifier
    assert read_root(message) == values
    check_alignment(cls.GetRootAs(message))
    check_reading(read(identifier, message), message)
    assert write(cls, values, framed=True) == framed(message)


@every_message
@given(st.data(), st.randoms())
def test_we_read_what_flatc_writes(identifier, data, random):
    values = data.draw(tables(CLASSES[TABLES[identifier]]))
    message = build_root(identifier, values, random.shuffle)
    assert read_root(message) == values
    check_reading(read(identifier, message), message)


@every_message
def test_every_field_but_the_version_may_be_absent(identifier):
    values = dict.fromkeys(field.name for field in FIELDS[CLASSES[TABLES[identifier]]])
    ours = read(identifier, build_root(identifier, values | {"protocol_version": 1}, list.sort))
    assert ours == type(ours)()


@every_message
@given(st.data())
def test_a_damaged_message_is_refused_or_read_as_flatc_reads_it(identifier, data):
    cls = CLASSES[TABLES[identifier]]
    message = write(cls, data.draw(tables(cls)), framed=False)
    byte = data.draw(st.binary(min_size=1, max_size=1))
    for at in data.draw(st.lists(st.integers(8, len(message) - 1), min_size=1, max_size=8)):
        for damaged in (message[:at], message[:at] + byte + message[at + 1 :]):
            with contextlib.suppress(BadMessage):
                check_reading(read(identifier, damaged), damaged)
