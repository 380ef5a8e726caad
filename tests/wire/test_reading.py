"""The server reads whatever a FlatBuffers builder writes, and refuses everything else."""

import contextlib
import struct
import subprocess
import sys
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from descent_lease.core import codes
from descent_lease.core.ids import NO_KEY, key_of, uuid_of
from descent_lease.core.messages import Command
from descent_lease.wire.generated.DoorState import DoorState
from descent_lease.wire.generated.LeaseEndCause import LeaseEndCause
from descent_lease.wire.generated.LeaseRejection import LeaseRejection
from descent_lease.wire.generated.LeaseVerb import LeaseVerb
from descent_lease.wire.generated.Uuid import Uuid
from descent_lease.wire.server_codec import decode
from descent_lease.wire.tables import BadMessage
from tests.support.generated import build_command, build_positions, read_message
from tests.wire.schema import ENUMS, snake_case

int32 = st.integers(-(2**31), 2**31 - 1)
orders = st.permutations(range(5))
command_orders = st.permutations(range(6))
extras = st.integers(0, 3)
ENTITY = uuid4()
COMMAND = build_command(codes.REQUEST, ENTITY, uuid4(), True, [uuid4(), uuid4()])
POSITIONS = build_positions([ENTITY, uuid4()], [1, 2], [3, 4], 9)


def summary(message):
    if isinstance(message, Command):
        return message.verb, message.entity, message.correlation, message.force, message.together
    return [(uuid_of(row.key), row.x, row.y) for row in message]


@given(
    st.integers(1, 3),
    st.uuids(),
    st.none() | st.uuids(),
    st.booleans(),
    st.lists(st.uuids(), max_size=3),
    command_orders,
    extras,
    st.booleans(),
)
def test_any_layout_of_a_command(
    verb, entity, correlation, force, together, order, extra, defaults
):
    data = build_command(
        verb, entity, correlation, force, together, order=order, extra=extra, defaults=defaults
    )
    echo = key_of(correlation) if correlation else NO_KEY
    assert summary(decode(data)) == (verb, key_of(entity), echo, force, list(map(key_of, together)))


@given(st.lists(st.tuples(st.uuids(), int32, int32), max_size=9), int32, orders, extras)
def test_any_layout_of_positions(rows, tick, order, extra):
    columns = [[row[n] for row in rows] for n in range(3)]
    assert summary(decode(build_positions(*columns, tick, order=order, extra=extra))) == rows


def test_a_vtable_may_follow_its_table():
    table = struct.pack("<iI16sB3x", -28, 1, key_of(ENTITY), codes.RENEW)
    data = struct.pack("<I4s", 8, b"DVL1") + table + struct.pack("<5H", 10, 28, 4, 8, 24)
    assert read_message(data).entity == str(ENTITY)
    assert summary(decode(data)) == (codes.RENEW, key_of(ENTITY), NO_KEY, False, [])


@pytest.mark.parametrize(
    ("data", "code", "cause"),
    [
        (b"", 4400, "truncated"),
        (bytes(8), 4400, "identifier"),
        (COMMAND[:4] + b"DVLR" + COMMAND[8:], 4400, "identifier"),
        (bytes(4) + COMMAND[4:], 4400, "root"),
        (b"\xff" * 4 + COMMAND[4:], 4400, "truncated"),
        (build_command(0, ENTITY), 4400, "verb"),
        (build_command(4, ENTITY), 4400, "verb"),
        (build_command(1, None), 4400, "no entity"),
        (build_command(3, ENTITY, together=[ENTITY] * 257), 4400, "together"),
        (build_positions([ENTITY], [1, 2], [3]), 4400, "length"),
        (build_positions([ENTITY], [1], []), 4400, "length"),
        (
            POSITIONS.replace(struct.pack("<3i", 2, 1, 2), struct.pack("<3i", -1, 1, 2)),
            4400,
            "trunc",
        ),
        (build_command(1, ENTITY, version=0), 4426, "protocol_version"),
        (build_command(1, ENTITY, version=2), 4426, "protocol_version"),
        (build_positions([], [], [], version=0), 4426, "protocol_version"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(data, code, cause):
    with pytest.raises(BadMessage) as refusal:
        decode(data)
    assert refusal.value.args[0] == code
    assert cause in refusal.value.args[1]


@pytest.mark.parametrize("data", [COMMAND, POSITIONS], ids=["command", "positions"])
def test_a_truncated_message_is_never_read_as_another(data):
    for length in range(len(data)):
        with contextlib.suppress(BadMessage):
            assert summary(decode(data[:length])) == summary(decode(data))
            assert not data[length:].strip(b"\0"), "only padding may be missing"


@settings(max_examples=500)
@given(
    st.sampled_from([COMMAND, POSITIONS]),
    st.lists(st.tuples(st.integers(0), st.integers(0, 255)), max_size=4),
)
def test_damaged_messages_are_refused_or_read_as_the_generated_code_reads_them(data, damage):
    damaged = bytearray(data)
    for at, value in damage:
        damaged[at % len(data)] = value
    try:
        message = decode(bytes(damaged))
    except BadMessage:
        return
    expected = read_message(bytes(damaged))
    if isinstance(message, Command):
        assert (message.verb, str(uuid_of(message.entity))) == (expected.verb, expected.entity)
        assert [str(uuid_of(key)) for key in message.together] == expected.together
    else:
        assert [(row.x, row.y) for row in message] == list(
            zip(expected.raw_x, expected.raw_y, strict=True)
        )


def members(enum):
    return {snake_case(name): value for name, value in vars(enum).items() if name[0] != "_"}


@pytest.mark.parametrize("enum", ENUMS, ids=lambda enum: enum.__name__)
def test_the_codes_match_the_schemas(enum):
    theirs = members(enum)
    if enum is DoorState:
        assert {name or "wall": value for value, name in enumerate(codes.DOOR_STATES)} == theirs
    else:
        if enum is LeaseVerb:
            del theirs["unknown"]
        prefix = "CAUSE_" if enum is LeaseEndCause else ""
        assert {name: getattr(codes, prefix + name.upper()) for name in theirs} == theirs


def test_rejections_are_named_as_in_the_schema():
    assert {name: n for n, name in enumerate(codes.REJECTION_NAMES)} == members(LeaseRejection)


def test_a_key_is_as_long_as_a_uuid():
    assert len(NO_KEY) == Uuid.SizeOf()


def test_the_codec_imports_neither_flatbuffers_nor_numpy():
    script = (
        "import sys, descent_lease.wire.server_codec, descent_lease.wire.client_codec;"
        "print({'flatbuffers', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
