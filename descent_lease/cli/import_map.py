"""`descent-lease import`: load a map file into a running server."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from descent_lease.cli.map_options import Every, File, Level, check_file, naming_the_options
from descent_lease.cli.options import DEFAULT_DATA, Data, RoomId, fail
from descent_lease.cli.remote import (
    Access,
    JsonFlag,
    ServerUrl,
    TokenOption,
    find_access,
    printable,
)
from descent_lease.core.errors import NotFound
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.limits import ROOM_ID_PATTERN
from descent_lease.maps.names import scene_id_for

if TYPE_CHECKING:
    from descent_lease.client import RoomApi

# These two have no variables: one left set for another command could aim a replacement.
SceneId = Annotated[
    str | None, typer.Option("--scene", help="The scene's id.", show_default="the file's name")
]
Replace = Annotated[
    bool,
    typer.Option(
        "--replace", help="Replace --scene, or else the main scene. A room file replaces the room."
    ),
]


def command(
    file: File,
    room: RoomId,
    scene: SceneId = None,
    replace: Replace = False,
    level: Level = None,
    every: Every = False,
    url: ServerUrl = None,
    token: TokenOption = None,
    data: Data = DEFAULT_DATA,
    as_json: JsonFlag = False,
) -> None:
    """Make a room from a map, or add the map to a room as a scene, and print the GM's link."""
    from descent_lease.client import Api, Unreachable

    check_file(file)
    if scene is not None and not re.fullmatch(ROOM_ID_PATTERN, scene):
        fail(f"--scene takes an id of small letters, digits and dashes: try {scene_id_for(scene)}")
    wanted = scene if replace else scene or _named_after(file)
    access = find_access(url, token, data)
    with Api(access.url, access.token) as api, naming_the_options():
        table = api.room(room)
        try:
            # Adding to no room makes the map its main scene, which would overrule --scene.
            add = not replace and (scene is None or _exists(table))
            report = table.import_map(file, level=level, all_levels=every, scene=wanted, add=add)
        except Unreachable as error:
            fail(f"{error.cause}. Start one with `descent-lease serve`, or give --url")
        link = _gm_link(table, access, room)
    if as_json:
        return print(json.dumps({"room": room, **report, "link": link}))

    for title, lines in (("Imported", report["imported"]), ("Left out", report["left_out"])):
        if lines:
            print(f"{title}:", *(f"  {printable(line)}" for line in lines), sep="\n")
    scenes = report["scenes"]
    print(f"{'Scene' if len(scenes) == 1 else 'Scenes'}: {', '.join(scenes)}")
    if add and scenes[0] not in (wanted, MAIN_SCENE):
        print(f"The scene {wanted} is untouched. To replace it, give --scene {wanted} --replace.")
    if further := [id for id in scenes if id != MAIN_SCENE]:
        send = f"descent-lease gm send TOKEN... {further[0]} --room {room}"
        print(f"To send the party there, name their tokens in: {send}")
    print(f"GM link: {link}")


def _named_after(file: Path) -> str:
    return scene_id_for(file.stem.removesuffix(".room"))


def _exists(table: "RoomApi") -> bool:
    try:
        table.viewers()
    except NotFound:
        return False
    return True


def _gm_link(table: "RoomApi", access: Access, room: str) -> str:
    import jwt

    from descent_lease.client import stable_id

    if isinstance(access.token, str):
        # The server has just accepted this token, and a GM may not make a link for another GM.
        claims = jwt.decode(access.token.strip(), options={"verify_signature": False})
        if claims["role"] == "gm":
            return table.invite(claims.get("name"), role="gm", viewer=claims["sub"])["link"]
    # The same GM each time, so that importing again does not add to the room's viewers.
    return table.invite("GM", role="gm", viewer=stable_id("descent-lease", "gm", room))["link"]
