"""Check the map readers against a folder of real maps and a file of what each must hold.

    python bench/check_maps.py FOLDER [EXPECTED.json]

The figures describe a map before welding. They are checked there exactly, and again on what
`convert` returns, where the first wall's ends may have moved as far as a weld can take them.
"""

import argparse
import json
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from descent_lease.core.limits import SQUARE
from descent_lease.core.state.room import room_to_json
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall
from descent_lease.document.reading import validate
from descent_lease.document.room import read_room
from descent_lease.maps.convert import convert, read_drafts
from descent_lease.maps.formats import FOUNDRY, open_map
from descent_lease.maps.foundry_grid import grid_of
from descent_lease.maps.foundry_schema import FoundryScene
from descent_lease.maps.weld import MAX_SHIFT

Figures = dict[str, Any]
FIRST_WALL = "first_blocking_segment_1024"


def blocks_sight(wall: Wall) -> bool:
    return wall.sight != "none" and wall.door != "open"


def has_length(wall: Wall) -> bool:
    return wall[:2] != wall[2:4]


def kept_figures(scene: Scene) -> Figures:
    """What must hold of the finished room as well as of the file."""
    blocking = [wall for wall in scene.walls if blocks_sight(wall) and has_length(wall)]
    shut = [wall for wall in scene.walls if wall.door == "closed"]
    entities = list(scene.entities.values())
    return {
        "size_squares": [round(side / SQUARE, 2) for side in (scene.width, scene.height)],
        "doors": sum(wall.door is not None for wall in scene.walls),
        "secret_doors": sum(wall.secret for wall in scene.walls),
        "open_doors": sum(wall.door == "open" for wall in scene.walls),
        "locked_doors": sum(wall.door == "locked" for wall in scene.walls),
        "portals_closed": sum(wall.sight == "block" for wall in shut),
        # A portal that is not closed is a shut door that can be seen through.
        "portals_not_closed": sum(wall.sight == "none" for wall in shut),
        "tokens": len(entities),
        "hidden_tokens": sum(entity.hidden for entity in entities),
        "first_token_centre_1024": [entities[0].x, entities[0].y] if entities else None,
        "sight_blocking_segments": len(blocking),
        FIRST_WALL: list(blocking[0][:4]) if blocking else None,
    }


def drawn_figures(scene: Scene) -> Figures:
    """What is counted before walls of no length are dropped and gaps are welded."""
    blocking = [wall for wall in scene.walls if blocks_sight(wall)]
    by_distance = [w for w in blocking if (w.clear_within, w.clear_beyond) != (None, None)]

    def is_outside(wall: Wall) -> bool:
        xs, ys = (wall.ax, wall.bx), (wall.ay, wall.by)
        return max(xs) < 0 or max(ys) < 0 or min(xs) > scene.width or min(ys) > scene.height

    return {
        "sight_normal": sum(wall.sight == "block" for wall in blocking) - len(by_distance),
        "sight_limited": sum(wall.sight == "limited" for wall in blocking),
        "sight_threshold": len(by_distance),
        "one_way": sum(wall.one_way is not None for wall in blocking),
        "zero_length_dropped": sum(not has_length(wall) for wall in blocking),
        "blocking_bbox_outside_map": sum(has_length(w) and is_outside(w) for w in blocking),
    }


def uvtt_figures(fields: Figures, scene: Scene) -> Figures:
    resolution = fields["resolution"]
    objects = sum(len(line) - 1 for line in fields.get("objects_line_of_sight", []))
    return {
        "kind": "uvtt",
        "version": fields["format"],
        "origin_squares": [resolution["map_origin"]["x"], resolution["map_origin"]["y"]],
        "px_per_square": resolution["pixels_per_grid"],
        "wall_segments": sum(wall.door is None for wall in scene.walls) - objects,
        "object_segments": objects,
    }


def foundry_figures(fields: Figures, scene: Scene) -> Figures:
    source = validate(FoundryScene, fields)
    grid = grid_of(source, before_v10=not isinstance(fields["grid"], dict))
    return {
        "kind": "foundry",
        "version": fields.get("_stats", {}).get("coreVersion"),
        "px_per_square": grid.size,
        "grid_type": grid.kind,
        "padding": source.padding,
        "image_origin_px": [grid.left, grid.top],
        "wall_segments": len(scene.walls),
        "levels": len(source.levels),
    }


def faults(content: bytes, expected: Figures) -> Iterable[str]:
    file = open_map(content)
    [draft] = read_drafts(file)
    of_format = foundry_figures if file.kind == FOUNDRY else uvtt_figures
    drawn = draft.scene
    found = of_format(json.loads(content), drawn) | kept_figures(drawn) | drawn_figures(drawn)
    for key, value in expected.items():
        if key not in found or found[key] != value:
            yield f"{key} is {found.get(key, 'not checked')}, not {value}"

    room = read_room(json.dumps(room_to_json(convert(content).room)).encode())
    for key, value in kept_figures(room.main).items():
        if key not in expected or value == expected[key]:
            continue
        if key != FIRST_WALL or any(
            math.dist(value[i : i + 2], expected[key][i : i + 2]) > MAX_SHIFT for i in (0, 2)
        ):
            yield f"after welding, {key} is {value}, not {expected[key]}"


def main() -> int:
    parser = argparse.ArgumentParser(description="Check real maps against their known contents.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("expected", type=Path, nargs="?", help="default: FOLDER/expected.json")
    arguments = parser.parse_args()
    listing = json.loads((arguments.expected or arguments.folder / "expected.json").read_bytes())
    maps = {name: figures for name, figures in listing.items() if not name.startswith("_")}

    failed = 0
    for name, expected in maps.items():
        found = list(faults((arguments.folder / name).read_bytes(), expected))
        print(f"{name}: {'; '.join(found) or f'{len(expected)} figures match'}")
        failed += bool(found)
    print(f"{len(maps) - failed} of {len(maps)} maps match")
    return 1 if failed or not maps else 0


if __name__ == "__main__":
    sys.exit(main())
