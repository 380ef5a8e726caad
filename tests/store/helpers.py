import asyncio
import json
import subprocess
import sys

import sqlalchemy as sa

from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.events import Event, Outcome, Write, apply_event
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall
from descent_lease.store import rooms, schema

GM = "00000000-0000-4000-8000-000000000001"
PLAYER = "00000000-0000-4000-8000-000000000002"
HERO = "00000000-0000-4000-8000-0000000000a1"
AWKWARD = "nul \0, quote '\", 100%s ?, é, 🐉, lone \ud800, line\n"


def small_scene(name="Crypt"):
    hero = EntitySpec(HERO, 512, 512, name=name, owners=(PLAYER,), data='{"hp":7}')
    walls = (Wall(0, 0, 4096, 0), Wall(0, 0, 0, 1024, door="closed", one_way="left"))
    return Scene(8192, 8192, name=name, walls=walls, entities={HERO: hero})


def move(x, **more):
    return Event("moved", PLAYER, {"entity": HERO, "from_x": 0, "from_y": 0, "x": x, "y": 0} | more)


def invite(viewer, name="Mira"):
    return Event("viewer_invited", GM, {"invited": viewer, "name": name, "role": "player"})


def revoke(viewer, before):
    return Event("viewer_revoked", GM, {"revoked": viewer, "tokens_before": before})


def send(store, room, epoch, write):
    outcome = asyncio.get_running_loop().create_future()
    store.write(room, epoch, write, outcome.set_result)
    return outcome


async def create(store, room="crypt", scene=None):
    assert await store.create_room(room, scene or small_scene(), Event("created", GM, {}))


async def open_room(store, room):
    """Raise the epoch and load, as a node does, but take no claim."""
    return await store.load(room, await store.run_change(store.database.write, rooms.take, room))


async def room_info(store, room):
    return next((info for info in await store.list_rooms("", 1000) if info.id == room), None)


class Table:
    """A loaded room, which keeps its scene in step with what it stores."""

    def __init__(self, store, room, stored):
        self.store, self.room = store, room
        self.epoch, self.seq, self.scene = stored.epoch, stored.seq, stored.scene

    @classmethod
    async def new(cls, store, room="crypt", scene=None):
        await create(store, room, scene)
        return cls(store, room, await open_room(store, room))

    def send(self, *events, checkpoint=None):
        write = Write(self.seq + 1, list(events), checkpoint)
        return send(self.store, self.room, self.epoch, write)

    async def do(self, *events, checkpoint=None):
        assert await self.send(*events, checkpoint=checkpoint) is Outcome.STORED
        self.seq += len(events)
        for event in events:
            apply_event(self.scene, event.kind, event.detail)
        if checkpoint is not None:
            self.scene = checkpoint.copy()


def row_counts(store):
    tables = [table for table in schema.metadata.sorted_tables if table is not schema.version]
    count = sa.select(sa.func.count())
    counts = store.database.read(lambda c: {t.name: c.scalar(count.select_from(t)) for t in tables})
    return {name: rows for name, rows in counts.items() if rows}


async def read_picture(store, room, digest):
    return b"".join([chunk async for chunk in store.picture_chunks(room, digest)])


async def everything(store):
    """All that a store can tell about its rooms, but for their epochs."""
    found = {}
    for info in await store.list_rooms("", 1000):
        room = info.id
        stored = await store.read_room(room)
        scenes = [await store.scene_at(room, seq) for seq in range(1, info.seq + 1)]
        digests = {scene.picture for scene in scenes} - {None}
        found[room] = {
            "info": info,
            "refused": (stored.revoked, stored.tokens_before),
            "scenes": scenes,
            "events": await store.events(room, 0, 1000),
            "viewers": await store.viewers(room),
            "pictures": {digest: await read_picture(store, room, digest) for digest in digests},
        }
    return found


def cli(url, data, *arguments):
    command = [sys.executable, "-m", "descent_lease", *map(str, arguments)]
    command += [f"--data={data}", f"--store={url or ''}"]
    return subprocess.run(command, capture_output=True, text=True)


def claims_cli(url, data, *arguments):
    result = cli(url, data, "claims", *arguments)
    return result.returncode, json.loads(result.stdout)


async def eventually(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (result := await condition()):
            await asyncio.sleep(0.02)
    return result
