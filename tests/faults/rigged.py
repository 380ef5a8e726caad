"""The server, with faults to order. Run it in the command's place.

It changes only modules that are never compiled, or the change would do nothing in a build.
"""

import sys

from descent_lease.core import orders
from descent_lease.server.hosting.host import RoomHost
from tests.support.timeouts import main

LAUNCHER = [sys.executable, "-m", "tests.faults.rigged"]
CURSED_X = 666


def rig():
    change_settings, write = orders.change_settings, RoomHost._write

    def rigged_change_settings(world, actor, settings):
        if settings.get("name") == "order":
            raise RuntimeError("a planted fault")
        if settings.get("name") == "tick":
            world.leases.by_entity[b"not a lease"] = None
            return None
        return change_settings(world, actor, settings)

    def rigged_write(host, what):
        if what.events[0].detail.get("x") == CURSED_X:
            raise RuntimeError("a planted fault")
        write(host, what)

    orders.change_settings, RoomHost._write = rigged_change_settings, rigged_write


if __name__ == "__main__":
    rig()
    main()
