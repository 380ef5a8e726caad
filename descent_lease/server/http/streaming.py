"""JSON a piece at a time, so that a large answer holds up no tick and is never whole in memory."""

import asyncio
import json
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Sequence
from time import monotonic
from typing import TypeVar

from descent_lease.core.data import Json
from descent_lease.core.state.wall import Wall, wall_to_json

Item = TypeVar("Item")
Pieces = AsyncIterator[bytes]

_TURN_SECONDS = 0.001
# Each is about one turn's work at most: entities, events and leases can be large, and walls not.
_ITEMS = 8
_WALLS = 256
_SLICE_BYTES = 64 * 1024
# A party seldom splits over more scenes than this.
_CACHED_SCENES = 8
_Runs = dict[int, tuple[list[Wall], bytes]]
_queue = asyncio.Lock()


async def _give_way() -> None:
    """However many answers are being made, one works in each pass of the event loop."""
    async with _queue:
        await asyncio.sleep(0)


def dump(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()


def _dump_run(items: Sequence[Item], to_json: Callable[[Item], Json], start: int) -> bytes:
    return (b"," if start else b"") + dump([to_json(item) for item in items])[1:-1]


async def dump_list(
    items: Sequence[Item], to_json: Callable[[Item], Json], at_a_time: int = _ITEMS
) -> Pieces:
    yield b"["
    turn_ends = monotonic() + _TURN_SECONDS
    for start in range(0, len(items), at_a_time):
        if monotonic() > turn_ends:
            await _give_way()
            turn_ends = monotonic() + _TURN_SECONDS
        yield _dump_run(items[start : start + at_a_time], to_json, start)
    yield b"]"


async def dump_object(fields: Json, /, **members: Pieces) -> Pieces:
    """An object of `fields`, and of further values that come in pieces."""
    yield dump(fields)[:-1]
    for number, (name, pieces) in enumerate(members.items()):
        yield b'%s"%s":' % (b"," if fields or number else b"", name.encode())
        async for piece in pieces:
            yield piece
    yield b"}"


async def slices(content: bytes) -> Pieces:
    for start in range(0, len(content), _SLICE_BYTES):
        yield content[start : start + _SLICE_BYTES]


async def dump_with_members(fields: Json, members: bytes) -> Pieces:
    """An object of `fields`, and of further members that are JSON already."""
    yield dump(fields)[:-1] + b","
    async for piece in slices(members):
        yield piece
    yield b"}"


class WallsCache:
    """A GM's page fetches the walls again and again, and a door changes only one run of them."""

    def __init__(self) -> None:
        self._scenes: OrderedDict[str, _Runs] = OrderedDict()

    async def get(self, scene: str, walls: list[Wall]) -> Pieces:
        runs = self._scenes[scene] = self._scenes.pop(scene, {})
        if len(self._scenes) > _CACHED_SCENES:
            self._scenes.popitem(last=False)
        yield b"["
        for start in range(0, len(walls), _WALLS):
            if start:
                await _give_way()
            run = walls[start : start + _WALLS]
            cached, piece = runs.get(start, ([], b""))
            if cached != run:
                piece = _dump_run(run, wall_to_json, start)
            runs[start] = run, piece
            yield piece
        yield b"]"
