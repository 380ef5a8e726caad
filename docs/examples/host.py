"""A small host application that hands its tokens' positions over to Descent Lease.

    export DESCENT_LEASE_SECRET=$(python -c "import secrets; print(secrets.token_urlsafe(48))")
    descent-lease serve &
    python host.py [http://127.0.0.1:8750]

`Campaign` is your application. `play` stands in for a player's browser.
"""

import asyncio
import itertools
import math
import os
import sys
import threading
import time

from descent_lease.client import SQUARE, Api, Room, Vetoed, mint_token, stable_id

ROOM = "host-example"


def centre(cell):
    """From this host's grid cells to raw units."""
    return tuple(index * SQUARE + SQUARE // 2 for index in cell)


class Campaign:
    def __init__(self, url, secret):
        self.secret = secret
        # The host's own tables, with its own keys.
        self.users = {7: "Ranger's player"}
        self.pieces = {
            101: {"name": "Ranger", "user": 7, "cell": (1, 1), "speed": 6, "hidden": False},
            102: {"name": "Wolf", "user": None, "cell": (6, 1), "speed": 8, "hidden": False},
            103: {"name": "Lurker", "user": None, "cell": (3, 6), "speed": 6, "hidden": True},
        }
        self.by_entity = {str(stable_id("piece", key)): p for key, p in self.pieces.items()}
        self.last_seq = 0
        self.api = Api(url, lambda: mint_token(secret, role="admin", ttl=60))
        self.room = self.api.room(ROOM)

    def load_room(self):
        entities = []
        for key, piece in self.pieces.items():
            x, y = centre(piece["cell"])
            entities.append(
                {
                    "id": stable_id("piece", key),
                    "name": piece["name"],
                    "x": x,
                    "y": y,
                    "hidden": piece["hidden"],
                    "owners": [stable_id("user", piece["user"])] if piece["user"] else [],
                    # What the page needs to draw it. Only those who see the piece get this.
                    "data": {"key": key, "art": f"/art/{key}.webp"},
                }
            )
        scene = {"width": 20 * SQUARE, "height": 10 * SQUARE, "review": True, "entities": entities}
        self.last_seq = self.room.put(scene)

    def page_for(self, user):
        """What a signed-in user's browser is given. There is no list of pieces in it."""
        viewer, name = stable_id("user", user), self.users[user]
        token = mint_token(
            self.secret, role="player", room=ROOM, viewer=viewer, name=name, ttl=3600
        )
        return {"room": ROOM, "token": token}

    def allows(self, move):
        """The game's rule: nobody walks further than their speed."""
        piece = self.by_entity.get(move["entity"])
        if piece is None:
            return True  # one that the GM added, which has no speed
        squares = sum(itertools.starmap(math.dist, itertools.pairwise(move["trail"]))) / SQUARE
        print(f"host: {piece['name']} walks {squares:.0f} squares, at speed {piece['speed']}")
        return squares <= piece["speed"]

    def place(self, entity, where, seq):
        if piece := self.by_entity.get(entity):
            piece["cell"] = where["x"] // SQUARE, where["y"] // SQUARE
            print(f"host: event {seq} puts {piece['name']} in cell {piece['cell']}")

    def follow(self, stop):
        for event in self.room.follow(self.last_seq, review=self.allows, stop=stop, wait=1):
            if event["kind"] == "moved":
                self.place(event["entity"], event, event["seq"])
            elif event["kind"] in ("entity_added", "entity_changed"):
                self.place(event["entity"], event["state"], event["seq"])
            elif event["kind"] in ("replaced", "checked_out"):
                for entity in self.room.get()["entities"]:
                    self.place(entity["id"], entity, event["seq"])
            # A real host stores this in the same transaction as the change, and resumes from it.
            self.last_seq = event["seq"]


async def play(url, page):
    async with asyncio.timeout(60), Room(url, page["room"], page["token"]) as room:
        for entity in room.entities.values():
            print(f"player: I see {entity.name}, drawn with {entity.data['art']}")
        mine = next(entity for entity in room.entities.values() if room.viewer in entity.owners)
        for cell in (15, 1), (4, 5):
            try:
                async with room.drag(mine.id) as drag:
                    await drag.move(*centre(cell))
                print(f"player: my move to {cell} was approved")
            except Vetoed:
                print(f"player: my move to {cell} was vetoed")


def main():
    url = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8750"
    secret = os.environ.get("DESCENT_LEASE_SECRET") or sys.exit(__doc__)
    campaign = Campaign(url, secret)
    wait_until(campaign.api.ready, f"No server answers at {url}.")
    campaign.load_room()
    stop = threading.Event()
    follower = threading.Thread(target=campaign.follow, args=[stop])
    follower.start()
    try:
        asyncio.run(play(url, campaign.page_for(7)))
        latest = campaign.room.latest_seq()
        wait_until(lambda: campaign.last_seq >= latest, "The host fell behind the timeline.")
    finally:
        stop.set()
        follower.join()
    print(f"host: my own table has the Ranger in cell {campaign.pieces[101]['cell']}")


def wait_until(condition, complaint):
    deadline = time.monotonic() + 15
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(complaint)
        time.sleep(0.1)


if __name__ == "__main__":
    main()
