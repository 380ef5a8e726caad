import os
import subprocess
import sys
from pathlib import Path

import descent_lease

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def run_example(name, folder, *arguments, **variables):
    variables["PYTHONPATH"] = str(Path(descent_lease.__file__).parents[1])
    result = subprocess.run(
        [sys.executable, EXAMPLES / name, *arguments],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_three_clients(tmp_path):
    told = run_example("three_clients.py", tmp_path)
    assert told.count("has it.") == told.count("is told that it is held.") == 1
    assert "sees it at square 5,3, held by Ranger" in told
    assert "returns to square 6,3" in told
    assert "The Ranger sees: Chest, Cleric, Ghoul, Ranger." in told
    assert "dropped, the Ranger sees: Chest, Cleric, Ranger." in told
    assert "still at square 2,1" in told


def test_host(tmp_path, shared_server):
    told = run_example(
        "host.py", tmp_path, shared_server.url, DESCENT_LEASE_SECRET=shared_server.secret
    )
    assert "I see Wolf" in told and "Lurker" not in told
    assert [line for line in told.splitlines() if line.startswith("player: ")][2:] == [
        "player: it is not my turn",
        "player: my move to (7, 1) was approved",
        "player: my move to (12, 6) was approved",
        "player: my move to (7, 6) was approved",
        "player: my move to (7, 1) was vetoed: You have 5 ft left.",
        "player: my move to (2, 6) was vetoed: You have 5 ft left.",
        "player: my move to (1, 6) ended at (4, 6): The floor gives way!",
    ]
    assert "my own table has the Ranger in cell (4, 6)" in told
    assert "the Ranger has 8 hit points" in told
