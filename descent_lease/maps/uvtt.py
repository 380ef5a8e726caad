"""Universal VTT files, as Dungeondraft, Dungeon Alchemist, DungeonFog and Arkenforge write them."""

from itertools import pairwise

from pydantic import BaseModel, Field, FiniteFloat, PositiveFloat

from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.document.reading import validate
from descent_lease.maps.picture import embedded_picture
from descent_lease.maps.source import (
    Draft,
    Foreign,
    Items,
    check_count,
    length_of,
    tally,
    to_extent,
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


class UniversalMap(Foreign):
    resolution: Resolution
    line_of_sight: Items[Items[Point]] = Field(default_factory=list)
    objects_line_of_sight: Items[Items[Point]] = Field(default_factory=list)
    portals: Items[Portal] = Field(default_factory=list)


def read_uvtt(fields: Json) -> Draft:
    check_count(_wall_count(fields), "wall", limits.MAX_WALLS)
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
        walls.append(Wall(*a, *b, door="closed" if portal.closed else "open"))

    width, height = (to_extent(side, "resolution.map_size") for side in (size.x, size.y))
    return Draft(
        Scene(width, height, walls=Walls(walls)),
        embedded_picture(fields.get("image"), "image"),
        imported=tally(
            {"open door": sum(not portal.closed for portal in source.portals)},
            "The format does not tell windows from open doors, so check the {}.",
        ),
        left_out=tally({"light": length_of(fields.get("lights"))}, "{}: rooms have no lighting."),
    )


def _wall_count(fields: Json) -> int:
    """Count before validating, so that a file far past the limit is refused quickly."""
    outlines = (fields[key] for key in _OUTLINES if isinstance(fields.get(key), list))
    segments = sum(max(1, length_of(line) - 1) for lines in outlines for line in lines)
    return segments + length_of(fields.get("portals"))
