"""The server, with faults to order. Run it in the command's place.

It changes only modules that are never compiled, or the change would do nothing in a build.
"""

import sys

from descent_lease.core.changes import scenes
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.views.entity import Entity
from descent_lease.server.hosting.host import RoomHost
from tests.support.table import HERO
from tests.support.timeouts import main

LAUNCHER = [sys.executable, "-m", "tests.faults.rigged"]
CURSED_X = 666


def rig():
    update_room, write = scenes.update_room, RoomHost._write

    def rigged_update_room(transaction, fields):
        if fields.get("name") == "plan":
            raise RuntimeError("a planted fault")
        if fields.get("name") == "tick":
            # On its next tick the room must encode an entity that no message can hold.
            giant = Entity(EntitySpec(HERO, 0, 0, size=2**40))
            transaction.world.scene("main").broadcaster.changed(giant)
            return
        update_room(transaction, fields)

    def rigged_write(host, what):
        if any(getattr(event, "x", 0) == CURSED_X for step in what.steps for event in step.events):
            raise RuntimeError("a planted fault")
        write(host, what)

    scenes.update_room, RoomHost._write = rigged_update_room, rigged_write


if __name__ == "__main__":
    rig()
    main()
