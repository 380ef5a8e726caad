"""What a player remembers of a map, and when they are told that it has changed."""

from random import Random

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from descent_lease.core.changes import entities, walls
from descent_lease.core.changes.doors import DoorLocked
from descent_lease.core.explored.ground import Cells
from descent_lease.core.explored.layout import layout_of
from descent_lease.core.explored.memory import Memory
from descent_lease.core.explored.stretches import common, union, walls_of, without
from descent_lease.core.limits import MAX_COORDINATE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.wall import Wall
from descent_lease.wire.client_codec import Delta
from tests.core import random_rooms as rooms
from tests.core.mapped_room import ANA, HERO, SQUIRE, TORCH, MappedRoom, hero, room_with
from tests.core.twin_maps import Stage, script_for
from tests.support.bench_room import Link

DOOR = Wall(4096, 2048, 4096, 3072, door="closed", id="door")
DIVIDED = [Wall(4096, 0, 4096, 2048), DOOR, Wall(4096, 3072, 4096, 8192)]

spans = st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)).map(sorted).map(tuple))


def units(spans):
    return {unit for start, end in spans for unit in range(start, end)}


@given(spans, spans)
def test_spans_behave_as_sets_and_have_one_form(some, others):
    a, b = union(some), union(others)
    for found, expected in [
        (a, units(some)),
        (without(a, b), units(a) - units(b)),
        (common(a, b), units(a) & units(b)),
    ]:
        ends = [end for span in found for end in span]
        assert units(found) == expected
        assert ends == sorted(set(ends))


coordinates = st.one_of(
    st.sampled_from(rooms.LINES),
    st.integers(-500, 5000),
    st.sampled_from((-MAX_COORDINATE, MAX_COORDINATE)),
)


@settings(max_examples=150, deadline=None)
@given(st.lists(st.tuples(coordinates, coordinates), min_size=3, max_size=8), st.integers(0, 9))
def test_any_polygon_can_be_revealed_and_covered_again(area, count):
    dice, memory = Random(count), Memory(Cells.of(4500, 4000))
    layout = layout_of(rooms.wall(dice) for _ in range(count))
    memory.reveal(area, layout)
    assert Memory.from_json(memory.to_json()).to_json() == memory.to_json()
    for track, spans in memory.walls.items():
        assert without(spans, layout.stretches[track]) == []
    if (shape := shapely.Polygon(area)).is_valid:
        bits = memory.ground.to_bits()
        for row, column in ((dice.randrange(32), dice.randrange(36)) for _ in range(40)):
            centre = shapely.Point(column * 128 + 64, row * 128 + 64)
            assert bits[row, column] == shape.contains(centre) or shape.exterior.dwithin(centre, 1)
    memory.cover(area)
    assert not memory.ground.to_bits().any()
    assert list(walls_of(memory.walls)) == []


@pytest.mark.parametrize("seed", range(6))
def test_an_explorer_that_is_stored_and_loaded_goes_on_as_it_would_have(seed):
    script = script_for(seed)
    assert Stage(True, is_forgetful=True).play(script) == Stage(True).play(script)


def doors_known(room):
    return [(wall.id, wall.door) for wall in room.known().walls if wall.door]


def set_door(room, state):
    room.do(walls.update_wall, "main", 1, {"door": state})


def test_a_door_that_lets_light_in_is_known_once_and_as_open():
    torch = EntitySpec(TORCH, 2048, 2560, light=4000)
    room = MappedRoom(room_with(DIVIDED, hero(1024, 2560), torch, dark=True))
    room.do(entities.update_entity, TORCH, {"x": 5000})
    assert doors_known(room) == [("door", "closed")]
    set_door(room, "open")
    assert doors_known(room) == [("door", "open")]


def test_a_light_behind_a_shut_door_does_not_show():
    torch = EntitySpec(TORCH, 5000, 2560, light=4000)
    room = MappedRoom(room_with(DIVIDED, hero(1024, 2560), torch, dark=True))
    set_door(room, "open")
    room.do(entities.update_entity, TORCH, {"hidden": True})
    set_door(room, "closed")
    before = room.map_bytes()
    room.do(entities.update_entity, TORCH, {"hidden": False})
    assert room.map_bytes() == before


def test_walking_along_a_wall_shows_nothing_behind_it():
    """Every point of the path is less than a unit below the wall."""
    room = MappedRoom(room_with([Wall(-3000, 3000, 12_000, 8000)], hero(2, 4001)))
    room.walk(joined(room), HERO, (8000, 6667))
    assert room.world.state.entity(HERO).x == 8000
    assert not room.known().explored.to_bits()[0].any()


def test_of_two_stacked_doors_the_locked_one_is_remembered_as_locked():
    stacked = [*DIVIDED, DOOR._replace(door="locked", id="other")]
    room = MappedRoom(room_with(stacked, hero(3584, 2560)))
    assert isinstance(room.work_door("door", "open"), DoorLocked)
    assert doors_known(room) == [("door", "closed"), ("other", "locked")]


def joined(room):
    link = Link(ANA)
    room.join(link)
    return link


def is_told(room, link):
    room.tick()
    return any(isinstance(each, Delta) and each.scene_changed for each in link.read())


def test_a_player_does_not_learn_whether_a_new_token_of_theirs_was_moved_to_its_place():
    told = set()
    for x in (6000, 7000):
        room = MappedRoom(room_with(DIVIDED, hero(512, 512), EntitySpec(SQUIRE, x, 512)))
        link = joined(room)
        room.do(entities.update_entity, SQUIRE, {"x": 7000, "owners": [ANA]})
        told.add(is_told(room, link))
    assert len(told) == 1


def test_a_player_is_told_of_a_door_in_sight_whatever_else_the_step_does():
    def open_and_build(transaction):
        walls.update_wall(transaction, "main", 1, {"door": "open"})
        walls.add_wall(transaction, "main", Wall(7000, 7000, 8000, 7000, id="far"), 0)

    room = MappedRoom(room_with(DIVIDED, hero(512, 512)))
    link = joined(room)
    room.do(open_and_build)
    assert is_told(room, link)
