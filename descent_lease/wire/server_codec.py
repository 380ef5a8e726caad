"""The server's side of the codec: it reads clients' messages, and writes framed ones."""

from descent_lease.core.codes import HELD, NOT_HOLDER, RELEASE, REQUEST
from descent_lease.core.connections import Connection
from descent_lease.core.ids import NO_KEY, key_of
from descent_lease.core.limits import LEASE_TICKS, MAX_LEASES, TICK_HZ
from descent_lease.core.messages import Command, Position
from descent_lease.core.state.scene import Scene
from descent_lease.core.views.encoder import EncodedEntity, Encoder
from descent_lease.core.views.eyes import sight_of
from descent_lease.core.views.projection import EntityView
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
    if len(fields.together) > MAX_LEASES:
        raise malformed(f"together names more than {MAX_LEASES} entities")
    correlation = fields.correlation or NO_KEY
    return Command(fields.verb, fields.entity, correlation, fields.force, fields.together)


class FrameEncoder(Encoder):
    """Each message comes as a WebSocket frame, ready for any number of sockets."""

    def refusal(self, command: Command, rejection: int) -> bytes:
        return write_response(
            framed=True, correlation=command.correlation, entity=command.entity, rejection=rejection
        )

    def held(self, command: Command, view: EntityView) -> bytes:
        return write_response(
            framed=True,
            correlation=command.correlation,
            entity=command.entity,
            rejection=HELD,
            holder=None if view.holder is None else view.holder.key,
            expires_at_tick=view.expires_at,
        )

    def grant(
        self, command: Command, holder: bytes, expires_at: int, pinned: bool, shown: Position
    ) -> bytes:
        return write_response(
            framed=True,
            correlation=command.correlation,
            entity=command.entity,
            granted=True,
            pinned=pinned,
            holder=holder,
            expires_at_tick=expires_at,
            x=shown.x,
            y=shown.y,
        )

    def finalised(self, command: Command, saved: Position) -> bytes:
        return write_response(
            framed=True,
            correlation=command.correlation,
            entity=command.entity,
            rejection=NOT_HOLDER,
            finalised=True,
            x=saved.x,
            y=saved.y,
        )

    def revoked(
        self, anchor: Position, reason: int, cause: int, message: str, saved: Position | None
    ) -> bytes:
        return write_revoked(
            framed=True,
            entity=anchor.key,
            reason=reason,
            anchor_x=anchor.x,
            anchor_y=anchor.y,
            cause=cause,
            message=message or None,
            x=0 if saved is None else saved.x,
            y=0 if saved is None else saved.y,
        )

    def positions(self, tick: int, rows: list[Position]) -> bytes:
        return write_positions(framed=True, tick=tick, rows=rows)

    def entity(self, key: bytes, view: EntityView, returned: bool) -> EncodedEntity:
        spec, holder = view.spec, view.holder
        return write_entity_state(
            key=key,
            x=view.x,
            y=view.y,
            holder=None if holder is None else holder.key,
            expires_at_tick=0 if holder is None else view.expires_at,
            name=spec.name,
            returned=returned,
            size=spec.size,
            sight=sight_of(spec),
            owners=[key_of(owner) for owner in spec.owners],
            shared=spec.shared,
            hidden=spec.hidden,
            locked=spec.locked,
            in_review=view.in_review,
            holder_name=None if holder is None else holder.name,
            data=spec.data,
            out_of_turn=view.out_of_turn,
            observed=view.observed,
            light=spec.light,
            darkvision=spec.darkvision,
            observers=[key_of(viewer) for viewer in spec.observers],
            visible_to=[key_of(viewer) for viewer in spec.visible_to],
            alias=spec.alias,
            owner_data=spec.owner_data,
            gm_data=spec.gm_data,
        )

    def snapshot(
        self,
        tick: int,
        paused: bool,
        connection: Connection,
        scene: Scene,
        entities: list[EncodedEntity],
    ) -> bytes:
        return write_snapshot(
            framed=True,
            tick=tick,
            entities=entities,
            viewer=connection.key,
            tick_hz=TICK_HZ,
            lease_ticks=LEASE_TICKS,
            paused=paused,
            gm=connection.gm,
            width=scene.width,
            height=scene.height,
            scene=connection.scene,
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
