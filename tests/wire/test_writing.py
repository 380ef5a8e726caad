"""FrameEncoder puts each value in its field, as flatc's code and our own reader both see it."""

from uuid import uuid4

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.protocol import CLIENT, Protocol

from descent_lease.core import codes
from descent_lease.core.connections import Connection
from descent_lease.core.ids import key_of, uuid_of
from descent_lease.core.limits import NEVER_TICK
from descent_lease.core.messages import Command, Position
from descent_lease.core.state.entity import DATA_KEYS, EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.core.views.projection import EntityView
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
keys = ids.map(key_of)
texts = st.none() | names
viewers = st.lists(ids, max_size=3).map(tuple)
positions = st.builds(Position, keys, int32, int32)
rows = st.lists(positions, max_size=8)
commands = st.builds(Command, st.integers(1, 3), keys, keys, flags, st.lists(keys, max_size=3))
specs = st.builds(
    EntitySpec, ids, int32, int32, names, int32, st.none() | st.integers(0, 2**26), viewers,
    flags, flags, flags, texts, observers=viewers, visible_to=viewers, light=int32,
    darkvision=int32, alias=texts, owner_data=texts, gm_data=texts,
)  # fmt: skip


@st.composite
def connections(draw):
    role = draw(st.sampled_from(("gm", "player", "spectator")))
    connection = Connection(draw(ids), draw(names), role, 0.0, print, print)
    connection.scene = draw(st.sampled_from(("main", "cellar")))
    return connection


@st.composite
def views(draw):
    view = EntityView(draw(specs), draw(int32), draw(int32))
    view.holder, view.expires_at = draw(st.none() | connections()), draw(ticks)
    view.in_review, view.out_of_turn, view.observed = draw(flags), draw(flags), draw(flags)
    return view


def encoded(view, returned=False):
    return encoder.entity(key_of(view.spec.id), view, returned)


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


def check_entity(view, returned, theirs, ours):
    spec, holder = view.spec, view.holder
    as_stored = ("name", "size", "shared", "hidden", "locked", "light", "darkvision", "alias")
    expected = {name: getattr(spec, name) for name in (*as_stored, *DATA_KEYS)} | {
        "returned": returned,
        "sight": -1 if spec.sight is None else spec.sight,
        "in_review": view.in_review,
        "out_of_turn": view.out_of_turn,
        "observed": view.observed,
        "expires_at_tick": view.expires_at if holder else 0,
    }
    for state in (theirs, ours):
        assert {name: getattr(state, name) for name in expected} == expected
        assert (state.holder_name or "") == (holder.name if holder else "")
    assert theirs.id == text(ours.key) == spec.id
    assert (theirs.raw_x, theirs.raw_y) == (ours.x, ours.y) == (view.x, view.y)
    assert theirs.holder == text(ours.holder) == (holder and holder.viewer)
    for name in ("owners", "observers", "visible_to"):
        assert getattr(theirs, name) == [*map(text, getattr(ours, name))] == [*getattr(spec, name)]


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
    theirs = read_message(client_codec.encode_command(*fields, command.together))
    assert (theirs.verb, key_of(theirs.entity), key_of(theirs.correlation), theirs.force) == fields
    assert [key_of(other) for other in theirs.together] == command.together


@given(commands, views(), positions, st.integers(0, 10), ids, ticks, flags)
def test_responses(command, view, shown, rejection, holder, tick, pinned):
    nowhere, here, held_by = (0, 0), (shown.x, shown.y), view.holder and view.holder.viewer
    for data, expected in [
        (encoder.refusal(command, rejection), (False, rejection, 0, None, False, False, *nowhere)),
        (
            encoder.held(command, view),
            (False, codes.HELD, view.expires_at, held_by, False, False, *nowhere),
        ),
        (
            encoder.grant(command, key_of(holder), tick, pinned, shown),
            (True, 0, tick, holder, False, pinned, *here),
        ),
        (
            encoder.finalised(command, shown),
            (False, codes.NOT_HOLDER, 0, None, True, False, *here),
        ),
    ]:
        theirs, ours = read(data)
        expected = (text(command.correlation), text(command.entity), *expected)
        assert tuple(vars(theirs).values())[1 : 1 + len(expected)] == expected
        assert (
            tuple(text(v) if isinstance(v, bytes) else v for v in ours[: len(expected)]) == expected
        )


@given(positions, st.integers(0, 2), st.integers(0, 19), names, st.none() | positions)
def test_revocations(anchor, reason, cause, message, saved):
    theirs, ours = read(encoder.revoked(anchor, reason, cause, message, saved))
    kept = (saved.x, saved.y) if saved else (0, 0)
    expected = (text(anchor.key), reason, anchor.x, anchor.y, cause, message or None, *kept)
    assert tuple(vars(theirs).values())[1:9] == (text(ours.entity), *ours[1:8]) == expected


@given(ticks, connections(), flags, st.lists(views(), max_size=4))
def test_snapshots(tick, connection, paused, entities):
    states = [encoded(view) for view in entities]
    theirs, ours = read(encoder.snapshot(tick, paused, connection, Scene(7, 9), states))
    assert (
        (theirs.transform_tick, theirs.viewer)
        == (ours.tick, text(ours.viewer))
        == (tick, connection.viewer)
    )
    for m in (theirs, ours):
        assert (m.tick_hz, m.lease_ticks, m.paused, m.gm) == (20, 40, paused, connection.gm)
        assert (m.width, m.height, m.scene) == (7, 9, connection.scene)
    for entity, *readings in zip(entities, theirs.entities, ours.entities, strict=True):
        check_entity(entity, False, *readings)


doors = st.lists(st.tuples(st.integers(0, 99_999), st.integers(0, 3)), max_size=3)


@given(ticks, flags, st.lists(views(), max_size=3), flags, st.lists(ids, max_size=3), flags, doors)
def test_deltas(tick, paused, entities, returned, removed, scene_changed, doors):
    states = [encoded(view, returned) for view in entities]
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
        check_entity(entity, returned, *readings)


@given(ticks, flags)
def test_the_empty_delta(tick, paused):
    assert read(encoder.empty_delta(tick, paused)) == read(
        encoder.delta(tick, paused, [], [], False, [])
    )


def test_which_empty_vectors_are_left_out():
    entity = encoded(EntityView(EntitySpec(str(uuid4()), 0, 0), 0, 0))
    full = WorldDelta.GetRootAs(unframed(encoder.delta(1, False, [entity], [], False, [])))
    assert not full.RemovedIsNone() and not full.DoorsIsNone()
    assert full.Upserts(0).OwnersIsNone()
    empty = WorldDelta.GetRootAs(unframed(encoder.empty_delta(1, False)))
    assert empty.UpsertsIsNone() and empty.RemovedIsNone() and empty.DoorsIsNone()


def test_the_messages_of_every_tick_stay_small():
    assert len(encoder.empty_delta(1, False)) <= 50
    assert len(encoder.positions(1, [Position(bytes(16), 0, 0)])) <= 90
