"""Walls and doors, which go by their index or id. A change always names the id."""

from typing import Annotated, Any, Literal

import typer

from descent_lease.cli.gm.desk import SHORT_ID, Desk, Named, desk_of
from descent_lease.core.errors import Invalid, NotFound
from descent_lease.core.limits import MAX_WALLS

WallName = Annotated[
    str, typer.Argument(metavar="WALL", help="An index, or an id or its start, from `walls`.")
]
_KEYS = "sight, move, door, secret, one_way, clear_within or clear_beyond."
_DISTANCES = ("clear_within", "clear_beyond")
# Anything longer is the start of an id, which may be all digits too.
_INDEX_DIGITS = len(str(MAX_WALLS - 1))


def walls(context: typer.Context) -> None:
    """List the walls, doors included."""
    _show(desk_of(context), doors_only=False)


def doors(context: typer.Context) -> None:
    """List the doors."""
    _show(desk_of(context), doors_only=True)


def door(
    context: typer.Context,
    name: WallName,
    state: Annotated[Literal["open", "closed", "locked"], typer.Argument()],
) -> None:
    """Set a door to open, closed or locked."""
    desk = desk_of(context)
    found = _wall(desk, name)
    if found["door"] is None:
        raise NotFound(f"wall {name} is not a door; `wall {name} door={state}` makes it one")
    seq = desk.room.update_wall(found["id"], scene=found["scene"], door=state)
    _done(desk, seq, f"Door {{}} is {state}.", found)


def wall(
    context: typer.Context,
    name: WallName,
    pairs: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help=_KEYS)],
) -> None:
    """Change a wall, such as: wall 12 secret=false"""
    desk = desk_of(context)
    found = _wall(desk, name)
    seq = desk.room.update_wall(found["id"], scene=found["scene"], **_read_keys(desk, pairs))
    _done(desk, seq, "Changed wall {}.", found)


def add_wall(
    context: typer.Context,
    ax: float,
    ay: float,
    bx: float,
    by: float,
    pairs: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help=_KEYS)] = None,
) -> None:
    """Add a wall from AX AY to BX BY."""
    desk = desk_of(context)
    ends: dict[str, Any] = {"a": desk.spot(ax, ay), "b": desk.spot(bx, by)}
    added = desk.room.add_wall(scene=desk.scene, **ends | _read_keys(desk, pairs or []))
    _done(desk, added["seq"], "Added wall {}.", added)


def delete_wall(context: typer.Context, name: WallName) -> None:
    """Remove a wall. Those after it move down one index, and keep their ids."""
    desk = desk_of(context)
    found = _wall(desk, name)
    _done(desk, desk.room.delete_wall(found["id"], scene=found["scene"]), "Deleted wall {}.", found)


def _done(desk: Desk, seq: int | None, message: str, item: Named) -> None:
    desk.done(seq, message.format(item["index"]), index=item["index"], id=item["id"])


def _read_keys(desk: Desk, pairs: list[str]) -> dict[str, Any]:
    fields = desk.read_pairs(pairs, lengths=_DISTANCES)
    if "scene" in fields:
        raise Invalid("not a key of a wall; use --scene", "scene")
    return fields


def _listed(desk: Desk, scene: str) -> list[dict[str, Any]]:
    every = enumerate(desk.scenes[scene]["walls"])
    return [{"index": index, "scene": scene} | item for index, item in every]


def _wall(desk: Desk, name: str) -> Named:
    if name.isdecimal() and len(name) <= _INDEX_DIGITS:
        every = _listed(desk, desk.scene)
        if int(name) >= len(every):
            raise NotFound(f"there is no wall {name}; the scene has {len(every)}, counted from 0")
        return every[int(name)]
    scenes = [desk.chosen_scene] if desk.chosen_scene else desk.scenes
    among = [item | {"name": ""} for scene in scenes for item in _listed(desk, scene)]
    if found := desk.match(name, among, "walls"):
        return found
    raise NotFound(f"there is no wall {name}")


def _show(desk: Desk, doors_only: bool) -> None:
    listed = [item for item in _listed(desk, desk.scene) if item["door"] or not doors_only]
    rows = (
        (
            item["index"],
            item["id"][:SHORT_ID],
            desk.place(*item["a"]),
            desk.place(*item["b"]),
            item["door"] or "",
            _traits(desk, item),
        )
        for item in listed
    )
    empty = f"The scene has no {'doors' if doors_only else 'walls'}."
    desk.table(listed, ("index", "id", "from", "to", "door", "traits"), rows, empty)


def _traits(desk: Desk, item: dict[str, Any]) -> str:
    """How it differs from a plain wall, as `wall` takes it."""
    plain = {"sight": "block", "move": True, "secret": False, "one_way": None}
    traits = {key: str(item[key]).lower() for key in plain if item.get(key) != plain[key]}
    traits |= {key: desk.length(item[key]) for key in _DISTANCES if key in item}
    return " ".join(f"{key}={value}" for key, value in traits.items())


COMMANDS = (walls, doors, door, wall, add_wall, delete_wall)
