"""Adding, changing and removing entities."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any
from uuid import uuid4

import typer

from descent_lease.cli.gm.desk import SHORT_ID, Desk, EntityName, Named, desk_of, label
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import DATA_KEYS

EntityNames = Annotated[list[str], typer.Argument(metavar="ENTITY...", help="Names or ids.")]
_KEYS = (
    "name, alias, size, sight, light, darkvision, shared, hidden, locked; owners, observers or "
    "visible_to (viewers, with commas between); data, owner_data or gm_data, whole or as in "
    "gm_data.hp=7."
)
_VIEWER_KEYS = ("owners", "observers", "visible_to")
_LENGTHS = ("x", "y", "size", "sight", "light", "darkvision")


def entities(context: typer.Context) -> None:
    """List the entities, at their stored positions."""
    desk = desk_of(context)
    show_entities(desk, desk.entities, "There are no entities.")


def add(
    context: typer.Context,
    name: str,
    x: float,
    y: float,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help=_KEYS)] = None,
) -> None:
    """Add an entity, such as: add Ghoul 6.5 2.5 hidden=true"""
    desk = desk_of(context)
    fields, patch = _read_keys(desk, pairs or [])
    scene = fields.get("scene", desk.scene)
    id, at = str(uuid4()), desk.spot(x, y, scene)
    entity = {"name": name, "x": at[0], "y": at[1], "scene": scene} | fields
    seq = desk.commit([{"op": "put_entity", "id": id, "entity": entity}, *_merging(id, patch)])
    desk.done(seq, f"Added {name} ({id[:SHORT_ID]}) at {desk.place(*at)}.", entity=id)


def move(context: typer.Context, name: EntityName, x: float, y: float) -> None:
    """Put an entity at X Y, whatever its lease, its lock or the walls."""
    desk = desk_of(context)
    scene = desk.entity(name)["scene"]
    at = desk.spot(x, y, scene)
    _change(desk, [name], f"Moved {{}} to {desk.place(*at)}.", x=at[0], y=at[1], scene=scene)


def edit(
    context: typer.Context,
    name: EntityName,
    pairs: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help=_KEYS)],
) -> None:
    """Change an entity, such as: edit Ghoul size=2 gm_data.hp=7"""
    desk = desk_of(context)
    fields, patch = _read_keys(desk, pairs)
    _apply(desk, [name], "Changed {}.", lambda id: _setting(id, fields) + _merging(id, patch))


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
    _apply(desk, names, "Deleted {}.", lambda id: [{"op": "delete_entity", "id": id}])


def show_entities(desk: Desk, listed: Sequence[Named], empty: str) -> None:
    with_scenes = any(entity["scene"] != MAIN_SCENE for entity in listed)
    rows = (
        (
            entity["id"][:SHORT_ID],
            entity["name"],
            *[entity["scene"]] * with_scenes,
            desk.place(entity["x"], entity["y"]),
            ", ".join(map(desk.viewer_name, entity["owners"])),
            _flags(desk, entity),
        )
        for entity in sorted(listed, key=lambda each: (each["scene"], each["name"].casefold()))
    )
    headings = ("id", "name", *["scene"] * with_scenes, "at", "owners", "flags")
    desk.table(listed, headings, rows, empty)


def _flags(desk: Desk, entity: Named) -> str:
    flags = [flag for flag in ("shared", "hidden", "locked") if entity[flag]]
    flags += [f"{key}={desk.length(entity[key])}" for key in ("light", "darkvision") if entity[key]]
    for key in ("observers", "visible_to"):
        if entity[key]:
            flags.append(f"{key}={','.join(map(desk.viewer_name, entity[key]))}")
    if entity["alias"] is not None:
        flags.append(f"alias={entity['alias']!r}")
    return " ".join(flags)


def _change(desk: Desk, names: list[str], message: str, /, **fields: Any) -> None:
    _apply(desk, names, message, lambda id: _setting(id, fields))


def _apply(
    desk: Desk, names: list[str], message: str, changes: Callable[[str], list[Json]]
) -> None:
    """Change all these entities in one step, so that one mistake changes nothing."""
    chosen = {entity["id"]: label(entity) for entity in map(desk.entity, names)}
    seq = desk.commit(change for id in chosen for change in changes(id))
    desk.done(seq, message.format(", ".join(chosen.values())), entities=list(chosen))


def _setting(id: str, fields: Json) -> list[Json]:
    return [{"op": "update_entity", "id": id, "set": fields}] if fields else []


def _merging(id: str, patch: Json) -> list[Json]:
    return [{"op": "update_entity", "id": id, "merge": patch}] if patch else []


def _read_keys(desk: Desk, pairs: list[str]) -> tuple[Json, Json]:
    """Return the keys to replace, and a merge patch of those with dots, such as gm_data.hp."""
    text = ("name", "alias", "scene", *_VIEWER_KEYS)
    fields: Json = {}
    patch: Json = {}
    for key, value in desk.read_pairs(pairs, text, _LENGTHS).items():
        if "." in key:
            _put_at_path(patch, key, value)
        elif key in _VIEWER_KEYS:
            names = filter(None, map(str.strip, value.split(",")))
            fields[key] = [desk.viewer(name)["id"] for name in names]
        elif key == "scene":
            fields[key] = desk.find_scene(value)
        else:
            fields[key] = None if (key, value) == ("alias", "null") else value
    return fields, patch


def _put_at_path(patch: Json, key: str, value: object) -> None:
    *parents, last = key.split(".")
    if parents[0] not in DATA_KEYS:
        raise Invalid(f"only {', '.join(DATA_KEYS)} have keys inside them", key)
    for parent in parents:
        patch = patch.setdefault(parent, {})
        if not isinstance(patch, dict):
            raise Invalid(f"{parent} is also given a value of its own", key)
    patch[last] = value


COMMANDS = (entities, add, move, edit, assign, lock, unlock, hide, reveal, delete)
