"""Scenes, and sending entities from one to another."""

from typing import Annotated

import typer

from descent_lease.cli.gm.desk import Desk, desk_of, label
from descent_lease.core.errors import Invalid, NotFound

SceneName = Annotated[str, typer.Argument(metavar="SCENE", help="An id or a name.")]
_KEYS = "name, width, height, fog, dark, map (explored or open), grid, or grid_origin (X,Y)."


def scenes(context: typer.Context) -> None:
    """List the scenes, and whose characters are in each."""
    desk = desk_of(context)
    found = desk.room.scenes()
    rows = (
        (
            each["id"],
            each["name"],
            desk.size(each),
            each["grid"],
            each["entities"],
            " ".join(
                ["fog"] * each["fog"] + ["dark"] * each["dark"] + ["open"] * (each["map"] == "open")
            ),
            ", ".join(map(desk.entity_name, each["characters"])),
        )
        for each in found
    )
    desk.table(found, ("id", "name", "size", "grid", "entities", "flags", "characters"), rows, "")


def scene(
    context: typer.Context,
    name: SceneName,
    pairs: Annotated[list[str], typer.Argument(metavar="KEY=VALUE...", help=_KEYS)],
) -> None:
    """Change a scene, or add an empty one, such as: scene cellar width=20 height=12"""
    desk = desk_of(context)
    fields = desk.read_pairs(pairs, text=("name", "grid_origin"), lengths=("width", "height"))
    if fields.get("lights"):
        raise Invalid("use `add-light`; `lights=[]` removes them all", "lights")
    if "grid_origin" in fields:
        numbers = _numbers(fields["grid_origin"].strip("[]").split(","))
        if len(numbers) != 2:
            raise Invalid("must be like 0.5,0.25", "grid_origin")
        fields["grid_origin"] = [desk.to_raw(number) for number in numbers]
    try:
        id = desk.find_scene(name)
    except NotFound as error:
        if not fields.keys() >= {"width", "height"}:
            raise NotFound(f"{error}. Give width and height to add it") from None
        return desk.done(desk.room.put_scene(name, fields), f"Added scene {name}.", scene=name)
    desk.done(desk.room.update_scene(id, **fields), f"Changed scene {id}.", scene=id)


def delete_scene(context: typer.Context, name: SceneName) -> None:
    """Remove a scene with its entities, unless a player owns one. `checkout` can bring it back."""
    desk = desk_of(context)
    id = desk.find_scene(name)
    desk.done(desk.room.delete_scene(id), f"Deleted scene {id}.", scene=id)


def send(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="ENTITY... SCENE [X Y]")],
) -> None:
    """Send entities to free ground in a scene: near X Y, or else a character or the middle."""
    desk = desk_of(context)
    spot = _numbers(words[-2:]) if _ends_with_a_spot(desk, words) else []
    *names, where = words[: len(words) - len(spot)]
    if not names:
        raise Invalid("give one or more entities, and then a scene")
    id = desk.find_scene(where)
    party = {entity["id"]: label(entity) for entity in map(desk.entity, names)}
    sent = desk.room.send(party, id, desk.spot(spot[0], spot[1], id) if spot else None)
    places = (f"  {party[entity]} at {desk.place(*at)}" for entity, at in sent["placed"].items())
    desk.say({**sent, "scene": id}, f"Sent to {id}:", *places)


def _ends_with_a_spot(desk: Desk, words: list[str]) -> bool:
    """A scene or an entity may be named by a number, as in: send Ranger 7 2"""
    if len(words) < 3 or not _numbers(words[-2:]):
        return False
    return bool(desk.scenes_called(words[-3])) or not desk.scenes_called(words[-1])


def _numbers(words: list[str]) -> list[float]:
    try:
        return [float(word) for word in words]
    except ValueError:
        return []


COMMANDS = (scenes, scene, delete_scene, send)
