"""The room as a whole."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from descent_lease.cli.gm.desk import desk_of

Switch = Annotated[Literal["on", "off"], typer.Argument(metavar="on|off")]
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
    counts = {"walls": len(room["walls"]), "entities": len(room["entities"])}
    desk.say(
        {"room": desk.room.id, **room, **counts, "seq": seq},
        f"{room['name']} ({desk.room.id})" if room["name"] else desk.room.id,
        f"size: {desk.length(room['width'])} by {desk.length(room['height'])}",
        *(f"{key}: {'yes' if room[key] else 'no'}" for key in ("paused", "review", "fog")),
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


def fog(context: typer.Context, switch: Switch) -> None:
    """With fog off, players see every entity that is not hidden."""
    desk = desk_of(context)
    desk.done(desk.room.update(fog=switch == "on"), f"Fog is {switch}.")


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
    desk.done(desk.room.put_picture(file), "The picture is up.")


def remove_picture(context: typer.Context) -> None:
    """Take the picture off the map."""
    desk = desk_of(context)
    desk.done(desk.room.delete_picture(), "The picture is gone.")


def export(context: typer.Context) -> None:
    """Print the room, picture included, as a file that `import` reads."""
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
    fog,
    title,
    picture,
    remove_picture,
    export,
    archive,
    erase,
)
