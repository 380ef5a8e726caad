"""Adding, changing and removing entities."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any
from uuid import uuid4

import typer

from descent_lease.cli.gm.desk import SHORT_ID, Desk, EntityName, Named, desk_of, label

EntityNames = Annotated[list[str], typer.Argument(metavar="ENTITY...", help="Names or ids.")]
_KEYS = "name, size, sight, shared, hidden, locked, data, or owners (viewers, with commas between)."


def entities(context: typer.Context) -> None:
    """List the entities, at their stored positions."""
    desk = desk_of(context)
    show_entities(desk, desk.document["entities"], "The room has no entities.")


def add(
    context: typer.Context,
    name: str,
    x: float,
    y: float,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help=_KEYS)] = None,
) -> None:
    """Add an entity, such as: add Ghoul 6.5 2.5 hidden=true"""
    desk = desk_of(context)
    id, at = str(uuid4()), desk.spot(x, y)
    fields: dict[str, Any] = {"name": name, "x": at[0], "y": at[1]}
    seq = desk.room.put_entity(id, **fields | _fields(desk, pairs or []))
    desk.done(seq, f"Added {name} ({id[:SHORT_ID]}) at {desk.place(*at)}.", entity=id)


def move(context: typer.Context, name: EntityName, x: float, y: float) -> None:
    """Put an entity at X Y, whatever its lease, its lock or the walls."""
    desk = desk_of(context)
    at = desk.spot(x, y)
    _change(desk, [name], f"Moved {{}} to {desk.place(*at)}.", x=at[0], y=at[1])


def edit(
    context: typer.Context,
    name: EntityName,
    pairs: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help=_KEYS)],
) -> None:
    """Change an entity, such as: edit Ghoul size=2 sight=12"""
    desk = desk_of(context)
    _change(desk, [name], "Changed {}.", **_fields(desk, pairs))


def assign(
    context: typer.Context,
    name: EntityName,
    owners: Annotated[list[str] | None, typer.Argument(metavar="[VIEWER]...")] = None,
) -> None:
    """Make these viewers, or nobody, the entity's owners."""
    desk = desk_of(context)
    ids = [desk.viewer(owner)["id"] for owner in owners or []]
    _change(desk, [name], "Assigned {}." if ids else "Nobody owns {}.", owners=ids)


def lock(context: typer.Context, names: EntityNames) -> None:
    """Let nobody pick these up."""
    _change(desk_of(context), names, "Locked {}.", locked=True)


def unlock(context: typer.Context, names: EntityNames) -> None:
    """Let these be picked up again."""
    _change(desk_of(context), names, "Unlocked {}.", locked=False)


def hide(context: typer.Context, names: EntityNames) -> None:
    """Hide these from all players but their owners."""
    _change(desk_of(context), names, "Hid {}.", hidden=True)


def reveal(context: typer.Context, names: EntityNames) -> None:
    """Let players see these, when they are in sight."""
    _change(desk_of(context), names, "Revealed {}.", hidden=False)


def delete(context: typer.Context, names: EntityNames) -> None:
    """Remove entities. `checkout` can bring them back."""
    desk = desk_of(context)
    _apply(desk, names, "Deleted {}.", desk.room.delete_entity)


def show_entities(desk: Desk, listed: Sequence[Named], empty: str) -> None:
    rows = (
        (
            entity["id"][:SHORT_ID],
            entity["name"],
            desk.place(entity["x"], entity["y"]),
            ", ".join(map(desk.viewer_name, entity["owners"])),
            " ".join(flag for flag in ("shared", "hidden", "locked") if entity[flag]),
        )
        for entity in sorted(listed, key=lambda entity: entity["name"].casefold())
    )
    desk.table(listed, ("id", "name", "at", "owners", "flags"), rows, empty)


def _change(desk: Desk, names: list[str], message: str, /, **fields: Any) -> None:
    _apply(desk, names, message, lambda id: desk.room.update_entity(id, **fields))


def _apply(desk: Desk, names: list[str], message: str, change: Callable[[str], int]) -> None:
    # Every name is resolved first, so that one mistake changes nothing.
    chosen = {entity["id"]: label(entity) for entity in map(desk.entity, names)}
    seq = max([change(id) for id in chosen])
    desk.done(seq, message.format(", ".join(chosen.values())), entities=list(chosen))


def _fields(desk: Desk, pairs: list[str]) -> dict[str, Any]:
    fields = desk.read_pairs(pairs, text=("name", "owners"), lengths=("x", "y", "size", "sight"))
    if "owners" in fields:
        owners = filter(None, map(str.strip, fields["owners"].split(",")))
        fields["owners"] = [desk.viewer(owner)["id"] for owner in owners]
    return fields


COMMANDS = (entities, add, move, edit, assign, lock, unlock, hide, reveal, delete)
