"""Cells, centres and steps on squares and on the four hex layouts."""

import math
from itertools import product
from random import Random

import pytest

from descent_lease.core.geometry.grid import Grid

HEXES = ["hex-odd-r", "hex-even-r", "hex-odd-q", "hex-even-q"]
KINDS = ["square", "none", *HEXES]
CELLS = list(product(range(-6, 7), repeat=2))
ORIGIN = (300, -70)


@pytest.mark.parametrize(
    ("kind", "centres"),
    [
        ("square", [(512, 512), (1536, 512), (512, 1536)]),
        ("hex-odd-r", [(512, 591), (1536, 591), (1024, 1478)]),
        ("hex-even-r", [(1024, 591), (2048, 591), (512, 1478)]),
        ("hex-odd-q", [(591, 512), (1478, 1024), (591, 1536)]),
        ("hex-even-q", [(591, 1024), (1478, 512), (591, 2048)]),
    ],
)
def test_the_first_cells_are_where_the_layout_says(kind, centres):
    cells = (0, 0), (1, 0), (0, 1)
    assert [Grid(kind).centre(cell) for cell in cells] == centres
    moved = [(x + ORIGIN[0], y + ORIGIN[1]) for x, y in centres]
    assert [Grid(kind, ORIGIN).centre(cell) for cell in cells] == moved


@pytest.mark.parametrize("kind", KINDS)
def test_a_point_is_in_the_cell_with_the_nearest_centre(kind):
    grid, dice = Grid(kind, ORIGIN), Random(1)
    centres = {cell: grid.centre(cell) for cell in CELLS}
    assert all(grid.cell_at(centre) == cell for cell, centre in centres.items())
    for _ in range(500):
        point = dice.uniform(-4000, 4000), dice.uniform(-4000, 4000)
        assert grid.cell_at(point) == min(CELLS, key=lambda cell: math.dist(point, centres[cell]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("start", [(0, 0), (1, 0), (0, -1), (-1, 1)], ids=str)
def test_steps_count_the_cells_that_touch_along_the_shortest_way(kind, start):
    grid = Grid(kind, ORIGIN)

    def touching(cell):
        """Hexes that touch are a square apart, and squares up to a diagonal."""
        reach = 1026 if kind in HEXES else 1449
        return {c for c in CELLS if 0 < math.dist(grid.centre(cell), grid.centre(c)) < reach}

    assert len(touching(start)) == (6 if kind in HEXES else 8)
    assert sorted(grid.neighbours(start)) == sorted(touching(start))
    ring, reached = {start}, {start}
    for steps in range(5):
        assert {cell for cell in CELLS if grid.steps(start, cell) == steps} == ring
        ring = set().union(*map(touching, ring)) - reached
        reached |= ring
