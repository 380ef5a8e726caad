"""Players who drag without pause, and the audit of what they were told against what was kept."""

import asyncio
import itertools
from collections import Counter
from time import monotonic
from uuid import uuid4

from descent_lease.client import Api, LeaseError, OutcomeUnknown, Room
from tests.cluster.nodes import until

START = (0, 0)

# Each event is noted with the node that wrote it, and the epoch and claim that it wrote under.
WITNESS = """
    CREATE TABLE witnessed (room text, seq bigint, node text, epoch bigint, owner text);
    CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO witnessed VALUES (
            NEW.room, NEW.seq, current_setting('test.node'),
            (SELECT epoch FROM rooms WHERE id = NEW.room),
            (SELECT owner::json #>> '{}' FROM claims WHERE room = NEW.room)
        );
        RETURN NEW;
    END $$;
    CREATE TRIGGER witness AFTER INSERT ON events
    FOR EACH ROW WHEN (NEW.kind = 'moved') EXECUTE FUNCTION witness()
"""


class Player:
    """Drops its own token on a new x each time, so every move can be told from every other."""

    def __init__(self, room):
        self.room = room
        self.viewer, self.entity = str(uuid4()), str(uuid4())
        self.saved = {}  # when each x was acknowledged
        self.refused = set()
        self.in_doubt = set()
        self.ticks = []
        self.task = None
        self.playing = True

    def sit_down(self, node):
        self.task = asyncio.create_task(self._play(node))

    def saved_since(self, moment):
        if self.task.done():
            self.task.result()
        return [at for at in self.saved.values() if at > moment]

    def longest_wait(self, fault):
        """The most seconds, from a fault onwards, with no move acknowledged."""
        times = [fault, *self.saved_since(fault)]
        return max(later - earlier for earlier, later in itertools.pairwise(times))

    async def _play(self, node):
        token = node.token("player", self.room, self.viewer)
        async with Room(node.url, self.room, token, patience=60) as room:
            for x in itertools.takewhile(lambda _: self.playing, itertools.count(1)):
                try:
                    async with room.drag(self.entity, wait=True) as drag:
                        await drag.move(x, 500)
                        await asyncio.sleep(0.05)
                        await drag.move(x, 1000)
                except OutcomeUnknown:
                    self.in_doubt.add(x)
                except LeaseError:
                    self.refused.add(x)
                else:
                    self.saved[x] = monotonic()
                self.ticks.append(room.tick)


class Game:
    """Two rooms on each node, with two players in each."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.rooms = {f"{key}{number}": key for key in cluster.nodes for number in (1, 2)}
        self.seats = {room: [Player(room), Player(room)] for room in self.rooms}

    def players(self, owner=None):
        """Those who are playing, in the rooms that began on `owner` if it is given."""
        rooms = [room for room, key in self.rooms.items() if owner in (None, key)]
        return [player for room in rooms for player in self.seats[room] if player.task]

    async def begin(self, homes):
        """Each room's players know only the address of one of `homes`, taken in turn."""
        self.cluster.sql(WITNESS)
        doors = itertools.cycle(self.cluster[key] for key in homes)
        for room, key in self.rooms.items():
            entities = [
                {"id": player.entity, "x": START[0], "y": START[1], "owners": [player.viewer]}
                for player in self.seats[room]
            ]
            document = {"width": 100_000, "height": 2000, "entities": entities}
            await asyncio.to_thread(self._create, room, document)
            self.cluster.ledger.decide(room, key, 5)
            for player in self.seats[room]:
                player.sit_down(next(doors))
        await self.goes_on()
        assert {room: self.cluster.owner(room) for room in self.rooms} == self.rooms

    async def goes_on(self):
        """Wait until each player has had a few more moves acknowledged."""
        now = monotonic()
        await until(lambda: all(len(p.saved_since(now)) >= 3 for p in self.players()))

    def report(self, what, fault, players=None):
        slowest = max(player.longest_wait(fault) for player in players or self.players())
        print(f"recovery: {what}: no player waited over {slowest:.2f} s for a move")

    async def end(self):
        for player in self.players():
            player.playing = False
        await asyncio.gather(*(player.task for player in self.players()))

    def audit(self):
        for room, seats in self.seats.items():
            rows = self.cluster.sql(
                "SELECT seq, detail::json, node, epoch, owner FROM events"
                " JOIN witnessed USING (room, seq) WHERE room = %s ORDER BY seq",
                room,
            )
            seqs, moves, writers, epochs, owners = zip(*rows, strict=True)
            assert seqs == tuple(range(2, 2 + len(rows)))
            assert list(epochs) == sorted(epochs)
            assert len(set(zip(epochs, writers, strict=True))) == len(set(epochs))
            assert all(owner in (by, None) for by, owner in zip(writers, owners, strict=True))
            for player in seats:
                _audit(player, [move for move in moves if move["entity"] == player.entity])

    def _create(self, room, document):
        node = next(iter(self.cluster.nodes.values()))
        with Api(node.url, node.token("admin")) as api:
            api.room(room).put(document)


def _audit(player, moves):
    stored = Counter(move["x"] for move in moves)
    assert [x for x, count in stored.items() if count > 1] == [], "stored twice"
    assert player.saved.keys() <= stored.keys(), "an acknowledged move was lost"
    assert stored.keys() <= player.saved.keys() | player.in_doubt, "a refused move was kept"
    ends = [START, *((move["x"], move["y"]) for move in moves)]
    assert [(move["from_x"], move["from_y"]) for move in moves] == ends[:-1]
    assert player.ticks == sorted(player.ticks)
