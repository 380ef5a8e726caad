"""Foundry VTT scenes, versions 0.7 to 14."""

from uuid import UUID, uuid5

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.document.reading import validate
from descent_lease.maps.floors import choose_floor, listed
from descent_lease.maps.foundry_grid import Grid, grid_of
from descent_lease.maps.foundry_schema import FoundryScene, FoundryToken, FoundryWall
from descent_lease.maps.source import (
    Draft,
    check_count,
    counted,
    length_of,
    tally,
    to_extent,
    to_range,
)

# Entity ids are derived from this: changing it renames every imported token.
_NAMESPACE = UUID("5b0e6f0c-8d1a-4c57-b3e2-7a94d1c60f28")

_SIGHT = {0: "none", 2: "limited", 10: "limited"}
_PROXIMITY, _DISTANCE = 30, 40
_DOOR_STATES = ("closed", "open", "locked")
_SECRET_DOOR = 2
_SIDES = (None, "left", "right")
_USUAL_GRID_DISTANCE = 5
_DECORATIONS = ("light", "tile", "drawing", "note", "sound", "template", "region")


def read_foundry(fields: Json, level: str | None) -> Draft:
    source = _validated(fields)
    grid = grid_of(source, before_v10=not isinstance(fields["grid"], dict))
    width = to_extent(source.width / grid.size, "width")
    height = to_extent(source.height / grid.size, "height")
    choice = choose_floor(source, level)

    walls = tuple(
        _wall(source, grid, wall, f"walls[{index}].c")
        for index, wall in enumerate(source.walls)
        if choice is None or choice.has_wall(wall)
    )
    entities = {
        id: _entity(source, grid, token, id, f"tokens[{index}]")
        for index, (token, id) in enumerate(zip(source.tokens, _entity_ids(source), strict=True))
        if choice is None or choice.has_token(token)
    }
    draft = Draft(
        Scene(
            width, height, source.name, source.token_vision, walls=Walls(walls), entities=entities
        )
    )

    if choice:
        draft.imported.append(f"The floor {choice.floor}.")
        draft.left_out.append(
            f"{counted(len(source.walls) - len(walls), 'wall')} and "
            f"{counted(len(source.tokens) - len(entities), 'token')} "
            f"on other floors: {listed(choice.others)}."
        )
    draft.imported += _remarks(draft.scene)
    draft.left_out += _omissions(fields, source, grid)
    return draft


def _validated(fields: Json) -> FoundryScene:
    for noun, limit in (("wall", limits.MAX_WALLS), ("token", limits.MAX_ENTITIES)):
        items = fields.get(f"{noun}s")
        check_count(length_of(items), noun, limit)
        if isinstance(items, list) and items and isinstance(items[0], str):
            raise Invalid("holds only ids; save the scene with Foundry's Export Data", f"{noun}s")
    check_count(length_of(fields.get("levels")), "floor", limits.MAX_WALLS)
    return validate(FoundryScene, fields)


def _range(source: FoundryScene, distance: float | None) -> int | None:
    """Turn a distance in the scene's own units, such as feet, into raw units."""
    if distance is None or distance <= 0:
        return None
    per_cell = source.grid_distance or 0
    return to_range(distance / (per_cell if per_cell > 0 else _USUAL_GRID_DISTANCE))


def _wall(source: FoundryScene, grid: Grid, wall: FoundryWall, path: str) -> Wall:
    return Wall(
        *grid.place(*wall.c[:2], path),
        *grid.place(*wall.c[2:], path),
        sight=_SIGHT.get(wall.sight, "block"),
        move=wall.move != 0,
        door=_DOOR_STATES[wall.ds] if wall.door else None,
        secret=wall.door == _SECRET_DOOR,
        one_way=_SIDES[wall.dir],
        clear_within=_range(source, wall.threshold) if wall.sight == _PROXIMITY else None,
        clear_beyond=_range(source, wall.threshold) if wall.sight == _DISTANCE else None,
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
    return EntitySpec(
        id,
        *grid.place(token.x + width / 2, token.y + height / 2, path),
        name=token.name,
        size=to_extent(max(token.width, token.height), path),
        sight=_sight(source, token),
        hidden=token.hidden,
        locked=token.locked,
    )


def _sight(source: FoundryScene, token: FoundryToken) -> int | None:
    """Foundry's range is for the dark: a token with none, or in daylight, sees any distance."""
    if token.sees is False:
        return 0
    too_dark = source.light_fails_at is not None and (source.darkness or 0) > source.light_fails_at
    if source.global_light and not too_dark:
        return None
    return _range(source, max(token.sight_range or 0, token.bright_range or 0))


def _remarks(scene: Scene) -> list[str]:
    entities = scene.entities.values()
    outside = sum(not (0 <= e.x <= scene.width and 0 <= e.y <= scene.height) for e in entities)
    remarks = tally(
        {"token": sum(entity.sight == 0 for entity in entities)},
        "Vision is off for {}: set a sight range before giving one to a player.",
    )
    remarks += tally({"token": outside}, "Foundry had {} off the map's edge; they are still there.")
    if not scene.fog:
        remarks.append("Fog is off, as token vision was: players see every token not hidden.")
    return remarks


def _omissions(fields: Json, source: FoundryScene, grid: Grid) -> list[str]:
    omissions = ["The picture, which Foundry keeps in a separate file: upload it to the room."]
    if source.tokens:
        omissions.append("Tokens' art, actors and owners: give each player their token.")
    if grid.is_hex:
        omissions.append("The hex grid's lines. One square is the step from one hex to the next.")
    omissions += tally(
        {"wall": sum((wall.bottom, wall.top) != (None, None) for wall in source.walls)},
        "The heights of {}: nothing sees or moves over a wall.",
    )
    decorations = {noun: length_of(fields.get(f"{noun}s")) for noun in _DECORATIONS}
    return omissions + tally(decorations, "{}: rooms hold only walls and tokens.")
