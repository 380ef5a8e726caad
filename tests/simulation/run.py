"""A run is a series of rounds, each with the next seed, so a failure replays in a moment."""

import asyncio
from collections import Counter
from contextlib import closing

from structlog.testing import capture_logs

from tests.simulation.disk import Disk
from tests.simulation.simulation import Simulation

ROUND_STEPS = 5000


def run(seed, steps, folder, report=lambda done: None):
    """Return a count of what happened."""
    counts = Counter()
    with closing(Disk(folder)) as disk:
        for done in range(0, steps, ROUND_STEPS):
            length = min(ROUND_STEPS, steps - done)
            simulation = Simulation(seed, disk, counts)
            try:
                with capture_logs():
                    asyncio.run(simulation.run(length))
            except Exception as error:
                replay = f"python -m tests.simulation --seed {seed} --steps {length}"
                error.add_note(f"at step {simulation.now}; replay with: {replay}")
                raise
            report(done + length)
            seed += 1
    return counts
