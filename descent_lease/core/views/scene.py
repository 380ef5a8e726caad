"""A scene while it is in use: its wall grid, its entities as shown, and those who watch it."""

from itertools import compress, count
from operator import is_not
from typing import final

from mypy_extensions import i64

from descent_lease.core.connections import Connection, Connections
from descent_lease.core.data import Json
from descent_lease.core.geometry.wall_grid import WallGrid, points_beside
from descent_lease.core.ids import key_of
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.broadcast import Broadcaster
from descent_lease.core.views.encoder import Encoder
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.projection import (
    SPECTATOR,
    EntityView,
    project_entity,
    project_scene,
    project_wall,
)
from descent_lease.core.views.sight import Visibility


@final
class LiveScene:
    """It follows the stored scene: after a step, call the `follow` methods for what it touched."""

    def __init__(
        self, id: str, room: RoomState, connections: Connections, encoder: Encoder
    ) -> None:
        scene = room.scenes[id]
        self.width: i64 = scene.width
        self.height: i64 = scene.height
        self.grid = WallGrid(scene.walls.snapshot(), scene.width, scene.height)
        self.entities = {entity.key: entity for entity in map(Entity, scene.entities.values())}
        self.visibility = Visibility(self.entities, self.grid, scene, room.settings.shared_sight)
        self.broadcaster = Broadcaster(room, self.entities, self.visibility, connections, encoder)
        self.id = id
        self.lease_count = 0
        self.last_used = 0
        # For each player who has fetched this scene's map, this is a digest of what they have.
        self.maps_shown: dict[str, bytes] = {}
        self._connections = connections
        self._room = room
        self._settings = room.settings
        self._shown = [self._project_settings(False), self._project_settings(True)]

    def watch(self, connection: Connection, tick: int) -> int:
        """Add a connection, send it a snapshot, and return the snapshot's size."""
        connection.scene = self.id
        self.visibility.add(connection)
        return self.broadcaster.send_snapshot(connection, tick)

    def seen_by(self, viewer: str, spectator: bool, tick: int) -> list[EntityView]:
        """What a player's or a spectator's socket would be showing now."""
        role, settings = SPECTATOR if spectator else 0, self._room.settings
        seen = self.visibility.seen_by(viewer)
        return [
            project_entity(entity, relation | role, settings, tick) for entity, relation in seen
        ]

    def follow_entities(self, ids: list[str]) -> None:
        stored = self._room.scenes[self.id].entities
        changed: list[tuple[Entity, EntitySpec]] = []
        # Each has its observers so far. A new one may not learn that it was elsewhere before.
        moved: list[tuple[Entity, int]] = []
        for id in dict.fromkeys(ids):
            key, spec = key_of(id), stored.get(id)
            entity = self.entities.get(key)
            if entity is None and spec is not None:
                entity = self.entities[key] = self.broadcaster.just_gone(key) or Entity(spec)
            if entity is None:
                continue
            before = entity.spec
            if spec is None:
                del self.entities[key]
            else:
                if entity.is_gone or spec.x != before.x or spec.y != before.y:
                    self.broadcaster.placed(entity)
                    moved.append((entity, self._observers_of(entity)))
                entity.take(spec)
            entity.is_gone = spec is None
            self.broadcaster.changed(entity)
            changed.append((entity, before))
        self.broadcaster.look_again(self.visibility.follow_entities(changed))
        moved_eyes = 0
        for entity, observers in moved:
            moved_eyes |= observers & self._observers_of(entity)
        if moved_eyes and self._room.scenes[self.id].fog:
            self._ask_to_fetch(moved_eyes)
        for entity in self.visibility.follow_lights([entity for entity, _ in changed]):
            self.broadcaster.look_at(entity)

    def _observers_of(self, entity: Entity) -> int:
        if entity.is_gone:
            return 0
        return self._watching(False) if entity.is_in_party else entity.observed_by

    def follow_settings(self) -> None:
        before, settings = self._settings, self._room.settings
        self._settings = settings
        if settings.paused != before.paused:
            self.broadcaster.paused_changed()
        scene = self._room.scenes[self.id]
        self.broadcaster.look_again(self.visibility.follow_settings(scene, settings.shared_sight))
        if settings.turn != before.turn or settings.shared_sight != before.shared_sight:
            for entity in self.entities.values():
                if entity.spec.owners or entity.spec.shared:
                    self.broadcaster.changed(entity)
        for gm in (False, True):
            shown = self._project_settings(gm)
            if shown != self._shown[gm]:
                self._shown[gm] = shown
                self._ask_to_fetch(self._watching(gm))

    def _project_settings(self, gm: bool) -> Json:
        shown = project_scene(self._room, self.id, gm)
        del shown["paused"]  # Every delta carries this, so it is no reason to fetch the scene.
        return shown

    def follow_walls(self) -> None:
        before, after = self.grid.walls, self._room.scenes[self.id].walls.snapshot()
        if before is after:
            return
        changed: list[int] = []
        is_same_layout = len(before) == len(after)
        if is_same_layout:
            changed = list(compress(count(), map(is_not, before, after)))
            is_same_layout = all(before[index][:4] == after[index][:4] for index in changed)
        if is_same_layout:
            self.grid.change_walls(after, changed)
        else:
            self.grid = WallGrid(after, self.width, self.height)
            self.broadcaster.scene_changed(self.visibility.gms)
        self.broadcaster.look_again(self.visibility.follow_walls(self.grid))
        if is_same_layout:
            for index in changed:
                self._tell_gms_of_wall(index, before[index], after[index])
        # What players are told must not depend on what else the step did to the list of walls.
        old = [before[index] for index in changed] if is_same_layout else before
        new = [after[index] for index in changed] if is_same_layout else after
        doors = {wall.id: wall for wall in old if wall.door}
        for wall in new:
            if wall.door and wall.id in doors and doors[wall.id][:4] == wall[:4]:
                self._tell_players_of_door(doors[wall.id], wall)

    def _tell_gms_of_wall(self, index: int, before: Wall, after: Wall) -> None:
        if before == after:
            return
        if before._replace(door=after.door) == after:
            self.broadcaster.door_changed(self.visibility.gms, index, after.door)
        else:
            self.broadcaster.scene_changed(self.visibility.gms)

    def _tell_players_of_door(self, before: Wall, after: Wall) -> None:
        shown, was_shown = project_wall(after, False).door, project_wall(before, False).door
        # A door that comes or goes is left to `map_is`, like a plain wall that is made a door.
        if (shown == "open") == (was_shown == "open"):
            return
        seen_by = self._watching(False)
        if self._room.scenes[self.id].fog:
            seen_by = 0
            for x, y in points_beside(after, 1, 4) + points_beside(after, -1, 4):
                seen_by |= self.visibility.audience_of_point(x, y)
        self._ask_to_fetch(seen_by)

    def follow_ground(self, viewers: list[str] | None) -> None:
        """Ground was revealed or covered. `map_is` covers only those who hold the map as it was."""
        for connection in self._connections.all():
            viewer = connection.viewer
            if viewer not in self.maps_shown and (viewers is None or viewer in viewers):
                self.broadcaster.scene_changed(connection.bit & self._watching(False))

    def map_is(self, viewer: str, digest: bytes) -> None:
        """Note what a player's map now is. If that is news, their connections are told."""
        if self.maps_shown.setdefault(viewer, digest) != digest:
            self.maps_shown[viewer] = digest
            for connection in self._connections.all():
                if connection.viewer == viewer:
                    self.broadcaster.scene_changed(connection.bit & self._watching(False))

    def _ask_to_fetch(self, connections: int) -> None:
        """Those who are told to fetch the scene need no checking until they have."""
        self.broadcaster.scene_changed(connections)
        if self.maps_shown:
            for connection in self._connections.all():
                if connection.bit & connections and not connection.gm:
                    self.maps_shown.pop(connection.viewer, None)

    def _watching(self, gm: bool) -> int:
        return self.visibility.gms if gm else self.visibility.watchers & ~self.visibility.gms
