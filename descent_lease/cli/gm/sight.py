"""Fog, darkness, fixed lights and shared sight."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from descent_lease.cli.gm.desk import Desk, Switch, desk_of
from descent_lease.core.errors import NotFound
from descent_lease.core.ids import MAIN_SCENE

if TYPE_CHECKING:
    from descent_lease.client.shapes import Light


def fog(context: typer.Context, switch: Switch) -> None:
    """With fog off, players see every entity that is not hidden."""
    _switch(desk_of(context), "fog", switch, f"Fog is {switch}.")


def dark(context: typer.Context, switch: Switch) -> None:
    """In the dark, players see only what is lit or within darkvision."""
    _switch(desk_of(context), "dark", switch, f"Darkness is {switch}.")


def shared_sight(context: typer.Context, switch: Switch) -> None:
    """Let every player and spectator see through the whole party's eyes."""
    desk = desk_of(context)
    desk.done(desk.room.update(shared_sight=switch == "on"), f"Shared sight is {switch}.")


def lights(context: typer.Context) -> None:
    """List the fixed lights. One that is carried is its entity's `light`."""
    desk = desk_of(context)
    found = _read_lights(desk)
    rows = ((desk.place(each["x"], each["y"]), desk.length(each["radius"])) for each in found)
    desk.table(found, ("at", "radius"), rows, "The scene has no fixed lights.")


def add_light(context: typer.Context, x: float, y: float, radius: float) -> None:
    """Fix a light at X Y."""
    desk = desk_of(context)
    at = desk.spot(x, y)
    light: Light = {"x": at[0], "y": at[1], "radius": desk.to_raw(radius)}
    seq = _change_lights(desk, lambda before: [*before, light])
    desk.done(seq, f"Added a light at {desk.place(*at)}.", light=light)


def remove_light(context: typer.Context, x: float, y: float) -> None:
    """Remove the fixed lights that `lights` shows at X Y."""
    desk = desk_of(context)
    place = desk.place(desk.to_raw(x), desk.to_raw(y))

    def without(before: list["Light"]) -> list["Light"]:
        kept = [each for each in before if desk.place(each["x"], each["y"]) != place]
        if kept == before:
            raise NotFound(f"there is no fixed light at {place}")
        return kept

    desk.done(_change_lights(desk, without), f"Removed the light at {place}.")


def _switch(desk: Desk, key: str, switch: str, message: str) -> None:
    # Hosts expect a change to the main scene's fog as a change of the room's settings.
    is_main = desk.scene == MAIN_SCENE
    change = {"op": "update_room"} if is_main else {"op": "update_scene", "id": desk.scene}
    desk.done(desk.commit([{**change, "set": {key: switch == "on"}}]), message)


def _read_lights(desk: Desk) -> list["Light"]:
    for scene in desk.room.scenes():
        if scene["id"] == desk.scene:
            return scene["lights"]
    raise NotFound(f"no scene {desk.scene}")


def _change_lights(desk: Desk, change: Callable[[list["Light"]], list["Light"]]) -> int:
    """The list is written whole, so the write holds only if nothing happened since the read."""
    from descent_lease.client import Batch, retry_if_changed

    def attempt() -> int:
        seq = desk.room.latest_seq()
        batch = Batch().update_scene(desk.scene, lights=change(_read_lights(desk)))
        return desk.commit(batch, if_seq=seq)

    return retry_if_changed(attempt)


COMMANDS = (fog, dark, lights, add_light, remove_light, shared_sight)
