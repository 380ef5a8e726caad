"""A small room on a real server, for the clients' and the command line's tests."""

import asyncio
import secrets

from descent_lease.client import SQUARE, Api, Room, stable_id

RANGER, CLERIC, CHEST, CART, GHOUL = map(stable_id, ("ranger", "cleric", "chest", "cart", "ghoul"))
VIEWERS = {name: stable_id("viewer", name) for name in ("Archer", "Priest", "GM")}


def at(column, row):
    return column * SQUARE + SQUARE // 2, row * SQUARE + SQUARE // 2


def entity(id, name, column, row, **more):
    x, y = at(column, row)
    return {"id": id, "name": name, "x": x, "y": y, **more}


def document():
    """A wall at x = 8 runs down from y = 3, with a door at its foot. The ghoul is behind it."""
    return {
        "name": "Crypt",
        "width": 16 * SQUARE,
        "height": 10 * SQUARE,
        "walls": [
            {"a": [8 * SQUARE, 3 * SQUARE], "b": [8 * SQUARE, 9 * SQUARE]},
            {"a": [8 * SQUARE, 9 * SQUARE], "b": [8 * SQUARE, 10 * SQUARE], "door": "closed"},
        ],
        "entities": [
            entity(RANGER, "Ranger", 1, 6, owners=[VIEWERS["Archer"]], data={"hp": 9}),
            entity(CLERIC, "Cleric", 1, 7, owners=[VIEWERS["Priest"]]),
            entity(CHEST, "Chest", 3, 3, shared=True),
            entity(CART, "Cart", 4, 3, shared=True),
            entity(GHOUL, "Ghoul", 12, 7),
        ],
    }


class Table:
    def __init__(self, server):
        self.server = server
        self.id = f"room-{secrets.token_hex(4)}"
        self.api = Api(server.url, server.token("admin"))
        self.room = self.api.room(self.id)
        self.room.put(document())

    def token(self, name, **more):
        role = "gm" if name == "GM" else "player"
        return self.server.token(role, self.id, VIEWERS[name], name, **more)

    def seat(self, name, url=None, **options):
        return Room(url or self.server.url, self.id, self.token(name), **options)

    def stored(self, id):
        found = self.room.entity(id)
        return found["x"], found["y"]

    def moves(self):
        return [(e["x"], e["y"]) for e in self.room.timeline() if e["kind"] == "moved"]

    def add_cellar(self):
        return self.room.put_scene("cellar", {"name": "The Cellar", "width": 30720, "height": 8192})

    def held(self):
        return {lease["entity"]: lease["state"] for lease in self.room.leases()}


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def drop(room, id, *path, **options):
    async with room.drag(id, **options) as drag:
        for point in path:
            await drag.move(*point)
    return drag
