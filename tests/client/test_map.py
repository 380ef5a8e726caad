"""The secret map, through the Python clients."""

from descent_lease.client import SQUARE, Api, Ground
from tests.client.table import RANGER, VIEWERS, at


def test_ground_is_read_across_rows_and_not_past_the_edge():
    ground = Ground({"cell": 10, "columns": 4, "rows": 3, "runs": [3, 6]})
    assert list(ground.strips()) == [(30, 0, 10), (0, 10, 40), (0, 20, 10)]
    inside = [(30, 0), (39.9, 19), (9, 29)]
    outside = [(29, 9), (10, 20), (40, 0), (-1, 20), (0, 30)]
    assert [point in ground for point in inside + outside] == [True] * 3 + [False] * 5
    assert not Ground({"cell": 10, "columns": 4, "rows": 3, "runs": []})


async def test_a_walk_says_when_to_fetch_the_ground_that_it_explored(table):
    mine = Api(table.server.url, table.token("Archer")).room(table.id)
    async with table.seat("Archer") as room:
        assert at(12, 7) not in Ground(mine.scene()["explored"])
        version = room.scene_version
        async with room.drag(RANGER) as drag:
            for square in ((1, 1), (10, 1), (1, 1)):
                await drag.move(*at(*square))
        await room.wait_for(lambda: room.scene_version > version)
    scene = mine.scene()
    assert [at(12, 7) in Ground(scene[key]) for key in ("explored", "in_sight")] == [False, False]
    async with table.seat("Archer") as room, room.drag(RANGER) as drag:
        await drag.move(*at(10, 1))
    assert at(12, 7) in Ground(mine.scene()["in_sight"])
    assert mine.scene() == table.room.scene(viewer=VIEWERS["Archer"])


async def test_a_move_into_an_unseen_wall_stops_short(table):
    table.room.update(dark=True)
    async with table.seat("Archer") as room, room.drag(RANGER) as drag:
        await drag.move(*at(12, 6))
    assert drag.stopped_short
    assert drag.saved == table.stored(RANGER)
    assert 7.5 * SQUARE < drag.saved[0] < 8 * SQUARE


def test_an_empty_list_of_viewers_reveals_nothing(table):
    table.room.reveal(viewers=[])
    assert at(12, 7) not in Ground(table.room.scene(viewer=VIEWERS["Archer"])["explored"])
