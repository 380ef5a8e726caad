"""Walls and doors, which go by their index."""

from typing import Annotated, Any, Literal

import typer

from descent_lease.cli.gm.desk import Desk, Named, desk_of
from descent_lease.core.errors import NotFound

Index = Annotated[int, typer.Argument(min=0, help="From `walls` or `doors`.")]
_KEYS = "sight, move, door, secret, one_way, clear_within or clear_beyond."
_DISTANCES = ("clear_within", "clear_beyond")


def walls(context: typer.Context) -> None:
    """List the walls, doors included."""
    _show(desk_of(context), doors_only=False)


def doors(context: typer.Context) -> None:
    """List the doors."""
    _show(desk_of(context), doors_only=True)


def door(
    context: typer.Context,
    index: Index,
    state: Annotated[Literal["open", "closed", "locked"], typer.Argument()],
) -> None:
    """Set a door to open, closed or locked."""
    desk = desk_of(context)
    if _wall(desk, index)["door"] is None:
        raise NotFound(f"wall {index} is not a door; `wall {index} door={state}` makes it one")
    desk.done(desk.room.update_wall(index, door=state), f"Door {index} is {state}.", index=index)


def wall(
    context: typer.Context,
    index: Index,
    pairs: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help=_KEYS)],
) -> None:
    """Change a wall, such as: wall 12 secret=false"""
    desk = desk_of(context)
    seq = desk.room.update_wall(index, **desk.read_pairs(pairs, lengths=_DISTANCES))
    desk.done(seq, f"Changed wall {index}.", index=index)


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
    ends = {"a": desk.spot(ax, ay), "b": desk.spot(bx, by)}
    existing = desk.document["walls"]
    seq = desk.room.put_walls([*existing, ends | desk.read_pairs(pairs or [], lengths=_DISTANCES)])
    desk.done(seq, f"Added wall {len(existing)}.", index=len(existing))


def delete_wall(context: typer.Context, index: Index) -> None:
    """Remove a wall. Those after it move down one index."""
    desk = desk_of(context)
    doomed = _wall(desk, index)
    seq = desk.room.put_walls([kept for kept in desk.document["walls"] if kept is not doomed])
    desk.done(seq, f"Deleted wall {index}.", index=index)


def _wall(desk: Desk, index: int) -> Named:
    every: list[Named] = desk.document["walls"]
    if index >= len(every):
        raise NotFound(f"there is no wall {index}; the room has {len(every)}, counted from 0")
    return every[index]


def _show(desk: Desk, doors_only: bool) -> None:
    every = enumerate(desk.document["walls"])
    listed = [{"index": index} | item for index, item in every if item["door"] or not doors_only]
    rows = (
        (w["index"], desk.place(*w["a"]), desk.place(*w["b"]), w["door"] or "", _traits(desk, w))
        for w in listed
    )
    empty = f"The room has no {'doors' if doors_only else 'walls'}."
    desk.table(listed, ("index", "from", "to", "door", "traits"), rows, empty)


def _traits(desk: Desk, item: dict[str, Any]) -> str:
    """How it differs from a plain wall, as `wall` takes it."""
    plain = {"sight": "block", "move": True, "secret": False, "one_way": None}
    traits = {key: str(item[key]).lower() for key in plain if item.get(key) != plain[key]}
    traits |= {key: desk.length(item[key]) for key in _DISTANCES if key in item}
    return " ".join(f"{key}={value}" for key, value in traits.items())


COMMANDS = (walls, doors, door, wall, add_wall, delete_wall)
