"""Players who fetch the map as the table does: the scene when told to, then the changed tiles."""

import asyncio
import itertools
from time import perf_counter
from typing import NoReturn

import httpx
import numpy as np
from numpy.typing import NDArray

from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid, Unavailable
from descent_lease.core.limits import SQUARE
from descent_lease.core.state.scene import Scene
from descent_lease.load.link import Link
from descent_lease.wire import client_codec as codec
from descent_lease.wire.generated.readers import LEASE_RESPONSE, WORLD_DELTA
from descent_lease.wire.tables import identifier_of

PIXELS_A_SQUARE = 64
_TILE_SIDE = 512 * SQUARE // PIXELS_A_SQUARE  # in raw units, at full size
_LONGEST_SIDE = 8192


def paint(scene: Scene) -> bytes:
    """A JPEG with enough grain to cost what a drawn map does."""
    import pyvips

    width, height = (side * PIXELS_A_SQUARE // SQUARE for side in (scene.width, scene.height))
    if not 0 < min(width, height) <= max(width, height) <= _LONGEST_SIDE:
        raise Invalid(
            f"this load takes up to {_LONGEST_SIDE // PIXELS_A_SQUARE} squares a side", "map"
        )
    bands = [pyvips.Image.gaussnoise(width, height, sigma=40, seed=n) for n in range(3)]
    return bytes(bands[0].bandjoin(bands[1:]).gaussblur(1).cast("uchar").jpegsave_buffer(Q=85))


class Page:
    """One player's page, zoomed in to full size, with all that they explore in view."""

    def __init__(self, link: Link, http: httpx.AsyncClient) -> None:
        # For each update, this has when the player was told of it and when they had all of it.
        self.updates: list[tuple[float, float]] = []
        self._http = http
        self._scene = b""
        self._explored: NDArray[np.bool_] | None = None
        self._told_at: float | None = None
        self._is_told = asyncio.Event()
        self._is_fetching = False
        link.watcher = self._hear

    def _hear(self, message: bytes, now: float) -> None:
        """After its own drop, a page asks at once and does not wait for the tick to tell it."""
        if identifier_of(message) in (WORLD_DELTA, LEASE_RESPONSE):
            match codec.decode_message(message):
                case codec.Delta(scene_changed=True) | codec.Response(finalised=True):
                    self._told_at = self._told_at or now
                    self._is_told.set()

    @property
    def is_behind(self) -> bool:
        return self._is_told.is_set() or self._is_fetching

    async def follow(self) -> NoReturn:
        while True:
            await self._is_told.wait()
            self._is_told.clear()
            told_at, self._told_at, self._is_fetching = self._told_at or 0, None, True
            if await self.fetch():
                self.updates.append((told_at, perf_counter()))
            self._is_fetching = False

    async def fetch(self) -> bool:
        """Return whether the map had changed."""
        answer = await self._get("scene")
        if answer.content == self._scene:
            return False
        self._scene, ground = answer.content, answer.json()["explored"]
        before, self._explored = self._explored, _bits(ground)
        changed = self._explored if before is None else self._explored ^ before
        rows, columns = np.nonzero(changed)
        tiles: set[tuple[int, int]] = set()
        # A tile also shows a fringe around the ground, so a change near its edge reaches it.
        for dx, dy in itertools.product((-SQUARE // 4, SQUARE // 4), repeat=2):
            xs = np.clip(columns * ground["cell"] + dx, 0, (ground["columns"] - 1) * ground["cell"])
            ys = np.clip(rows * ground["cell"] + dy, 0, (ground["rows"] - 1) * ground["cell"])
            places = np.unique(xs // _TILE_SIDE << 16 | ys // _TILE_SIDE).tolist()
            tiles.update(divmod(place, 1 << 16) for place in places)
        await asyncio.gather(*(self._get(f"tiles/0/{x}/{y}") for x, y in tiles))
        return True

    async def _get(self, route: str) -> httpx.Response:
        try:
            return (await self._http.get(route)).raise_for_status()
        except httpx.HTTPError as error:
            raise Unavailable(f"a player could not fetch their map: {error!r}") from None


def _bits(ground: Json) -> NDArray[np.bool_]:
    rows, columns, runs = ground["rows"], ground["columns"], ground["runs"]
    runs = [*runs, rows * columns - sum(runs)]
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(rows, columns)
