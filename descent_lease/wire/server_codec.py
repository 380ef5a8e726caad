"""The server's side of the codec: it reads clients' messages, and writes framed ones."""

from typing import Final

from librt.strings import BytesWriter, write_i64_le, write_u16_le, write_u64_le

from descent_lease.core.codes import HELD, NOT_HOLDER, RELEASE, REQUEST
from descent_lease.core.connections import Connection
from descent_lease.core.ids import KEY_BYTES, NO_KEY, key_of
from descent_lease.core.limits import LEASE_TICKS, TICK_HZ
from descent_lease.core.messages import Command, Position
from descent_lease.core.model import IN_REVIEW, Entity, Lease
from descent_lease.core.state.scene import Scene
from descent_lease.core.views.encoder import EncodedEntity, Encoder
from descent_lease.core.views.sight import sight_of
from descent_lease.wire.frames import framed, put_frame_header
from descent_lease.wire.generated.LeaseCommand import LeaseCommand
from descent_lease.wire.layouts import (
    UNUSED,
    begin_vector,
    link,
    message_head,
    pad,
    positions_size,
    put_int32,
    put_positions,
    put_text,
    reserve_link,
    vtable,
)
from descent_lease.wire.tables import (
    COMMAND,
    DELTA,
    POSITIONS,
    RESPONSE,
    REVOKED,
    SNAPSHOT,
    Table,
    identifier_of,
    malformed,
    read_rows,
    root_table,
)


def decode(message: bytes) -> Command | list[Position]:
    """Read a client's message, or raise BadMessage."""
    identifier = identifier_of(message)
    if identifier == POSITIONS:
        return read_rows(root_table(message))
    if identifier == COMMAND:
        return _read_command(root_table(message))
    raise malformed("the file identifier is not DVL1 or DVLP")


def _read_command(table: Table) -> Command:
    # The generated accessors check no bounds, so each field is located before they read it.
    # The two UUIDs are wanted as bytes, and are copied rather than taken apart.
    entity, correlation = table.key(1), table.key(3)
    table.locate(2, 1)
    has_force = table.locate(4, 1) != 0
    command = LeaseCommand()
    command.Init(table.message, table.start)
    verb: int = command.Verb()
    if not REQUEST <= verb <= RELEASE:
        raise malformed("unknown verb")
    if entity is None:
        raise malformed("no entity")
    return Command(verb, entity, correlation or NO_KEY, has_force and command.Force())


def _response_head(holder_slot: int) -> bytes:
    # correlation, entity, holder, expires_at_tick, raw_x, raw_y
    wide = [(1, KEY_BYTES), (2, KEY_BYTES), (holder_slot, KEY_BYTES), (5, 8), (9, 4), (10, 4)]
    # granted, rejection, finalised, pinned
    return message_head(RESPONSE, [*wide, (3, 1), (4, 1), (7, 1), (8, 1)])


_RESPONSE_HEAD: Final = _response_head(UNUSED)
_RESPONSE_WITH_HOLDER_HEAD: Final = _response_head(6)
# entity, stale_anchor_raw_x, stale_anchor_raw_y, reason
_REVOKED_HEAD: Final = message_head(REVOKED, [(1, KEY_BYTES), (3, 4), (4, 4), (2, 1)])
# transform_tick, viewer, entities, width, height, tick_hz, lease_ticks, paused, gm
_SNAPSHOT_HEAD: Final = message_head(
    SNAPSHOT, [(1, 8), (3, KEY_BYTES), (2, 4), (8, 4), (9, 4), (4, 2), (5, 2), (6, 1), (7, 1)]
)
# transform_tick, upserts, removed, doors, paused, scene_changed
_DELTA_HEAD: Final = message_head(DELTA, [(1, 8), (2, 4), (3, 4), (6, 4), (4, 1), (5, 1)])
# transform_tick, paused
_EMPTY_DELTA_HEAD: Final = message_head(DELTA, [(1, 8), (4, 1)])

# An EntityState's shape says which of its optional parts it has.
_HAS_OWNERS: Final = 1
_HAS_DATA: Final = 2
_HAS_HOLDER: Final = 4


def _entity_vtable(shape: int) -> bytes:
    # raw_x, id, raw_y, size, sight, name, owners, data
    fields = [(1, 4), (0, KEY_BYTES), (2, 4), (7, 4), (8, 4), (5, 4)]
    fields += [(9 if shape & _HAS_OWNERS else UNUSED, 4), (15 if shape & _HAS_DATA else UNUSED, 4)]
    # returned, shared, hidden, locked, in_review
    fields += [(6, 1), (10, 1), (11, 1), (12, 1), (13, 1), (UNUSED, 3)]
    if shape & _HAS_HOLDER:  # holder, expires_at_tick, holder_name
        fields += [(3, KEY_BYTES), (4, 8), (14, 4)]
    return vtable(fields)


_ENTITY_VTABLES: Final = [_entity_vtable(shape) for shape in range(8)]


def _put_entities(out: BytesWriter, field: int, entities: list[EncodedEntity]) -> None:
    begin_vector(out, field, len(entities))
    item = len(out)
    out.write(bytes(4 * len(entities)))
    pad(out)
    vtables = [0] * len(_ENTITY_VTABLES)
    for shape, body in entities:
        if not vtables[shape]:
            vtables[shape] = len(out)
            out.write(_ENTITY_VTABLES[shape])
        link(out, item)
        put_int32(out, len(out) - vtables[shape])
        out.write(body)
        item += 4


def _response(
    command: Command,
    *,
    granted: bool = False,
    rejection: int = HELD,
    finalised: bool = False,
    pinned: bool = False,
    holder: bytes | None = None,
    expires_at: int = 0,
    position: Position | None = None,
) -> bytes:
    out = BytesWriter()
    out.write(_RESPONSE_HEAD if holder is None else _RESPONSE_WITH_HOLDER_HEAD)
    out.write(command.correlation)
    out.write(command.entity)
    out.write(NO_KEY if holder is None else holder)
    write_i64_le(out, expires_at)
    put_int32(out, 0 if position is None else position.x)
    put_int32(out, 0 if position is None else position.y)
    out.append(granted)
    out.append(rejection)
    out.append(finalised)
    out.append(pinned)
    return framed(out.getvalue())


class FrameEncoder(Encoder):
    """Each message comes as a WebSocket frame, ready for any number of sockets."""

    def refusal(self, command: Command, rejection: int) -> bytes:
        return _response(command, rejection=rejection)

    def held(self, command: Command, holder: bytes, expires_at: int) -> bytes:
        return _response(command, holder=holder, expires_at=expires_at)

    def grant(self, command: Command, lease: Lease) -> bytes:
        return _response(
            command,
            granted=True,
            pinned=lease.state == IN_REVIEW,
            holder=lease.connection.key,
            expires_at=lease.expires_at,
            position=lease.entity,
        )

    def finalised(self, command: Command, entity: Entity) -> bytes:
        return _response(command, rejection=NOT_HOLDER, finalised=True, position=entity)

    def revoked(self, lease: Lease, reason: int) -> bytes:
        out = BytesWriter()
        out.write(_REVOKED_HEAD)
        out.write(lease.entity.key)
        put_int32(out, lease.anchor_x)
        put_int32(out, lease.anchor_y)
        out.append(reason)
        return framed(out.getvalue())

    def positions(self, tick: int, rows: list[Position]) -> bytes:
        out = BytesWriter()
        put_frame_header(out, positions_size(len(rows)))
        put_positions(out, tick, rows)
        return out.getvalue()

    def entity(self, tick: int, entity: Entity, returned: bool) -> EncodedEntity:
        spec, lease = entity.spec, entity.lease
        shape = 0
        out = BytesWriter()
        put_int32(out, 0)  # stands in for the offset to the vtable, which each message sets
        put_int32(out, entity.x)
        out.write(entity.key)
        put_int32(out, entity.y)
        put_int32(out, spec.size)
        put_int32(out, sight_of(spec))
        name, owners, data = reserve_link(out), reserve_link(out), reserve_link(out)
        out.append(returned)
        out.append(spec.shared)
        out.append(spec.hidden)
        out.append(spec.locked)
        out.append(lease is not None and lease.state == IN_REVIEW)
        pad(out)
        if lease is not None:
            shape |= _HAS_HOLDER
            out.write(lease.connection.key)
            write_i64_le(out, lease.expiry_for_others(tick))
            put_text(out, reserve_link(out), lease.connection.name)
        put_text(out, name, spec.name)
        if spec.owners:
            shape |= _HAS_OWNERS
            begin_vector(out, owners, len(spec.owners))
            for owner in spec.owners:
                out.write(key_of(owner))
        if spec.data is not None:
            shape |= _HAS_DATA
            put_text(out, data, spec.data)
        pad(out)
        return shape, out.getvalue()[4:]

    def snapshot(
        self, tick: int, connection: Connection, scene: Scene, entities: list[EncodedEntity]
    ) -> bytes:
        out = BytesWriter()
        out.write(_SNAPSHOT_HEAD)
        write_i64_le(out, tick)
        out.write(connection.key)
        field = reserve_link(out)
        put_int32(out, scene.width)
        put_int32(out, scene.height)
        write_u16_le(out, TICK_HZ)
        write_u16_le(out, LEASE_TICKS)
        out.append(scene.paused)
        out.append(connection.gm)
        _put_entities(out, field, entities)
        return framed(out.getvalue())

    def empty_delta(self, tick: int, paused: bool) -> bytes:
        out = BytesWriter()
        put_frame_header(out, len(_EMPTY_DELTA_HEAD) + 16)
        out.write(_EMPTY_DELTA_HEAD)
        write_i64_le(out, tick)
        write_u64_le(out, 1 if paused else 0)  # the flag, and its padding
        return out.getvalue()

    def delta(
        self,
        tick: int,
        paused: bool,
        upserts: list[EncodedEntity],
        removed: list[bytes],
        scene_changed: bool,
        doors: list[tuple[int, int]],
    ) -> bytes:
        out = BytesWriter()
        out.write(_DELTA_HEAD)
        write_i64_le(out, tick)
        upserts_field, removed_field = reserve_link(out), reserve_link(out)
        doors_field = reserve_link(out)
        out.append(paused)
        out.append(scene_changed)
        _put_entities(out, upserts_field, upserts)
        begin_vector(out, removed_field, len(removed))
        for key in removed:
            out.write(key)
        begin_vector(out, doors_field, len(doors))
        for index, state in doors:
            put_int32(out, index)
            put_int32(out, state)  # a byte, and its padding
        return framed(out.getvalue())
