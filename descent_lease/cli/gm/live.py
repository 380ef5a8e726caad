"""The `gm` commands that join the room over its socket."""

import asyncio
import contextlib
import sys
from collections.abc import Callable
from uuid import UUID

from descent_lease.cli.gm.desk import SHORT_ID, Desk, Named, label, tabulate
from descent_lease.client import Room
from descent_lease.core.data import Json

_FRAME_SECONDS = 0.1


def watch(desk: Desk) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        if desk.as_json or not sys.stdout.isatty():
            return asyncio.run(_watch(desk, lambda state, lines: desk.say(state, *lines, "")))
        from rich.live import Live
        from rich.text import Text

        with Live(auto_refresh=False) as live:

            def draw(_: Json, lines: list[str]) -> None:
                live.update(Text("\n".join(lines), no_wrap=True), refresh=True)

            asyncio.run(_watch(desk, draw))


def take(desk: Desk, entity: Named, to: tuple[int, int] | None) -> None:
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(_take(desk, entity, to))


async def _watch(desk: Desk, show: Callable[[Json, list[str]], None]) -> None:
    async with _join(desk, desk.chosen_scene) as room:
        shown: Json = {}

        def news() -> Json | None:
            state = _state(room)
            return None if state == shown else state

        while True:
            shown = await room.wait_for(news)
            show(shown, _lines(desk, shown))
            await asyncio.sleep(_FRAME_SECONDS)


async def _take(desk: Desk, entity: Named, to: tuple[int, int] | None) -> None:
    seat = _join(desk, entity["scene"])
    async with seat as room, room.drag(UUID(entity["id"]), force=True) as drag:
        if to is None:
            desk.say({"entity": entity["id"]}, f"Holding {label(entity)}. Ctrl-C lets go.")
            return await drag.settled()
        await drag.move(*to)
    facts = {"entity": entity["id"], "x": to[0], "y": to[1]}
    desk.say(facts, f"Took {label(entity)} to {desk.place(*to)}.")


def _join(desk: Desk, scene: str | None) -> Room:
    return Room(desk.access.url, desk.room.id, desk.access.token, scene=scene)


def _state(room: Room) -> Json:
    leases = [
        {
            "entity": str(entity.id),
            "name": entity.name,
            "holder": str(entity.holder),
            "holder_name": entity.holder_name,
            "state": "review" if entity.in_review else "active",
            "x": entity.x,
            "y": entity.y,
        }
        for entity in room.entities.values()
        if entity.holder
    ]
    return {"connected": room.connected, "paused": room.paused, "leases": leases}


def _lines(desk: Desk, state: Json) -> list[str]:
    if not state["connected"]:
        return [f"{desk.room.id}: reconnecting"]
    rows = (
        (
            lease["name"] or lease["entity"][:SHORT_ID],
            lease["holder_name"] or lease["holder"][:SHORT_ID],
            lease["state"],
            desk.place(lease["x"], lease["y"]),
        )
        for lease in state["leases"]
    )
    table = tabulate(("entity", "holder", "state", "at"), rows) or ["Nothing is held."]
    return [f"{desk.room.id}: {'paused' if state['paused'] else 'playing'}", *table]
