"""What happened, and taking it back."""

import json
from datetime import datetime
from typing import Annotated, Any

import typer

from descent_lease.cli.gm.desk import Desk, desk_of, label
from descent_lease.cli.options import option

_COMMON_KEYS = ("seq", "kind", "at", "viewer")


def timeline(
    context: typer.Context,
    last: Annotated[int, option("last", "How many events to show.", min=1)] = 20,
) -> None:
    """List the latest events."""
    desk = desk_of(context)
    events = list(desk.room.timeline(max(0, desk.room.latest_seq() - last)))[-last:]
    rows = (
        (
            event["seq"],
            f"{datetime.fromisoformat(event['at']).astimezone():%Y-%m-%d %H:%M:%S}",
            desk.viewer_name(event["viewer"]),
            _describe(desk, event),
        )
        for event in events
    )
    desk.table(events, ("event", "when", "who", "what"), rows, "Nothing has happened.")


def undo(
    context: typer.Context,
    event: Annotated[int | None, typer.Argument(help="A move's number in `timeline`.")] = None,
) -> None:
    """Take back one move: the latest, unless another is given."""
    desk = desk_of(context)
    seq = desk.room.undo(event)
    [undoing] = desk.room.events(seq - 1, limit=1)["events"]
    desk.done(seq, "" if desk.as_json else f"Undone: {_describe(desk, undoing)}.", event=undoing)


def checkout(
    context: typer.Context,
    event: Annotated[int, typer.Argument(help="An event's number in `timeline`.")],
) -> None:
    """Put the whole room back as it was after an event."""
    desk = desk_of(context)
    seq = desk.room.checkout(event)
    desk.done(seq, f"The room is as after event {event}. `checkout {seq - 1}` reverses this.")


def _describe(desk: Desk, event: dict[str, Any]) -> str:
    match event:
        case {"kind": "moved", "entity": id}:
            start = desk.place(event["from_x"], event["from_y"])
            note = f" (undoes {event['undoes']})" if event.get("undoes") else ""
            end = desk.place(event["x"], event["y"])
            return f"{desk.entity_name(id)} moved from {start} to {end}{note}"
        case {"kind": "entity_added", "state": state}:
            return f"added {label(state)} at {desk.place(state['x'], state['y'])}"
        case {"kind": "entity_changed", "state": state, "changed": keys}:
            return f"changed {label(state)}: {', '.join(keys)}"
        case {"kind": "entity_removed"}:
            return f"deleted {event['name'] or event['entity']}"
        case {"kind": "wall_changed", "index": index, "wall": {"door": door}}:
            return f"door {index} is {door}" if door else f"changed wall {index}"
        case {"kind": "viewer_invited", "invited": id, "role": role}:
            return f"invited {desk.viewer_name(id)} as {role}"
        case {"kind": "viewer_revoked", "revoked": id}:
            return f"revoked {desk.viewer_name(id)}"
    details = event.get("changes") or {k: v for k, v in event.items() if k not in _COMMON_KEYS}
    pairs = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in details.items())
    return " ".join([event["kind"].replace("_", " "), *pairs])


COMMANDS = (timeline, undo, checkout)
