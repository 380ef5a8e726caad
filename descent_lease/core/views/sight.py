"""Who sees which entities of a scene. A player learns only of those that `Visibility` shows."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from descent_lease.core.connections import Connection
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.eyes import Eyes, find_targets, is_in_party, observes
from descent_lease.core.views.light import Light, Lighting
from descent_lease.core.views.projection import GM, HOLDER, OBSERVER, OWNER, REVEALED, SPECTATOR

# When more lights than this change in one step, finding who stands near each would not pay.
_FEW_LIGHTS: Final = 16


@final
class Visibility:
    def __init__(
        self, entities: dict[bytes, Entity], grid: WallGrid, scene: Scene, shared_sight: bool
    ) -> None:
        self.watchers = 0
        self.gms = 0
        self._grid = grid
        self._fog = scene.fog
        self._lighting: Lighting | None = None  # Only a dark scene has any.
        # The party's eyes come first, if sight is shared. Each player's own eyes follow.
        self._eyes: list[Eyes] = []
        self._party = Eyes()
        self._eyes_of: dict[str, Eyes] = {}
        self._spectators = 0
        self._shared_sight = False
        # An entity's targets hold only for as long as this does not change.
        self._generation = 1
        self._entities = entities
        self.follow_settings(scene, shared_sight)

    # Questions

    def audience(self, entity: Entity, among: int) -> int:
        """Which of the connections in `among` see the entity now."""
        hold = entity.hold
        holder = 0 if hold is None else hold.holder.bit
        always = among if entity.is_in_party else self.gms | entity.observed_by
        return self._audience(entity, among, always, entity.revealed_to, holder, self._eyes)

    def _audience(
        self, entity: Entity, among: int, always: int, revealed: int, holder: int, eyes: list[Eyes]
    ) -> int:
        if entity.is_gone:
            return 0
        if entity.hidden:
            among &= always | revealed
        if not self._fog:
            return among
        seen_by = always | holder
        is_simple = self._lighting is None and not entity.is_large
        for each in eyes:
            if each.connections & among & ~seen_by:
                if is_simple:
                    if each.see(self._grid, entity.x, entity.y, True):
                        seen_by |= each.connections
                elif each.see_any(self._grid, self._targets(entity)):
                    seen_by |= each.connections
        return seen_by & among

    def _targets(self, entity: Entity) -> vec[i64]:
        """They are the same for every viewer, so they are worked out once and kept."""
        if not self._has_targets(entity):
            entity.targets = find_targets(entity, self._grid, self._lighting)
            entity.targets_generation = self._generation
        return entity.targets

    def _has_targets(self, entity: Entity) -> bool:
        """Whether those that it has kept are right for where it is shown now."""
        if entity.targets_generation != self._generation:
            return False
        return entity.targets[0] == entity.x and entity.targets[1] == entity.y

    def seen_by(self, viewer: str) -> list[tuple[Entity, int]]:
        """What that viewer sees now as a player, connected or not, with their relation to each."""
        eyes = self._all_eyes_of(viewer)
        seen: list[tuple[Entity, int]] = []
        for entity in self._entities.values():
            hold, spec = entity.hold, entity.spec
            holds = int(hold is not None and hold.holder.viewer == viewer and not hold.holder.gm)
            always, revealed = int(entity.key in eyes.entities), int(viewer in spec.visible_to)
            if self._audience(entity, 1, always, revealed, holds, [eyes]):
                relation = OWNER if viewer in spec.owners else OBSERVER * always
                seen.append((entity, relation | REVEALED * revealed | HOLDER * holds))
        return seen

    def sees_point(self, viewer: str, x: int, y: int) -> bool:
        """Whether that viewer sees the point now as a player, connected or not."""
        return self._all_eyes_of(viewer).see(self._grid, x, y, self._is_lit(x, y))

    def audience_of_point(self, x: int, y: int) -> int:
        """The players' connections that see the point now."""
        seen_by, is_lit = 0, self._is_lit(x, y)
        for eyes in self._eyes:
            if eyes.see(self._grid, x, y, is_lit):
                seen_by |= eyes.connections
        return seen_by

    def _is_lit(self, x: int, y: int) -> bool:
        return self._lighting is None or self._lighting.is_lit(self._grid, x, y)

    def _all_eyes_of(self, viewer: str) -> Eyes:
        eyes = Eyes()
        eyes.connections = 1
        for entity in self._entities.values():
            if observes(viewer, entity.spec, self._shared_sight):
                eyes.entities[entity.key] = entity
        eyes.refresh()
        return eyes

    def relation(self, entity: Entity, bit: int) -> int:
        if bit & self.gms:
            return GM
        relation = SPECTATOR if bit & self._spectators else 0
        if bit & entity.owned_by:
            relation |= OWNER
        elif entity.is_in_party or bit & entity.observed_by:
            relation |= OBSERVER
        if bit & entity.revealed_to:
            relation |= REVEALED
        hold = entity.hold
        return relation | HOLDER if hold is not None and hold.holder.bit == bit else relation

    def related_alike(self, entity: Entity, bit: int, among: int) -> int:
        """Which connections in `among` have the same relation to the entity as the one given."""
        among = same_side(bit, same_side(bit, among, self.gms), self._spectators)
        among = same_side(bit, same_side(bit, among, entity.owned_by), entity.observed_by)
        among = same_side(bit, among, entity.revealed_to)
        hold = entity.hold
        return among if hold is None else same_side(bit, among, hold.holder.bit)

    def is_watched_by(self, viewer: str) -> bool:
        return viewer in self._eyes_of

    def has_eyes(self, viewer: str) -> bool:
        """Whether a player who is watching owns or observes anything in this scene."""
        return len(self._eyes_of[viewer].entities) + len(self._party.entities) > 0

    # Connections

    def add(self, connection: Connection) -> None:
        bit, viewer = connection.bit, connection.viewer
        self.watchers |= bit
        if connection.gm:
            self.gms |= bit
            return
        if connection.spectator:
            self._spectators |= bit
        self._party.connections |= bit
        eyes = self._eyes_of.get(viewer)
        if eyes is None:
            eyes = self._eyes_of[viewer] = Eyes()
            self._eyes.append(eyes)
        eyes.connections |= bit
        for entity in self._entities.values():
            spec = entity.spec
            if viewer in spec.owners or viewer in spec.observers or viewer in spec.visible_to:
                self._tie(entity, viewer)
        eyes.refresh()

    def remove(self, connection: Connection) -> None:
        """Another connection may be given this one's bit next, so no trace of it may stay."""
        others = ~connection.bit
        self.watchers &= others
        self.gms &= others
        if connection.gm:
            return
        self._spectators &= others
        self._party.connections &= others
        for entity in self._entities.values():
            entity.owned_by &= others
            entity.observed_by &= others
            entity.revealed_to &= others
        eyes = self._eyes_of[connection.viewer]
        eyes.connections &= others
        if not eyes.connections:
            del self._eyes_of[connection.viewer]
            self._eyes.remove(eyes)

    def _tie(self, entity: Entity, viewer: str) -> None:
        """Record what an entity says about a player who is watching."""
        eyes, spec = self._eyes_of[viewer], entity.spec
        if viewer in spec.visible_to:
            entity.revealed_to |= eyes.connections
        if viewer in spec.owners:
            entity.owned_by |= eyes.connections
        elif viewer not in spec.observers:
            return
        entity.observed_by |= eyes.connections
        if not entity.is_in_party:
            eyes.entities[entity.key] = entity

    # Changes. Each of these returns the connections that must look at every entity again.

    def follow_entities(self, changed: list[tuple[Entity, EntitySpec]]) -> int:
        """Take entities that were added, changed or removed, each with what it was before."""
        touched: list[Eyes] = []
        for entity, before in changed:
            entity.owned_by = entity.observed_by = entity.revealed_to = 0
            entity.targets_generation = 0
            for viewer in before.owners + before.observers:
                eyes = self._eyes_of.get(viewer)
                if eyes is not None and eyes.entities.pop(entity.key, None) is not None:
                    touched.append(eyes)
            if self._party.entities.pop(entity.key, None) is not None:
                touched.append(self._party)
            if entity.is_gone:
                continue
            spec = entity.spec
            entity.is_in_party = self._shared_sight and is_in_party(spec)
            if entity.is_in_party:
                self._party.entities[entity.key] = entity
                touched.append(self._party)
            for viewer in spec.owners + spec.observers + spec.visible_to:
                eyes = self._eyes_of.get(viewer)
                if eyes is not None:
                    self._tie(entity, viewer)
                    if entity.key in eyes.entities:
                        touched.append(eyes)
        affected = 0
        for eyes in set(touched):
            eyes.refresh()
            affected |= eyes.connections
        return affected

    def follow_lights(self, changed: list[Entity]) -> list[Entity]:
        """Take the same entities, and return those on which a light may have changed."""
        if self._lighting is None:
            return []
        present = [entity.spec for entity in changed if not entity.is_gone]
        gone = [entity.spec.id for entity in changed if entity.is_gone]
        switched = self._lighting.follow(present, gone)
        if not switched:
            return []
        near: list[Entity] = []
        for entity in self._entities.values():
            if len(switched) > _FEW_LIGHTS or _is_near_any(entity, switched):
                near.append(entity)
                entity.targets_generation = 0
            elif not self._has_targets(entity):
                # It could be dragged back to where they were worked out, which may be near.
                entity.targets_generation = 0
        return near

    def follow_walls(self, grid: WallGrid) -> int:
        self._grid = grid
        self._generation += 1
        return self._party.connections

    def follow_settings(self, scene: Scene, shared_sight: bool) -> int:
        lights = None if self._lighting is None else self._lighting.fixed
        is_same = scene.fog == self._fog and shared_sight == self._shared_sight
        if is_same and lights == (scene.lights if scene.dark else None):
            return 0
        self._fog = scene.fog
        self._generation += 1
        specs = [entity.spec for entity in self._entities.values()]
        self._lighting = Lighting(scene.lights, specs) if scene.dark else None
        if shared_sight != self._shared_sight:
            self._shared_sight = shared_sight
            self._eyes = ([self._party] if shared_sight else []) + list(self._eyes_of.values())
            self.follow_entities([(entity, entity.spec) for entity in self._entities.values()])
        return self._party.connections


def _is_near_any(entity: Entity, lights: list[Light]) -> bool:
    half: int = entity.spec.size // 2
    for x, y, radius in lights:
        if abs(int(entity.x) - x) <= radius + half and abs(int(entity.y) - y) <= radius + half:
            return True
    return False


def same_side(bit: int, group: int, mask: int) -> int:
    """Keep those of the group that are in the mask if the given connection is, or else the rest."""
    return group & mask if mask & bit else group & ~mask
