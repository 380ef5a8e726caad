"""The server's side of the codec: it reads clients' messages, and writes framed ones."""

from descent_lease.core.codes import HELD, NOT_HOLDER, RELEASE, REQUEST
from descent_lease.core.connections import Connection
from descent_lease.core.ids import NO_KEY, key_of
from descent_lease.core.limits import LEASE_TICKS, TICK_HZ
from descent_lease.core.messages import Command, Position
from descent_lease.core.model import IN_REVIEW, Entity, Lease
from descent_lease.core.state.scene import Scene
from descent_lease.core.views.encoder import EncodedEntity, Encoder
from descent_lease.core.views.sight import sight_of
from descent_lease.wire.generated.readers import (
    LEASE_COMMAND,
    LEASE_POSITIONS_UPDATE,
    read_command_fields,
    read_positions_rows,
)
from descent_lease.wire.generated.writers import (
    write_delta,
    write_empty_delta,
    write_entity_state,
    write_positions,
    write_response,
    write_revoked,
    write_snapshot,
)
from descent_lease.wire.tables import identifier_of, malformed


def decode(message: bytes) -> Command | list[Position]:
    """Read a client's message, or raise BadMessage."""
    identifier = identifier_of(message)
    if identifier == LEASE_POSITIONS_UPDATE:
        return read_positions_rows(message)
    if identifier == LEASE_COMMAND:
        return _read_command(message)
    raise malformed("the file identifier is not that of LeaseCommand or LeasePositionsUpdate")


def _read_command(message: bytes) -> Command:
    fields = read_command_fields(message)
    if not REQUEST <= fields.verb <= RELEASE:
        raise malformed("unknown verb")
    if fields.entity is None:
        raise malformed("no entity")
    return Command(fields.verb, fields.entity, fields.correlation or NO_KEY, fields.force)


class FrameEncoder(Encoder):
    """Each message comes as a WebSocket frame, ready for any number of sockets."""

    def refusal(self, command: Command, rejection: int) -> bytes:
        return write_response(
            framed=True, correlation=command.correlation, entity=command.entity, rejection=rejection
        )

    def held(self, command: Command, holder: bytes, expires_at: int) -> bytes:
        return write_response(
            framed=True,
            correlation=command.correlation,
            entity=command.entity,
            rejection=HELD,
            holder=holder,
            expires_at_tick=expires_at,
        )

    def grant(self, command: Command, lease: Lease) -> bytes:
        return write_response(
            framed=True,
            correlation=command.correlation,
            entity=command.entity,
            granted=True,
            pinned=lease.state == IN_REVIEW,
            holder=lease.connection.key,
            expires_at_tick=lease.expires_at,
            x=lease.entity.x,
            y=lease.entity.y,
        )

    def finalised(self, command: Command, entity: Entity) -> bytes:
        return write_response(
            framed=True,
            correlation=command.correlation,
            entity=command.entity,
            rejection=NOT_HOLDER,
            finalised=True,
            x=entity.x,
            y=entity.y,
        )

    def revoked(self, lease: Lease, reason: int) -> bytes:
        return write_revoked(
            framed=True,
            entity=lease.entity.key,
            reason=reason,
            anchor_x=lease.anchor_x,
            anchor_y=lease.anchor_y,
        )

    def positions(self, tick: int, rows: list[Position]) -> bytes:
        return write_positions(framed=True, tick=tick, rows=rows)

    def entity(self, tick: int, entity: Entity, returned: bool) -> EncodedEntity:
        spec, lease = entity.spec, entity.lease
        return write_entity_state(
            key=entity.key,
            x=entity.x,
            y=entity.y,
            holder=None if lease is None else lease.connection.key,
            expires_at_tick=0 if lease is None else lease.expiry_for_others(tick),
            name=spec.name,
            returned=returned,
            size=spec.size,
            sight=sight_of(spec),
            owners=[key_of(owner) for owner in spec.owners],
            shared=spec.shared,
            hidden=spec.hidden,
            locked=spec.locked,
            in_review=lease is not None and lease.state == IN_REVIEW,
            holder_name=None if lease is None else lease.connection.name,
            data=spec.data,
        )

    def snapshot(
        self, tick: int, connection: Connection, scene: Scene, entities: list[EncodedEntity]
    ) -> bytes:
        return write_snapshot(
            framed=True,
            tick=tick,
            entities=entities,
            viewer=connection.key,
            tick_hz=TICK_HZ,
            lease_ticks=LEASE_TICKS,
            paused=scene.paused,
            gm=connection.gm,
            width=scene.width,
            height=scene.height,
        )

    def empty_delta(self, tick: int, paused: bool) -> bytes:
        return write_empty_delta(framed=True, tick=tick, paused=paused)

    def delta(
        self,
        tick: int,
        paused: bool,
        upserts: list[EncodedEntity],
        removed: list[bytes],
        scene_changed: bool,
        doors: list[tuple[int, int]],
    ) -> bytes:
        return write_delta(
            framed=True,
            tick=tick,
            upserts=upserts,
            removed=removed,
            paused=paused,
            scene_changed=scene_changed,
            doors=doors,
        )
