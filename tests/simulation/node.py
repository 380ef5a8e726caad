"""One load of the room: the real host, with a ticker and a store that are driven by hand."""

import asyncio
import sys
import zlib

from descent_lease.core import codes
from descent_lease.core.counters import Counters
from descent_lease.core.state.writes import Outcome
from descent_lease.server.hosting.host import RoomHost
from tests.simulation.ledger import NOTHING_LOST
from tests.support.invariants import Judge, require


class Node:
    def __init__(self, simulation):
        stored = simulation.disk.open_room()
        simulation.ledger.check_load(stored.state)
        # This puts the next periodic checkpoint only a few events away.
        stored.checkpoint_seq = stored.state.seq - simulation.dice.randrange(950, 1000)
        self.frozen_until = 0
        self.call = None  # This is the call that was planned last, until its write begins.
        self.in_flight = None
        self._outcome = None  # The write in flight has one once it has reached the disk.
        self._simulation = simulation
        self.host = RoomHost("room", store=self, ticker=self, on_closed=self._closed)
        self.host.start(stored, Counters())
        self.world = self.host.room.world
        self.judge = Judge(self.world, simulation.ledger.room, simulation.counts)

    def note_sent(self, data):
        counts = self._simulation.counts
        counts["checksum of all bytes"] = zlib.crc32(data, counts["checksum of all bytes"])

    def _closed(self, host):
        # The host catches what the room and the judge raise, and closes while handling it.
        if error := sys.exception():
            self._simulation.errors.append(error)

    def crash(self):
        self.host.close(codes.CLOSE_RESTARTING, "crashed")

    async def shut_down(self):
        self.judge.is_shutting_down = True
        await self.host.drain(codes.CLOSE_RESTARTING, "shutting down")

    # The ticker

    def add(self, ticking):
        self._ticking = ticking

    def remove(self, ticking):
        self._ticking = None

    def tick(self):
        self._ticking.tick()
        self.judge.check_tick()

    # The store

    async def receipt(self, room, key):
        """What is read may be out of date by the time that it arrives."""
        found = self._simulation.disk.receipt(key)
        for _ in range(self._simulation.dice.randrange(30)):
            await asyncio.sleep(0)
        return found

    def write(self, room, epoch, write, done):
        assert self.in_flight is None, "two writes in flight"
        self.judge.check_write(write)
        self.in_flight, self.call = (epoch, write, done, self.call), None

    def commit(self):
        """The write in flight reaches the disk. The room hears of that later, if ever."""
        if self.in_flight is None or self._outcome is not None:
            return
        simulation, (epoch, write, _, call) = self._simulation, self.in_flight
        self._outcome = simulation.disk.commit(epoch, write)
        if self._outcome is not Outcome.STORED:
            assert self._outcome is Outcome.FENCED and self is not simulation.owner
            return
        require(self is simulation.owner, NOTHING_LOST, "an old owner's write was stored")
        before = simulation.ledger.room
        simulation.ledger.record(write)
        if call is not None:
            call.stored(before, simulation.ledger.room)

    def advance_write(self):
        if self._outcome is None:
            self.commit()
        else:
            self.report(self._outcome)

    def fail_write(self):
        if self.in_flight is not None:
            self.report(self._outcome or Outcome.NOT_STORED)

    def report(self, outcome):
        _, write, done, _ = self.in_flight
        self.in_flight = self._outcome = None
        self._simulation.counts[f"writes {outcome.value}"] += 1
        with self.judge.write_ending(write, outcome is Outcome.STORED):
            done(outcome)
