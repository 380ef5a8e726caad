# Generated from schemas/ by `make generate`. Do not edit.
"""A writer for each table. With `framed`, a message comes in a WebSocket frame."""

from typing import Final
from librt.strings import BytesWriter
from mypy_extensions import i64
from descent_lease.core.ids import NO_KEY
from descent_lease.core.messages import Position
from descent_lease.wire.frames import put_frame_header
from descent_lease.wire.layouts import EncodedTable, Layout, Layouts, aligned, begin_vector, pack_tables, pad_to, put_link, vector_start
from descent_lease.wire.scalars import put_bool, put_int32, put_int64, put_uint16, put_uint32, put_uint8
from descent_lease.wire.tables import PROTOCOL_VERSION


_ENTITY_STATE: Final = Layouts(b'', [(1, 4, 0), (0, 16, 0), (3, 16, 1), (4, 8, 0), (2, 4, 0), (5, 4, 0), (7, 4, 0), (8, 4, 0), (9, 4, 2), (14, 4, 4), (15, 4, 8), (18, 4, 0), (19, 4, 0), (20, 4, 16), (21, 4, 32), (22, 4, 64), (23, 4, 128), (24, 4, 256), (6, 1, 0), (10, 1, 0), (11, 1, 0), (12, 1, 0), (13, 1, 0), (16, 1, 0), (17, 1, 0)])


def write_entity_state(
    *,
    key: bytes = NO_KEY,
    x: int = 0,
    y: int = 0,
    holder: bytes | None = None,
    expires_at_tick: int = 0,
    name: str = "",
    returned: bool = False,
    size: int = 0,
    sight: int = 0,
    owners: list[bytes] = [],
    shared: bool = False,
    hidden: bool = False,
    locked: bool = False,
    in_review: bool = False,
    holder_name: str | None = None,
    data: str | None = None,
    out_of_turn: bool = False,
    observed: bool = False,
    light: int = 0,
    darkvision: int = 0,
    observers: list[bytes] = [],
    visible_to: list[bytes] = [],
    alias: str | None = None,
    owner_data: str | None = None,
    gm_data: str | None = None,
) -> EncodedTable:
    _shape: i64 = 0
    if holder is not None:
        _shape |= 1
    if len(owners) > 0:
        _shape |= 2
    if holder_name is not None:
        _shape |= 4
    if data is not None:
        _shape |= 8
    if len(observers) > 0:
        _shape |= 16
    if len(visible_to) > 0:
        _shape |= 32
    if alias is not None:
        _shape |= 64
    if owner_data is not None:
        _shape |= 128
    if gm_data is not None:
        _shape |= 256
    _layout = _ENTITY_STATE.of(_shape)
    _end = _layout.size
    name_bytes = name.encode()
    name_at = vector_start(_end, 4)
    _end = name_at + 4 + len(name_bytes) + 1
    if len(owners) > 0:
        owners_count: i64 = len(owners)
        owners_at = vector_start(_end, 8)
        _end = owners_at + 4 + 16 * owners_count
    if holder_name is not None:
        holder_name_bytes = holder_name.encode()
        holder_name_at = vector_start(_end, 4)
        _end = holder_name_at + 4 + len(holder_name_bytes) + 1
    if data is not None:
        data_bytes = data.encode()
        data_at = vector_start(_end, 4)
        _end = data_at + 4 + len(data_bytes) + 1
    if len(observers) > 0:
        observers_count: i64 = len(observers)
        observers_at = vector_start(_end, 8)
        _end = observers_at + 4 + 16 * observers_count
    if len(visible_to) > 0:
        visible_to_count: i64 = len(visible_to)
        visible_to_at = vector_start(_end, 8)
        _end = visible_to_at + 4 + 16 * visible_to_count
    if alias is not None:
        alias_bytes = alias.encode()
        alias_at = vector_start(_end, 4)
        _end = alias_at + 4 + len(alias_bytes) + 1
    if owner_data is not None:
        owner_data_bytes = owner_data.encode()
        owner_data_at = vector_start(_end, 4)
        _end = owner_data_at + 4 + len(owner_data_bytes) + 1
    if gm_data is not None:
        gm_data_bytes = gm_data.encode()
        gm_data_at = vector_start(_end, 4)
        _end = gm_data_at + 4 + len(gm_data_bytes) + 1
    _out = BytesWriter()
    _start = len(_out) - 4
    put_int32(_out, x)
    _out.write(key)
    if holder is not None:
        _out.write(holder)
    put_int64(_out, expires_at_tick)
    put_int32(_out, y)
    put_link(_out, _start + name_at)
    put_int32(_out, size)
    put_int32(_out, sight)
    if len(owners) > 0:
        put_link(_out, _start + owners_at)
    if holder_name is not None:
        put_link(_out, _start + holder_name_at)
    if data is not None:
        put_link(_out, _start + data_at)
    put_int32(_out, light)
    put_int32(_out, darkvision)
    if len(observers) > 0:
        put_link(_out, _start + observers_at)
    if len(visible_to) > 0:
        put_link(_out, _start + visible_to_at)
    if alias is not None:
        put_link(_out, _start + alias_at)
    if owner_data is not None:
        put_link(_out, _start + owner_data_at)
    if gm_data is not None:
        put_link(_out, _start + gm_data_at)
    put_bool(_out, returned)
    put_bool(_out, shared)
    put_bool(_out, hidden)
    put_bool(_out, locked)
    put_bool(_out, in_review)
    put_bool(_out, out_of_turn)
    put_bool(_out, observed)
    begin_vector(_out, _start + name_at, len(name_bytes))
    _out.write(name_bytes)
    _out.append(0)
    if len(owners) > 0:
        begin_vector(_out, _start + owners_at, len(owners))
        for owners_item in owners:
            _out.write(owners_item)
    if holder_name is not None:
        begin_vector(_out, _start + holder_name_at, len(holder_name_bytes))
        _out.write(holder_name_bytes)
        _out.append(0)
    if data is not None:
        begin_vector(_out, _start + data_at, len(data_bytes))
        _out.write(data_bytes)
        _out.append(0)
    if len(observers) > 0:
        begin_vector(_out, _start + observers_at, len(observers))
        for observers_item in observers:
            _out.write(observers_item)
    if len(visible_to) > 0:
        begin_vector(_out, _start + visible_to_at, len(visible_to))
        for visible_to_item in visible_to:
            _out.write(visible_to_item)
    if alias is not None:
        begin_vector(_out, _start + alias_at, len(alias_bytes))
        _out.write(alias_bytes)
        _out.append(0)
    if owner_data is not None:
        begin_vector(_out, _start + owner_data_at, len(owner_data_bytes))
        _out.write(owner_data_bytes)
        _out.append(0)
    if gm_data is not None:
        begin_vector(_out, _start + gm_data_at, len(gm_data_bytes))
        _out.write(gm_data_bytes)
        _out.append(0)
    pad_to(_out, _start + aligned(_end, 8))
    return _shape, _out.getvalue()


_COMMAND_FIELDS: Final = Layouts(b'DVL1', [(0, 4, 0), (1, 16, 1), (3, 16, 2), (5, 4, 0), (2, 1, 0), (4, 1, 0)])


def write_command_fields(
    *,
    framed: bool,
    entity: bytes | None = None,
    verb: int = 0,
    correlation: bytes | None = None,
    force: bool = False,
    together: list[bytes] = [],
) -> bytes:
    _shape: i64 = 0
    if entity is not None:
        _shape |= 1
    if correlation is not None:
        _shape |= 2
    _layout = _COMMAND_FIELDS.of(_shape)
    _end = _layout.size
    together_count: i64 = len(together)
    together_at = vector_start(_end, 8)
    _end = together_at + 4 + 16 * together_count
    _out = BytesWriter()
    if framed:
        put_frame_header(_out, _layout.start + _end)
    _out.write(_layout.head)
    _start = len(_out) - 4
    put_uint32(_out, PROTOCOL_VERSION)
    if entity is not None:
        _out.write(entity)
    if correlation is not None:
        _out.write(correlation)
    put_link(_out, _start + together_at)
    put_uint8(_out, verb)
    put_bool(_out, force)
    begin_vector(_out, _start + together_at, len(together))
    for together_item in together:
        _out.write(together_item)
    return _out.getvalue()


_POSITIONS: Final = Layout(b'DVLP', [(0, 4, 0), (1, 8, 0), (2, 4, 0), (3, 4, 0), (4, 4, 0)])


def write_positions(
    *,
    framed: bool,
    tick: int = 0,
    rows: list[Position] = [],
) -> bytes:
    _layout = _POSITIONS
    _end = _layout.size
    entities_count: i64 = len(rows)
    entities_at = vector_start(_end, 8)
    _end = entities_at + 4 + 16 * entities_count
    x_count: i64 = len(rows)
    x_at = vector_start(_end, 4)
    _end = x_at + 4 + 4 * x_count
    y_count: i64 = len(rows)
    y_at = vector_start(_end, 4)
    _end = y_at + 4 + 4 * y_count
    _out = BytesWriter()
    if framed:
        put_frame_header(_out, _layout.start + _end)
    _out.write(_layout.head)
    _start = len(_out) - 4
    put_uint32(_out, PROTOCOL_VERSION)
    put_int64(_out, tick)
    put_link(_out, _start + entities_at)
    put_link(_out, _start + x_at)
    put_link(_out, _start + y_at)
    begin_vector(_out, _start + entities_at, len(rows))
    for _row in rows:
        _out.write(_row.key)
    begin_vector(_out, _start + x_at, len(rows))
    for _row in rows:
        put_int32(_out, _row.x)
    begin_vector(_out, _start + y_at, len(rows))
    for _row in rows:
        put_int32(_out, _row.y)
    return _out.getvalue()


_RESPONSE: Final = Layouts(b'DVLR', [(0, 4, 0), (1, 16, 0), (2, 16, 0), (5, 8, 0), (6, 16, 1), (9, 4, 0), (10, 4, 0), (3, 1, 0), (4, 1, 0), (7, 1, 0), (8, 1, 0)])


def write_response(
    *,
    framed: bool,
    correlation: bytes = NO_KEY,
    entity: bytes = NO_KEY,
    granted: bool = False,
    rejection: int = 0,
    expires_at_tick: int = 0,
    holder: bytes | None = None,
    finalised: bool = False,
    pinned: bool = False,
    x: int = 0,
    y: int = 0,
) -> bytes:
    _shape: i64 = 0
    if holder is not None:
        _shape |= 1
    _layout = _RESPONSE.of(_shape)
    _end = _layout.size
    _out = BytesWriter()
    if framed:
        put_frame_header(_out, _layout.start + _end)
    _out.write(_layout.head)
    put_uint32(_out, PROTOCOL_VERSION)
    _out.write(correlation)
    _out.write(entity)
    put_int64(_out, expires_at_tick)
    if holder is not None:
        _out.write(holder)
    put_int32(_out, x)
    put_int32(_out, y)
    put_bool(_out, granted)
    put_uint8(_out, rejection)
    put_bool(_out, finalised)
    put_bool(_out, pinned)
    return _out.getvalue()


_REVOKED: Final = Layouts(b'DVLX', [(0, 4, 0), (1, 16, 0), (3, 4, 0), (4, 4, 0), (6, 4, 1), (7, 4, 0), (8, 4, 0), (2, 1, 0), (5, 1, 0)])


def write_revoked(
    *,
    framed: bool,
    entity: bytes = NO_KEY,
    reason: int = 0,
    anchor_x: int = 0,
    anchor_y: int = 0,
    cause: int = 0,
    message: str | None = None,
    x: int = 0,
    y: int = 0,
) -> bytes:
    _shape: i64 = 0
    if message is not None:
        _shape |= 1
    _layout = _REVOKED.of(_shape)
    _end = _layout.size
    if message is not None:
        message_bytes = message.encode()
        message_at = vector_start(_end, 4)
        _end = message_at + 4 + len(message_bytes) + 1
    _out = BytesWriter()
    if framed:
        put_frame_header(_out, _layout.start + _end)
    _out.write(_layout.head)
    _start = len(_out) - 4
    put_uint32(_out, PROTOCOL_VERSION)
    _out.write(entity)
    put_int32(_out, anchor_x)
    put_int32(_out, anchor_y)
    if message is not None:
        put_link(_out, _start + message_at)
    put_int32(_out, x)
    put_int32(_out, y)
    put_uint8(_out, reason)
    put_uint8(_out, cause)
    if message is not None:
        begin_vector(_out, _start + message_at, len(message_bytes))
        _out.write(message_bytes)
        _out.append(0)
    return _out.getvalue()


_DELTA: Final = Layout(b'DVD1', [(0, 4, 0), (1, 8, 0), (2, 4, 0), (3, 4, 0), (6, 4, 0), (4, 1, 0), (5, 1, 0)])


def write_delta(
    *,
    framed: bool,
    tick: int = 0,
    upserts: list[EncodedTable] = [],
    removed: list[bytes] = [],
    paused: bool = False,
    scene_changed: bool = False,
    doors: list[tuple[int, int]] = [],
) -> bytes:
    _layout = _DELTA
    _end = _layout.size
    upserts_bytes = pack_tables(upserts, _ENTITY_STATE)
    upserts_at = vector_start(_end, 8)
    _end = upserts_at + 4 + len(upserts_bytes)
    removed_count: i64 = len(removed)
    removed_at = vector_start(_end, 8)
    _end = removed_at + 4 + 16 * removed_count
    doors_count: i64 = len(doors)
    doors_at = vector_start(_end, 4)
    _end = doors_at + 4 + 8 * doors_count
    _out = BytesWriter()
    if framed:
        put_frame_header(_out, _layout.start + _end)
    _out.write(_layout.head)
    _start = len(_out) - 4
    put_uint32(_out, PROTOCOL_VERSION)
    put_int64(_out, tick)
    put_link(_out, _start + upserts_at)
    put_link(_out, _start + removed_at)
    put_link(_out, _start + doors_at)
    put_bool(_out, paused)
    put_bool(_out, scene_changed)
    begin_vector(_out, _start + upserts_at, len(upserts))
    _out.write(upserts_bytes)
    begin_vector(_out, _start + removed_at, len(removed))
    for removed_item in removed:
        _out.write(removed_item)
    begin_vector(_out, _start + doors_at, len(doors))
    for doors_item in doors:
        _item_at = len(_out)
        put_uint32(_out, doors_item[0])
        pad_to(_out, _item_at + 4)
        put_uint8(_out, doors_item[1])
        pad_to(_out, _item_at + 8)
    return _out.getvalue()


_EMPTY_DELTA: Final = Layout(b'DVD1', [(0, 4, 0), (1, 8, 0), (4, 1, 0)])


def write_empty_delta(
    *,
    framed: bool,
    tick: int = 0,
    paused: bool = False,
) -> bytes:
    _layout = _EMPTY_DELTA
    _end = _layout.size
    _out = BytesWriter()
    if framed:
        put_frame_header(_out, _layout.start + _end)
    _out.write(_layout.head)
    put_uint32(_out, PROTOCOL_VERSION)
    put_int64(_out, tick)
    put_bool(_out, paused)
    return _out.getvalue()


_SNAPSHOT: Final = Layout(b'DVS1', [(0, 4, 0), (1, 8, 0), (3, 16, 0), (2, 4, 0), (8, 4, 0), (9, 4, 0), (10, 4, 0), (4, 2, 0), (5, 2, 0), (6, 1, 0), (7, 1, 0)])


def write_snapshot(
    *,
    framed: bool,
    tick: int = 0,
    entities: list[EncodedTable] = [],
    viewer: bytes = NO_KEY,
    tick_hz: int = 0,
    lease_ticks: int = 0,
    paused: bool = False,
    gm: bool = False,
    width: int = 0,
    height: int = 0,
    scene: str = "",
) -> bytes:
    _layout = _SNAPSHOT
    _end = _layout.size
    entities_bytes = pack_tables(entities, _ENTITY_STATE)
    entities_at = vector_start(_end, 8)
    _end = entities_at + 4 + len(entities_bytes)
    scene_bytes = scene.encode()
    scene_at = vector_start(_end, 4)
    _end = scene_at + 4 + len(scene_bytes) + 1
    _out = BytesWriter()
    if framed:
        put_frame_header(_out, _layout.start + _end)
    _out.write(_layout.head)
    _start = len(_out) - 4
    put_uint32(_out, PROTOCOL_VERSION)
    put_int64(_out, tick)
    _out.write(viewer)
    put_link(_out, _start + entities_at)
    put_int32(_out, width)
    put_int32(_out, height)
    put_link(_out, _start + scene_at)
    put_uint16(_out, tick_hz)
    put_uint16(_out, lease_ticks)
    put_bool(_out, paused)
    put_bool(_out, gm)
    begin_vector(_out, _start + entities_at, len(entities))
    _out.write(entities_bytes)
    begin_vector(_out, _start + scene_at, len(scene_bytes))
    _out.write(scene_bytes)
    _out.append(0)
    return _out.getvalue()
