"""A quick set of seeds, and proof that the simulation can fail."""

import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

import descent_lease
from tests.simulation import promises
from tests.simulation.run import run

CHECKOUT = Path(__file__).parents[2]

# The file, a line of it, what that becomes, and the promise that it breaks.
FAULTS = {
    "late expiry": (
        "core/leases.py",
        "lease.expires_at <= tick",
        "lease.expires_at < tick",
        promises.ONE_HOLDER,
    ),
    "skipped epoch check": (
        "store/batch.py",
        " AND epoch = given.column2",
        "",
        promises.NOTHING_LOST,
    ),
    "answer before the commit": (
        "core/writes.py",
        "self._moves.append(lease)",
        "world.leases.finish(lease)",
        promises.NOTHING_LOST,
    ),
    "leak": (
        "core/views/broadcast.py",
        "if seen_by != entity.known_to:\n                self._announce",
        "if seen_by & ~entity.known_to:\n                self._announce",
        promises.NOTHING_LEAKED,
    ),
}


def test_the_promises_hold(tmp_path):
    counts = run(1, 40_000, tmp_path)
    outcomes = [f"writes {outcome}" for outcome in ("stored", "not_stored", "fenced", "unknown")]
    assert all(counts[name] for name in ("moves acknowledged", "node fails over", *outcomes))


def test_a_seed_replays(tmp_path):
    assert run(99, 2000, tmp_path / "first") == run(99, 2000, tmp_path / "second")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(tmp_path, fault):
    """In a copy of the source, as compiled code cannot be patched."""
    name, right, wrong, promise = FAULTS[fault]
    compiled = shutil.ignore_patterns("static", *(f"*{suffix}" for suffix in EXTENSION_SUFFIXES))
    copy = tmp_path / "descent_lease"
    shutil.copytree(Path(descent_lease.__file__).parent, copy, ignore=compiled)
    for package in ("simulation", "support"):
        shutil.copytree(CHECKOUT / "tests" / package, tmp_path / "tests" / package)
    shutil.copy(CHECKOUT / "tests/__init__.py", tmp_path / "tests")
    source = (copy / name).read_text()
    assert source.count(right) == 1, f"{name} has changed: plant this fault another way"
    (copy / name).write_text(source.replace(right, wrong))
    command = [sys.executable, "-m", "tests.simulation", "--seed", "1", "--steps", "200000"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert f"broken promise, {promise}" in result.stderr, result.stderr
    assert "replay with: python -m tests.simulation --seed" in result.stderr
