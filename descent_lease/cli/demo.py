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

_UPSTAIRS = (
    "The Lost pilgrim is a monster in disguise. Only the GM is sent its name and hit points."
)
_DOWNSTAIRS = """One floor down, it is dark, and each of these three sees a different creature.
Brann carries a torch, Sylva is an elf with darkvision, and Wren watches through a wisp.
The GM gets there by the list of scenes in the top bar.
"""


async def _prepare(node: "Node") -> None:
    """Make the room unless an earlier demo did, and print the links."""
    from descent_lease.core.changes.access import invite
    from descent_lease.core.changes.transaction import Transaction
    from descent_lease.tokens import Role, mint_token, room_link, verify_token

    def people(role: Role, viewers: dict[str, str]) -> list[tuple[Role, str, str]]:
        return [(role, name, viewer) for name, viewer in viewers.items()]

    upstairs = people("player", sample.PLAYERS)
    downstairs = people("player", sample.CELLAR_PLAYERS) + people("spectator", sample.SPECTATORS)

    def invite_everyone(transaction: Transaction) -> None:
        for role, name, viewer in upstairs + downstairs:
            invite(transaction, viewer, name, role, True, time.time())

    def link(role: Role, name: str, viewer: str) -> str:
        token = mint_token(node.secret, role=role, room=ROOM, viewer=viewer, name=name)
        label = name if role == "gm" else f"{role.title()} {name}"
        return f"{label}: {room_link(node.settings.public_url or node.url, ROOM, token)}\n"

    is_new = await node.create_room(ROOM, sample.GM, sample.dungeon().with_wall_ids())
    host = await node.rooms.loaded(ROOM)
    if is_new:
        gm = verify_token(node.secret, mint_token(node.secret, role="admin", viewer=sample.GM))
        await host.submit(gm, invite_everyone)
    state = "is ready" if is_new else "is as you left it"
    lines = [f"\nThe room '{ROOM}' {state}. Open two of these links side by side.\n"]
    lines += [link("gm", "GM", sample.GM), *(link(*person) for person in upstairs)]
    # A room that was kept from an earlier run may have no cellar.
    if sample.CELLAR in host.room.world.state.scenes:
        lines += [f"{_UPSTAIRS}\n", _DOWNSTAIRS, *(link(*person) for person in downstairs)]
    typer.echo("\n".join([*lines, "Ctrl+C stops the server."]))


def command(
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    data: Data = DEFAULT_DATA,
    public_url: PublicUrl = None,
    log_level: LogLevel = "info",
) -> None:
    """Serve a sample dungeon, and print a link for the GM, each player and a spectator."""
    from descent_lease.server.logs import configure_logging
    from descent_lease.server.run import serve
    from descent_lease.server.settings import Settings

    configure_logging(log_level)
    serve(Settings(host, port, data, public_url=public_url), _prepare)
