"""The plan that reverses a step.

Each event is reversed, last first, if what it changed still has the value that it was given.
Anything else about the same entity or wall may have changed since.
"""

from collections.abc import Sequence
from typing import assert_never

from descent_lease.core.changes import entities, scenes, walls
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.data import differing
from descent_lease.core.errors import Conflict
from descent_lease.core.state import events
from descent_lease.core.state.entity import with_fields
from descent_lease.core.state.room import RoomState, room_settings
from descent_lease.core.state.scene import scene_settings
from descent_lease.core.state.wall import Wall


def undo_step(transaction: Transaction, step: int, its_events: Sequence[events.Event]) -> None:
    transaction.undoes = step
    for event in reversed(its_events):
        if not _reverse(transaction, event, step):
            what = f"entity {event.entity}" if isinstance(event, events.EntityEvent) else "the room"
            raise Conflict(f"{what} is no longer as step {step} left it", "seq")


def can_undo_moves(room: RoomState, moves: Sequence[events.Moved]) -> bool:
    last_of_each = {move.entity: move for move in moves}
    return all(_is_where_it_was_left(room, move) for move in last_of_each.values())


def _is_where_it_was_left(room: RoomState, move: events.Moved) -> bool:
    spec = room.entity(move.entity)
    return spec is not None and (spec.scene, spec.x, spec.y) == (move.scene, move.x, move.y)


def _reverse(transaction: Transaction, event: events.Event, step: int) -> bool:
    """Return False if what the event touched has changed since."""
    room = transaction.state
    match event:
        case events.Moved():
            if not _is_where_it_was_left(room, event):
                return False
            entities.update_entity(
                transaction, event.entity, {"x": event.from_x, "y": event.from_y}
            )
        case events.EntityAdded():
            if room.entity(event.entity) != event.state:
                return False
            entities.delete_entity(transaction, event.entity)
        case events.EntityChanged():
            spec = room.entity(event.entity)
            # A position means nothing apart from its scene, so the three are checked together.
            place = ("x", "y", "scene")
            keys = {*event.changed, *(() if set(place).isdisjoint(event.changed) else place)}
            if spec is None or any(getattr(spec, k) != getattr(event.state, k) for k in keys):
                return False
            spec = with_fields(spec, event.before)
            if spec.scene not in room.scenes:
                return False
            entities.put_entity(transaction, spec)
        case events.EntityRemoved():
            if room.entity(event.entity) is not None or event.before.scene not in room.scenes:
                return False
            entities.put_entity(transaction, event.before)
        case events.WallAdded() | events.WallChanged() | events.WallRemoved():
            return event.scene in room.scenes and _reverse_wall(transaction, event)
        case events.SettingsChanged():
            if differing(room_settings(room), event.changes):
                return False
            scenes.update_room(transaction, event.before)
        case events.SceneChanged():
            scene = room.scenes.get(event.scene)
            if scene is None or differing(scene_settings(scene), event.changes):
                return False
            scenes.update_scene(transaction, event.scene, event.before)
        case events.PictureChanged():
            if event.scene not in room.scenes or room.scenes[event.scene].picture != event.picture:
                return False
            scenes.change_picture(transaction, event.scene, event.before)
        case events.Created() | events.ViewerInvited() | events.ViewerRevoked() | events.Archived():
            raise Conflict(f"step {step} is {event.kind}, which cannot be undone", "seq")
        case events.GroundChanged():
            raise Conflict(f"step {step} changed what is explored: reveal or cover it again", "seq")
        case events.BulkEvent() | events.SceneRemoved():
            raise Conflict(
                f"step {step} is {event.kind}: check out event {step - 1} instead", "seq"
            )
        case _:
            assert_never(event)
    return True


def _reverse_wall(transaction: Transaction, event: events.WallEvent) -> bool:
    scene, stored = event.scene, transaction.state.scenes[event.scene].walls
    assert event.wall.id is not None
    index = stored.index_of(event.wall.id)
    if isinstance(event, events.WallRemoved):
        if index is None:
            walls.add_wall(transaction, scene, event.wall, event.index)
        return index is None
    if index is None:
        return False
    now = stored[index]
    if isinstance(event, events.WallChanged):
        fields = list(zip(event.before, event.wall, now, strict=True))
        if any(old != new and value != new for old, new, value in fields):
            return False
        restored = Wall._make(value if old == new else old for old, new, value in fields)
        walls.put_wall(transaction, scene, index, restored)
    elif now == event.wall:
        walls.delete_wall(transaction, scene, index)
    else:
        return False
    return True
