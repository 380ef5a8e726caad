from collections import Counter
from itertools import pairwise

import pytest
from shapely import LineString, MultiLineString

from descent_lease.core.errors import Invalid
from descent_lease.core.state.room import room_of, room_to_json
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.document.reading import validate
from descent_lease.document.room import RoomDocument
from descent_lease.load.loads import LOADS, Settings
from descent_lease.load.plan import TICK, make_plan

TABLES = LOADS["tables"]._replace(rooms=10)


def test_a_table_is_a_valid_room_of_thirty_entities_and_a_few_hundred_walls():
    scene = make_plan(TABLES, Settings()).rooms[0].scene
    validate(RoomDocument, room_to_json(room_of(scene)))
    assert len(scene.entities) == 30
    assert 200 < len(scene.walls) < 400
    assert (scene.dark, {spec.size for spec in scene.entities.values()}) == (False, {1024})


@pytest.mark.parametrize("density", [1, 10, 100])
def test_a_crypt_is_dark_with_lamps_two_torches_and_some_large_creatures(density):
    scene = make_plan(LOADS["crypt"].resized(1, None, None, density), Settings()).rooms[0].scene
    validate(RoomDocument, room_to_json(room_of(scene)))
    creatures = [spec for spec in scene.entities.values() if not spec.owners]
    assert (scene.dark, len(scene.lights), len(creatures)) == (True, 20 * density, 25 * density)
    assert sum(spec.size > 1024 for spec in creatures) == len(creatures) // 4
    assert [len(spec.owners) for spec in scene.entities.values() if spec.light] == [1, 1]


def test_a_seed_repeats_the_run_in_fresh_rooms():
    first, second, other = (make_plan(TABLES, Settings(seed=n)).rooms[0] for n in (7, 7, 8))
    assert (first.scene, first.drags) == (second.scene, second.drags)
    assert first.id != second.id
    assert first.scene.walls != other.scene.walls


def test_every_drag_is_walkable_from_where_the_last_one_ended():
    for room in make_plan(TABLES, Settings()).rooms:
        walls = MultiLineString([(w[:2], w[2:4]) for w in room.scene.walls if w.door != "open"])
        standing = {spec.id: (spec.x, spec.y) for spec in room.scene.entities.values()}
        assert room.drags
        for drag in sorted(room.drags, key=lambda drag: drag.start):
            trail = [standing[drag.entity], *drag.path]
            ways = LineString(trail), LineString([trail[0], trail[-1]])
            assert not all(way.intersects(walls) for way in ways)
            standing[drag.entity] = drag.path[-1]


def test_senders_are_spread_evenly_over_the_tick():
    drags = [drag for room in make_plan(TABLES, Settings()).rooms for drag in room.drags]
    phases = Counter(round(drag.start / TICK * 20) % 20 for drag in drags if drag.start < 2)
    assert phases == dict.fromkeys(range(20), 1)


def test_a_party_mostly_sees_each_other_and_sight_changes_during_drags():
    views = [
        [room.grid.can_see(viewer.token.x, viewer.token.y, *point) for point in drag.path]
        for room in make_plan(TABLES, Settings()).rooms
        for drag in room.drags
        for viewer in room.viewers[1:]
    ]
    assert 0.7 < sum(map(sum, views)) / sum(map(len, views)) < 0.95
    assert sum(any(a != b for a, b in pairwise(view)) for view in views) > len(views) / 10


def test_a_map_with_nowhere_to_walk_is_refused():
    with pytest.raises(Invalid, match="no room to drag"):
        make_plan(TABLES, Settings(map=Scene(2, 2, walls=Walls([Wall(0, 0, 2, 2)]))))


def test_a_run_too_large_to_record_is_refused():
    with pytest.raises(Invalid, match="too large to record"):
        make_plan(LOADS["arena"], Settings(seconds=3600))
