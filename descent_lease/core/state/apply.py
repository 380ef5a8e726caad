"""What each event does to a room.

A room is its latest checkpoint with the later events applied. Planning a change, running a room
and loading one all go through `apply`, so what players saw and what is read back cannot differ.
"""

from typing import assert_never

from descent_lease.core.state import events
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import RoomState, Settings


def apply(room: RoomState, event: events.Event) -> None:
    """Change the room in place. The event must have been planned against this very state."""
    room.seq += 1
    match event:
        case events.Moved():
            entities = room.scenes[event.scene].entities
            entities[event.entity] = entities[event.entity]._replace(x=event.x, y=event.y)
            room.versions[event.entity] = room.seq
        case events.EntityAdded() | events.EntityChanged():
            _put_entity(room, event.state)
        case events.EntityRemoved():
            del room.scenes[event.before.scene].entities[event.entity]
            del room.versions[event.entity], room.arrivals[event.entity]
        case events.WallAdded():
            room.scenes[event.scene].walls.insert(event.index, event.wall)
        case events.WallChanged():
            room.scenes[event.scene].walls.replace(event.index, event.wall)
        case events.WallRemoved():
            room.scenes[event.scene].walls.remove(event.index)
        case events.WallsReplaced():
            room.scenes[event.scene].walls = _contents(event).scenes[event.scene].walls.copy()
        case events.SettingsChanged():
            for key, value in event.changes.items():
                if key in Settings._fields:
                    room.settings = room.settings._replace(**{key: value})
                else:
                    setattr(room.main, key, value)
        case events.SceneChanged():
            for key, value in event.changes.items():
                setattr(room.scenes[event.scene], key, value)
        case events.SceneRemoved():
            for id in room.scenes.pop(event.scene).entities:
                del room.versions[id], room.arrivals[id]
        case events.PictureChanged():
            room.scenes[event.scene].picture = event.picture
        case events.Created() | events.Replaced() | events.SceneAdded():
            _load(room, _contents(event), whole=event.scene is None)
        case events.CheckedOut():
            _load(room, _contents(event), whole=True)
        case events.ViewerInvited() | events.ViewerRevoked() | events.Archived():
            pass  # These record what happened to the room's access, which is kept apart.
        case events.GroundChanged():
            pass  # Each player's explorer acts on this when it follows the timeline.
        case _:
            assert_never(event)


def _put_entity(room: RoomState, spec: EntitySpec) -> None:
    before = room.entity(spec.id)
    if before is None or before.scene != spec.scene:
        room.arrivals[spec.id] = room.seq
        if before is not None:
            del room.scenes[before.scene].entities[spec.id]
    room.scenes[spec.scene].entities[spec.id] = spec
    room.versions[spec.id] = room.seq


def _contents(event: events.BulkEvent) -> RoomState:
    if event.contents is None:
        raise ValueError(f"{event} cannot be replayed without its checkpoint")
    return event.contents


def _load(room: RoomState, contents: RoomState, whole: bool) -> None:
    """Put the scenes of `contents` in place of all the room's, or else of those with their ids."""
    replaced = [scene for id, scene in room.scenes.items() if whole or id in contents.scenes]
    gone = {id: spec for scene in replaced for id, spec in scene.entities.items()}
    loaded = {id: scene.copy() for id, scene in contents.scenes.items()}
    room.scenes = loaded if whole else room.scenes | loaded
    room.settings = contents.settings
    for spec in contents.entities():
        before = gone.pop(spec.id, None)
        if before != spec:
            room.versions[spec.id] = room.seq
        if spec.id in contents.arrivals:
            room.arrivals[spec.id] = contents.arrivals[spec.id]
        elif before is None or before.scene != spec.scene:
            room.arrivals[spec.id] = room.seq
    for id in gone:
        del room.versions[id], room.arrivals[id]
