"""`descent-lease token`."""

from typing import Annotated, Literal
from uuid import UUID

import typer

from descent_lease.cli.options import DEFAULT_DATA, Data, option


def command(
    role: Annotated[
        Literal["spectator", "player", "gm", "admin", "monitor"],
        option("role", "What the holder may do."),
    ],
    room: Annotated[
        str | None, option("room", "The room's id; an admin or monitor has none.")
    ] = None,
    viewer: Annotated[UUID | None, option("viewer", "Who it is; a new person if absent.")] = None,
    name: Annotated[str, option("name", "Shown to those who watch their drags.")] = "",
    lifetime: Annotated[
        int | None, option("lifetime", "Seconds it lasts; 30 days if absent.", min=1)
    ] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Print a token, signed with the server's secret."""
    from descent_lease.tokens import DEFAULT_TTL_SECONDS, load_secret, mint_token

    secret, seconds = load_secret(data), lifetime or DEFAULT_TTL_SECONDS
    typer.echo(mint_token(secret, role=role, room=room, viewer=viewer, name=name, ttl=seconds))
