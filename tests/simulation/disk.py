"""The real store's SQL on SQLite, called directly, so that the simulation decides when."""

from functools import partial

from descent_lease.core.changes.scenes import creation
from descent_lease.core.changes.undo import can_undo_moves
from descent_lease.store import checkpoints, receipts, rooms, timeline
from descent_lease.store.batch import BatchWriter, Pending
from descent_lease.store.connect import open_database
from tests.support.bench_room import created


class Disk:
    def __init__(self, folder):
        self._database = open_database(None, folder)
        # The machine never loses power here, and a sync would be most of the running time.
        with self._database.begin_write() as connection:
            connection.connection.rollback()
            connection.connection.execute("PRAGMA synchronous=OFF")
        self._batches = BatchWriter(self._database)
        self._rooms = 0
        self._room = ""

    def close(self):
        self._database.close()

    def new_room(self, contents):
        """There is one room at a time. Return its state."""
        self._database.write(rooms.delete, self._room, None)
        while self._database.write(rooms.erase_some, self._room):
            pass
        self._rooms += 1
        self._room, state = f"room-{self._rooms}", created(contents)
        first = creation(contents), checkpoints.pack(state)
        assert self._database.write(rooms.create, self._room, "", *first, None)
        return state

    def open_room(self):
        self._database.write(rooms.take, self._room)
        return self.read_room()

    def read_room(self):
        return self._database.read(rooms.load, self._room)

    def state_at(self, seq):
        return self._database.read(rooms.state_at, self._room, seq)

    def step(self, seq):
        return self._database.read(timeline.read_step, self._room, seq)

    def latest_moves(self, state):
        can_undo = partial(can_undo_moves, state)
        return self._database.read(timeline.latest_moves, self._room, state.seq, can_undo)

    def receipt(self, key):
        return self._database.read(receipts.find, self._room, key)

    def events(self):
        return self._database.read(timeline.page, self._room, 0, 2**31)

    def commit(self, epoch, write):
        checkpoint = write.checkpoint and checkpoints.pack(write.checkpoint)
        (outcome,) = self._batches.store([Pending(self._room, epoch, write, checkpoint, print)])
        self._batches.tidy()
        return outcome
