"""Revealing and covering the map."""

from typing import Annotated

import typer

from descent_lease.cli.gm.desk import Desk, desk_of
from descent_lease.core.errors import Invalid

Corners = Annotated[
    list[float] | None,
    typer.Argument(metavar="[X Y]...", help="Two opposite corners, or each corner of a polygon."),
]
# These are not read from the environment, where a leftover one could give a whole map away.
Whole = Annotated[bool, typer.Option("--all", help="The whole scene.")]
Viewers = Annotated[
    list[str] | None, typer.Option("--for", metavar="VIEWER", help="Only for this viewer.")
]


def reveal_ground(
    context: typer.Context, corners: Corners = None, whole: Whole = False, viewers: Viewers = None
) -> None:
    """Show players part of the map, but not the creatures on it."""
    desk = desk_of(context)
    seq = desk.room.reveal(_area(desk, corners, whole), _ids(desk, viewers), desk.scene)
    desk.done(seq, f"Revealed the ground for {', '.join(viewers or ['everyone'])}.")


def cover_ground(
    context: typer.Context, corners: Corners = None, whole: Whole = False, viewers: Viewers = None
) -> None:
    """Make players forget part of the map. What is in their sight stays."""
    desk = desk_of(context)
    seq = desk.room.cover(_area(desk, corners, whole), _ids(desk, viewers), desk.scene)
    desk.done(seq, f"Covered the ground for {', '.join(viewers or ['everyone'])}.")


def _ids(desk: Desk, viewers: list[str] | None) -> list[str] | None:
    return [desk.viewer(name)["id"] for name in viewers] if viewers else None


def _area(desk: Desk, numbers: list[float] | None, whole: bool) -> list[tuple[int, int]] | None:
    if whole and not numbers:
        return None
    if whole or not numbers or len(numbers) < 4 or len(numbers) % 2:
        raise Invalid("give either two or more corners, each as X Y, or --all")
    points = [desk.spot(x, y) for x, y in zip(numbers[::2], numbers[1::2], strict=True)]
    if len(points) > 2:
        return points
    (left, top), (right, bottom) = points
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


COMMANDS = (reveal_ground, cover_ground)
