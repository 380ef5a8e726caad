import math
import random

import pytest
import shapely

from descent_lease.core.state.wall import Wall
from descent_lease.maps.weld import weld
from tests.maps.oracle import checked_weld, shape, touching
from tests.maps.samples import converted, line, uvtt


def test_of_two_facing_ends_the_later_wall_s_moves():
    walls = [Wall(0, 0, 1000, 0), Wall(1020, 5, 2000, 0)]
    assert checked_weld(walls).walls == (walls[0], Wall(1000, 0, 2000, 0))


def test_a_wall_goes_to_a_door_and_the_door_stays():
    walls = [Wall(0, 0, 1000, 0), Wall(1020, 0, 2000, 0, door="open")]
    assert checked_weld(walls).walls == (Wall(0, 0, 1020, 0), walls[1])


def test_a_corner_moves_as_one():
    walls = [Wall(0, 0, 2000, 0), Wall(500, 900, 1000, 9), Wall(1000, 9, 1500, 900)]
    assert checked_weld(walls).walls[1:] == (Wall(500, 900, 1000, 0), Wall(1000, 0, 1500, 900))


def test_an_end_really_reaches_the_middle_of_a_slanted_wall():
    chance = random.Random(1)
    for _ in range(300):
        slant = Wall(0, 0, 5003, chance.randrange(-5000, 5000))
        x = chance.randrange(1000, 4000)
        y = math.floor(x * slant.by / slant.bx) + chance.randrange(1, 32)
        stem = Wall(x, y, x + chance.randrange(-900, 900), y + 1000)
        after = checked_weld([slant, stem]).walls
        assert after[0] == slant
        assert touching(after) == {(0, 1)}
        gap = shape(slant).distance(shapely.Point(x, y))
        assert math.dist(after[1][:2], (x, y)) <= gap + 1.5


def test_ends_that_rest_on_a_moved_wall_follow_it():
    walls = [
        Wall(0, 0, 1000, 0),
        Wall(1005, 20, 2000, 20),
        Wall(500, 0, 500, -900),
        Wall(1500, 20, 1500, 900),
    ]
    assert touching(checked_weld(walls).walls) == {(0, 1), (0, 2), (1, 3)}


def test_touching_a_window_does_not_excuse_a_gap_between_walls():
    walls = [Wall(0, 0, 1000, 0), Wall(1010, 0, 2000, 0), Wall(900, 0, 1100, 0, sight="none")]
    assert (0, 1) in touching(checked_weld(walls).walls)


RING = [(0, -9), (900, -9), (900, 9), (0, 9)]
CURVE = [(round(200 * math.cos(i / 50)), round(200 * math.sin(i / 50))) for i in range(200)]


@pytest.mark.parametrize(
    "walls",
    [
        [Wall(0, 0, 1000, 0), Wall(1034, 0, 2000, 0)],
        [Wall(0, 0, 1000, 0), Wall(500, -10, 500, 900)],
        [Wall(0, 0, 1000, 0), Wall(1000, 0, 1010, 0, door="closed"), Wall(1010, 0, 2000, 0)],
        [Wall(0, 0, 1000, 0), Wall(1010, 0, 2000, 0, sight="none", move=False)],
        [Wall(-900, 0, 0, 0), *(Wall(*RING[i - 1], *RING[i], door="closed") for i in range(4))],
        [Wall(*CURVE[i - 1], *CURVE[i]) for i in range(1, 200)],
        [Wall(0, 0, 1000, 0), Wall(960, -10, 900, 900), Wall(960, -10, 1900, -30)],
    ],
    ids=["slit", "overshoot", "tiny door", "no barrier", "ring door", "curve", "near a corner"],
)
def test_what_has_no_hairline_gap_is_left_alone(walls):
    assert weld(walls) == (tuple(walls), 0, 0, True)


def test_a_short_wall_between_two_gaps_survives():
    walls = [Wall(0, 0, 1000, 0), Wall(1005, 0, 1010, 0, door="closed"), Wall(1015, 0, 2000, 0)]
    after = checked_weld(walls).walls
    assert after[1] == walls[1]
    assert touching(after) == {(0, 1), (1, 2)}


@pytest.mark.parametrize("seed", range(20))
def test_a_maze_drawn_by_a_shaky_hand_has_all_its_rooms(seed):
    chance = random.Random(seed)

    def near(column, row):
        return column * 1024 + chance.randint(-11, 11), row * 1024 + chance.randint(-11, 11)

    walls = [Wall(*near(0, row), *near(4, row)) for row in range(5)]
    walls += [Wall(*near(c, row), *near(c, row + 1)) for c in range(5) for row in range(4)]
    chance.shuffle(walls)
    welded = checked_weld(walls)
    outline = shapely.union_all([shape(wall) for wall in welded.walls])
    rooms = [face for face in shapely.polygonize([outline]).geoms if face.area > 100_000]
    assert (len(rooms), welded.left_open) == (16, 0)


def test_no_tangle_loses_a_joint_or_a_wall():
    chance = random.Random(2)
    closed = 0
    for _ in range(150):
        points = [(chance.randrange(200), chance.randrange(200)) for _ in range(14)]
        pairs = [chance.sample(sorted(set(points)), 2) for _ in range(8)]
        closed += checked_weld([Wall(*a, *b) for a, b in pairs]).closed
    assert closed > 100


def test_a_heap_of_walls_is_imported_with_a_warning():
    heap = [line((i / 1024, 0), (i / 1024 + 50, 50)) for i in range(3000)]
    result = converted(uvtt(line_of_sight=heap))
    assert len(result.room.main.walls) == 3003
    assert "too many walls overlap" in result.left_out[-1]


def test_gaps_beside_a_heap_are_still_closed():
    heap = [Wall(i % 20, i // 20, 30 + i % 20, 40 + i // 20) for i in range(300)]
    welded = weld([*heap, Wall(1000, 0, 2000, 0), Wall(2005, 0, 3000, 0)])
    assert welded.walls[-1] == Wall(2000, 0, 3000, 0)
    assert not welded.finished
