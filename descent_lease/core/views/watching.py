"""Which scene a viewer is shown."""

from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.room import RoomState
from descent_lease.core.views.eyes import observes


def choose_scene(room: RoomState, viewer: str, gm: bool, wanted: str | None) -> str:
    """A player is shown only a scene where they own or observe an entity, or else the main one.

    The choice depends on nothing but those entities, so it cannot tell them whether any other
    scene exists.
    """
    if gm or len(room.scenes) == 1:
        return wanted if wanted is not None and wanted in room.scenes else MAIN_SCENE
    theirs = [
        spec for spec in room.entities() if observes(viewer, spec, room.settings.shared_sight)
    ]
    if wanted is not None and any(spec.scene == wanted for spec in theirs):
        return wanted
    # Entities that one document brought arrived together, and then the main scene comes first.
    arrivals = [(room.arrivals[spec.id], spec.scene == MAIN_SCENE, spec.scene) for spec in theirs]
    return max(arrivals)[2] if arrivals else MAIN_SCENE
