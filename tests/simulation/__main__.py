"""python -m tests.simulation --seed 1 --steps 1000000"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.simulation.run import run


def report(done):
    if done % 100_000 == 0:
        print(f"{done:,} steps", flush=True)


parser = argparse.ArgumentParser(prog="python -m tests.simulation")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--steps", type=int, default=100_000)
options = parser.parse_args()
with TemporaryDirectory() as folder:
    counts = run(options.seed, options.steps, Path(folder), report)
for name, number in sorted(counts.items()):
    print(f"{number:>12,}  {name}")
print("every invariant held")
