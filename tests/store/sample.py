"""A history with every kind of event, and the script that saves it in today's format.

    python -m tests.store.sample

Run it once for each new FORMAT and commit the two files. Never make an older one again.
"""

import asyncio
import gzip
import tempfile
from pathlib import Path

from descent_lease.core.state import events
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.viewer import Viewer
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.core.state.writes import Receipt, RequestKey, Step
from descent_lease.server.mapping.answers import Source
from descent_lease.server.mapping.exploring import advance
from descent_lease.server.mapping.worker import Worker
from descent_lease.store.backup import back_up
from descent_lease.store.ledger import Ledger
from descent_lease.store.schema import FORMAT
from descent_lease.store.sqlite import FILE_NAME
from descent_lease.store.store import Store
from tests.store.helpers import AWKWARD, GM, HERO, PLAYER, Table, move, replaced, small_room

FORMATS = Path(__file__).parent / "formats"
OGRE = EntitySpec("00000000-0000-4000-8000-0000000000a2", 3072, 3072, "Ogre", 2048, hidden=True)
PICTURE = bytes(range(256))
WALL = Wall(5, 5, 6, 6, id="00000000-0000-4000-8000-0000000000b1")
CELLAR = Scene(4096, 4096, "Cellar", grid="hex-odd-r", lights=[{"x": 1, "y": 2, "radius": 3}])
IMP = EntitySpec(OGRE.id, 1, 2, "Imp", scene="cellar", alias="Cat", gm_data='{"hp":3}', light=9)


async def fill(store, scratch):
    await fill_as_in_format_1(store, scratch)
    table = await Table.new(store, "campaign")
    cellar = RoomState({"cellar": CELLAR, "attic": Scene(9, 9)}, table.state.settings)
    await table.do(events.SceneAdded("Cellar", 0, 0, "cellar", contents=cellar))
    batch = [
        events.EntityAdded(IMP.id, IMP),
        events.WallAdded("cellar", 0, WALL),
        events.WallRemoved("main", 0, table.state.main.walls[0]),
        events.SceneChanged("cellar", {"dark": True}, {"dark": False}),
        events.SettingsChanged({"turn": [HERO]}, {"turn": None}),
    ]
    await table.do(
        Step(GM, batch),
        events.SceneRemoved("attic", ""),
        events.GroundChanged("cellar", "reveal", [[0, 0], [2048, 0], [0, 2048]], [PLAYER]),
        Viewer(GM, "Was a GM", invited=True, gm_tokens_before=7.5),
        receipt=Receipt(RequestKey("key", "fingerprint"), {"seq": 8}),
    )


async def fill_as_in_format_1(store, scratch):
    (scratch / "picture").write_bytes(PICTURE)
    table = await Table.new(store, "crypt", small_room("First draft"))
    await table.do(replaced(small_room()))
    await table.do(events.EntityRemoved(HERO, "Crypt", table.state.entity(HERO)))
    await table.do(events.CheckedOut(2, contents=small_room()))
    walls = [Wall(0, 0, 1, 1, "limited", clear_within=2048), Wall(1, 1, 2, 2, clear_beyond=1024)]
    contents = RoomState({"main": Scene(0, 0, walls=Walls(walls))}).with_wall_ids()
    await table.do(events.WallsReplaced("main", 2, contents=contents))
    wall = contents.main.walls[1]
    door = wall._replace(door="open", secret=True, clear_beyond=None)
    await table.do(
        events.PictureChanged("main", await store.put_picture("crypt", scratch / "picture"), None),
        events.EntityAdded(OGRE.id, OGRE),
        events.EntityChanged(OGRE.id, OGRE._replace(locked=True), ["locked"], {"locked": False}),
        events.WallChanged("main", 1, door, wall),
        events.SettingsChanged(
            {"name": AWKWARD, "review": True}, {"name": "Crypt", "review": False}
        ),
        events.ViewerInvited(PLAYER, AWKWARD, "player"),
        move(1536, approved_by=GM),
        move(2560),
        Step(GM, [move(1536)], undoes=13),
        events.ViewerRevoked(PLAYER, 1_800_000_000.25),
        Viewer(PLAYER, AWKWARD, "player", True, True, 1_800_000_000.25),
    )
    await Table.new(store, "finished")
    await store.archive_room("finished", GM)
    await Table.new(store, "gone")
    await store.delete_room("gone")
    Ledger(store.database).pin("crypt", "north", now=1_800_000_000.0)


async def explore(store, data):
    """Trying a locked door has a player's memory stored."""
    room = await store.read_room("campaign")
    source = Source(None, data, "campaign", room.history, 0)
    worker, job = Worker(), (source, PLAYER, "cellar", room.state.seq, WALL.id)
    while not (progress := await worker.run("campaign", advance, *job)).is_done:
        pass
    await worker.close()
    await store.put_explored("campaign", room.history, PLAYER, *progress.to_store)


async def main():
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        store = Store(None, data)
        await fill(store, data)
        await explore(store, data)
        await store.close()
        FORMATS.mkdir(exist_ok=True)
        back_up(None, data, FORMATS / f"{FORMAT}.backup")
        with (FORMATS / f"{FORMAT}.sqlite3.gz").open("xb") as file:
            file.write(gzip.compress((data / FILE_NAME).read_bytes()))


if __name__ == "__main__":
    asyncio.run(main())
