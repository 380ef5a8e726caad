"""`descent-lease import`: load a map file into a running server."""

import json
from pathlib import Path
from typing import Annotated

import typer

from descent_lease.cli.options import DEFAULT_DATA, Data, RoomId, fail, option
from descent_lease.cli.remote import JsonFlag, ServerUrl, TokenOption, find_access, printable

File = Annotated[
    Path,
    typer.Argument(
        help="A Universal VTT, Foundry scene or room file.", exists=True, dir_okay=False
    ),
]
Level = Annotated[str | None, option("level", "Which floor of a map that has several.")]


def command(
    file: File,
    room: RoomId,
    level: Level = None,
    url: ServerUrl = None,
    token: TokenOption = None,
    data: Data = DEFAULT_DATA,
    as_json: JsonFlag = False,
) -> None:
    """Load a map, with its picture, into a running server, and print the GM's link."""
    from descent_lease.client import Api, Unreachable, stable_id

    access = find_access(url, token, data)
    with Api(access.url, access.token) as api:
        table = api.room(room)
        try:
            report = table.import_map(file, level=level)
        except Unreachable as error:
            fail(f"{error.cause}. Start one with `descent-lease serve`, or give --url")
        # The same GM each time, so that importing again does not add to the room's viewers.
        link = table.invite("GM", role="gm", viewer=stable_id("descent-lease", "gm", room))["link"]
    if as_json:
        return print(json.dumps({"room": room, **report, "link": link}))
    for title, lines in (("Imported", report["imported"]), ("Left out", report["left_out"])):
        if lines:
            print(f"{title}:", *(f"  {printable(line)}" for line in lines), sep="\n")
    print(f"GM link: {link}")
