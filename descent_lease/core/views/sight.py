"""Who sees which entities of a scene. A player learns only of those that `Visibility` shows."""

from collections.abc import Iterable
from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64

from descent_lease.core.codes import UNLIMITED_SIGHT
from descent_lease.core.connections import Connection
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.projection import GM, OWNER, SPECTATOR


def sight_of(spec: EntitySpec) -> i64:
    return UNLIMITED_SIGHT if spec.sight is None else spec.sight


def is_in_range(sight: i64, dx: i64, dy: i64) -> bool:
    return sight == UNLIMITED_SIGHT or (sight > 0 and dx * dx + dy * dy <= sight * sight)


@final
class _Player:
    """A viewer who is not a GM, with the entities that they see from."""

    def __init__(self) -> None:
        self.connections = 0
        # This is the x, y and sight of each of those, kept flat because every tick reads them.
        # An eye stays at the committed position, so dragging it through a wall reveals nothing.
        self.eyes = vec[i64]()
        self.owned: dict[bytes, Entity] = {}

    def list_eyes(self) -> None:
        eyes = vec[i64]()
        for entity in self.owned.values():
            spec = entity.spec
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


def _player_for(viewer: str, entities: Iterable[Entity]) -> _Player:
    player = _Player()
    player.owned = {entity.key: entity for entity in entities if viewer in entity.spec.owners}
    player.list_eyes()
    return player


@final
class Visibility:
    def __init__(self, grid: WallGrid, fog: bool) -> None:
        self.grid = grid
        self.fog = fog
        self.watchers = 0
        self.gms = 0
        self._spectators = 0
        self._players: list[_Player] = []
        self._player_of: dict[str, _Player] = {}
        self._out_of_date: set[_Player] = set()

    def audience(self, entity: Entity, among: int) -> int:
        """Which of the connections in `among` see the entity now."""
        hold = entity.hold
        holder = 0 if hold is None else hold.holder.bit
        return self._audience(entity, among, self.gms | entity.owned_by, holder, self._players)

    def _audience(
        self, entity: Entity, among: int, always: int, holder: int, players: list[_Player]
    ) -> int:
        if entity.is_gone:
            return 0
        if entity.hidden:
            return always & among
        if not self.fog:
            return among
        seen_by = always | holder
        undecided = among & ~seen_by
        if undecided:
            for player in players:
                if player.connections & undecided and player.sees(self.grid, entity.x, entity.y):
                    seen_by |= player.connections
        return seen_by & among

    def seen_by(self, viewer: str, entities: list[Entity]) -> list[Entity]:
        """What that viewer sees now as a player, whether or not they are connected."""
        player = _player_for(viewer, entities)
        player.connections = 1
        seen: list[Entity] = []
        for entity in entities:
            hold = entity.hold
            holds = hold is not None and hold.holder.viewer == viewer and not hold.holder.gm
            if self._audience(entity, 1, int(entity.key in player.owned), int(holds), [player]):
                seen.append(entity)
        return seen

    def relation(self, entity: Entity, bit: int) -> int:
        if bit & self.gms:
            return GM
        owner = OWNER if bit & entity.owned_by else 0
        return owner | SPECTATOR if bit & self._spectators else owner

    def related_alike(self, entity: Entity, bit: int, among: int) -> int:
        """Which connections in `among` have the same relation to the entity as the one given."""
        among = same_side(bit, among, self.gms)
        return same_side(bit, same_side(bit, among, entity.owned_by), self._spectators)

    def has_entities(self, viewer: str) -> bool:
        """Whether a player who is watching has anything of their own in this scene."""
        return bool(self._player_of[viewer].owned)

    def add(self, connection: Connection, entities: Iterable[Entity]) -> None:
        bit = connection.bit
        self.watchers |= bit
        if connection.gm:
            self.gms |= bit
            return
        if connection.spectator:
            self._spectators |= bit
        player = self._player_of.get(connection.viewer)
        if player is None:
            player = self._player_of[connection.viewer] = _player_for(connection.viewer, entities)
            self._players.append(player)
        player.connections |= bit
        for entity in player.owned.values():
            entity.owned_by |= bit

    def remove(self, connection: Connection) -> None:
        """Another connection may be given this one's bit next, so no trace of it may stay."""
        others = ~connection.bit
        self.watchers &= others
        self.gms &= others
        self._spectators &= others
        if connection.gm:
            return
        player = self._player_of[connection.viewer]
        player.connections &= others
        for entity in player.owned.values():
            entity.owned_by &= others
        if not player.connections:
            del self._player_of[connection.viewer]
            self._players.remove(player)

    def entity_changed(self, entity: Entity, owners_before: tuple[str, ...]) -> None:
        """Follow a committed change. Call `refresh_eyes` after the last one of a step."""
        entity.owned_by = 0
        for viewer in owners_before:
            player = self._player_of.get(viewer)
            if player is not None:
                player.owned.pop(entity.key, None)
                self._out_of_date.add(player)
        if entity.is_gone:
            return
        for viewer in entity.spec.owners:
            player = self._player_of.get(viewer)
            if player is not None:
                player.owned[entity.key] = entity
                entity.owned_by |= player.connections
                self._out_of_date.add(player)

    def refresh_eyes(self) -> int:
        """Return the connections whose eyes may have changed."""
        affected = 0
        while self._out_of_date:
            player = self._out_of_date.pop()
            player.list_eyes()
            affected |= player.connections
        return affected


def same_side(bit: int, group: int, mask: int) -> int:
    """Keep those of the group that are in the mask if the given connection is, or else the rest."""
    return group & mask if mask & bit else group & ~mask
