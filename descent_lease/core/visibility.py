"""The gate. Whatever a player learns about an entity was let through by `Gate.audience`."""

from collections.abc import Iterable
from typing import final

from mypy_extensions import i64

from descent_lease.core.model import UNLIMITED_SIGHT, Entity, Seat
from descent_lease.core.scene import EntitySpec, Scene
from descent_lease.core.sight import WallGrid


@final
class Eye:
    """It stays at the committed position, so dragging it through a wall reveals nothing."""

    def __init__(self, spec: EntitySpec) -> None:
        self.x: i64 = spec.x
        self.y: i64 = spec.y
        self.range: i64 = UNLIMITED_SIGHT if spec.sight is None else spec.sight

    def reaches(self, x: i64, y: i64) -> bool:
        if self.range == UNLIMITED_SIGHT:
            return True
        dx, dy = x - self.x, y - self.y
        return self.range > 0 and dx * dx + dy * dy <= self.range * self.range


@final
class Player:
    """A viewer with at least one connection as a player."""

    def __init__(self) -> None:
        self.seats = 0
        self.eyes: list[Eye] = []
        self.eye_of: dict[bytes, Eye] = {}


@final
class Gate:
    def __init__(self, scene: Scene) -> None:
        self.grid = WallGrid(scene.walls, scene.width, scene.height)
        self.fog = scene.fog
        self.gm_seats = 0
        self._players: list[Player] = []
        self._player_of: dict[str, Player] = {}

    def audience(self, entity: Entity, among: int) -> int:
        """Which of the connections in `among` see the entity now."""
        if entity.deleted:
            return 0
        seen_by = self.gm_seats | entity.owned_by
        if entity.hidden:
            return seen_by & among
        if not self.fog:
            return among
        lease = entity.lease
        if lease is not None:
            seen_by |= lease.seat.bit
        undecided = among & ~seen_by
        if undecided:
            x, y = entity.x, entity.y
            for player in self._players:
                if player.seats & undecided:
                    for eye in player.eyes:
                        if eye.reaches(x, y) and self.grid.can_see(eye.x, eye.y, x, y):
                            seen_by |= player.seats
                            break
        return seen_by & among

    def seats_of(self, viewer: str) -> int:
        player = self._player_of.get(viewer)
        return 0 if player is None else player.seats

    def admit(self, seat: Seat, entities: Iterable[Entity]) -> None:
        if seat.gm:
            self.gm_seats |= seat.bit
            return
        player = self._player_of.get(seat.viewer)
        if player is None:
            player = self._player_of[seat.viewer] = Player()
            self._players.append(player)
        player.seats |= seat.bit
        for entity in entities:
            if seat.viewer in entity.spec.owners:
                entity.owned_by |= seat.bit
                player.eye_of[entity.key] = Eye(entity.spec)
        player.eyes = list(player.eye_of.values())

    def dismiss(self, seat: Seat, entities: dict[bytes, Entity]) -> None:
        """The seat's bit is about to be reused, so no trace of it may stay."""
        if seat.gm:
            self.gm_seats &= ~seat.bit
            return
        player = self._player_of[seat.viewer]
        player.seats &= ~seat.bit
        for key in player.eye_of:
            entities[key].owned_by &= ~seat.bit
        if not player.seats:
            del self._player_of[seat.viewer]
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
                player.eye_of[entity.key] = Eye(entity.spec)
                entity.owned_by |= player.seats
            else:
                del player.eye_of[entity.key]
            player.eyes = list(player.eye_of.values())
        return affected | entity.owned_by
