"""The gate. Whatever a player learns about an entity was let through by `Gate.audience`."""

from collections.abc import Iterable
from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from descent_lease.core.connections import Connection
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.model import UNLIMITED_SIGHT, Entity
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene


def sight_of(spec: EntitySpec) -> i64:
    return UNLIMITED_SIGHT if spec.sight is None else spec.sight


def is_in_range(sight: i64, dx: i64, dy: i64) -> bool:
    return sight == UNLIMITED_SIGHT or (sight > 0 and dx * dx + dy * dy <= sight * sight)


@final
class Player:
    """A viewer with at least one connection as a player."""

    def __init__(self) -> None:
        self.connections = 0
        # The x, y and sight of each entity that they own, flat because every tick reads them.
        # An eye stays at the committed position, so dragging it through a wall reveals nothing.
        self.eyes = vec[i64]()
        self.owned: dict[bytes, EntitySpec] = {}

    def list_eyes(self) -> None:
        eyes = vec[i64]()
        for spec in self.owned.values():
            if spec.sight != 0:
                eyes = append(append(append(eyes, spec.x), spec.y), sight_of(spec))
        self.eyes = eyes

    def sees(self, grid: WallGrid, x: i64, y: i64) -> bool:
        eyes = self.eyes
        for at in range(0, len(eyes), 3):
            eye_x, eye_y = eyes[at], eyes[at + 1]
            if is_in_range(eyes[at + 2], x - eye_x, y - eye_y) and grid.can_see(eye_x, eye_y, x, y):
                return True
        return False


@final
class Gate:
    def __init__(self, scene: Scene) -> None:
        self.grid = WallGrid(scene.walls, scene.width, scene.height)
        self.fog = scene.fog
        self.gm_connections = 0
        self._players: list[Player] = []
        self._player_of: dict[str, Player] = {}

    def audience(self, entity: Entity, among: int) -> int:
        """Which of the connections in `among` see the entity now."""
        if entity.deleted:
            return 0
        seen_by = self.gm_connections | entity.owned_by
        if entity.hidden:
            return seen_by & among
        if not self.fog:
            return among
        lease = entity.lease
        if lease is not None:
            seen_by |= lease.connection.bit
        undecided = among & ~seen_by
        if undecided:
            for player in self._players:
                if player.connections & undecided and player.sees(self.grid, entity.x, entity.y):
                    seen_by |= player.connections
        return seen_by & among

    def seats_of(self, viewer: str) -> int:
        player = self._player_of.get(viewer)
        return 0 if player is None else player.connections

    def admit(self, connection: Connection, entities: Iterable[Entity]) -> None:
        if connection.gm:
            self.gm_connections |= connection.bit
            return
        player = self._player_of.get(connection.viewer)
        if player is None:
            player = self._player_of[connection.viewer] = Player()
            self._players.append(player)
        player.connections |= connection.bit
        for entity in entities:
            if connection.viewer in entity.spec.owners:
                entity.owned_by |= connection.bit
                player.owned[entity.key] = entity.spec
        player.list_eyes()

    def dismiss(self, connection: Connection, entities: dict[bytes, Entity]) -> None:
        """The connection's bit is about to be reused, so no trace of it may stay."""
        if connection.gm:
            self.gm_connections &= ~connection.bit
            return
        player = self._player_of[connection.viewer]
        player.connections &= ~connection.bit
        for key in player.owned:
            entities[key].owned_by &= ~connection.bit
        if not player.connections:
            del self._player_of[connection.viewer]
            self._players.remove(player)

    def update_eye(self, entity: Entity, owners_before: tuple[str, ...]) -> int:
        """Follow a committed change to an entity; return the connections that saw or see by it."""
        owners = () if entity.deleted else entity.spec.owners
        affected = entity.owned_by
        entity.owned_by = 0
        for viewer in {*owners_before, *owners}:
            player = self._player_of.get(viewer)
            if player is None:
                continue
            if viewer in owners:
                player.owned[entity.key] = entity.spec
                entity.owned_by |= player.connections
            else:
                del player.owned[entity.key]
            player.list_eyes()
        return affected | entity.owned_by
