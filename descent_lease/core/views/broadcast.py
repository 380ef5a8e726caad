"""What each connection is told on the tick: the difference from what it was last sent.

Changes only leave marks. On the tick the gate turns each mark into an audience, and
connections that are due the same things share one encoding and get it in one write.
"""

from typing import final

from descent_lease.core.codes import DOOR_STATES
from descent_lease.core.connections import Connection, Connections
from descent_lease.core.messages import Position
from descent_lease.core.model import IN_REVIEW, Entity
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.encoder import EncodedEntity, Encoder
from descent_lease.core.views.sight import Gate


def _appearance(entity: Entity) -> object:
    """Everything that an upsert would say, but for the deadline."""
    lease = entity.lease
    if lease is None:
        return entity.spec
    return (entity.spec, entity.x, entity.y, lease.connection.key, lease.state == IN_REVIEW)


class _Change:
    """An entity that changed in this tick, and how it last appeared to whom.

    There is more than one appearance when someone joined between two changes.
    """

    def __init__(self, entity: Entity) -> None:
        self.entity = entity
        self.before: list[tuple[int, object]] = []
        self.recorded = 0
        self.returned = False

    def out_of_date(self) -> int:
        now = _appearance(self.entity)
        mask = 0
        for connections, appearance in self.before:
            if appearance != now:
                mask |= connections
        return mask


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


def _alike(connection: int, group: int, mask: int) -> int:
    """Keep those in the group who are in the mask exactly if the connection is."""
    return group & mask if mask & connection else group & ~mask


@final
class Feed:
    def __init__(
        self, encoder: Encoder, connections: Connections, gate: Gate, paused: bool
    ) -> None:
        self._gate = gate
        self.entities: dict[bytes, Entity] = {}
        self.paused = paused
        self._encoder = encoder
        self._connections = connections
        self._moved: list[Entity] = []
        self._changes: dict[bytes, _Change] = {}
        self._news: _News | None = None
        self._looking_again = 0  # the connections whose eyes, or the walls, changed

    # Marks

    def moved(self, entity: Entity) -> None:
        if not entity.has_unsent_row:
            entity.has_unsent_row = True
            self._moved.append(entity)

    def about_to_change(self, entity: Entity) -> None:
        change = self._changes.get(entity.key)
        if change is None:
            change = self._changes[entity.key] = _Change(entity)
        connections = entity.known_to & ~change.recorded
        if connections:
            # With a row unsent, where they last saw it is not where it is now.
            change.before.append(
                (connections, None if entity.has_unsent_row else _appearance(entity))
            )
            change.recorded |= connections

    def lease_ending(self, entity: Entity, returned: bool) -> None:
        self.about_to_change(entity)
        self._changes[entity.key].returned = returned
        if entity.has_unsent_row:
            entity.has_unsent_row = False
            self._moved.remove(entity)

    def placed(self, entity: Entity) -> None:
        """It has a new committed position, so it has not simply gone back."""
        self._changes[entity.key].returned = False

    def just_deleted(self, key: bytes) -> Entity | None:
        """An entity deleted in this tick, which connections still believe is there."""
        change = self._changes.get(key)
        return None if change is None else change.entity

    def look_again(self, connections: int) -> None:
        self._looking_again |= connections

    def scene_changed(self, connections: int) -> None:
        self._pending_news().scene_changed |= connections

    def door_changed(self, connections: int, index: int, wall: Wall) -> None:
        self._pending_news().doors.append((connections, index, DOOR_STATES.index(wall.door)))

    def set_paused(self, paused: bool) -> None:
        self.paused = paused
        self._pending_news().paused_changed = self._connections.everyone

    def start_over(self, gate: Gate, paused: bool) -> None:
        """Forget every entity and mark. Each connection must be sent a snapshot next."""
        self._gate = gate
        self.paused = paused
        self.entities.clear()
        self._changes.clear()
        self._news = None

    def _pending_news(self) -> _News:
        if self._news is None:
            self._news = _News()
        return self._news

    # Sending

    def send_snapshot(self, connection: Connection, scene: Scene, tick: int) -> int:
        """Start this connection afresh, and return the snapshot's size."""
        others = ~connection.bit
        for change in self._changes.values():
            change.entity.known_to &= others
            change.recorded &= others
            change.before = [
                (connections & others, appearance) for connections, appearance in change.before
            ]
        news = self._news
        if news is not None:  # it may be meant for the bit's last owner, who may have been a GM
            news.doors = [
                (connections & others, index, state) for connections, index, state in news.doors
            ]
            news.scene_changed &= others
            news.paused_changed &= others
        seen: list[EncodedEntity] = []
        for entity in self.entities.values():
            entity.known_to &= others
            if self._gate.audience(entity, connection.bit):
                entity.known_to |= connection.bit
                seen.append(self._encoder.entity(tick, entity, False))
        snapshot = self._encoder.snapshot(tick, connection, scene, seen)
        connection.send(snapshot)
        return len(snapshot)

    def send_tick(self, tick: int, must_hear: int) -> None:
        """Send this tick's news. Those in `must_hear` get a delta even if it is empty."""
        everyone = self._connections.everyone
        if self._changes or self._looking_again:
            self._review_changes(tick)
        for entity in self._moved:
            seen_by = self._gate.audience(entity, everyone)
            if seen_by != entity.known_to:
                self._announce(tick, entity, seen_by, 0, False)
        news = self._news
        if news is not None:
            self._news = None
            informed = self._send_news(tick, news)
            everyone &= ~informed
            must_hear |= news.paused_changed
        must_hear &= everyone
        if must_hear:
            self._send_with_rows(tick, must_hear, self._encoder.empty_delta(tick, self.paused))
        if self._moved:
            self._send_with_rows(tick, everyone & ~must_hear, b"")
            for entity in self._moved:
                entity.has_unsent_row = False
            self._moved.clear()

    def _review_changes(self, tick: int) -> None:
        everyone = self._connections.everyone
        for change in self._changes.values():
            seen_by = self._gate.audience(change.entity, everyone)
            self._announce(tick, change.entity, seen_by, change.out_of_date(), change.returned)
        looking = self._looking_again & everyone
        if looking:
            for entity in self.entities.values():
                if not entity.has_unsent_row:  # those are reviewed next, for everyone
                    seen_by = entity.known_to & ~looking | self._gate.audience(entity, looking)
                    if seen_by != entity.known_to:
                        self._announce(tick, entity, seen_by, 0, False)
        self._changes.clear()
        self._looking_again = 0

    def _announce(
        self, tick: int, entity: Entity, seen_by: int, out_of_date: int, returned: bool
    ) -> None:
        known_to = entity.known_to
        entity.known_to = seen_by
        appears, goes = seen_by & ~known_to, known_to & ~seen_by
        updates = seen_by & known_to & out_of_date
        if goes:
            self._pending_news().removed.append((entity.key, goes))
        # Telling a newcomer that it returned would tell them of a drag that they never saw.
        if returned and updates:
            state = self._encoder.entity(tick, entity, True)
            self._pending_news().upserts.append((entity.key, updates, state))
            updates = 0
        if appears | updates:
            state = self._encoder.entity(tick, entity, False)
            self._pending_news().upserts.append((entity.key, appears | updates, state))

    def _send_news(self, tick: int, news: _News) -> int:
        """Send deltas to those who have news, and return who they were."""
        # By id, because the order of the marks can depend on entities that a player cannot see.
        if len(news.upserts) > 1:
            news.upserts.sort()
        news.removed.sort()
        masks = news.masks()
        informed = 0
        for mask in masks:
            informed |= mask
        remaining = informed & self._connections.everyone
        while remaining:
            connection, group = remaining & -remaining, remaining
            for mask in masks:
                group = _alike(connection, group, mask)
            self._send_with_rows(tick, group, news.encode(self._encoder, group, tick, self.paused))
            remaining ^= group
        return informed

    def _send_with_rows(self, tick: int, remaining: int, delta: bytes) -> None:
        while remaining:
            connection, group = remaining & -remaining, remaining
            rows: list[Position] = []
            for entity in self._moved:
                group = _alike(connection, group, entity.known_to)
                if entity.known_to & connection:
                    rows.append(entity)
            if rows:
                self._connections.send(group, delta + self._encoder.positions(tick, rows))
            elif len(delta):
                self._connections.send(group, delta)
            remaining ^= group
