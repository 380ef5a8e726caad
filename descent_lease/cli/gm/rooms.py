"""The room as a whole."""

import json
from pathlib import Path
from typing import Annotated

import typer

from descent_lease.cli.gm.desk import desk_of

Confirmation = Annotated[str, typer.Argument(metavar="ROOM", help="The room's id, spelt out.")]


def rooms(context: typer.Context) -> None:
    """List the server's rooms (admin)."""
    desk = desk_of(context)
    found = list(desk.api.rooms())
    rows = ((r["id"], r["name"], r["seq"], "archived" if r["archived"] else "open") for r in found)
    desk.table(found, ("room", "name", "events", "state"), rows, "There are no rooms.")


def status(context: typer.Context) -> None:
    """Show the room's settings and what is in it."""
    desk = desk_of(context)
    room, seq = desk.room.get_with_seq()
    desk.document = room
    # With --scene, the map's own keys are that scene's.
    shown = {**room, **desk.scenes[desk.scene], "name": room["name"], "scene": desk.scene}
    counts = {
        "scenes": len(desk.scenes),
        "walls": len(shown["walls"]),
        "entities": len(desk.entities),
    }
    switches = ("paused", "review", "fog", "dark", "shared_sight")
    desk.say(
        {"room": desk.room.id, **shown, **counts, "seq": seq},
        f"{room['name']} ({desk.room.id})" if room["name"] else desk.room.id,
        f"size: {desk.size(shown)}",
        *(f"{key.replace('_', ' ')}: {'yes' if shown[key] else 'no'}" for key in switches),
        f"turn: {desk.turn_in_words(room['turn'])}",
        *(f"{key}: {count}" for key, count in (counts | {"events": seq}).items()),
    )


def pause(context: typer.Context) -> None:
    """Stop players from moving anything."""
    desk = desk_of(context)
    desk.done(desk.room.update(paused=True), "Paused.")


def resume(context: typer.Context) -> None:
    """Let players move again."""
    desk = desk_of(context)
    desk.done(desk.room.update(paused=False), "Resumed.")


def title(context: typer.Context, name: str) -> None:
    """Rename the room."""
    desk = desk_of(context)
    desk.done(desk.room.update(name=name), f"The room is now {name}.")


def picture(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="PNG, JPEG or WebP.", exists=True, dir_okay=False)],
) -> None:
    """Stretch a picture over the map."""
    desk = desk_of(context)
    desk.done(desk.room.put_picture(file, desk.chosen_scene), "The picture is up.")


def remove_picture(context: typer.Context) -> None:
    """Take the picture off the map."""
    desk = desk_of(context)
    desk.done(desk.room.delete_picture(desk.chosen_scene), "The picture is gone.")


def export(context: typer.Context) -> None:
    """Print the room, pictures included, as a file that `import` reads."""
    print(json.dumps(desk_of(context).room.export()))


def archive(context: typer.Context, room: Confirmation) -> None:
    """Close a room for good; it stays readable (admin)."""
    desk = desk_of(context)
    desk.done(desk.api.room(room).archive(), f"Archived {room}.")


def erase(context: typer.Context, room: Confirmation) -> None:
    """Delete a room with its timeline. This cannot be undone (admin)."""
    desk = desk_of(context)
    desk.api.room(room).delete()
    desk.say({"room": room}, f"Erased {room}.")


COMMANDS = (
    rooms,
    status,
    pause,
    resume,
    title,
    picture,
    remove_picture,
    export,
    archive,
    erase,
)
