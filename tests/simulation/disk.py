"""The real store's SQL on SQLite, called directly, so that the simulation decides when."""

from descent_lease.core.state.events import Event
from descent_lease.store import checkpoints, rooms, timeline
from descent_lease.store.batch import BatchWriter, Pending
from descent_lease.store.connect import open_database


class Disk:
    def __init__(self, folder):
        self._database = open_database(None, folder)
        # The machine never loses power here, and a sync would be most of the running time.
        with self._database.begin_write() as connection:
            connection.connection.rollback()
            connection.connection.execute("PRAGMA synchronous=OFF")
        self._batches = BatchWriter(self._database)
        self._room = ""

    def close(self):
        self._database.close()

    def new_room(self, scene):
        """There is one room at a time."""
        self._database.write(rooms.delete, self._room)
        while self._database.write(rooms.erase_some, self._room):
            pass
        self._room = "other" if self._room == "room" else "room"
        created = Event("created", "", {})
        assert self._database.write(rooms.create, self._room, checkpoints.pack(scene), created)

    def open_room(self):
        self._database.write(rooms.take, self._room)
        return self.read_room()

    def read_room(self):
        return self._database.read(rooms.load, self._room)

    def scene_at(self, seq):
        return self._database.read(rooms.scene_at, self._room, seq)

    def events(self):
        return self._database.read(timeline.page, self._room, 0, 2**31)

    def commit(self, epoch, write):
        checkpoint = write.checkpoint and checkpoints.pack(write.checkpoint)
        (outcome,) = self._batches.store([Pending(self._room, epoch, write, checkpoint, print)])
        self._batches.tidy()
        return outcome
