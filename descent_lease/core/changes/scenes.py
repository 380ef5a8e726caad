"""Plans for the room's settings, for its scenes, and for the room as a whole."""

from collections.abc import Collection
from dataclasses import replace

from descent_lease.core import limits
from descent_lease.core.changes.transaction import Transaction, find_scene
from descent_lease.core.changes.walls import check_wall_count
from descent_lease.core.data import Json, differing
from descent_lease.core.errors import Conflict, TooLarge
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state import events
from descent_lease.core.state.room import RULES_OF_PLAY, RoomState, Settings, room_settings
from descent_lease.core.state.scene import Scene, scene_settings


def update_room(transaction: Transaction, fields: Json) -> None:
    current = room_settings(transaction.state)
    if changes := differing(current, fields):
        transaction.add(events.SettingsChanged(changes, {key: current[key] for key in changes}))


def update_scene(transaction: Transaction, id: str, fields: Json) -> None:
    current = scene_settings(find_scene(transaction.state, id, "id"))
    if changes := differing(current, fields):
        transaction.add(events.SceneChanged(id, changes, {key: current[key] for key in changes}))


def change_picture(transaction: Transaction, id: str, picture: str | None) -> None:
    before = find_scene(transaction.state, id).picture
    if picture != before:
        transaction.add(events.PictureChanged(id, picture, before))


def change_ground(transaction: Transaction, change: events.GroundChanged) -> None:
    find_scene(transaction.state, change.scene)
    transaction.add(change)


def put_scene(transaction: Transaction, id: str, scene: Scene) -> None:
    """Add a scene, or replace one's settings and walls while its entities and picture stay."""
    old = transaction.state.scenes.get(id)
    if old is not None:
        scene = replace(scene, entities=old.entities, picture=old.picture)
    load_scene(transaction, id, scene, transaction.state.settings)


def load_scene(transaction: Transaction, id: str, scene: Scene, settings: Settings) -> None:
    kind = events.Replaced if id in transaction.state.scenes else events.SceneAdded
    contents = RoomState({id: scene.copy()}, settings)
    transaction.add(kind(scene.name, len(scene.walls), len(scene.entities), id, contents=contents))
    _check_size(transaction.state)


def _check_size(room: RoomState) -> None:
    if len(room.scenes) > limits.MAX_SCENES:
        raise TooLarge(f"a room holds at most {limits.MAX_SCENES} scenes")
    if room.count_entities() > limits.MAX_ENTITIES:
        raise TooLarge(f"a room holds at most {limits.MAX_ENTITIES} entities")
    check_wall_count(room)


def delete_scene(transaction: Transaction, id: str) -> None:
    scene = find_scene(transaction.state, id, None)
    if id == MAIN_SCENE:
        raise Conflict("the main scene cannot be deleted")
    if owned := next((spec for spec in scene.entities.values() if spec.owners), None):
        raise Conflict(f"entity {owned.id} has an owner: send it to another scene first")
    transaction.add(events.SceneRemoved(id, scene.name))


def creation(contents: RoomState) -> events.Created:
    """The first event of a room."""
    counts = contents.count_walls(), contents.count_entities()
    return events.Created(contents.settings.name, *counts, contents=contents)


def replace_room(
    transaction: Transaction, contents: RoomState, stated: Collection[str], keep_pictures: bool
) -> None:
    """`stated` has the keys that the document gave. Other rules of play stay as they are."""
    room = transaction.state
    contents = _with_rules_of_play(contents, room, stated)
    if keep_pictures:
        for id in contents.scenes.keys() & room.scenes.keys():
            contents.scenes[id].picture = room.scenes[id].picture
    counts = contents.count_walls(), contents.count_entities()
    transaction.add(events.Replaced(contents.settings.name, *counts, contents=contents))


def check_out(transaction: Transaction, past: RoomState) -> None:
    contents = _with_rules_of_play(past, transaction.state, ())
    transaction.add(events.CheckedOut(past.seq, contents=contents))


def _with_rules_of_play(contents: RoomState, room: RoomState, stated: Collection[str]) -> RoomState:
    kept = {key: getattr(room.settings, key) for key in RULES_OF_PLAY if key not in stated}
    contents = contents.copy()
    contents.settings = contents.settings._replace(**kept)
    return contents
