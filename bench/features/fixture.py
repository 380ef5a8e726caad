"""A room of `scale` dungeons side by side, each with 30 entities and 6 viewers."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from random import Random
from uuid import uuid4

from websockets.asyncio.client import connect

from descent_lease.client import Api, Room
from descent_lease.core.limits import SQUARE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import room_of, room_to_json
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Walls
from descent_lease.load.dungeon import generate_dungeon
from descent_lease.load.terrain import Terrain
from tests.support.server import ServerProcess

ROOM = "timed"


def make_scene(scale: int) -> Scene:
    random = Random(scale)
    grounds = [generate_dungeon(random) for _ in range(scale)]
    width = grounds[0].width
    walls = Walls(
        wall._replace(ax=wall.ax + n * width, bx=wall.bx + n * width)
        for n, ground in enumerate(grounds)
        for wall in ground.walls
    )
    scene = Scene(width * scale, grounds[0].height, walls=walls)
    terrain = Terrain(scene, random)
    for n in range(30 * scale):
        # The first stands in a corner, where no pillar is.
        place = terrain.anywhere() if n else (SQUARE // 2, SQUARE // 2)
        owners = (str(uuid4()),) if n < 6 * scale else ()
        spec = EntitySpec(str(uuid4()), *place, f"Creature {n}", owners=owners)
        scene.entities[spec.id] = spec
    return scene


class Fixture:
    def __init__(self, server: ServerProcess, scale: int) -> None:
        self.server, self.scale = server, scale
        self.scene = make_scene(scale)
        self.document = room_to_json(room_of(self.scene))
        self.api = Api(server.url, server.token("admin"))
        self.room = self.api.room(ROOM)
        self.room.put(self.document)
        self.hero = next(iter(self.scene.entities.values()))
        self.player = self.hero.owners[0]
        self.door = next(n for n, wall in enumerate(self.scene.walls) if wall.door)

    def token(self) -> str:
        return self.server.token("player", ROOM, self.player)

    def client(self) -> Room:
        return Room(self.server.url, ROOM, self.token())

    @contextlib.asynccontextmanager
    async def seated(self) -> AsyncIterator[None]:
        """Connect every player. They read without decoding, and so cost this process little."""

        async def watch(viewer: str) -> None:
            headers = {"Authorization": f"Bearer {self.server.token('player', ROOM, viewer)}"}
            async with connect(self.server.socket_url(ROOM), additional_headers=headers) as socket:
                async for _ in socket:
                    pass

        viewers = [owner for spec in self.scene.entities.values() for owner in spec.owners]
        watchers = [asyncio.create_task(watch(viewer)) for viewer in viewers]
        await asyncio.sleep(1)
        try:
            yield
        finally:
            for watcher in watchers:
                watcher.cancel()
