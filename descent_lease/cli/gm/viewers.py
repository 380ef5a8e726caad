"""Who may join, and what they see."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from descent_lease.cli.gm.desk import SHORT_ID, Desk, ViewerName, desk_of, label
from descent_lease.cli.gm.entities import show_entities
from descent_lease.cli.options import option
from descent_lease.core.errors import Conflict

if TYPE_CHECKING:
    from descent_lease.client.shapes import Invitation

Days = Annotated[int, option("days", "How long the link works.", min=1)]

_DAY_SECONDS = 24 * 3600


def viewers(context: typer.Context) -> None:
    """List who is invited and who is connected."""
    desk = desk_of(context)
    rows = (
        (v["id"][:SHORT_ID], v["name"], v["role"], v["connections"], "revoked" * v["revoked"])
        for v in desk.viewers
    )
    headings = ("id", "name", "role", "connections", "flags")
    desk.table(desk.viewers, headings, rows, "Nobody is invited or connected.")


def invite(
    context: typer.Context,
    name: str,
    role: Annotated[Literal["player", "gm", "spectator"], typer.Argument()] = "player",
    days: Days = 30,
) -> None:
    """Print a link for a new player, another GM, or a spectator, who can only watch."""
    desk = desk_of(context)
    if any(viewer["name"].casefold() == name.casefold() for viewer in desk.viewers):
        raise Conflict(f"there is already a {name!r}: `link` prints a new link for them")
    _print_link(desk, desk.room.invite(name, role=role, ttl=days * _DAY_SECONDS))


def link(context: typer.Context, name: ViewerName, days: Days = 30) -> None:
    """Print a new link for a viewer, even a revoked one. They keep their role and entities."""
    desk = desk_of(context)
    viewer = desk.viewer(name)
    if viewer.get("role") == "admin":
        raise Conflict(f"{label(viewer)} is an admin, and a link would give them another role")
    # The server keeps an invited viewer's name and role. One whose token a host minted gets
    # those that `viewers` shows, as the server would otherwise take a spectator for a player.
    seen = {} if viewer.get("invited") else viewer
    invitation = desk.room.invite(
        seen.get("name") or None,
        role=seen.get("role"),
        viewer=viewer["id"],
        ttl=days * _DAY_SECONDS,
    )
    _print_link(desk, invitation)


def revoke(context: typer.Context, name: ViewerName) -> None:
    """Disconnect a viewer, and void every link that they have."""
    desk = desk_of(context)
    viewer = desk.viewer(name)
    desk.done(desk.room.revoke(viewer["id"]), f"Revoked {label(viewer)}.", viewer=viewer["id"])


def view(context: typer.Context, name: ViewerName) -> None:
    """List what a player sees now."""
    desk = desk_of(context)
    viewer = desk.viewer(name)
    seen = desk.room.view(viewer["id"], desk.chosen_scene)
    show_entities(desk, seen, f"{label(viewer)} sees nothing.")


def _print_link(desk: Desk, invitation: "Invitation") -> None:
    desk.say(invitation, f"{label(invitation)} ({invitation['role']}): {invitation['link']}")


COMMANDS = (viewers, invite, link, revoke, view)
