"""The sight kernel, against shapely and against cases worked by hand."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Point

from descent_lease.core.geometry.wall_grid import WallGrid, within_distance
from descent_lease.core.limits import MAX_COORDINATE
from descent_lease.core.state.wall import Wall
from tests.core import random_rooms
from tests.core.sight_oracle import can_walk, has_line, shape


def grid(*walls):
    return WallGrid(list(walls), 8192, 8192)


# A coarse lattice, reaching outside the scene, makes joints, overlaps and cell edges common.
lattice = st.integers(-2, 18).map(lambda n: n * 512)
coordinate = lattice | st.builds(int.__add__, lattice, st.integers(-1, 1))
segment = st.tuples(*[coordinate] * 4)


@settings(max_examples=300)
@given(st.lists(segment, max_size=12), st.lists(segment, min_size=5, max_size=5))
def test_agrees_with_shapely_on_a_lattice(segments, lines):
    walls = [Wall(*ends) for ends in segments]
    # Filler, far outside, makes the grid fine without blocking anything.
    kernel = grid(*walls, *[Wall(-9000, -9000, -9001, -9000)] * 200)
    for line in lines:
        assert kernel.can_see(*line) == has_line(walls, line[:2], line[2:])
        assert kernel.can_walk(*line) == can_walk(walls, line[:2], line[2:])


def test_agrees_with_shapely_on_every_kind_of_wall():
    dice = random.Random(1)
    for _ in range(100):
        walls = [random_rooms.wall(dice) for _ in range(6)]
        kernel = grid(*walls)
        for _ in range(20):
            start, end = random_rooms.point(dice), random_rooms.point(dice)
            assert kernel.can_see(*start, *end) == has_line(walls, start, end)
            assert kernel.can_walk(*start, *end) == can_walk(walls, start, end)


@pytest.mark.parametrize("size", [4096, 100_000, MAX_COORDINATE])
def test_agrees_with_shapely_on_random_maps(size):
    rng = random.Random(size)

    def near(reach):
        x, y = rng.randint(-size // 8, size), rng.randint(-size // 8, size)
        return x, y, *(min(size, n + rng.randint(-reach, reach)) for n in (x, y))

    walls = [Wall(*near(size // 30)) for _ in range(150)]
    kernel = WallGrid(walls, size, size)
    lines = [near(size // 3) for _ in range(150)]
    lines += [(*near(0)[:2], wall.ax, wall.ay) for wall in walls[:20]]
    answers = [kernel.can_see(*line) for line in lines]
    assert answers == [has_line(walls, line[:2], line[2:]) for line in lines]
    assert 20 < sum(answers) < 150


def test_is_exact_at_the_largest_coordinates():
    far = MAX_COORDINATE
    kernel = WallGrid([Wall(far - 1, far - 1, far, -far)], far, far)
    assert not kernel.can_see(-far, -far, far, far)
    assert kernel.can_see(-far, -far + 1, far, far)


JOINTS = {
    "L": [(1000, 1000, 2000, 1000), (1000, 1000, 1000, 2000)],
    "T": [(0, 1000, 2000, 1000), (1000, 1000, 1000, 2000)],
    "X": [(1000, 1000, x, y) for x, y in ((0, 1000), (2000, 1000), (1000, 0), (1000, 2000))],
}


@pytest.mark.parametrize("joint", JOINTS)
@pytest.mark.parametrize(
    "line", [(500, 500, 1500, 1500), (1500, 500, 500, 1500), (-500, 1000, 2500, 1000)]
)
def test_a_line_through_a_joint_or_along_a_wall_is_blocked(joint, line):
    assert not grid(*(Wall(*ends) for ends in JOINTS[joint])).can_see(*line)


ACROSS = (0, 500, 4000, 500)


def upright(x, top=0, bottom=1000, **kind):
    return Wall(x, top, x, bottom, **kind)


@pytest.mark.parametrize(
    ("kind", "sees", "walks"),
    [
        ({}, False, False),
        ({"sight": "none"}, True, False),
        ({"move": False}, False, True),
        ({"sight": "limited"}, True, False),
        ({"door": "open"}, True, True),
        ({"door": "closed"}, False, False),
        ({"door": "locked"}, False, False),
        ({"clear_within": 1000}, True, False),
        ({"clear_within": 999}, False, False),
        ({"clear_beyond": 999}, True, False),
        ({"clear_beyond": 1000}, False, False),
    ],
)
def test_kinds_of_wall(kind, sees, walks):
    kernel = grid(upright(1000, **kind))
    assert (kernel.can_see(*ACROSS), kernel.can_walk(*ACROSS)) == (sees, walks)


@pytest.mark.parametrize("other", [(0, 500), (2000, 500), (1000, 2000)])
def test_a_point_on_a_wall_sees_and_is_seen_and_can_be_left_but_not_reached(other):
    kernel, on_it = grid(upright(1000)), (1000, 500)
    assert kernel.can_see(*on_it, *other)
    assert kernel.can_see(*other, *on_it)
    assert kernel.can_walk(*on_it, *other)
    assert not kernel.can_walk(*other, *on_it)


def test_standing_on_one_wall_does_not_help_with_the_next():
    kernel = grid(upright(1000), upright(1001))
    assert not kernel.can_see(1000, 500, 2000, 500)
    assert not kernel.can_see(2000, 500, 1000, 500)
    assert not kernel.can_walk(1000, 500, 2000, 500)


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_one_way_wall_blocks_from_its_side(side):
    # Walking down the screen, the right hand is to the west.
    kernel = grid(upright(1000, one_way=side))
    assert (
        kernel.can_see(0, 500, 2000, 500) == kernel.can_walk(0, 500, 2000, 500) == (side == "left")
    )
    assert kernel.can_see(2000, 500, 0, 500) == (side == "right")


@pytest.mark.parametrize(
    ("segments", "sees"),
    [
        ([(1000, 0, 1000, 1000), (2000, 0, 2000, 1000)], False),
        ([(1000, 0, 1000, 500), (1000, 500, 1000, 1000)], True),
        ([(1000, 0, 1000, 500), (1000, 500, 1000, 1000), (1001, 0, 1001, 900)], False),
        ([(1000, 500, 2000, 500), (2000, 500, 2000, 900)], True),
        ([(1000, 500, 2000, 500), (2001, 500, 2001, 900)], False),
    ],
)
def test_the_second_limited_wall_blocks_and_a_joint_counts_once(segments, sees):
    assert grid(*(Wall(*ends, sight="limited") for ends in segments)).can_see(*ACROSS) == sees


@given(st.lists(st.tuples(*[lattice] * 4), max_size=4), st.tuples(*[lattice] * 4))
def test_limited_walls_agree_with_shapely(segments, line):
    walls = [Wall(*ends, sight="limited") for ends in segments]
    assert grid(*walls).can_see(*line) == has_line(walls, line[:2], line[2:])


@given(segment, coordinate, coordinate)
def test_distance_agrees_with_shapely(ends, x, y):
    distance = Point(x, y).distance(shape(*ends))
    assert within_distance(Wall(*ends), x, y, int(distance + 1e-6) + 1)
    assert distance < 1 or not within_distance(Wall(*ends), x, y, int(distance - 1e-6))


def test_a_door_changes_without_a_new_grid():
    door = upright(1000, door="closed")
    kernel = grid(door)
    kernel.change_walls([door._replace(door="open")], [0])
    assert kernel.can_see(*ACROSS)
