"""`descent-lease gm`: the GM's powers from a terminal."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from descent_lease.cli.gm import (
    entities,
    ground,
    leases,
    rooms,
    scenes,
    sight,
    timeline,
    viewers,
    walls,
)
from descent_lease.cli.gm.desk import Desk
from descent_lease.cli.options import DEFAULT_DATA, Data, option
from descent_lease.cli.remote import JsonFlag, ServerUrl, TokenOption

_PANELS = {
    "The room": rooms,
    "Scenes": scenes,
    "Leases, turns and review": leases,
    "Entities": entities,
    "Walls and doors": walls,
    "Sight and light": sight,
    "Explored ground": ground,
    "The timeline": timeline,
    "Viewers": viewers,
}


class _SharedOptionsAnywhere(TyperGroup):
    """Reads `gm pause --room tomb` as `gm --room tomb pause`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = {name: param for param in self.params for name in param.opts}
        shared, rest, words = [], [], iter(args)
        for word in words:
            if word == "--":
                rest += [word, *words]
            elif param := options.get(word.partition("=")[0]):
                shared.append(word)
                if "=" not in word and not getattr(param, "is_flag", False):
                    if (value := next(words, None)) is None:
                        return super().parse_args(ctx, [word])
                    shared.append(value)
            else:
                rest.append(word)
        return super().parse_args(ctx, shared + rest)


command = typer.Typer(cls=_SharedOptionsAnywhere, no_args_is_help=True)


@command.callback()
def _open_desk(
    context: typer.Context,
    room: Annotated[
        str | None, option("room", "The room's id, unless the token or server has only one.")
    ] = None,
    scene: Annotated[
        str | None, option("scene", "The scene to work on, and to look for entities in.")
    ] = None,
    url: ServerUrl = None,
    token: TokenOption = None,
    data: Data = DEFAULT_DATA,
    as_json: JsonFlag = False,
    raw: Annotated[bool, option("raw", "Use raw units, 1024 to a square.")] = False,
) -> None:
    """Run a game from the terminal: override, pause, review, undo, invite.

    Entities, scenes and viewers go by name or id.
    Positions are centres, in squares from the top left.
    These options may also follow the command.
    """
    context.obj = Desk(url, token, data, room, scene, as_json, raw)


for panel, module in _PANELS.items():
    for function in module.COMMANDS:
        name = function.__name__.replace("_", "-")
        command.command(name, rich_help_panel=panel)(function)
