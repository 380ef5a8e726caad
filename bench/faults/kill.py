"""Kill a server under load many times. No answered move may be lost, and none stored twice.

    python -m bench.faults.kill [--rounds 200] [--seed 1]

It stops with the move at fault if one is. A kill spares the system's file cache, so this does
not show what a power cut would.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path

from tests.faults.crashes import crash_rounds
from tests.support.server import ServerProcess


async def run(server, rounds, seed):
    number = 0
    async for totals in crash_rounds(server, rounds, seed):
        number += 1
        print(f"round {number}: {dict(totals)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ServerProcess(Path(folder, "data")) as server:
        asyncio.run(run(server, options.rounds, options.seed))
        assert "Traceback" not in server.log(), server.log()


if __name__ == "__main__":
    main()
