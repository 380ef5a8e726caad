"""`descent-lease demo`."""

import time
from typing import TYPE_CHECKING

import typer

from descent_lease.cli.options import DEFAULT_DATA, DEFAULT_HOST, DEFAULT_PORT, Data
from descent_lease.cli.serve import Host, LogLevel, Port, PublicUrl
from descent_lease.maps import sample

if TYPE_CHECKING:
    from descent_lease.server.node import Node

ROOM = "demo"


async def _prepare(node: "Node") -> None:
    """Make the room unless an earlier demo did, and print the links."""
    from descent_lease.core.changes.access import invite
    from descent_lease.core.changes.transaction import Transaction
    from descent_lease.tokens import Role, mint_token, room_link, verify_token

    def invite_players(transaction: Transaction) -> None:
        for name, viewer in sample.PLAYERS.items():
            invite(transaction, viewer, name, "player", True, time.time())

    is_new = await node.create_room(ROOM, sample.GM, sample.dungeon().with_wall_ids())
    if is_new:
        gm = verify_token(node.secret, mint_token(node.secret, role="admin", viewer=sample.GM))
        await (await node.rooms.loaded(ROOM)).submit(gm, invite_players)
    people: list[tuple[str, Role, str]] = [("GM", "gm", sample.GM)]
    people += [(name, "player", viewer) for name, viewer in sample.PLAYERS.items()]
    state = "is ready" if is_new else "is as you left it"
    lines = [f"\nThe room '{ROOM}' {state}. Open two of these links side by side.\n"]
    for name, role, viewer in people:
        token = mint_token(node.secret, role=role, room=ROOM, viewer=viewer, name=name)
        label = name if role == "gm" else f"Player {name}"
        lines.append(f"{label}: {room_link(node.settings.public_url or node.url, ROOM, token)}\n")
    typer.echo("\n".join([*lines, "Ctrl+C stops the server."]))


def command(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    data: Data = DEFAULT_DATA,
    public_url: PublicUrl = None,
    log_level: LogLevel = "info",
) -> None:
    """Serve a sample dungeon, and print a link for the GM and for each player."""
    from descent_lease.server.logs import configure_logging
    from descent_lease.server.run import serve
    from descent_lease.server.settings import Settings

    configure_logging(log_level)
    serve(Settings(host, port, data, public_url=public_url), _prepare)
