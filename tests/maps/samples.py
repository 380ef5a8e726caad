"""Small maps in each format, for tests to vary."""

import base64
import json
from typing import Any

from descent_lease.maps.convert import Converted, convert
from tests.support.pictures import png

PNG = png(64)
GHOUL = "7d9f2c1e-53a4-4b0c-9a61-0c2f6e8b1d37"


def encoded(picture: bytes) -> str:
    return base64.b64encode(picture).decode()


def converted(fields: Any, level: str | None = None, every: bool = False) -> Converted:
    return convert(json.dumps(fields).encode(), level, every)


def pack(*documents: Any) -> bytes:
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in documents).encode()


def line(*points: tuple[float, float]) -> list[dict[str, float]]:
    return [{"x": x, "y": y} for x, y in points]


def uvtt(**changes: Any) -> dict[str, Any]:
    return {
        "format": 0.3,
        "resolution": {
            "map_origin": {"x": 2, "y": 1},
            "map_size": {"x": 10, "y": 7.5},
            "pixels_per_grid": 70,
        },
        "line_of_sight": [line((3, 2), (6, 2), (6, 4.5))],
        "objects_line_of_sight": [line((8, 6), (9, 6))],
        "portals": [
            {"position": {"x": 0, "y": 0}, "bounds": line((6, 4.5), (6, 5.5)), "closed": True},
            {"bounds": line((3, 2), (3, 3)), "closed": False},
        ],
        "lights": [{"position": {"x": 4, "y": 3}, "range": 4.5}, {"range": 4}],
        "image": encoded(PNG),
    } | changes


def foundry(**changes: Any) -> dict[str, Any]:
    """A version 12 scene. Its picture's top left is at 500, 300 on the canvas."""
    return {
        "name": "Barrow",
        "width": 2000,
        "height": 1000,
        "padding": 0.25,
        "grid": {"type": 1, "size": 100, "distance": 5},
        "background": {"src": "barrow.webp", "offsetX": 0, "offsetY": 0},
        "walls": [wall()],
        "tokens": [token()],
    } | changes


def wall(**changes: Any) -> dict[str, Any]:
    return {"c": [600, 400, 900, 400]} | changes


def token(**changes: Any) -> dict[str, Any]:
    return {"_id": "ghoul00000000001", "name": "Ghoul", "x": 700, "y": 500} | changes


def room(**changes: Any) -> dict[str, Any]:
    return {
        "name": "Crypt",
        "width": 8192,
        "height": 4096,
        "walls": [{"a": [0, 0], "b": [1000, 0]}, {"a": [1005, 0], "b": [2048, 0], "door": "open"}],
        "entities": [{"id": GHOUL, "name": "Ghoul", "x": 512, "y": 512, "hidden": True}],
    } | changes
