"""What happened, and taking it back."""

import itertools
import json
from datetime import datetime
from typing import Annotated, Any

import typer

from descent_lease.cli.gm.desk import Desk, desk_of, label
from descent_lease.cli.options import option
from descent_lease.core.ids import MAIN_SCENE

_COMMON_KEYS = ("seq", "step", "kind", "at", "viewer", "undoes")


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
    event: Annotated[int | None, typer.Argument(help="An event's number in `timeline`.")] = None,
) -> None:
    """Take back the latest move, or that event with all that was done in the same step."""
    desk = desk_of(context)
    seq = desk.room.undo(event)
    [last] = desk.room.events(seq - 1, limit=1)["events"]
    step = list(itertools.islice(desk.room.timeline(last["step"] - 1), seq - last["step"] + 1))
    lines = [] if desk.as_json else [f"Undone: {_describe(desk, each)}." for each in step]
    desk.say({"seq": seq, "event": last, "events": step}, *lines)


def checkout(
    context: typer.Context,
    event: Annotated[int, typer.Argument(help="An event's number in `timeline`.")],
) -> None:
    """Put the whole room back as it was after an event."""
    desk = desk_of(context)
    seq = desk.room.checkout(event)
    desk.done(seq, f"The room is as after event {event}. `checkout {seq - 1}` reverses this.")


def _describe(desk: Desk, event: dict[str, Any]) -> str:
    words = _in_words(desk, event)
    if "undoes" in event:
        return f"{words} (undoes {event['undoes']})"
    return words if event["step"] == event["seq"] else f"{words} (with {event['step']})"


def _in_words(desk: Desk, event: dict[str, Any]) -> str:
    scene = event.get("scene") or event.get("state", {}).get("scene", MAIN_SCENE)
    there = "" if scene == MAIN_SCENE else f" in {scene}"
    match event:
        case {"kind": "moved", "entity": id}:
            start = desk.place(event["from_x"], event["from_y"])
            end = desk.place(event["x"], event["y"])
            approver = event.get("approved_by")
            note = f", approved by {desk.viewer_name(approver)}" if approver else ""
            return f"{desk.entity_name(id)} moved from {start} to {end}{there}{note}"
        case {"kind": "entity_added", "state": state}:
            return f"added {label(state)} at {desk.place(state['x'], state['y'])}{there}"
        case {"kind": "entity_changed", "state": state, "changed": keys} if "scene" in keys:
            rest = ", ".join(key for key in keys if key not in ("scene", "x", "y"))
            sent = f"sent {label(state)} to {scene} at {desk.place(state['x'], state['y'])}"
            return f"{sent}, and changed {rest}" if rest else sent
        case {"kind": "entity_changed", "state": state, "changed": keys}:
            return f"changed {label(state)}: {', '.join(keys)}"
        case {"kind": "entity_removed"}:
            return f"deleted {event['name'] or event['entity']}"
        case {"kind": "wall_added" | "wall_removed" as kind, "index": index, "wall": wall}:
            verb = "added" if kind == "wall_added" else "deleted"
            ends = f"from {desk.place(*wall['a'])} to {desk.place(*wall['b'])}"
            return f"{verb} {'door' if wall['door'] else 'wall'} {index} {ends}{there}"
        case {"kind": "wall_changed", "index": index, "wall": {"door": door}}:
            if door and door != event["before"]["door"]:
                return f"door {index}{there} is {door}"
            return f"changed wall {index}{there}"
        case {"kind": "walls_replaced", "walls": count}:
            return f"replaced the walls{there} with {count}"
        case {"kind": "settings_changed", "changes": changes}:
            return f"settings changed {_settings(desk, changes)}"
        case {"kind": "scene_changed", "changes": changes}:
            return f"changed scene {scene}: {_settings(desk, changes)}"
        case {"kind": "created" | "replaced" | "scene_added" as kind}:
            what = f"scene {scene}" if "scene" in event else "the room"
            counts = f"{event['walls']} walls, {event['entities']} entities"
            return f"{kind.removeprefix('scene_')} {what} ({counts})"
        case {"kind": "scene_removed"}:
            return f"deleted scene {scene}"
        case {"kind": "picture_changed", "picture": picture}:
            return f"{'changed' if picture else 'removed'} the picture{there}"
        case {"kind": "ground_changed", "action": action}:
            area, viewers = event.get("area"), event.get("viewers")
            what = f"the ground from {desk.place(*area[0])}" if area else "all the ground"
            who = "everyone" if viewers is None else ", ".join(map(desk.viewer_name, viewers))
            return f"{action}ed {what}{there} for {who or 'nobody'}"
        case {"kind": "checked_out", "to_seq": seq}:
            return f"checked out event {seq}"
        case {"kind": "viewer_invited", "invited": id, "role": role}:
            return f"invited {desk.viewer_name(id)} as {role}"
        case {"kind": "viewer_revoked", "revoked": id}:
            return f"revoked {desk.viewer_name(id)}"
        case {"kind": "archived"}:
            return "archived the room"
    # This is a kind that a later server added.
    details = {key: value for key, value in event.items() if key not in _COMMON_KEYS}
    return f"{event['kind'].replace('_', ' ')} {_settings(desk, details)}"


def _settings(desk: Desk, changes: dict[str, Any]) -> str:
    def in_words(key: str, value: Any) -> str:
        if key == "turn":
            return desk.turn_in_words(value)
        if key == "lights":
            return str(len(value))
        if key in ("width", "height"):
            return desk.length(value)
        if key == "grid_origin":
            return desk.place(*value)
        return json.dumps(value, ensure_ascii=False)

    return " ".join(f"{key}={in_words(key, value)}" for key, value in changes.items())


COMMANDS = (timeline, undo, checkout)
