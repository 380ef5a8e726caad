"""A quick set of seeds, and proof that the simulation can fail."""

import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

import descent_lease
from tests.simulation import call, ledger
from tests.simulation.run import run
from tests.support import invariants

CHECKOUT = Path(__file__).parents[2]

# Each has a file, a piece of it, what that becomes, and the invariant that this breaks.
FAULTS = {
    "late expiry": (
        "core/leases/table.py",
        "lease.expires_at <= tick",
        "lease.expires_at < tick",
        invariants.ON_ITS_TICK,
    ),
    "skipped epoch check": (
        "store/batch.py",
        " AND epoch = given.column2",
        "",
        ledger.NOTHING_LOST,
    ),
    "answer before the commit": (
        "core/changes/queue.py",
        "self._drops.append(drop)",
        "world.leases.finish(drop, codes.CAUSE_SAVED, '')",
        invariants.STORED_FIRST,
    ),
    "leak": (
        "core/views/broadcast.py",
        "if seen_by != entity.known_to:\n                self._announce(tick, entity, seen_by)\n"
        "        news =",
        "if seen_by & ~entity.known_to:\n                self._announce(tick, entity, seen_by)\n"
        "        news =",
        invariants.TRUE_MIRROR,
    ),
    "receipt not stored": (
        "store/batch.py",
        "receipts.add(connection, room, write.receipt)",
        "",
        call.ONCE,
    ),
    "half a group stored": (
        "core/changes/queue.py",
        "for lease in moved]",
        "for lease in moved[:1]]",
        invariants.STORED_FIRST,
    ),
    "an unseen wall blocks": (
        "core/leases/walking.py",
        "_blind_path(lease) if map_is_secret else None",
        "None",
        invariants.TRUE_CAUSE,
    ),
    "a wall in plain sight cuts a move short": (
        "core/leases/walking.py",
        "not scene.visibility.sees_point(lease.holder.viewer, x, y)",
        "True",
        invariants.BLIND,
    ),
    "half a batch made": (
        "server/http/changes.py",
        "enumerate(self.changes)",
        "enumerate(self.changes[:2])",
        invariants.WHOLE_STEP,
    ),
    "condition not checked": (
        "core/changes/entities.py",
        "version is not None and version != current",
        "False",
        call.NO_LOST_UPDATE,
    ),
}
EXPECTED = (
    *(f"writes {outcome}" for outcome in ("stored", "not_stored", "fenced", "unknown")),
    *(f"stored: {kind}" for kind in ("batch", "count", "send", "undo", "checkout", "approve")),
    *(f"ended: {cause}" for cause in ("Expired", "Turn", "StoppedShort", "Refused", "Group")),
    *("moves acknowledged", "groups acknowledged", "paths round a wall", "changes of scene"),
    *("moves cut short", "rejected: blocked", "stored: door"),
    *("node fails over", "calls to be retried", "repeats answered", "refused: PreconditionFailed"),
)


def test_the_invariants_hold(tmp_path):
    counts = run(1, 40_000, tmp_path)
    assert [name for name in EXPECTED if not counts[name]] == []


def test_a_seed_replays(tmp_path):
    assert run(99, 2000, tmp_path / "first") == run(99, 2000, tmp_path / "second")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(tmp_path, fault):
    """In a copy of the source, as compiled code cannot be patched."""
    name, right, wrong, invariant = FAULTS[fault]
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
    assert f"broken: {invariant}" in result.stderr, result.stderr
    assert "replay with: python -m tests.simulation --seed" in result.stderr
