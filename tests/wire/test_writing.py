"""FrameEncoder puts each value in its field, as flatc's code and our own reader both see it."""

from uuid import uuid4

import pytest
from descent_lease.core.model import IN_REVIEW, Entity, Lease
from hypothesis import given
from hypothesis import strategies as st
from websockets.protocol import CLIENT, Protocol

from descent_lease.core import codes
from descent_lease.core.connections import Connection
from descent_lease.core.ids import key_of, uuid_of
from descent_lease.core.limits import NEVER_TICK
from descent_lease.core.messages import Command, Position
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.wire import client_codec
from descent_lease.wire.frames import framed
from descent_lease.wire.generated.WorldDelta import WorldDelta
from descent_lease.wire.server_codec import FrameEncoder
from tests.support.generated import read_message

encoder = FrameEncoder()
ids = st.uuids().map(str)
int32 = st.integers(-(2**31), 2**31 - 1)
ticks = st.integers(0, NEVER_TICK - 100)
flags = st.booleans()
names = st.text(max_size=12)
rows = st.lists(st.builds(Position, ids.map(key_of), int32, int32), max_size=8)
commands = st.builds(Command, st.integers(1, 3), ids.map(key_of), ids.map(key_of), flags)
connections = st.builds(
    lambda viewer, name, gm: Connection(viewer, name, gm, 0.0, print, print), ids, names, flags
)
specs = st.builds(
    EntitySpec, ids, int32, int32, names, int32, st.none() | st.integers(0, 2**26),
    st.lists(ids, max_size=3).map(tuple), flags, flags, flags, st.none() | names,
)  # fmt: skip


@st.composite
def entities(draw, held=flags):
    entity = Entity(draw(specs))
    if draw(held):
        entity.lease = Lease(entity, draw(connections), draw(ticks))
        entity.lease.state = draw(st.integers(0, 2))
        entity.x, entity.y = draw(int32), draw(int32)
    return entity


def unframed(data):
    client = Protocol(CLIENT, max_size=None)
    client.receive_data(data)
    [frame] = client.events_received()
    return bytes(frame.data)


def read(data):
    """Return the generated code's reading, and ours."""
    message = read_message(unframed(data))
    assert message.protocol_version == 1
    return message, client_codec.decode_message(unframed(data))


def text(key):
    return None if key is None else str(uuid_of(key))


def check_entity(entity, returned, tick, theirs, ours):
    spec, lease = entity.spec, entity.lease
    expected = {
        "name": spec.name,
        "size": spec.size,
        "returned": returned,
        "shared": spec.shared,
        "hidden": spec.hidden,
        "locked": spec.locked,
        "data": spec.data,
        "in_review": bool(lease and lease.state == IN_REVIEW),
        "expires_at_tick": lease.expiry_for_others(tick) if lease else 0,
    }
    for state in (theirs, ours):
        assert {name: getattr(state, name) for name in expected} == expected
        assert (state.holder_name or "") == (lease.connection.name if lease else "")
    assert theirs.id == text(ours.key) == spec.id
    assert (theirs.raw_x, theirs.raw_y) == (ours.x, ours.y) == (entity.x, entity.y)
    assert theirs.holder == text(ours.holder) == (lease.connection.viewer if lease else None)
    assert theirs.owners == [text(owner) for owner in ours.owners] == list(spec.owners)
    assert (theirs.sight, ours.sight) == (-1 if spec.sight is None else spec.sight,) * 2


@pytest.mark.parametrize("size", [0, 125, 126, 65535, 65536])
def test_frames_of_every_length_class(size):
    assert unframed(framed(b"x" * size)) == b"x" * size


@given(ticks, rows)
def test_positions(tick, rows):
    theirs, ours = read(encoder.positions(tick, rows))
    expected = [(text(row.key), row.x, row.y) for row in rows]
    assert theirs.tick == ours.tick == tick
    assert list(zip(theirs.entities, theirs.raw_x, theirs.raw_y, strict=True)) == expected
    assert [(text(row.key), row.x, row.y) for row in ours.rows] == expected
    assert read_message(client_codec.encode_positions(rows)).raw_y == theirs.raw_y


@given(commands)
def test_commands(command):
    fields = command.verb, command.entity, command.correlation, command.force
    theirs = read_message(client_codec.encode_command(*fields))
    assert (theirs.verb, key_of(theirs.entity), key_of(theirs.correlation), theirs.force) == fields


@given(commands, entities(held=st.just(True)), st.integers(0, 9), ticks)
def test_responses(command, entity, rejection, tick):
    lease, nowhere, here = entity.lease, (0, 0), (entity.x, entity.y)
    holder, pinned = lease.connection.viewer, lease.state == IN_REVIEW
    for data, expected in [
        (encoder.refusal(command, rejection), (False, rejection, 0, None, False, False, *nowhere)),
        (
            encoder.held(command, lease.connection.key, tick),
            (False, 0, tick, holder, False, False, *nowhere),
        ),
        (encoder.grant(command, lease), (True, 0, lease.expires_at, holder, False, pinned, *here)),
        (
            encoder.finalised(command, entity),
            (False, codes.NOT_HOLDER, 0, None, True, False, *here),
        ),
    ]:
        theirs, ours = read(data)
        expected = (text(command.correlation), text(command.entity), *expected)
        assert tuple(vars(theirs).values())[1 : 1 + len(expected)] == expected
        assert (
            tuple(text(v) if isinstance(v, bytes) else v for v in ours[: len(expected)]) == expected
        )


@given(entities(held=st.just(True)), st.integers(0, 2))
def test_revocations(entity, reason):
    theirs, ours = read(encoder.revoked(entity.lease, reason))
    expected = (entity.spec.id, reason, entity.spec.x, entity.spec.y)
    assert tuple(vars(theirs).values())[1:5] == (text(ours.entity), *ours[1:4]) == expected


@given(ticks, connections, flags, st.lists(entities(), max_size=4))
def test_snapshots(tick, connection, paused, entities):
    states = [encoder.entity(tick, entity, False) for entity in entities]
    theirs, ours = read(encoder.snapshot(tick, connection, Scene(7, 9, paused=paused), states))
    assert (
        (theirs.transform_tick, theirs.viewer)
        == (ours.tick, text(ours.viewer))
        == (tick, connection.viewer)
    )
    for m in (theirs, ours):
        assert (m.tick_hz, m.lease_ticks, m.paused, m.gm) == (20, 40, paused, connection.gm)
        assert (m.width, m.height) == (7, 9)
    for entity, *readings in zip(entities, theirs.entities, ours.entities, strict=True):
        check_entity(entity, False, tick, *readings)


doors = st.lists(st.tuples(st.integers(0, 99_999), st.integers(0, 3)), max_size=3)


@given(
    ticks, flags, st.lists(entities(), max_size=3), flags, st.lists(ids, max_size=3), flags, doors
)
def test_deltas(tick, paused, entities, returned, removed, scene_changed, doors):
    states = [encoder.entity(tick, entity, returned) for entity in entities]
    keys = [key_of(entity) for entity in removed]
    theirs, ours = read(encoder.delta(tick, paused, states, keys, scene_changed, doors))
    assert theirs.transform_tick == ours.tick == tick
    assert (
        (theirs.paused, theirs.scene_changed)
        == (ours.paused, ours.scene_changed)
        == (paused, scene_changed)
    )
    assert (theirs.removed, ours.removed) == (removed, keys)
    assert [(door.wall, door.state) for door in theirs.doors] == doors
    assert ours.doors == doors
    for entity, *readings in zip(entities, theirs.upserts, ours.upserts, strict=True):
        check_entity(entity, returned, tick, *readings)


@given(ticks, flags)
def test_the_empty_delta(tick, paused):
    assert read(encoder.empty_delta(tick, paused)) == read(
        encoder.delta(tick, paused, [], [], False, [])
    )


def test_which_empty_vectors_are_left_out():
    entity = encoder.entity(1, Entity(EntitySpec(str(uuid4()), 0, 0)), False)
    full = WorldDelta.GetRootAs(unframed(encoder.delta(1, False, [entity], [], False, [])))
    assert not full.RemovedIsNone() and not full.DoorsIsNone()
    assert full.Upserts(0).OwnersIsNone()
    empty = WorldDelta.GetRootAs(unframed(encoder.empty_delta(1, False)))
    assert empty.UpsertsIsNone() and empty.RemovedIsNone() and empty.DoorsIsNone()


def test_the_messages_of_every_tick_stay_small():
    assert len(encoder.empty_delta(1, False)) <= 50
    assert len(encoder.positions(1, [Position(bytes(16), 0, 0)])) <= 90
