"""Who holds what, overriding them, turns, and moves under review."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from descent_lease.cli.gm.desk import Desk, EntityName, Named, Switch, desk_of, label
from descent_lease.core.errors import Conflict, Invalid

if TYPE_CHECKING:
    from descent_lease.client import LeaseInfo

MaybeCoordinate = Annotated[float | None, typer.Argument()]
Message = Annotated[str, typer.Option("--message", help="Something to tell the player.")]
StopAt = Annotated[
    tuple[float, float] | None,
    typer.Option("--stop-at", metavar="X Y", help="Let it go only this far along its route."),
]


def leases(context: typer.Context) -> None:
    """List who holds what, and the moves that await review."""
    desk = desk_of(context)
    held = [each for each in desk.room.leases() if desk.chosen_scene in (None, each["scene"])]
    rows = (
        (
            desk.entity_name(lease["entity"]),
            lease["holder_name"] or desk.viewer_name(lease["holder"]),
            lease["state"],
            desk.place(lease["x"], lease["y"]),
            _route(desk, lease.get("path", [])),
        )
        for lease in held
    )
    desk.table(held, ("entity", "holder", "state", "at", "route"), rows, "Nothing is held.")


def watch(context: typer.Context) -> None:
    """Show one scene's leases live, until Ctrl-C."""
    from descent_lease.cli.gm import live

    live.watch(desk_of(context))


def release(context: typer.Context, name: EntityName, message: Message = "") -> None:
    """End the lease on an entity, which goes back to where it was picked up."""
    desk = desk_of(context)
    entity = desk.entity(name)
    seq = desk.room.end_lease(entity["id"], message=message)
    desk.done(seq, f"Released {label(entity)}.", entity=entity["id"])


def take(
    context: typer.Context, name: EntityName, x: MaybeCoordinate = None, y: MaybeCoordinate = None
) -> None:
    """Take an entity by force, and drop it at X Y or else hold it until Ctrl-C."""
    from descent_lease.cli.gm import live

    desk = desk_of(context)
    entity = desk.entity(name)
    live.take(desk, entity, _spot(desk, entity, x, y))


def turn(
    context: typer.Context,
    names: Annotated[list[str] | None, typer.Argument(metavar="[ENTITY...|nobody|off]")] = None,
) -> None:
    """Let players move only these entities. With none, show whose turn it is."""
    desk = desk_of(context)
    if not names:
        ids = desk.document["turn"]
        return desk.say({"turn": ids}, f"Turn: {desk.turn_in_words(ids)}.")
    if names == ["off"]:
        ids = None
    elif names == ["nobody"]:
        ids = []
    else:
        ids = list(dict.fromkeys(desk.entity(name)["id"] for name in names))
    desk.done(desk.room.set_turn(ids), f"Turn: {desk.turn_in_words(ids)}.", turn=ids)


def review(context: typer.Context, switch: Switch) -> None:
    """With review on, players' moves wait for `approve` or `refuse`."""
    desk = desk_of(context)
    desk.done(desk.room.update(review=switch == "on"), f"Review is {switch}.")


def approve(
    context: typer.Context,
    name: EntityName,
    x: MaybeCoordinate = None,
    y: MaybeCoordinate = None,
    stop_at: StopAt = None,
    message: Message = "",
) -> None:
    """Commit a move under review, with its group; with X Y, only if it still ends there."""
    desk = desk_of(context)
    entity = desk.entity(name)
    expected, move = _spot(desk, entity, x, y), _move_under_review(desk, entity)
    end = move["x"], move["y"]
    if expected and desk.place(*expected) != desk.place(*end):
        raise Conflict(f"the move now ends at {desk.place(*end)}")
    stop = desk.spot(*stop_at, entity["scene"]) if stop_at else None
    # X Y name a move that the GM saw earlier. With no id, the server checks that it is this one.
    id = None if expected else move["id"]
    try:
        seq = desk.room.approve(entity["id"], *end, id=id, stop_at=stop, message=message)
    except Conflict as refusal:
        if expected and refusal.field == "id":
            advice = "look at `leases` again, and approve it without X Y"
            raise Conflict(f"an earlier move ended on the same spot: {advice}") from None
        raise
    at = stop or end
    told = f"Approved: {label(entity)} is at {desk.place(*at)}."
    desk.done(seq, told, entity=entity["id"], x=at[0], y=at[1])


def refuse(context: typer.Context, name: EntityName, message: Message = "") -> None:
    """Send back a move under review, with its group."""
    desk = desk_of(context)
    entity = desk.entity(name)
    move = _move_under_review(desk, entity)
    seq = desk.room.refuse(entity["id"], id=move["id"], message=message)
    desk.done(seq, f"Refused: {label(entity)} goes back.", entity=entity["id"])


def _move_under_review(desk: Desk, entity: Named) -> "LeaseInfo":
    for lease in desk.room.leases():
        if lease["entity"] == entity["id"] and lease["state"] == "review":
            return lease
    raise Conflict(f"{label(entity)!r} has no move under review")


def _spot(desk: Desk, entity: Named, x: float | None, y: float | None) -> tuple[int, int] | None:
    if x is None:
        return None
    if y is None:
        raise Invalid("give both X and Y, or neither")
    return desk.spot(x, y, entity["scene"])


def _route(desk: Desk, path: list[list[int]]) -> str:
    if not path:
        return ""
    walked = round(sum(map(math.dist, path, path[1:])))
    corners = "".join(f" via {desk.place(*corner)}" for corner in path[1:-1])
    return f"{desk.length(walked)} from {desk.place(*path[0])}{corners}"


COMMANDS = (leases, watch, release, take, turn, review, approve, refuse)
