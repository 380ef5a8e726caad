"""A running room's state, and what follows from each stored step.

After a step has been applied to the stored state, the scenes that are in use catch up with it,
the leases that the rules no longer allow are ended, and each connection is moved to the scene
that it should now watch.
"""

from collections.abc import Sequence
from typing import Final, final

from descent_lease.core import codes
from descent_lease.core.connections import Connection, Connections
from descent_lease.core.counters import Counters
from descent_lease.core.ids import key_of
from descent_lease.core.leases.lease import Lease
from descent_lease.core.leases.rules import State, check_keep
from descent_lease.core.leases.table import LeaseTable
from descent_lease.core.limits import TICK_HZ, UNLOAD_SECONDS
from descent_lease.core.state.apply import apply
from descent_lease.core.state.events import (
    CheckedOut,
    EntityEvent,
    Event,
    GroundChanged,
    Loaded,
    Moved,
)
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.viewer import Viewer, is_refused
from descent_lease.core.views.encoder import Encoder
from descent_lease.core.views.scene import LiveScene
from descent_lease.core.views.watching import choose_scene

REVOKED_CAUSE: Final = "token revoked"


@final
class World:
    def __init__(
        self,
        state: RoomState,
        viewers: dict[str, Viewer],
        tick: int,
        encoder: Encoder,
        counters: Counters,
    ) -> None:
        self.tick = tick
        self.leases = LeaseTable(encoder, counters)
        self.connections = Connections()
        # Only the scenes that are in use are here, so the others cost no time and little memory.
        self._live: dict[str, LiveScene] = {}
        self._ticking: list[LiveScene] = []
        self.state = state
        self.viewers = viewers
        # Most steps are moves, which change only the maps of those who see from that entity. So
        # there is one event number for all maps, and a later one for each of those viewers.
        self._every_map_seq = state.seq
        self._own_map_seqs: dict[str, int] = {}
        self.snapshot_bytes = 0  # This is the size of the largest snapshot sent.
        self._encoder = encoder

    # Scenes

    def scene(self, id: str) -> LiveScene:
        """The scene in use with that id. It is built from the stored one if need be."""
        scene = self._live.get(id)
        if scene is None:
            scene = self._live[id] = LiveScene(id, self.state, self.connections, self._encoder)
            self._ticking.append(scene)
        scene.last_used = self.tick
        return scene

    def watched_by(self, connection: Connection) -> LiveScene:
        return self._live[connection.scene]

    def maps_on_show(self) -> list[tuple[LiveScene, str]]:
        """The players who have fetched the map of a scene and are still watching it."""
        return [
            (scene, viewer)
            for scene in self._ticking
            for viewer in scene.maps_shown
            if scene.visibility.is_watched_by(viewer)
        ]

    def next_tick(self) -> None:
        self.tick = tick = self.tick + 1
        must_hear = self.leases.expire(tick)
        if tick % TICK_HZ == 0:
            must_hear = self.connections.everyone
            self._unload_unused_scenes()
        for scene in self._ticking:
            scene.broadcaster.send_tick(tick, must_hear)

    def _unload_unused_scenes(self) -> None:
        for scene in self._ticking:
            if scene.visibility.watchers or scene.lease_count:
                scene.last_used = self.tick
            elif self.tick - scene.last_used > UNLOAD_SECONDS * TICK_HZ:
                self._unload(scene)

    def _unload(self, scene: LiveScene) -> None:
        del self._live[scene.id]
        # This makes a new list, because the caller may be looping over the old one.
        self._ticking = list(self._live.values())

    # Connections

    def join(self, connection: Connection) -> None:
        self.connections.add(connection)
        self._watch(connection, self._scene_for(connection))

    def leave(self, connection: Connection) -> None:
        """Its leases run on, so that the viewer can take them back."""
        if connection.bit:
            self.watched_by(connection).visibility.remove(connection)
            self.connections.remove(connection)
            self.leases.holders_changed()

    def _scene_for(self, connection: Connection) -> str:
        return choose_scene(self.state, connection.viewer, connection.gm, connection.wanted_scene)

    def _watch(self, connection: Connection, scene: str) -> None:
        size = self.scene(scene).watch(connection, self.tick)
        self.snapshot_bytes = max(self.snapshot_bytes, size)

    def _is_refused(self, connection: Connection) -> bool:
        return is_refused(self.viewers, connection.viewer, connection.role, connection.issued_at)

    def update_viewers(self, viewers: Sequence[Viewer]) -> None:
        """Take stored changes of access, and put out those whose tokens they refuse."""
        for viewer in viewers:
            self.viewers[viewer.id] = viewer
        refused = [lease for lease in self.leases.all() if self._is_refused(lease.holder)]
        self.leases.revoke(dict.fromkeys(refused, codes.CAUSE_ACCESS_REVOKED))
        for connection in self.connections.all():
            if self._is_refused(connection):
                self.leave(connection)
                connection.close(codes.CLOSE_FORBIDDEN, REVOKED_CAUSE)

    # Steps

    def apply(self, events: Sequence[Event]) -> None:
        """Apply stored events, and bring the scenes, leases and connections into line."""
        was_paused = self.state.settings.paused
        for event in events:
            apply(self.state, event)
        ids = [event.entity for event in events if isinstance(event, EntityEvent)]
        for event in events:
            self._note_maps_changed_by(event)
        if all(isinstance(event, Moved) for event in events):
            # This is nearly every step, and it can affect nothing but the entities that it names.
            for scene in self._ticking:
                scene.follow_entities(ids)
            self._check_leases([self.leases.get(key_of(id)) for id in ids], was_paused)
            return
        replaced = [scene for scene in self._ticking if self._was_replaced(scene, events)]
        for scene in replaced:
            self._unload(scene)
        for scene in self._ticking:
            scene.follow_settings()
            scene.follow_walls()
            scene.follow_entities(ids)
        for event in events:
            if isinstance(event, GroundChanged) and event.scene in self._live:
                self._live[event.scene].follow_ground(event.viewers)
        ended = [lease for lease in self.leases.all() if lease.scene in replaced]
        self.leases.revoke(dict.fromkeys(ended, codes.CAUSE_SCENE))
        self._check_leases(self.leases.all(), was_paused)
        self._move_connections({scene.id for scene in replaced})

    def _note_maps_changed_by(self, event: Event) -> None:
        state = self.state
        spec = state.entity(event.entity) if isinstance(event, Moved) else None
        if spec is None or spec.light or (spec.owners and state.settings.shared_sight):
            self._every_map_seq = state.seq
            self._own_map_seqs.clear()
        else:
            for viewer in spec.owners + spec.observers:
                self._own_map_seqs[viewer] = state.seq

    def map_seq_of(self, viewer: str) -> int:
        """No later event can have changed this player's map."""
        return self._own_map_seqs.get(viewer, self._every_map_seq)

    def _was_replaced(self, scene: LiveScene, events: Sequence[Event]) -> bool:
        """Whether those who watch it must start again from a snapshot."""
        stored = self.state.scenes.get(scene.id)
        if stored is None or stored.width != scene.width or stored.height != scene.height:
            return True
        for event in events:
            if isinstance(event, CheckedOut):
                return True
            if isinstance(event, Loaded) and (event.scene is None or event.scene == scene.id):
                return True
        return False

    def _check_leases(self, leases: Sequence[Lease | None], was_paused: bool) -> None:
        causes: dict[Lease, int] = {}
        for lease in leases:
            # A lease that is saving is this step's own, and the caller finishes it next.
            if lease is not None and lease.state is not State.SAVING:
                before = lease.granted_spec
                now, settings = self.state.entity(before.id), self.state.settings
                cause = check_keep(lease.holder, lease.state, before, now, settings, was_paused)
                if cause is not None:
                    causes[lease] = cause
        self.leases.revoke(causes)

    def _move_connections(self, replaced: set[str]) -> None:
        """A player stays in a scene for as long as they own or observe an entity there."""
        chosen: dict[tuple[str, bool, str | None], str] = {}
        for connection in self.connections.all():
            scene = connection.scene
            stays = scene not in replaced
            if stays and (
                connection.gm or self._live[scene].visibility.has_eyes(connection.viewer)
            ):
                continue
            who = connection.viewer, connection.gm, connection.wanted_scene
            if who not in chosen:
                chosen[who] = self._scene_for(connection)
            if stays and chosen[who] == scene:
                continue
            if stays:
                held = [lease for lease in self.leases.all() if lease.holder is connection]
                self.leases.revoke(dict.fromkeys(held, codes.CAUSE_SCENE))
                self._live[scene].visibility.remove(connection)
            self._watch(connection, chosen[who])
