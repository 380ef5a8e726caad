"""Three clients at one table: a tour of what the server guarantees.

    python three_clients.py

It needs only the installed package, and runs a server of its own in a temporary folder.
"""

import asyncio
import contextlib
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time

from descent_lease.client import SQUARE, Api, Disconnected, Held, Room, mint_token, stable_id

ROOM = "crypt"
SECRET = secrets.token_urlsafe(32)
CHEST, GHOUL = stable_id("chest"), stable_id("ghoul")


def square(column, row):
    """The centre of a grid square, in raw units."""
    return column * SQUARE + SQUARE // 2, row * SQUARE + SQUARE // 2


def show(position):
    return f"square {position[0] // SQUARE},{position[1] // SQUARE}"


def entity(name, column, row, **more):
    x, y = square(column, row)
    return {"id": stable_id(name.lower()), "name": name, "x": x, "y": y, **more}


CRYPT = {
    "width": 16 * SQUARE,
    "height": 10 * SQUARE,
    "walls": [{"a": [9 * SQUARE, 4 * SQUARE], "b": [9 * SQUARE, 10 * SQUARE]}],
    "entities": [
        entity("Ranger", 1, 4, owners=[stable_id("player", "Ranger")]),
        entity("Cleric", 1, 5, owners=[stable_id("player", "Cleric")]),
        entity("Chest", 3, 3, shared=True),
        entity("Ghoul", 11, 1),
    ],
}


class Server:
    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        self.api = Api(self.url, mint_token(SECRET, role="admin"))
        self._arguments = ["serve", "--port", str(port), "--data", folder]
        self._log = os.path.join(folder, "server.log")

    def start(self):
        # None of the user's own settings, which might name a real database.
        settings = {k: v for k, v in os.environ.items() if not k.startswith("DESCENT_LEASE_")}
        with open(self._log, "a+") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "descent_lease", *self._arguments],
                env=settings | {"DESCENT_LEASE_SECRET": SECRET},
                stdout=log,
                stderr=log,
            )
            while not self.api.ready():
                if self._process.poll() is not None:
                    log.seek(0)
                    sys.exit(f"The server did not start:\n{log.read()}")
                time.sleep(0.05)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def seat(self, role, name):
        token = mint_token(SECRET, role=role, room=ROOM, viewer=stable_id(role, name), name=name)
        return Room(self.url, ROOM, token)


async def contested_grab(ranger, cleric):
    print("1. A contested grab: the Ranger and the Cleric reach for the chest together.")
    refused = asyncio.Event()

    async def grab(name, room):
        try:
            async with room.drag(CHEST):
                print(f"   The {name} has it.")
                await refused.wait()
        except Held:
            print(f"   The {name} is told that it is held.")
            refused.set()

    await asyncio.gather(grab("Ranger", ranger), grab("Cleric", cleric))


async def live_drag(ranger, cleric):
    print("2. A live drag: the Ranger pulls the chest, and the Cleric watches.")
    async with ranger.drag(CHEST) as drag:
        for column in (4, 5, 6):
            await drag.move(*square(column, 3))
            await sees(cleric, CHEST, square(column, 3))
            chest = cleric.entities[CHEST]
            print(f"   The Cleric sees it at {show(chest.position)}, held by {chest.holder_name}.")
    print(f"   Dropped and stored at {show(drag.saved)}.")


async def expiry(server, ranger):
    print("3. An expiry: the Cleric's laptop dies in the middle of a drag.")
    with contextlib.suppress(Disconnected):
        async with server.seat("player", "Cleric") as laptop, laptop.drag(CHEST) as drag:
            await drag.move(*square(6, 8))
            await sees(ranger, CHEST, square(6, 8))
            print(f"   The Ranger sees the chest at {show(ranger.entities[CHEST].position)}.")
            laptop.abort()
    await ranger.wait_for(lambda: ranger.entities[CHEST].returned)
    print(f"   The lease expires, and it returns to {show(ranger.entities[CHEST].position)}.")


async def vanishing(gm, ranger):
    print("4. Sight: the GM drags the ghoul behind a wall.")
    print(f"   The Ranger sees: {names(ranger)}.")
    async with gm.drag(GHOUL) as drag:
        await drag.move(*square(11, 8))
        await ranger.wait_for(lambda: GHOUL not in ranger.entities)
        print(f"   Before it is even dropped, the Ranger sees: {names(ranger)}.")


async def crash(server, ranger, cleric):
    print("5. Durability: the Ranger drops the chest, and the server gets kill -9 at once.")
    async with ranger.drag(CHEST) as drag:
        await drag.move(*square(2, 1))
    server.kill()
    await cleric.wait_for(lambda: not cleric.connected)
    await asyncio.to_thread(server.start)
    await cleric.wait_for(lambda: cleric.connected)
    position = cleric.entities[CHEST].position
    assert position == drag.saved
    print(f"   The Cleric reconnects to a new process: the chest is still at {show(position)}.")


async def sees(room, entity_id, position):
    await room.wait_for(lambda: room.entities[entity_id].position == position)


def names(room):
    return ", ".join(sorted(seen.name for seen in room.entities.values()))


async def play(server):
    async with (
        asyncio.timeout(90),
        server.seat("gm", "GM") as gm,
        server.seat("player", "Ranger") as ranger,
        server.seat("player", "Cleric") as cleric,
    ):
        await contested_grab(ranger, cleric)
        await live_drag(ranger, cleric)
        await expiry(server, ranger)
        await vanishing(gm, ranger)
        await crash(server, ranger, cleric)


def main():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder)
        try:
            server.start()
            server.api.room(ROOM).put(CRYPT)
            asyncio.run(play(server))
        finally:
            server.kill()


if __name__ == "__main__":
    main()
