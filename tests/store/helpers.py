import asyncio
import json
import subprocess
import sys

import sqlalchemy as sa

from descent_lease.core.state import events
from descent_lease.core.state.apply import apply
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.viewer import Viewer
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.core.state.writes import Outcome, Step, Write
from descent_lease.store import rooms, schema

GM = "00000000-0000-4000-8000-000000000001"
PLAYER = "00000000-0000-4000-8000-000000000002"
HERO = "00000000-0000-4000-8000-0000000000a1"
AWKWARD = "nul \0, quote '\", 100%s ?, é, 🐉, lone \ud800, line\n"


def small_room(name="Crypt"):
    hero = EntitySpec(HERO, 512, 512, name=name, owners=(PLAYER,), data='{"hp":7}')
    walls = Walls([Wall(0, 0, 4096, 0), Wall(0, 0, 0, 1024, door="closed", one_way="left")])
    scene = Scene(8192, 8192, walls=walls, entities={HERO: hero})
    return RoomState({"main": scene}, Settings(name)).with_wall_ids()


def move(x, from_x=0, **more):
    return events.Moved(HERO, from_x, 0, x, 0, **more)


def replaced(contents):
    return events.Replaced(contents.settings.name, 2, 1, contents=contents)


def invite(viewer, name="Mira"):
    return Viewer(viewer, name, invited=True)


def revoke(viewer, before):
    return Viewer(viewer, revoked=True, tokens_before=before)


def send(store, room, epoch, write):
    outcome = asyncio.get_running_loop().create_future()
    store.write(room, epoch, write, outcome.set_result)
    return outcome


async def create(store, room="crypt", contents=None):
    assert await store.create_room(room, GM, contents or small_room())


async def open_room(store, room):
    """Raise the epoch and load, as a node does, but take no claim."""
    return await store.load(room, await store.run_change(store.database.write, rooms.take, room))


async def room_info(store, room):
    return next((info for info in await store.list_rooms("", 1000) if info.id == room), None)


class Table:
    """A loaded room, which keeps its state in step with what it stores."""

    def __init__(self, store, room, stored):
        self.store, self.room = store, room
        self.epoch, self.seq, self.state = stored.epoch, stored.state.seq, stored.state

    @classmethod
    async def new(cls, store, room="crypt", contents=None):
        await create(store, room, contents)
        return cls(store, room, await open_room(store, room))

    def send(self, *items, checkpoint=False, receipt=None):
        """Each item is a viewer, a step, or an event that is a step by itself."""
        viewers = [item for item in items if isinstance(item, Viewer)]
        rest = (item for item in items if not isinstance(item, Viewer))
        steps = [item if isinstance(item, Step) else Step(PLAYER, [item]) for item in rest]
        self._after = after = self.state.copy()
        after.seq = self.seq
        for event in (event for step in steps for event in step.events):
            apply(after, event)
            checkpoint = checkpoint or isinstance(event, events.BulkEvent)
        name = after.settings.name if after.settings.name != self.state.settings.name else None
        write = Write(self.seq + 1, steps, after if checkpoint else None, viewers, receipt, name)
        return send(self.store, self.room, self.epoch, write)

    async def do(self, *items, **options):
        assert await self.send(*items, **options) is Outcome.STORED
        self.seq, self.state = self._after.seq, self._after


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
        states = [await store.state_at(room, seq) for seq in range(1, info.seq + 1)]
        digests = {scene.picture for state in states for scene in state.scenes.values()} - {None}
        found[room] = {
            "info": info,
            "refused": stored.tokens_before,
            "states": [(state, state.versions, state.arrivals) for state in states],
            "events": await store.events(room, 0, 1000),
            "viewers": stored.viewers,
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
