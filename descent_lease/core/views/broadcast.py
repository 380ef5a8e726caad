"""Telling the connections that watch one scene what has changed, once a tick.

Theory of operation
-------------------

Nothing is sent when something changes. The change only leaves a mark: this entity moved, that
one was edited, these players' eyes changed. On the tick, the broadcaster deals with the marks in
three steps.

1. For each marked entity it asks `Visibility` who sees it now, and compares that mask with
   `known_to`, the mask of those who were last told that it is there. Those who no longer see it
   are due a removal.
2. It projects the entity for each kind of viewer who does see it, and compares that with the
   projection that they were last sent. If the two differ, or they were sent none, they are due an
   upsert. Several changes within a tick thus become one, and a change that a viewer may not know
   of becomes nothing.
3. It sorts the connections into groups that are due exactly the same items. Each group's messages
   are encoded once, and each connection gets them in one write.

A worked example
----------------

The GM has bit 001, Ana 010 and Ben 100. All three know of a goblin, and only the GM knows of a
hidden imp. Within one tick the GM drags the goblin behind a pillar, where Ben cannot see it, and
renames the imp.

    entity   known_to   seen now   due
    goblin   111        011        a removal to 100, and its position to 011
    imp      001        001        an upsert to 001

No two connections are due the same things, so there are three groups. The GM gets a delta with
the imp, and then the goblin's position. Ana gets only the position. Ben gets a delta that removes
the goblin, and is not told where it went. On the next tick of the drag the GM and Ana are due the
same position and share one encoding, and Ben is sent nothing.
"""

from typing import final

from descent_lease.core.codes import DOOR_STATES
from descent_lease.core.connections import Connection, Connections
from descent_lease.core.messages import Position
from descent_lease.core.state.room import RoomState
from descent_lease.core.views.encoder import EncodedEntity, Encoder
from descent_lease.core.views.entity import Entity
from descent_lease.core.views.projection import EntityView, project_entity
from descent_lease.core.views.sight import Visibility, same_side


@final
class _Sent:
    """A projection of an entity, and the connections for which it is the latest."""

    def __init__(self, view: EntityView, connections: int) -> None:
        self.view = view
        self.connections = connections


@final
class _News:
    """One tick's WorldDelta items, each with the connections that are due it."""

    def __init__(self) -> None:
        self.upserts: list[tuple[bytes, int, EncodedEntity]] = []
        self.removed: list[tuple[bytes, int]] = []
        self.doors: list[tuple[int, int, int]] = []
        self.scene_changed = 0
        self.paused_changed = 0

    def masks(self) -> list[int]:
        masks = [mask for _, mask, _ in self.upserts] + [mask for _, mask in self.removed]
        return masks + [mask for mask, _, _ in self.doors] + [self.scene_changed]

    def encode(self, encoder: Encoder, group: int, tick: int, paused: bool) -> bytes:
        return encoder.delta(
            tick,
            paused,
            [entity for _, mask, entity in self.upserts if mask & group],
            [key for key, mask in self.removed if mask & group],
            bool(self.scene_changed & group),
            [(index, state) for mask, index, state in self.doors if mask & group],
        )


def _add_to(sent: list[_Sent], view: EntityView, connections: int) -> None:
    for each in sent:
        if each.view.says_the_same_as(view):
            each.connections |= connections
            return
    sent.append(_Sent(view, connections))


@final
class Broadcaster:
    def __init__(
        self,
        room: RoomState,
        entities: dict[bytes, Entity],
        visibility: Visibility,
        connections: Connections,
        encoder: Encoder,
    ) -> None:
        self._visibility = visibility
        self._moved: list[Entity] = []
        self._changed: dict[bytes, Entity] = {}
        self._looking_again = 0
        self._looked_at: list[Entity] = []
        self._news: _News | None = None
        self._encoder = encoder
        self._connections = connections
        self._room = room
        self._entities = entities
        self._sent: dict[bytes, list[_Sent]] = {}
        # For each entity that went back to its anchor in this tick, this is who knew of the drag.
        self._returned: dict[bytes, int] = {}

    # Marks

    def moved(self, entity: Entity) -> None:
        if not entity.has_unsent_position:
            entity.has_unsent_position = True
            self._moved.append(entity)

    def changed(self, entity: Entity) -> None:
        self._changed[entity.key] = entity

    def let_go(self, entity: Entity, returned: bool) -> None:
        """Call when an entity's lease has ended, before putting it at its committed position."""
        self.changed(entity)
        self._returned[entity.key] = entity.known_to if returned else 0
        if entity.has_unsent_position or entity.x != entity.spec.x or entity.y != entity.spec.y:
            # Viewers have it in the wrong place, so they need an upsert whatever else they know.
            self._sent.pop(entity.key, None)
        if entity.has_unsent_position:
            entity.has_unsent_position = False
            self._moved.remove(entity)

    def placed(self, entity: Entity) -> None:
        """The entity has a new committed position, so it has not simply gone back."""
        self._returned.pop(entity.key, None)

    def just_gone(self, key: bytes) -> Entity | None:
        """An entity that left in this tick, which connections still believe is there."""
        return self._changed.get(key)

    def look_at(self, entity: Entity) -> None:
        """Who sees this entity may have changed, although it has not."""
        self._looked_at.append(entity)

    def look_again(self, connections: int) -> None:
        self._looking_again |= connections

    def scene_changed(self, connections: int) -> None:
        self._pending_news().scene_changed |= connections

    def door_changed(self, connections: int, index: int, door: str | None) -> None:
        self._pending_news().doors.append((connections, index, DOOR_STATES.index(door)))

    def paused_changed(self) -> None:
        self._pending_news().paused_changed = self._visibility.watchers

    def _pending_news(self) -> _News:
        if self._news is None:
            self._news = _News()
        return self._news

    # Sending

    def send_snapshot(self, connection: Connection, tick: int) -> int:
        """Start this connection afresh, and return the snapshot's size."""
        bit, room = connection.bit, self._room
        self._forget(bit)
        seen: list[EncodedEntity] = []
        for entity in self._entities.values():
            if self._visibility.audience(entity, bit):
                view = self.view_for(entity, bit, tick)
                entity.known_to |= bit
                _add_to(self._sent.setdefault(entity.key, []), view, bit)
                seen.append(self._encoder.entity(entity.key, view, False))
        scene = room.scenes[connection.scene]
        snapshot = self._encoder.snapshot(tick, room.settings.paused, connection, scene, seen)
        connection.send(snapshot)
        return len(snapshot)

    def view_for(self, entity: Entity, bit: int, tick: int) -> EntityView:
        relation = self._visibility.relation(entity, bit)
        return project_entity(entity, relation, self._room.settings, tick)

    def _forget(self, bit: int) -> None:
        """Drop all that was meant for the bit's last owner, who may have been a GM."""
        others = ~bit
        for entities in (self._entities, self._changed):
            for entity in entities.values():
                entity.known_to &= others
        for sent in self._sent.values():
            for each in sent:
                each.connections &= others
        for key in self._returned:
            self._returned[key] &= others
        news = self._news
        if news is not None:
            news.doors = [(mask & others, index, state) for mask, index, state in news.doors]
            news.scene_changed &= others
            news.paused_changed &= others

    def send_tick(self, tick: int, must_hear: int) -> None:
        """Send this tick's news. Those in `must_hear` get a delta even if it is empty."""
        uninformed = watchers = self._visibility.watchers
        if self._changed or self._looking_again:
            self._review_changes(tick)
        for entity in self._moved:
            seen_by = self._visibility.audience(entity, watchers)
            if seen_by != entity.known_to:
                self._announce(tick, entity, seen_by)
        news = self._news
        if news is not None:
            self._news = None
            uninformed &= ~self._send_news(tick, news)
            must_hear |= news.paused_changed
        must_hear &= uninformed
        if must_hear:
            delta = self._encoder.empty_delta(tick, self._room.settings.paused)
            self._send_with_positions(tick, must_hear, delta)
        if self._moved:
            self._send_with_positions(tick, uninformed & ~must_hear, b"")
            for entity in self._moved:
                entity.has_unsent_position = False
            self._moved.clear()

    def _review_changes(self, tick: int) -> None:
        watchers = self._visibility.watchers
        for entity in self._changed.values():
            self._announce(tick, entity, self._visibility.audience(entity, watchers))
        looking = self._looking_again & watchers
        for entity in self._looked_at:
            seen_by = self._visibility.audience(entity, watchers)
            if seen_by != entity.known_to:
                self._announce(tick, entity, seen_by)
        if looking:
            for entity in self._entities.values():
                if not entity.has_unsent_position:  # Those are reviewed next, for everyone.
                    seen_by = self._visibility.audience(entity, looking)
                    if seen_by != entity.known_to & looking:
                        self._announce(
                            tick, entity, entity.known_to & watchers & ~looking | seen_by
                        )
        self._changed.clear()
        self._looked_at.clear()
        self._returned.clear()
        self._looking_again = 0

    def _announce(self, tick: int, entity: Entity, seen_by: int) -> None:
        """Queue what brings every connection up to date with one entity."""
        key = entity.key
        if entity.known_to & ~seen_by:
            self._pending_news().removed.append((key, entity.known_to & ~seen_by))
        entity.known_to = remaining = seen_by
        sent: list[_Sent] = []
        while remaining:
            bit = remaining & -remaining
            group = self._visibility.related_alike(entity, bit, remaining)
            _add_to(sent, self.view_for(entity, bit, tick), group)
            remaining ^= group
        before = self._sent.pop(key, None)
        if sent:
            self._sent[key] = sent
        returned = self._returned.get(key, 0)
        for now in sent:
            due = now.connections
            if before is not None:
                for each in before:
                    if each.connections & due and each.view.says_the_same_as(now.view):
                        due &= ~each.connections
            # Telling a newcomer that it returned would tell them of a drag that they never saw.
            self._queue_upsert(key, now.view, due & returned, True)
            self._queue_upsert(key, now.view, due & ~returned, False)

    def _queue_upsert(self, key: bytes, view: EntityView, due: int, returned: bool) -> None:
        if due:
            self._pending_news().upserts.append(
                (key, due, self._encoder.entity(key, view, returned))
            )

    def _send_news(self, tick: int, news: _News) -> int:
        """Send deltas to those who have news, and return who they were."""
        # They go in order of id, because the order of the marks can depend on unseen entities.
        if len(news.upserts) > 1:
            news.upserts.sort()
        news.removed.sort()
        masks = news.masks()
        informed = 0
        for mask in masks:
            informed |= mask
        remaining = informed & self._visibility.watchers
        paused = self._room.settings.paused
        while remaining:
            bit, group = remaining & -remaining, remaining
            for mask in masks:
                group = same_side(bit, group, mask)
            self._send_with_positions(tick, group, news.encode(self._encoder, group, tick, paused))
            remaining ^= group
        return informed

    def _send_with_positions(self, tick: int, remaining: int, delta: bytes) -> None:
        while remaining:
            bit, group = remaining & -remaining, remaining
            rows: list[Position] = []
            for entity in self._moved:
                group = same_side(bit, group, entity.known_to)
                if entity.known_to & bit:
                    rows.append(entity)
            if rows:
                self._connections.send(group, delta + self._encoder.positions(tick, rows))
            elif len(delta):
                self._connections.send(group, delta)
            remaining ^= group
