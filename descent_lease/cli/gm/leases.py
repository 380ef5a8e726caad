"""Who holds what, overriding them, and moves under review."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from descent_lease.cli.gm.desk import Desk, EntityName, Named, desk_of, label
from descent_lease.cli.gm.rooms import Switch
from descent_lease.core.errors import Conflict, Invalid

if TYPE_CHECKING:
    from descent_lease.client import LeaseInfo

MaybeCoordinate = Annotated[float | None, typer.Argument()]


def leases(context: typer.Context) -> None:
    """List who holds what, and the moves that await review."""
    desk = desk_of(context)
    held = desk.room.leases()
    rows = (
        (
            desk.entity_name(lease["entity"]),
            lease["holder_name"] or desk.viewer_name(lease["holder"]),
            lease["state"],
            desk.place(lease["x"], lease["y"]),
            _route(desk, lease.get("trail", [])),
        )
        for lease in held
    )
    desk.table(held, ("entity", "holder", "state", "at", "route"), rows, "Nothing is held.")


def watch(context: typer.Context) -> None:
    """Show the leases live, until Ctrl-C."""
    from descent_lease.cli.gm import live

    live.watch(desk_of(context))


def release(context: typer.Context, name: EntityName) -> None:
    """End the lease on an entity, which goes back to where it was picked up."""
    desk = desk_of(context)
    entity = desk.entity(name)
    desk.done(desk.room.end_lease(entity["id"]), f"Released {label(entity)}.", entity=entity["id"])


def take(
    context: typer.Context, name: EntityName, x: MaybeCoordinate = None, y: MaybeCoordinate = None
) -> None:
    """Take an entity by force, and drop it at X Y or else hold it until Ctrl-C."""
    from descent_lease.cli.gm import live

    desk = desk_of(context)
    live.take(desk, desk.entity(name), _spot(desk, x, y))


def review(context: typer.Context, switch: Switch) -> None:
    """With review on, players' moves wait for `approve` or `refuse`."""
    desk = desk_of(context)
    desk.done(desk.room.update(review=switch == "on"), f"Review is {switch}.")


def approve(
    context: typer.Context, name: EntityName, x: MaybeCoordinate = None, y: MaybeCoordinate = None
) -> None:
    """Commit a move under review; with X Y, only if it still ends there."""
    desk = desk_of(context)
    entity, expected = desk.entity(name), _spot(desk, x, y)
    move = _move_under_review(desk, entity)
    end = desk.place(move["x"], move["y"])
    if expected and desk.place(*expected) != end:
        raise Conflict(f"the move now ends at {end}")
    seq = desk.room.approve(entity["id"], move["x"], move["y"])
    message = f"Approved: {label(entity)} is at {end}."
    desk.done(seq, message, entity=entity["id"], x=move["x"], y=move["y"])


def refuse(context: typer.Context, name: EntityName) -> None:
    """Send back a move under review."""
    desk = desk_of(context)
    entity = desk.entity(name)
    move = _move_under_review(desk, entity)
    seq = desk.room.refuse(entity["id"], move["x"], move["y"])
    desk.done(seq, f"Refused: {label(entity)} goes back.", entity=entity["id"])


def _move_under_review(desk: Desk, entity: Named) -> "LeaseInfo":
    for lease in desk.room.leases():
        if lease["entity"] == entity["id"] and lease["state"] == "review":
            return lease
    raise Conflict(f"{label(entity)!r} has no move under review")


def _spot(desk: Desk, x: float | None, y: float | None) -> tuple[int, int] | None:
    if x is None:
        return None
    if y is None:
        raise Invalid("give both X and Y, or neither")
    return desk.spot(x, y)


def _route(desk: Desk, trail: list[list[int]]) -> str:
    if not trail:
        return ""
    walked = round(sum(map(math.dist, trail, trail[1:])))
    return f"{desk.length(walked)} from {desk.place(*trail[0])}"


COMMANDS = (leases, watch, release, take, review, approve, refuse)
