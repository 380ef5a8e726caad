"""Several runs against one kind of server, and the machine that they ran on."""

import contextlib
import os
import platform
import sys
from dataclasses import dataclass, field

from descent_lease.core.data import Json
from descent_lease.core.geometry import wall_grid
from descent_lease.load.dialect import LeaseDialect
from descent_lease.load.loads import Load, Settings
from descent_lease.load.plan import make_plan
from descent_lease.load.ramp import Ramp, find_most_rooms
from descent_lease.load.report import show_progress
from descent_lease.load.result import Result
from descent_lease.load.run import allow_connections, measure
from descent_lease.load.target import Target, launch, serve_command

SWEEP_STEPS = 4
UNCOMPILED = "this build is not compiled, so it is several times slower than an installed one"


def is_compiled() -> bool:
    return not wall_grid.__file__.endswith(".py")


def describe_machine() -> Json:
    return {
        "system": platform.platform(),
        "cores": os.cpu_count(),
        "python": sys.version.split()[0],
        "compiled": is_compiled(),
    }


@dataclass
class Series:
    settings: Settings
    # Without one, each run gets a fresh server.
    remote: Target | None = None
    pin: bool = True
    results: list[Result] = field(default_factory=list)

    def run(self, load: Load) -> Result:
        where = f" at {self.remote.url}" if self.remote else ""
        with show_progress(f"{load.name}, {load.rooms} rooms{where}") as progress:
            allow_connections(load.rooms * load.viewers)
            progress("planning", 0)
            plan = make_plan(load, self.settings)
            with (
                contextlib.nullcontext(self.remote)
                if self.remote
                else launch(serve_command, LeaseDialect(), pin=self.pin)
            ) as target:
                self.results.append(measure(plan, target, progress))
        return self.results[-1]

    def sweep(self, load: Load) -> None:
        """Run the load at even steps up to its full size."""
        steps = range(1, SWEEP_STEPS + 1)
        for rooms in sorted({max(1, load.rooms * step // SWEEP_STEPS) for step in steps}):
            self.run(load._replace(rooms=rooms))

    def ramp(self, load: Load, max_rooms: int) -> Ramp:
        return find_most_rooms(lambda n: self.run(load._replace(rooms=n)), load.rooms, max_rooms)
