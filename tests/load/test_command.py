import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
BRIEF = ["--seconds", "2", "--warmup", "0"]


def python(*arguments, **variables):
    environment = os.environ | variables
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def bench(*arguments, **variables):
    return python("-m", "descent_lease", "bench", *arguments, **variables)


def test_a_map_file_is_played_on_a_fresh_server_and_never_on_the_users_store(tmp_path):
    room = tmp_path / "hall.json"
    walls = [{"a": [6000, 0], "b": [6000, 7000]}]
    room.write_text(json.dumps({"width": 12000, "height": 12000, "walls": walls}))
    store = tmp_path / "real.sqlite"
    done = bench("--rooms", 2, "--map", room, *BRIEF, DESCENT_LEASE_STORE=f"sqlite:///{store}")
    assert done.returncode == 0, done.stderr
    assert "grant, ms" in done.stdout
    assert "passed" in done.stdout
    assert not store.exists()


def test_the_density_of_a_crypt_can_be_raised():
    done = bench("crypt", "--rooms", 1, "--density", 10, "--json", *BRIEF)
    assert done.returncode == 0, done.stderr
    (result,) = json.loads(done.stdout)["results"]
    assert (result["load"], result["density"]) == ("crypt", 10)


def test_a_ramp_gives_json_and_a_plot(tmp_path):
    plot = tmp_path / "ramp.svg"
    done = bench("--ramp", "--max-rooms", 1, "--json", "--plot", plot, *BRIEF)
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert summary["ramp"]["load"] == "tables"
    assert [result["connections"] for result in summary["results"]] == [6]
    assert "grant p99" in ElementTree.parse(plot).getroot().itertext()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["idle", "--ramp"], "nobody drags"),
        (["all", "--ramp"], "take one load"),
        (["--dragging", "7"], "more than the room's 6 viewers"),
        (["--plot", "missing/plot.svg"], "no such folder"),
        (["--url", "127.0.0.1"], "must start with http"),
    ],
)
def test_bad_options_are_refused_before_any_load(arguments, cause):
    done = bench(*arguments)
    assert done.returncode == 1
    assert cause in done.stderr


def test_the_comparison_runs_the_floor_on_the_same_traffic(tmp_path):
    saved = tmp_path / "rounds.json"
    options = ["--servers=descent-lease,floor", "--loads=tables", "--rooms=3", "--rounds=1"]
    done = python("bench/compare.py", *options, *BRIEF, "--json", saved)
    assert done.returncode == 0, done.stdout + done.stderr
    summary = json.loads(saved.read_text())
    (ours,), (floor,) = summary["loads"]["tables"].values()
    assert floor["grant_ms"]["count"] > 0
    assert floor["reads_per_second"] == pytest.approx(ours["reads_per_second"], rel=0.5)
    assert [target["figure"] for target in summary["targets"]] == ["grant p99, ms"]
