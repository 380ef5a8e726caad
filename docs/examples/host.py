"""A small host application that hands its tokens' positions over to Descent Lease.

    export DESCENT_LEASE_SECRET=$(python -c "import secrets; print(secrets.token_urlsafe(48))")
    descent-lease serve &
    python host.py [http://127.0.0.1:8750]

`Campaign` is your application. `play` stands in for a player's browser.
"""

import asyncio
import os
import sys
import threading
import time

from descent_lease.client import (
    SQUARE,
    Api,
    NotYourTurn,
    Room,
    Ruling,
    Vetoed,
    first_entry,
    grid_of,
    measure,
    mint_token,
    stable_id,
)

ROOM = "host-example"
SCENE = {"width": 20 * SQUARE, "height": 10 * SQUARE, "grid": "square"}
GRID = grid_of(SCENE)
FEET_A_SQUARE = 5
# Every diagonal is 5 ft. "alternating" would make them 5, 10, 5.
RULE = "chebyshev"
# Only the host knows of the pit, so no player's client can give it away.
PIT, PIT_DAMAGE = (4, 6), 4


class Campaign:
    def __init__(self, url, secret):
        self.secret = secret
        # The host's own tables, with its own keys.
        self.users = {7: "Ranger's player"}
        self.pieces = {
            101: {"name": "Ranger", "user": 7, "cell": (1, 1), "speed": 30, "hp": 12},
            102: {"name": "Wolf", "user": None, "cell": (12, 2), "speed": 40, "hp": 11},
            103: {"name": "Lurker", "user": None, "cell": (3, 8), "hp": 20, "hidden": True},
        }
        self.by_entity = {str(stable_id("piece", key)): p for key, p in self.pieces.items()}
        self.walked = {}  # For each entity, these are the paths of its moves in this turn.
        self.last_seq, self.history = 0, None
        self.api = Api(url, lambda: mint_token(secret, role="admin", ttl=60))
        self.room = self.api.room(ROOM)

    def load_room(self):
        entities = []
        for key, piece in self.pieces.items():
            x, y = GRID.centre(piece["cell"])
            entities.append(
                {
                    "id": stable_id("piece", key),
                    "name": piece["name"],
                    "x": x,
                    "y": y,
                    "hidden": piece.get("hidden", False),
                    "owners": [stable_id("user", piece["user"])] if piece["user"] else [],
                    # What the page needs to draw it. Only those who see the piece get this.
                    "data": {"key": key, "art": f"/art/{key}.webp"},
                    # No player gets this.
                    "gm_data": {"hp": piece["hp"]},
                }
            )
        self.last_seq = self.room.put(SCENE | {"review": True, "turn": [], "entities": entities})
        self.history = self.room.history

    def start_turn(self, key):
        self.room.set_turn([stable_id("piece", key)])

    def page_for(self, user):
        """What a signed-in user's browser is given. There is no list of pieces in it."""
        viewer, name = stable_id("user", user), self.users[user]
        token = mint_token(
            self.secret, role="player", room=ROOM, viewer=viewer, name=name, ttl=3600
        )
        return {"room": ROOM, "token": token}

    def rule_on(self, move):
        """Nobody walks further in a turn than their speed, or over the pit."""
        speed = self.by_entity.get(move["entity"], {}).get("speed")
        if speed is not None:
            so_far = self.walked.get(move["entity"], [])
            if self.feet([*so_far, move["path"]]) > speed:
                return Ruling(False, message=f"You have {speed - self.feet(so_far):g} ft left.")
        if fall := first_entry(move["path"], SCENE, PIT, centred=True):
            return Ruling(stop_at=fall, message="The floor gives way!")
        return True

    def feet(self, paths):
        squares = (measure(path, SCENE, RULE, earlier=paths[:n]) for n, path in enumerate(paths))
        return sum(squares) * FEET_A_SQUARE

    def count_move(self, event):
        """A move counts once it is stored, as one that was ruled on may yet be withdrawn."""
        self.walked.setdefault(event["entity"], []).append(event["path"])
        if first_entry(event["path"], SCENE, PIT):
            self.hurt(event["entity"], PIT_DAMAGE, event["seq"])

    def hurt(self, entity, damage, seq):
        def wound(current):
            sheet = current["gm_data"] or {}
            # A host that restarts may meet this event again, and must not count it twice.
            if "hp" not in sheet or sheet.get("hurt_at") == seq:
                return {}
            return {"gm_data": {"hp": sheet["hp"] - damage, "hurt_at": seq}}

        # If a GM changes the hit points meanwhile, this reads them again.
        self.room.modify_entity(entity, wound)

    def place(self, entity, where, seq):
        if piece := self.by_entity.get(entity):
            piece["cell"] = GRID.cell_at((where["x"], where["y"]))
            print(f"host: after event {seq}, {piece['name']} is in cell {piece['cell']}")

    def follow(self, stop):
        events = self.room.follow(
            self.last_seq, history=self.history, review=self.rule_on, stop=stop, wait=1
        )
        for event in events:
            if event["kind"] == "moved":
                self.place(event["entity"], event, event["seq"])
                if "approved_by" in event:  # A GM's own moves cost nothing.
                    self.count_move(event)
            elif event["kind"] == "settings_changed" and "turn" in event["changes"]:
                self.walked.clear()
            elif event["kind"] in ("entity_added", "entity_changed"):
                self.place(event["entity"], event["state"], event["seq"])
            elif event["kind"] in ("replaced", "checked_out"):
                for entity in self.room.get()["entities"]:
                    self.place(entity["id"], entity, event["seq"])
            # A real host stores this, with the history, in the same transaction as the change.
            self.last_seq = event["seq"]


async def play(url, page, campaign):
    async with asyncio.timeout(60), Room(url, page["room"], page["token"]) as room:
        for entity in room.entities.values():
            print(f"player: I see {entity.name}, drawn with {entity.data['art']}")
        mine = next(entity for entity in room.entities.values() if room.viewer in entity.owners)
        await walk(room, mine.id, (2, 1))  # The fight has not begun.
        turns = [
            [(7, 1)],  # six squares in a straight line
            [(12, 6)],  # five diagonals
            [(7, 6), (7, 1), (2, 6)],  # three moves of five
            [(1, 6)],  # over the pit
        ]
        for cells in turns:
            await asyncio.to_thread(campaign.start_turn, 101)
            for cell in cells:
                await walk(room, mine.id, cell)
            await asyncio.to_thread(campaign.start_turn, 102)


async def walk(room, entity, cell):
    try:
        async with room.drag(entity) as drag:
            # A hand grabs a piece off centre. That is in the trail, but not in the path.
            await drag.move(drag.anchor[0] - 300, drag.anchor[1] + 400)
            await drag.move(*GRID.centre(cell))
    except NotYourTurn:
        print("player: it is not my turn")
    except Vetoed as veto:
        print(f"player: my move to {cell} was vetoed: {veto.message}")
    else:
        if drag.stopped_short:
            print(f"player: my move to {cell} ended at {GRID.cell_at(drag.saved)}: {drag.message}")
        else:
            print(f"player: my move to {cell} was approved")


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
        asyncio.run(play(url, campaign.page_for(7), campaign))
        latest = campaign.room.latest_seq()
        wait_until(lambda: campaign.last_seq >= latest, "The host fell behind the timeline.")
    finally:
        stop.set()
        follower.join()
    print(f"host: my own table has the Ranger in cell {campaign.pieces[101]['cell']}")
    ranger = campaign.room.entity(stable_id("piece", 101))
    print(f"host: the Ranger has {ranger['gm_data']['hp']} hit points")


def wait_until(condition, complaint):
    deadline = time.monotonic() + 15
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(complaint)
        time.sleep(0.1)


if __name__ == "__main__":
    main()
