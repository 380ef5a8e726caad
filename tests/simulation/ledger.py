"""What the disk must hold, from the writes that it said it stored."""

import json

from descent_lease.core.state.events import event_to_json
from tests.support.invariants import WHOLE_STEP, after, require

NOTHING_LOST = "what was stored is what the next load reads"


class Ledger:
    def __init__(self, room):
        self.room = room
        self.before_step = {}  # For the number of each step, this is the room before it.
        self._events = []

    def record(self, write):
        seq = write.first_seq
        for step in write.steps:
            self.before_step[seq] = self.room
            self.room = after(self.room, write._replace(steps=[step]))
            common = {"step": seq, "viewer": step.viewer}
            for event in step.events:
                self._events.append(event_to_json(event) | common | {"kind": event.kind})
                seq += 1

    def check_load(self, loaded):
        facts = [(room, room.seq, room.versions, room.arrivals) for room in (loaded, self.room)]
        require(facts[0] == facts[1], NOTHING_LOST, *facts)

    def check_timeline(self, stored):
        require(len(stored) == len(self._events) + 1, WHOLE_STEP, len(stored), len(self._events))
        for seq, (ours, theirs) in enumerate(zip(self._events, stored[1:], strict=True), 2):
            expected = theirs | json.loads(json.dumps(ours)) | {"seq": seq}
            require(theirs == expected, WHOLE_STEP, theirs, ours)
