"""A history with every kind of event, and the script that saves it in today's format.

    python -m tests.store.sample

Run it once for each new FORMAT and commit the two files. Never make an older one again.
"""

import asyncio
import gzip
import tempfile
from dataclasses import replace
from pathlib import Path

from descent_lease.core.state.entity import EntitySpec, entity_to_json
from descent_lease.core.state.events import Event
from descent_lease.core.state.wall import Wall, wall_to_json
from descent_lease.store.backup import back_up
from descent_lease.store.ledger import Ledger
from descent_lease.store.schema import FORMAT
from descent_lease.store.sqlite import FILE_NAME
from descent_lease.store.store import Store
from tests.store.helpers import AWKWARD, GM, HERO, PLAYER, Table, invite, move, revoke, small_scene

FORMATS = Path(__file__).parent / "formats"
OGRE = EntitySpec("00000000-0000-4000-8000-0000000000a2", 3072, 3072, "Ogre", 2048, hidden=True)
PICTURE = bytes(range(256))


async def fill(store, scratch):
    def by_gm(kind, **detail):
        return Event(kind, GM, detail)

    (scratch / "picture").write_bytes(PICTURE)
    table = await Table.new(store, "crypt", small_scene("First draft"))
    counts = {"name": "Crypt", "walls": 2, "entities": 1}
    await table.do(by_gm("replaced", **counts), checkpoint=small_scene())
    await table.do(by_gm("entity_removed", entity=HERO, name="Crypt"))
    await table.do(by_gm("checked_out", to_seq=2), checkpoint=small_scene())
    walls = (Wall(0, 0, 1, 1, "limited", clear_within=2048), Wall(1, 1, 2, 2, clear_beyond=1024))
    await table.do(by_gm("walls_replaced", walls=2), checkpoint=replace(table.scene, walls=walls))
    door = wall_to_json(Wall(1, 1, 2, 2, door="open", secret=True))
    locked = entity_to_json(OGRE._replace(locked=True))
    await table.do(
        by_gm("picture_changed", picture=await store.put_picture("crypt", scratch / "picture")),
        by_gm("entity_added", entity=OGRE.id, state=entity_to_json(OGRE)),
        by_gm("entity_changed", entity=OGRE.id, state=locked, changed=["locked"]),
        by_gm("wall_changed", index=1, wall=door),
        by_gm("settings_changed", changes={"name": AWKWARD, "review": True}),
        invite(PLAYER, AWKWARD),
        move(1536, approved_by=GM),
        move(2560),
        move(1536, undoes=13),
        revoke(PLAYER, 1_800_000_000.25),
    )
    await Table.new(store, "finished")
    await store.archive_room("finished", GM)
    await Table.new(store, "gone")
    await store.delete_room("gone")
    Ledger(store.database).pin("crypt", "north", now=1_800_000_000.0)


async def main():
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder)
        store = Store(None, data)
        await fill(store, data)
        await store.close()
        FORMATS.mkdir(exist_ok=True)
        back_up(None, data, FORMATS / f"{FORMAT}.backup")
        with (FORMATS / f"{FORMAT}.sqlite3.gz").open("xb") as file:
            file.write(gzip.compress((data / FILE_NAME).read_bytes()))


if __name__ == "__main__":
    asyncio.run(main())
