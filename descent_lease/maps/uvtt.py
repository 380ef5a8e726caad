"""Universal VTT files, as Dungeondraft, Dungeon Alchemist, DungeonFog and Arkenforge write them."""

from itertools import pairwise

from pydantic import BaseModel, Field, FiniteFloat, PositiveFloat

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.document.reading import excerpt, validate
from descent_lease.maps.picture import embedded_picture, is_path
from descent_lease.maps.source import (
    Draft,
    Foreign,
    Items,
    check_count,
    length_of,
    tally,
    to_extent,
    to_range,
    to_raw,
)

_OUTLINES = ("line_of_sight", "objects_line_of_sight")


class Point(BaseModel):
    x: FiniteFloat
    y: FiniteFloat


class Size(Foreign):
    x: PositiveFloat
    y: PositiveFloat


class Resolution(Foreign):
    map_origin: Point = Point(x=0, y=0)
    map_size: Size


class Portal(Foreign):
    bounds: tuple[Point, Point]
    closed: bool = True


class Light(Foreign):
    position: Point | None = None
    range: float = 0


class UniversalMap(Foreign):
    resolution: Resolution
    line_of_sight: Items[Items[Point]] = Field(default_factory=list)
    objects_line_of_sight: Items[Items[Point]] = Field(default_factory=list)
    portals: Items[Portal] = Field(default_factory=list)
    lights: Items[Light] = Field(default_factory=list)


def read_uvtt(fields: Json) -> Draft:
    check_count(_wall_count(fields), "wall", limits.MAX_WALLS)
    check_count(length_of(fields.get("lights")), "light", limits.MAX_LIGHTS)
    source = validate(UniversalMap, fields)
    origin, size = source.resolution.map_origin, source.resolution.map_size

    def place(point: Point, path: str) -> tuple[int, int]:
        return to_raw(point.x - origin.x, path), to_raw(point.y - origin.y, path)

    walls: list[Wall] = []
    for key in _OUTLINES:
        for index, line in enumerate(getattr(source, key)):
            points = [place(point, f"{key}[{index}]") for point in line]
            walls += (Wall(*a, *b) for a, b in pairwise(points))
    for index, portal in enumerate(source.portals):
        a, b = (place(point, f"portals[{index}].bounds") for point in portal.bounds)
        # The format does not tell a window from an open door. This is right for a window, and a
        # player can open it if it was a door.
        walls.append(Wall(*a, *b, door="closed", sight="block" if portal.closed else "none"))
    lights = []
    for index, light in enumerate(source.lights):
        if light.position and light.range > 0:
            x, y = place(light.position, f"lights[{index}].position")
            lights.append({"x": x, "y": y, "radius": to_range(light.range)})

    width, height = (to_extent(side, "resolution.map_size") for side in (size.x, size.y))
    draft = Draft(Scene(width, height, lights=lights, walls=Walls(walls)))
    draft.imported += tally(
        {"see-through door": sum(not portal.closed for portal in source.portals)},
        "{}, shut: the format does not tell windows from open doors.",
    )
    draft.left_out += tally(
        {"light": len(source.lights) - len(lights)}, "{} with no position or no range."
    )
    if is_path(image := fields.get("image")):
        where = excerpt(str(image))
        draft.left_out.append(f'The picture, which is in "{where}": upload it to the scene.')
    else:
        draft.picture = embedded_picture(image, "image")
    return draft


def _wall_count(fields: Json) -> int:
    """Count before validating, so that a file far past the limit is refused quickly."""
    outlines = (fields[key] for key in _OUTLINES if isinstance(fields.get(key), list))
    segments = sum(max(1, length_of(line) - 1) for lines in outlines for line in lines)
    return segments + length_of(fields.get("portals"))
