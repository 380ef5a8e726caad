"""Proof that the twin runs and the oracle can fail: each must catch leaks put into the source."""

import pytest

from tests.core.source_copy import copy_source, run_python
from tests.core.twin_maps import NOT_TOLD
from tests.core.twin_runs import DEPENDS
from tests.core.watched_game import DISAGREES

# These are the code that runs a check, and what it says when it fails.
TWINS = "from tests.core.twin_runs import check_twins; check_twins(range(16))", DEPENDS
ORACLE = "from tests.core.watched_game import check_games; check_games(range(60))", DISAGREES
MAPS = "from tests.core.twin_maps import check_twin_maps; check_twin_maps(range(24))", DEPENDS
NEWS = MAPS[0], NOT_TOLD

# Each has a file of core/, some text in it, what that becomes, and the check that must catch it.
LEAKS = {
    "another scene is given by name": (
        "views/watching.py",
        "any(spec.scene == wanted for spec in theirs)",
        "wanted in room.scenes",
        TWINS,
    ),
    "another scene's import brings a snapshot": (
        "world.py",
        " and (event.scene is None or event.scene == scene.id)",
        "",
        TWINS,
    ),
    "the turn list is in the scene": (
        "views/projection.py",
        'del shown["turn"], shown["lights"]',
        'del shown["lights"]',
        TWINS,
    ),
    "a monster's turn shows": ("views/projection.py", "may_move and not", "not", TWINS),
    "an owner gets gm_data": ("views/projection.py", "spec._replace(gm_data=None)", "spec", TWINS),
    "an alias keeps its owners": ("views/projection.py", " owners=(),", "", TWINS),
    "an alias keeps its holder": ("views/projection.py", "spec.alias is None or", "True or", TWINS),
    "a hidden torch gives light": ("views/light.py", " and not spec.hidden", "", TWINS),
    "unlit creatures are seen": ("views/eyes.py", "1 if is_lit else 0", "1", TWINS),
    "hiding has its own cause": ("leases/rules.py", " or _is_hidden_from(holder, spec)", "", TWINS),
    "a spectator learns the turn": ("views/projection.py", "(GM | SPECTATOR)", "GM", TWINS),
    "walls come in the map maker's order": (
        "explored/explorer.py",
        "    shown.sort(key=lambda wall: wall[:4])\n",
        "",
        MAPS,
    ),
    "a door that changes out of sight is announced": (
        "views/scene.py",
        "seen_by = 0\n",
        "pass\n",
        MAPS,
    ),
    "an open map has doors as they are": (
        "explored/explorer.py",
        "else _open_layout(scene, memory)",
        "else self._layout(id)",
        MAPS,
    ),
    "a slanting secret door keeps its joints": (
        "explored/stretches.py",
        "if door.ax != door.bx and door.ay != door.by]",
        "if False]",
        MAPS,
    ),
    "a changed map is not announced": (
        "views/scene.py",
        "if connection.viewer == viewer:",
        "if False:",
        NEWS,
    ),
    "an observer is told as an owner": (
        "views/projection.py",
        "if relation & OWNER:",
        "if relation & (OWNER | OBSERVER):",
        ORACLE,
    ),
    "a large creature shows through its wall": (
        "views/eyes.py",
        "not grid.is_cut_off(centre_x, centre_y, x, y)",
        "True",
        ORACLE,
    ),
    "light outlives a shut door": (
        "views/sight.py",
        "self._grid = grid\n        self._generation += 1",
        "self._grid = grid",
        ORACLE,
    ),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_planted_leak_is_caught(tmp_path, leak):
    name, right, wrong, (check, complaint) = LEAKS[leak]
    copy_source(tmp_path)
    file = tmp_path / "descent_lease/core" / name
    source = file.read_text()
    assert source.count(right) == 1, f"{name} has changed: plant this leak another way"
    file.write_text(source.replace(right, wrong))
    last_line = run_python(tmp_path, check).stderr.strip().rpartition("\n")[2]
    assert last_line.startswith("AssertionError")
    assert complaint in last_line
