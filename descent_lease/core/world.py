"""A room's state, and what follows from each stored event: leases end, and people are told."""

from typing import Final

from descent_lease.core.codes import CLOSE_FORBIDDEN, FORCED
from descent_lease.core.connections import Connection, Connections
from descent_lease.core.counters import Counters
from descent_lease.core.data import Json
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.ids import key_of
from descent_lease.core.leases import LeaseTable
from descent_lease.core.limits import MAX_CONNECTIONS
from descent_lease.core.model import IN_REVIEW, Entity, may_move
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.events import Event, apply_event
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, wall_for_players
from descent_lease.core.views.broadcast import Feed
from descent_lease.core.views.encoder import Encoder
from descent_lease.core.views.sight import Gate

REVOKED_CAUSE: Final = "token revoked"


class World:
    def __init__(
        self,
        scene: Scene,
        revoked: dict[str, float],
        tick: int,
        encoder: Encoder,
        counters: Counters,
    ) -> None:
        self.tick = tick
        self.connections = Connections()
        self.revoked = revoked  # viewer: tokens issued up to this time are refused
        self.snapshot_bytes = 0  # the largest sent
        self.scene = scene
        self.width = scene.width
        self.height = scene.height
        self.gate = Gate(scene)
        self.feed = Feed(encoder, self.connections, self.gate, scene.paused)
        self.entities = self.feed.entities
        self.leases = LeaseTable(encoder, self.feed, counters)
        self._create_entities()

    def _create_entities(self) -> None:
        for spec in self.scene.entities.values():
            entity = Entity(spec)
            self.entities[entity.key] = entity

    def entity(self, entity_id: str) -> Entity | None:
        return self.entities.get(key_of(entity_id))

    # Connections

    def is_revoked(self, viewer: str, issued_at: float) -> bool:
        return viewer in self.revoked and issued_at <= self.revoked[viewer]

    def join(self, connection: Connection) -> None:
        self.connections.add(connection)
        self._introduce(connection)

    def _introduce(self, connection: Connection) -> None:
        self.gate.admit(connection, self.entities.values())
        size = self.feed.send_snapshot(connection, self.scene, self.tick)
        self.snapshot_bytes = max(self.snapshot_bytes, size)

    def leave(self, connection: Connection) -> None:
        """Its leases run on, so that the viewer can take them back."""
        if connection.bit:
            self.gate.dismiss(connection, self.entities)
            self.connections.remove(connection)
            self.leases.holders_changed()

    def seen_by(self, viewer: str) -> list[Entity]:
        """What that viewer sees now as a player, connected or not."""
        visitor = Connection(viewer, "", False, 0.0, lambda data: None, lambda code, reason: None)
        visitor.bit = 1 << MAX_CONNECTIONS
        self.gate.admit(visitor, self.entities.values())
        connections = self.gate.seats_of(viewer)
        seen = [
            entity for entity in self.entities.values() if self.gate.audience(entity, connections)
        ]
        self.gate.dismiss(visitor, self.entities)
        return seen

    # Events

    def apply(self, event: Event, checkpoint: Scene | None) -> None:
        kind, detail = event.kind, event.detail
        walls = self.scene.walls
        apply_event(self.scene, kind, detail)
        if "entity" in detail:
            self._entity_changed(detail["entity"])
        elif kind == "wall_changed":
            self._wall_changed(detail["index"], walls[detail["index"]])
        elif kind == "settings_changed":
            self._settings_changed(detail["changes"])
        elif kind == "picture_changed":
            self.feed.scene_changed(self.connections.everyone)
        elif kind == "viewer_revoked":
            self._viewer_revoked(detail["revoked"], detail["tokens_before"])
        elif kind == "walls_replaced":
            assert checkpoint is not None
            self.scene.walls = checkpoint.walls
            self._walls_replaced(walls)
        elif kind == "replaced" or kind == "checked_out":
            assert checkpoint is not None
            self._scene_replaced(checkpoint.copy())

    def _entity_changed(self, entity_id: str) -> None:
        key = key_of(entity_id)
        spec = self.scene.entities.get(entity_id)
        entity = self.entities.get(key) or self.feed.just_deleted(key)
        if entity is None:
            assert spec is not None
            entity = Entity(spec)
            entity.deleted = True
        before = entity.spec
        owners_before = () if entity.deleted else before.owners
        self.feed.about_to_change(entity)
        moved = spec is None or spec.x != before.x or spec.y != before.y
        lease = entity.lease
        if lease is not None and (
            spec is None or moved or not _keeps_lease(lease.connection, spec)
        ):
            self.leases.revoke(lease, FORCED)
        if moved:
            self.feed.placed(entity)
        entity.deleted = spec is None
        if spec is None:
            del self.entities[key]
        else:
            entity.take(spec)
            self.entities[key] = entity
        self.feed.look_again(self.gate.update_eye(entity, owners_before))

    def _wall_changed(self, index: int, before: Wall) -> None:
        after = self.scene.walls[index]
        if after[:4] == before[:4]:
            self.gate.grid.change_wall(self.scene.walls, index)
        else:
            self.gate.grid = WallGrid(self.scene.walls, self.width, self.height)
        players = self._players()
        self.feed.look_again(players)
        self._tell_of_wall(self.gate.gm_connections, index, before, after)
        self._tell_of_wall(players, index, wall_for_players(before), wall_for_players(after))

    def _tell_of_wall(self, connections: int, index: int, before: Wall, after: Wall) -> None:
        if before._replace(door=after.door) != after:
            self.feed.scene_changed(connections)
        elif before != after:
            self.feed.door_changed(connections, index, after)

    def _walls_replaced(self, before: tuple[Wall, ...]) -> None:
        after = self.scene.walls
        self.gate.grid = WallGrid(after, self.width, self.height)
        self.feed.look_again(self._players())
        self.feed.scene_changed(self.gate.gm_connections)
        if list(map(wall_for_players, before)) != list(map(wall_for_players, after)):
            self.feed.scene_changed(self._players())

    def _settings_changed(self, changes: Json) -> None:
        scene = self.scene
        for lease in self.leases.all():
            if changes.get("paused") or (lease.state == IN_REVIEW and not scene.review):
                self.leases.revoke(lease, FORCED)
        if "paused" in changes:
            self.feed.set_paused(scene.paused)
        if "fog" in changes:
            self.gate.fog = scene.fog
            self.feed.look_again(self._players())
        if list(changes) != ["paused"]:
            self.feed.scene_changed(self.connections.everyone)

    def _viewer_revoked(self, viewer: str, tokens_before: float) -> None:
        self.revoked[viewer] = tokens_before
        for lease in self.leases.all():
            if self.is_revoked(lease.connection.viewer, lease.connection.issued_at):
                self.leases.revoke(lease, FORCED)
        for connection in self.connections.all():
            if self.is_revoked(connection.viewer, connection.issued_at):
                self.leave(connection)
                connection.close(CLOSE_FORBIDDEN, REVOKED_CAUSE)

    def _scene_replaced(self, scene: Scene) -> None:
        for lease in self.leases.all():
            self.leases.revoke(lease, FORCED)
        self.scene = scene
        self.width = scene.width
        self.height = scene.height
        self.gate = Gate(scene)
        self.feed.start_over(self.gate, scene.paused)
        self._create_entities()
        for connection in self.connections.all():
            self._introduce(connection)

    def _players(self) -> int:
        return self.connections.everyone & ~self.gate.gm_connections


def _keeps_lease(connection: Connection, spec: EntitySpec) -> bool:
    return may_move(connection, spec) and not spec.locked
