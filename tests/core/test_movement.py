"""Trails pulled tight, and paths cut short, with shapely to say what can be walked."""

import math
from itertools import pairwise
from random import Random

import pytest

from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.leases.movement import cut_after, cut_at, length_of, pull_tight
from descent_lease.core.state.wall import Wall
from tests.core import random_rooms
from tests.core.sight_oracle import can_walk

BENT = [(0, 0), (3000, 0), (3000, 4000)]


def is_walkable(walls, path):
    return all(can_walk(walls, *step) for step in pairwise(path))


def check_tight(walls, trail):
    path = pull_tight(WallGrid(walls, 8192, 8192), trail)
    if not is_walkable(walls, trail) and not can_walk(walls, trail[0], trail[-1]):
        assert path is None
        return []
    assert (path[0], path[-1]) == (trail[0], trail[-1])
    rest = iter(trail)
    assert all(point in rest for point in path), "it must keep to the trail's points, in order"
    assert is_walkable(walls, path)
    assert length_of(path) <= length_of(trail) + 1e-6
    assert not any(can_walk(walls, *ends) for ends in zip(path, path[2:], strict=False))
    return path


def test_a_tight_path_is_walkable_and_no_longer_and_needs_all_its_points():
    dice, lengths = Random(1), set()
    for _ in range(300):
        walls = [random_rooms.wall(dice) for _ in range(10)]
        trail = [random_rooms.point(dice)]
        for point in [random_rooms.point(dice) for _ in range(40)]:
            if len(trail) == 1 or dice.random() < 0.01 or can_walk(walls, trail[-1], point):
                trail.append(point)
        lengths.add(len(check_tight(walls, trail)))
    assert lengths >= {0, 2, 3, 4}


def test_a_long_slalom_keeps_a_bend_for_each_wall():
    walls = [Wall(100 * n, 4000, 100 * n, 4000 + 9000 * (-1) ** n) for n in range(1, 61)]
    trail = [(0, 4000)]
    for n in range(1, 61):
        y = 4000 - 500 * (-1) ** n
        trail += [(100 * n - 20, y), (100 * n, y), (100 * n + 20, y)]
    assert 60 <= len(check_tight(walls, trail)) <= 62


@pytest.mark.parametrize(
    ("stop", "path"),
    [
        ((1000, 0), [(0, 0), (1000, 0)]),
        ((3000, 0), BENT[:2]),
        ((3010, 2000), [*BENT[:2], (3010, 2000)]),
        ((1500, 2000), None),
    ],
)
def test_a_path_is_cut_at_a_point_on_it(stop, path):
    assert cut_at(BENT, stop) == path


@pytest.mark.parametrize("length", [0, 1000, 3000, 5000, 7000, 9000])
def test_a_path_is_cut_after_a_length(length):
    path = cut_after(BENT, length)
    assert math.isclose(length_of(path), min(length, 7000))
    assert path[:-1] == BENT[: len(path) - 1]
