"""The mirror of what one connection can see."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple, get_type_hints
from uuid import UUID
from weakref import WeakSet

from descent_lease.core.codes import UNLIMITED_SIGHT
from descent_lease.core.ids import uuid_of
from descent_lease.wire.client_codec import Delta, EntityState, Positions, Snapshot

Point = tuple[int, int]

# Each of these is a field's type, with the function that makes it from the wire's value.
_Sight = Annotated[int | None, lambda sight: None if sight == UNLIMITED_SIGHT else sight]
_Viewer = Annotated[UUID | None, lambda key: None if key is None else uuid_of(key)]
_Viewers = Annotated[tuple[UUID, ...], lambda keys: tuple(map(uuid_of, keys))]
_Text = Annotated[str, lambda text: text or ""]
_Data = Annotated[Any, lambda text: None if text is None else json.loads(text)]


@dataclass(frozen=True, slots=True)
class Entity:
    """An entity at one moment, where it is shown. Positions are centres, in raw units.

    Each field but `id` is read from the EntityState field of its name, so a new one needs only a
    line here. A field that this viewer may not know has its default.
    """

    id: UUID
    name: str
    x: int
    y: int
    size: int
    sight: _Sight
    owners: _Viewers
    shared: bool
    hidden: bool
    locked: bool
    holder: _Viewer
    holder_name: _Text
    in_review: bool
    returned: bool  # its last lease expired or was forced, and it went back to its anchor
    data: _Data
    out_of_turn: bool  # this viewer could move it, were it its turn
    observed: bool  # this viewer sees from it without owning it
    light: int
    darkvision: int
    observers: _Viewers
    visible_to: _Viewers
    alias: str | None
    owner_data: _Data
    gm_data: _Data

    @property
    def position(self) -> Point:
        return self.x, self.y


class Change(NamedTuple):
    """`before` is None if the entity appeared, and `after` if it went out of sight or is gone."""

    id: UUID
    before: Entity | None
    after: Entity | None


class Backlog:
    """The changes that one reader has yet to take: one an entity, however slow the reader is."""

    def __init__(self) -> None:
        self.changes: dict[UUID, Change] = {}

    def add(self, change: Change) -> None:
        if earlier := self.changes.get(change.id):
            change = change._replace(before=earlier.before)
        if change.before == change.after:
            self.changes.pop(change.id, None)
        else:
            self.changes[change.id] = change


class World:
    def __init__(self) -> None:
        self.entities: dict[UUID, Entity] = {}
        self.viewer = UUID(int=0)
        self.gm = False
        self.paused = False
        self.tick = 0
        self.lease_ticks = 0
        self.width = 0
        self.height = 0
        self.scene = ""
        self.scene_version = 0
        self.backlogs: WeakSet[Backlog] = WeakSet()
        # Where each entity was last known to be committed.
        self._resting: dict[UUID, Point] = {}
        # We show our own drop before the tick announces it. This keeps what the server last sent.
        self._told: dict[UUID, Entity] = {}

    def apply_snapshot(self, snapshot: Snapshot) -> None:
        self.viewer, self.gm = uuid_of(snapshot.viewer), snapshot.gm
        self.tick, self.paused = snapshot.tick, snapshot.paused
        self.width, self.height = snapshot.width, snapshot.height
        self.lease_ticks = snapshot.lease_ticks
        self.scene = snapshot.scene
        self.scene_version += 1
        self._resting.clear()
        self._told.clear()
        seen = {entity.id: entity for entity in map(_entity, snapshot.entities)}
        for gone in self.entities.keys() - seen.keys():
            self._put(gone, None)
        for entity in seen.values():
            self._put(entity.id, entity)

    def apply_delta(self, delta: Delta) -> None:
        self.tick, self.paused = delta.tick, delta.paused
        if delta.scene_changed or delta.doors:
            self.scene_version += 1
        for entity in map(_entity, delta.upserts):
            self._put(entity.id, entity)
        for key in delta.removed:
            self._put(uuid_of(key), None)
        self._restore_told()

    def apply_positions(self, positions: Positions) -> None:
        self.tick = positions.tick
        self._restore_told()
        for row in positions.rows:
            if entity := self.entities.get(uuid_of(row.key)):
                self._put(entity.id, replace(entity, x=row.x, y=row.y))

    def note_drop(self, id: UUID, at: Point) -> None:
        """Show our own stored move at once, ahead of the tick that announces it."""
        if entity := self.entities.get(id):
            told = self._told.get(id, entity)
            free = replace(entity, holder=None, holder_name="", in_review=False, returned=False)
            self._put(id, replace(free, x=at[0], y=at[1]))
            self._told[id] = told
        self.note_anchor(id, at)

    def note_anchor(self, id: UUID, anchor: Point) -> None:
        self._resting[id] = anchor

    def is_anchor(self, id: UUID, granted_at: Point) -> bool:
        """A grant is at the anchor, unless it carries on a drag that this viewer had begun."""
        return self._resting.get(id) == granted_at or self.held_by_another(id)

    def held_by_another(self, id: UUID) -> bool:
        entity = self.entities.get(id)
        return entity is not None and entity.holder not in (None, self.viewer)

    def may_take(self, id: UUID) -> bool:
        """Whether nothing but a holder could keep this viewer from taking the entity."""
        entity = self.entities.get(id)
        if entity is None or entity.locked or entity.out_of_turn:
            return False
        return self.gm or (not self.paused and (entity.shared or self.viewer in entity.owners))

    def clamp(self, x: float, y: float) -> Point:
        return min(max(round(x), 0), self.width), min(max(round(y), 0), self.height)

    def _restore_told(self) -> None:
        """Go back to what the server last sent, for entities that this tick did not mention.

        If one was dropped and grabbed again within the tick, the server saw no change to send.
        """
        for entity in list(self._told.values()):
            self._put(entity.id, entity)

    def _put(self, id: UUID, entity: Entity | None) -> None:
        self._told.pop(id, None)
        change = Change(id, self.entities.get(id), entity)
        if entity is None:
            self.entities.pop(id, None)
            self._resting.pop(id, None)
        else:
            self.entities[id] = entity
            if entity.holder is None:
                self._resting[id] = entity.position
        for backlog in self.backlogs:
            backlog.add(change)


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    name: kind.__metadata__[0] if hasattr(kind, "__metadata__") else lambda value: value
    for name, kind in get_type_hints(Entity, include_extras=True).items()
    if name != "id"
}


def _entity(state: EntityState) -> Entity:
    fields = {name: convert(getattr(state, name)) for name, convert in _CONVERTERS.items()}
    return Entity(id=uuid_of(state.key), **fields)
