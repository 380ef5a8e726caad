"""Foundry VTT scenes, versions 0.7 to 14."""

import math
from collections.abc import Iterator
from uuid import UUID, uuid5

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.document.reading import validate
from descent_lease.maps import foundry_light as lighting
from descent_lease.maps.floors import Choice, choose_floors
from descent_lease.maps.foundry_grid import Grid, grid_of
from descent_lease.maps.foundry_schema import FoundryLight, FoundryScene, FoundryToken, FoundryWall
from descent_lease.maps.source import (
    Draft,
    check_count,
    counted,
    length_of,
    listed,
    tally,
    to_extent,
)

# Entity ids are derived from this: changing it renames every imported token.
_NAMESPACE = UUID("5b0e6f0c-8d1a-4c57-b3e2-7a94d1c60f28")

_SIGHT = {0: "none", 2: "limited", 10: "limited"}
_PROXIMITY, _DISTANCE = 30, 40
_DOOR_STATES = ("closed", "open", "locked")
_SECRET_DOOR = 2
_SIDES = (None, "left", "right")
# These are the values of `displayName` that show the name to people who do not own the token.
_NAME_FOR_ALL = (30, 50)
_SECRET_DISPOSITION = -2
_DECORATIONS = ("tile", "drawing", "note", "sound", "template", "region")


def read_foundry(fields: Json, level: str | None, every: bool) -> Iterator[Draft]:
    """Yield the scene, or the floor that `level` names, or with `every` each of its floors."""
    source = _validated(fields)
    grid = grid_of(source, before_v10=not isinstance(fields["grid"], dict))
    choices = choose_floors(source, level, every)
    for index, choice in enumerate(choices or [None]):
        draft = _read_floor(source, grid, choice)
        if choice and len(choices) == 1:
            draft.imported.insert(0, f"The floor {choice.floor}.")
            draft.left_out.insert(
                0,
                f"{counted(len(source.walls) - len(draft.scene.walls), 'wall')} and "
                f"{counted(len(source.tokens) - len(draft.scene.entities), 'token')} "
                f"on other floors: {listed(choice.others)}.",
            )
        if index == 0:
            draft.left_out += _omissions(fields, source)
        yield draft


def _read_floor(source: FoundryScene, grid: Grid, choice: Choice | None) -> Draft:
    scene = Scene(
        to_extent(source.width / grid.size, "width"),
        to_extent(source.height / grid.size, "height"),
        source.name,
        fog=source.token_vision,
        grid=grid.name,
        grid_origin=grid.origin,
        dark=lighting.is_dark(source),
    )
    scene.walls = Walls(
        _wall(source, grid, wall, f"walls[{index}].c")
        for index, wall in enumerate(source.walls)
        if choice is None or choice.has_wall(wall)
    )
    tokens: dict[str, FoundryToken] = {}
    for index, (token, id) in enumerate(zip(source.tokens, _entity_ids(source), strict=True)):
        if choice is None or choice.has_token(token):
            tokens[id] = token
            scene.entities[id] = _entity(source, grid, token, id, f"tokens[{index}]")
    lights = [
        (light, grid.place(light.x, light.y, f"lights[{index}]"))
        for index, light in enumerate(source.lights)
        if choice is None or choice.has_light(light)
    ]
    scene.lights = [
        {"x": x, "y": y, "radius": radius}
        for light, (x, y) in lights
        if not light.hidden and (radius := lighting.light_radius(source, light.config, None))
    ]
    in_darkness = _hide_in_darkness(source, scene, lights, tokens)

    invisible = sum(token.is_invisible and not token.hidden for token in tokens.values())
    imported = tally({"invisible token": invisible}, "Hid {}.")
    imported += tally({"token": in_darkness}, "Hid {} that stood in a source of darkness.")
    unlit = sum(bool(t.light.radius) and not scene.entities[id].light for id, t in tokens.items())
    left_out = tally(
        {"light": len(lights) - len(scene.lights), "token light": unlit},
        "{}: hidden, switched off, a narrow beam or a source of darkness.",
    )
    floor = choice.floor.name if choice else ""
    return Draft(scene, None, floor, imported + _remarks(scene), left_out)


def _hide_in_darkness(
    source: FoundryScene,
    scene: Scene,
    lights: list[tuple[FoundryLight, tuple[int, int]]],
    tokens: dict[str, FoundryToken],
) -> int:
    """A room has no magical darkness, so hide the tokens that it hid. Return how many."""
    sources = [(at, light.config, None) for light, at in lights if not light.hidden]
    carried = [(scene.entities[id][1:3], t.light, t) for id, t in tokens.items() if not t.hidden]
    patches = [
        (centre, radius)
        for centre, light, token in [*sources, *carried]
        if (radius := lighting.darkness_radius(source, light, token))
    ]
    covered = [
        spec
        for spec in scene.entities.values()
        if scene.fog and not spec.hidden
        if any(math.dist((spec.x, spec.y), centre) <= radius for centre, radius in patches)
    ]
    scene.entities |= {spec.id: spec._replace(hidden=True) for spec in covered}
    return len(covered)


def _validated(fields: Json) -> FoundryScene:
    for noun, limit in (("wall", limits.MAX_WALLS), ("token", limits.MAX_ENTITIES)):
        items = fields.get(f"{noun}s")
        check_count(length_of(items), noun, limit)
        if isinstance(items, list) and items and isinstance(items[0], str):
            raise Invalid("holds only ids; save the scene with Foundry's Export Data", f"{noun}s")
    check_count(length_of(fields.get("lights")), "light", limits.MAX_LIGHTS)
    check_count(length_of(fields.get("levels")), "floor", limits.MAX_WALLS)
    return validate(FoundryScene, fields)


def _wall(source: FoundryScene, grid: Grid, wall: FoundryWall, path: str) -> Wall:
    threshold = lighting.reach(source, wall.threshold or 0) or None
    return Wall(
        *grid.place(*wall.c[:2], path),
        *grid.place(*wall.c[2:], path),
        sight=_SIGHT.get(wall.sight, "block"),
        move=wall.move != 0,
        door=_DOOR_STATES[wall.ds] if wall.door else None,
        secret=wall.door == _SECRET_DOOR,
        one_way=_SIDES[wall.dir],
        clear_within=threshold if wall.sight == _PROXIMITY else None,
        clear_beyond=threshold if wall.sight == _DISTANCE else None,
    )


def _entity_ids(source: FoundryScene) -> list[str]:
    """Foundry's own ids decide, so a token keeps its id when the scene is edited."""
    keys: dict[tuple[str, int], None] = {}
    for index, token in enumerate(source.tokens):
        repeated = not token.id or (token.id, -1) in keys
        keys[token.id, index if repeated else -1] = None
    return [str(uuid5(_NAMESPACE, f"{id}/{index}")) for id, index in keys]


def _entity(
    source: FoundryScene, grid: Grid, token: FoundryToken, id: str, path: str
) -> EntitySpec:
    width, height = grid.footprint(token.width, token.height)
    shows_name = token.display_name in _NAME_FOR_ALL and token.disposition != _SECRET_DISPOSITION
    return EntitySpec(
        id,
        *grid.place(token.x + width / 2, token.y + height / 2, path),
        name=token.name,
        size=to_extent(max(token.width, token.height), path),
        sight=lighting.sight(source, token),
        hidden=token.hidden or token.is_invisible,
        locked=token.locked,
        light=lighting.light_radius(source, token.light, token),
        darkvision=lighting.darkvision(source, token),
        alias=None if shows_name else "",
    )


def _remarks(scene: Scene) -> list[str]:
    entities = scene.entities.values()
    outside = sum(not (0 <= e.x <= scene.width and 0 <= e.y <= scene.height) for e in entities)
    remarks = tally(
        {"token": sum(entity.alias == "" for entity in entities)},
        "Withheld the name of {} from players, as Foundry did.",
    )
    remarks += tally(
        {"token": sum(entity.sight == 0 for entity in entities)},
        "Vision is off for {}: set a sight range before giving one to a player.",
    )
    remarks += tally({"token": outside}, "Foundry had {} off the map's edge; they are still there.")
    if not scene.fog:
        remarks.append(
            "Fog is off, as token vision was: players in this scene see every token not hidden. "
            "Those with no token watch the main scene."
        )
    return remarks


def _omissions(fields: Json, source: FoundryScene) -> list[str]:
    omissions = ["The picture, which Foundry keeps in a separate file: upload it to the scene."]
    if source.tokens:
        omissions.append("Tokens' art, actors and owners: give each player their token.")
        omissions.append("Statuses that are kept on an actor: hide any token invisible by one.")
    omissions += tally(
        {"wall": sum((wall.bottom, wall.top) != (None, None) for wall in source.walls)},
        "The heights of {}: nothing sees or moves over a wall.",
    )
    decorations = {noun: length_of(fields.get(f"{noun}s")) for noun in _DECORATIONS}
    return omissions + tally(decorations, "{}: scenes hold only walls, lights and tokens.")
