import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from descent_lease.client import SQUARE, Invalid, first_entry, grid_of, measure
from descent_lease.core.leases.movement import cut_at
from tests.client.table import at

HEXES = ["hex-odd-r", "hex-even-r", "hex-odd-q", "hex-even-q"]


@pytest.mark.parametrize(
    ("path", "straight", "chebyshev", "alternating"),
    [
        ([at(1, 1), at(7, 1)], 6, 6, 6),
        ([at(1, 1), at(6, 6)], 5 * math.sqrt(2), 5, 7),
        ([at(0, 0), at(3, 4)], 5, 4, 5),
        ([at(0, 0), at(1, 1), at(2, 0)], 2 * math.sqrt(2), 2, 3),
        ([(10, 512), (1000, 512)], 990 / SQUARE, 0, 0),
        ([at(0, 0)], 0, 0, 0),
    ],
)
def test_each_rule_on_squares(path, straight, chebyshev, alternating):
    assert measure(path, {}, "straight") == pytest.approx(straight)
    assert measure(path, {"grid": "none"}, "alternating") == pytest.approx(straight)
    assert (measure(path, {}), measure(path, {}, "alternating")) == (chebyshev, alternating)


def test_alternating_carries_over_a_turn():
    paths = [[at(n, n), at(n + 1, n + 1)] for n in range(4)]
    costs = [measure(path, {}, "alternating", earlier=paths[:n]) for n, path in enumerate(paths)]
    assert costs == [1, 2, 1, 2]


def test_the_origin_counts_and_an_unknown_rule_is_refused():
    assert measure([(10, 10), (1000, 10)], {"grid_origin": [512, 0]}) == 1
    with pytest.raises(Invalid, match="straight, chebyshev, alternating"):
        measure([], {}, "manhattan")


@pytest.mark.parametrize("kind", HEXES)
def test_hexes_are_counted(kind):
    scene = {"grid": kind, "grid_origin": [100, -50]}
    path = [grid_of(scene).centre(cell) for cell in ((0, 0), (4, 4))]
    assert measure(path, scene) == measure(path, scene, "alternating") == 6
    assert measure(path, scene, "straight") == pytest.approx(math.sqrt(28), abs=0.01)


def test_where_a_path_enters_a_cell():
    path = [at(0, 1), at(6, 1), at(6, 2), at(0, 2)]
    assert first_entry(path, {}, (3, 1)) == (3 * SQUARE, at(3, 1)[1])
    assert first_entry(path, {}, (3, 2), centred=True) == at(3, 2)
    assert first_entry(path, {}, (3, 3)) is None
    assert first_entry(path, {}, (0, 1)) is None
    assert first_entry([*path, at(0, 0)], {}, (0, 1), centred=True) == at(0, 1)


def test_a_corner_is_not_an_entry_but_a_grid_line_is_no_way_round():
    diagonal = [at(0, 1), at(1, 0)]
    assert first_entry(diagonal, {}, (0, 0)) is first_entry(diagonal, {}, (1, 1)) is None
    assert first_entry([(0, SQUARE), (9000, SQUARE)], {}, (3, 1)) == (3 * SQUARE, SQUARE)


points = st.tuples(st.integers(0, 8000), st.integers(0, 8000))


@given(st.sampled_from(["square", *HEXES]), points, points, st.booleans())
def test_an_entry_is_in_the_cell_and_the_server_would_stop_there(kind, start, end, centred):
    scene = {"grid": kind}
    cell = grid_of(scene).cell_at(end)
    entry = first_entry([start, end], scene, cell, centred=centred)
    if grid_of(scene).cell_at(start) == cell:
        assert entry is None
    else:
        assert grid_of(scene).cell_at(entry) == cell and cut_at([start, end], entry)
