"""Scenes as JSON, a slice at a time, so that a large room does not hold up other rooms' ticks."""

import asyncio
import json
from collections.abc import Callable, Sequence
from typing import TypeVar

from descent_lease.core.scene import Json, Wall, wall_for_players, wall_to_json

Item = TypeVar("Item")

# About a millisecond's work.
_SLICE = 256


def dump(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


async def dump_list(items: Sequence[Item], to_json: Callable[[Item], Json]) -> bytes:
    slices: list[bytes] = []
    for start in range(0, len(items), _SLICE):
        if start:
            await asyncio.sleep(0)
        slices.append(dump([to_json(item) for item in items[start : start + _SLICE]])[1:-1])
    return b"[" + b",".join(slices) + b"]"


def dump_object(fields: Json, **dumped: bytes) -> bytes:
    """An object of `fields`, and of further values that are JSON already."""
    members = [dump(fields)[1:-1]] if fields else []
    members += [b'"%s":%s' % (name.encode(), value) for name, value in dumped.items()]
    return b"{" + b",".join(members) + b"}"


def _wall_for_players_to_json(wall: Wall) -> Json:
    return wall_to_json(wall_for_players(wall))


class WallsCache:
    """Every viewer fetches the walls on joining, and they seldom change."""

    def __init__(self) -> None:
        self._latest: dict[bool, tuple[tuple[Wall, ...], asyncio.Task[bytes]]] = {}

    async def get(self, walls: tuple[Wall, ...], gm: bool) -> bytes:
        if gm not in self._latest or self._latest[gm][0] is not walls:
            dumping = dump_list(walls, wall_to_json if gm else _wall_for_players_to_json)
            self._latest[gm] = walls, asyncio.create_task(dumping)
        return await asyncio.shield(self._latest[gm][1])
