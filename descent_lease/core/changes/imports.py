"""The plan that brings a file's scenes into a room."""

from collections.abc import Collection
from dataclasses import replace
from uuid import UUID, uuid5

from descent_lease.core import limits
from descent_lease.core.changes.scenes import load_scene, replace_room
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.errors import TooLarge
from descent_lease.core.ids import MAIN_SCENE, unused_scene_id
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.core.state.scene import Scene


def import_file(
    transaction: Transaction,
    file: RoomState,
    stated: Collection[str] | None,
    scene: str | None,
    add: bool,
) -> list[str]:
    """Return the ids that the file's scenes were given.

    `stated` has the keys of a room file, and is None for a map. The file's main scene becomes
    `scene`. With no `scene`, a room file replaces the whole room, and a map replaces all that is
    in the main scene. With `add`, nothing is replaced, and an id that is taken gets a number.
    """
    is_whole = scene is None and not add
    if is_whole and stated is not None:
        replace_room(transaction, file, stated, keep_pictures=False)
        return list(file.scenes)
    room = transaction.state
    settings = room.settings
    # A room that took its name from the old map must not keep that name over the new one.
    if is_whole and (file.settings.name or settings.name == room.main.name):
        settings = settings._replace(name=file.settings.name)
    ids = []
    for id, each in _renamed(file, scene).items():
        if add:
            id = unused_scene_id(id, transaction.state.scenes)
        _import_scene(transaction, id, each, settings, not (is_whole and id == MAIN_SCENE))
        ids.append(id)
    return ids


def as_new_room(file: RoomState, scene: str | None) -> tuple[RoomState, list[str]]:
    """The room that a file makes by itself, and the ids that its scenes have there."""
    scenes = {
        id: replace(each, entities={key: e._replace(scene=id) for key, e in each.entities.items()})
        for id, each in _renamed(file, scene).items()
    }
    if MAIN_SCENE in scenes:
        return RoomState(scenes, file.settings), list(scenes)
    if len(scenes) >= limits.MAX_SCENES:
        raise TooLarge(f"a room holds at most {limits.MAX_SCENES} scenes")
    return RoomState({MAIN_SCENE: Scene(file.main.width, file.main.height)} | scenes), list(scenes)


def _renamed(file: RoomState, scene: str | None) -> dict[str, Scene]:
    """A file's further scenes are named after its main one, so `crypt` gets a `crypt-cellar`."""
    if scene is None or scene == MAIN_SCENE:
        return file.scenes
    renamed = RoomState({scene: file.main})
    for id, each in file.scenes.items():
        if id != MAIN_SCENE:
            renamed.scenes[unused_scene_id(f"{scene}-{id}"[:64], renamed.scenes)] = each
    return renamed.scenes


def _import_scene(
    transaction: Transaction, id: str, scene: Scene, settings: Settings, keep_owned: bool
) -> None:
    room = transaction.state
    there = room.scenes[id].entities if id in room.scenes else {}
    entities = {key: spec for key, spec in there.items() if keep_owned and spec.owners}
    elsewhere = room.versions.keys() - there.keys()
    for spec in scene.entities.values():
        key = spec.id
        # One file can be imported as two scenes, and then the second needs entities of its own.
        while key in elsewhere:
            key = str(uuid5(UUID(key), id))
        entities.setdefault(key, spec._replace(id=key, scene=id))
    load_scene(transaction, id, replace(scene, entities=entities), settings)
