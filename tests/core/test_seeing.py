"""Which creatures a player is sent: examples, and random games held against an oracle."""

import pytest

from descent_lease.core.changes import doors, entities, scenes, walls
from descent_lease.core.codes import FORBIDDEN, RELEASE, REQUEST, UNKNOWN_ENTITY
from descent_lease.core.errors import Conflict
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import room_of
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.core.views.light import Lighting
from tests.core.random_rooms import make_ids
from tests.core.source_copy import copy_source, run_python
from tests.core.watched_game import Watcher, check_games
from tests.support.bench_room import BenchRoom

GM, ANA, BEN = make_ids(1, 3)
HERO, BEAST, TORCH = make_ids(2, 3)


def at(*squares):
    return [round(each * 1024) for each in squares]


def lamp(x, y, radius):
    return dict(zip(("x", "y", "radius"), at(x, y, radius), strict=True))


def hero(x=5.5, y=5.5, **fields):
    return EntitySpec(HERO, *at(x, y), owners=(ANA,), **fields)


def beast(x, y, squares=1, **fields):
    return EntitySpec(BEAST, *at(x, y), size=squares * 1024, **fields)


class Table:
    def __init__(self, *specs, walls=(), **settings):
        specs = {spec.id: spec for spec in specs}
        scene = Scene(*at(100, 100), walls=Walls(walls), entities=specs, **settings)
        self.bench = BenchRoom(room_of(scene))
        self.gm, self.ana, self.ben = Watcher(GM, "gm"), Watcher(ANA), Watcher(BEN)
        for link in (self.gm, self.ana, self.ben):
            self.bench.join(link)

    def seen(self, link=None):
        self.bench.tick()
        return (link or self.ana).catch_up()

    def change(self, plan, *arguments):
        self.bench.change(plan, GM, *arguments)
        self.bench.end_write()

    def drag(self, link, id, x, y):
        self.bench.command(link, REQUEST, id)
        self.bench.publish(link, [(id, *at(x, y))])

    def drop(self, link, id):
        self.bench.command(link, RELEASE, id)
        self.bench.end_write()

    def refusal(self, link, id):
        link.catch_up()
        self.bench.command(link, REQUEST, id)
        (answer,) = link.read()
        assert not answer.granted
        return answer.rejection


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_what_players_are_sent_agrees_with_the_oracle(first):
    seen, unseen = check_games(range(first, first + 20))
    assert min(seen, unseen) > (seen + unseen) / 5


@pytest.mark.parametrize(("squares", "is_seen"), [(1, False), (4, True)])
def test_a_large_creature_that_is_half_in_the_open_is_seen(squares, is_seen):
    table = Table(hero(), beast(13, 6, squares), walls=[Wall(*at(10, 0, 10, 6))])
    assert (BEAST in table.seen()) == is_seen


def test_a_giant_is_seen_by_its_corner():
    assert BEAST in Table(hero(sight=1500), beast(50, 50, 88)).seen()
    assert BEAST not in Table(hero(sight=1400), beast(50, 50, 88)).seen()


@pytest.mark.parametrize("x", [10.5, 11, 11.5, 12])
@pytest.mark.parametrize("kind", [{}, {"one_way": "right"}, {"clear_within": 2048}], ids=str)
def test_a_large_creature_is_not_seen_through_the_wall_that_it_stands_against(x, kind):
    table = Table(hero(), beast(x, 6, 4), walls=[Wall(*at(10, 0, 10, 20), **kind)])
    assert BEAST not in table.seen()


def test_a_token_centred_on_a_wall_sees_is_seen_and_steps_off():
    table = Table(hero(), beast(10, 6, 2, owners=(BEN,)), walls=[Wall(*at(10, 0, 10, 20))])
    assert table.seen().keys() == table.seen(table.ben).keys() == {HERO, BEAST}
    table.drag(table.ben, BEAST, 12, 6)
    table.drop(table.ben, BEAST)
    assert table.seen(table.gm)[BEAST].x == 12 * 1024
    assert BEAST not in table.seen()


@pytest.mark.parametrize("hidden", [False, True])
def test_a_door_cannot_be_shut_across_a_centre_unless_saying_so_would_give_it_away(hidden):
    door = Wall(*at(6, 5, 6, 7), door="open", id="door")
    table = Table(hero(), beast(6, 6, hidden=hidden), walls=[door])
    table.bench.change(doors.work_door, ANA, None, "door", {"door": "closed"})
    assert [type(each) for each in table.bench.outcomes] == ([] if hidden else [Conflict])
    assert (table.bench.write is not None) == hidden


def test_an_observer_sees_from_a_token_and_cannot_move_it():
    table = Table(hero(observers=(BEN,), hidden=True), beast(8, 5))
    seen = table.seen(table.ben)
    assert (seen[HERO].observed, seen[BEAST].observed) == (True, False)
    assert table.refusal(table.ben, HERO) == FORBIDDEN
    table.change(entities.update_entity, HERO, {"observers": []})
    assert table.seen(table.ben) == {}


def test_an_invisible_creature_is_shown_only_to_those_named_and_not_through_walls():
    stalker = beast(8, 5, hidden=True, visible_to=(ANA,))
    table = Table(hero(observers=(BEN,)), stalker, walls=[Wall(*at(10, 0, 10, 20))])
    assert (BEAST in table.seen(), BEAST in table.seen(table.ben)) == (True, False)
    assert table.refusal(table.ana, BEAST) == FORBIDDEN
    table.drag(table.gm, BEAST, 12, 5)
    assert BEAST not in table.seen()
    assert table.refusal(table.ana, BEAST) == UNKNOWN_ENTITY


def test_hit_points_and_a_true_name_reach_only_those_who_may_know_them():
    mimic = beast(8, 5, name="Mimic", alias="", owners=(BEN,), owner_data="58", gm_data="12")
    table = Table(hero(), mimic)
    told = [table.seen(link)[BEAST] for link in (table.gm, table.ben, table.ana)]
    fields = [(each.name, len(each.owners), each.owner_data, each.gm_data) for each in told]
    assert fields == [("Mimic", 1, "58", "12"), ("Mimic", 1, "58", None), ("", 0, None, None)]


@pytest.mark.parametrize(("darkvision", "is_seen"), [(0, False), (3071, False), (3072, True)])
def test_darkvision_reaches_exactly_as_far_as_it_says(darkvision, is_seen):
    table = Table(hero(darkvision=darkvision), beast(8.5, 5.5), dark=True)
    assert (BEAST in table.seen()) == is_seen


def test_a_creature_vanishes_on_the_tick_that_it_is_dragged_out_of_the_light():
    table = Table(hero(), beast(20, 5), dark=True, lights=[lamp(20, 5, 2)])
    table.drag(table.gm, BEAST, 22, 5)
    assert table.seen()[BEAST].x == 22 * 1024
    table.drag(table.gm, BEAST, 22.001, 5)
    table.bench.tick()
    (delta,) = table.ana.read()
    assert (len(delta.removed), delta.upserts) == (1, [])


def test_a_torch_lights_nothing_new_until_it_is_put_down():
    table = Table(hero(light=2048), beast(20, 5), dark=True)
    table.drag(table.ana, HERO, 19, 5)
    assert BEAST not in table.seen()
    table.drop(table.ana, HERO)
    assert BEAST in table.seen()
    table.change(entities.update_entity, HERO, {"hidden": True})
    assert BEAST not in table.seen()


def test_a_light_that_goes_out_while_a_creature_is_briefly_away_stays_out():
    table = Table(hero(), beast(20, 5), EntitySpec(TORCH, *at(21, 5), light=2048), dark=True)
    assert BEAST in table.seen()
    table.drag(table.gm, BEAST, 40, 5)
    table.change(entities.delete_entity, TORCH)
    table.drag(table.gm, BEAST, 20, 5)
    assert BEAST not in table.seen()


def test_light_comes_through_a_door_when_it_opens():
    door = Wall(*at(19, 7, 21, 7), door="closed")
    table = Table(hero(), beast(20, 5), walls=[door], dark=True, lights=[lamp(20, 8, 4)])
    assert BEAST not in table.seen()
    table.change(walls.update_wall, "main", 0, {"door": "open"})
    assert BEAST in table.seen()


def count_lighting():
    """Print how many points were tested for light in each part of a game."""
    tested, is_lit = [], Lighting.is_lit
    Lighting.is_lit = lambda *arguments: tested.append(1) or is_lit(*arguments)

    def report(part):
        for _ in range(5):
            table.bench.tick()
        print(part, len(tested))
        tested.clear()

    players, monsters = make_ids(3, 10), make_ids(4, 8)
    party = [EntitySpec(id, *at(5, 5), owners=(id,), light=512) for id in players]
    horde = [EntitySpec(id, *at(20 + 10 * n, 5)) for n, id in enumerate(monsters)]
    table = Table(*party, *horde, dark=True, lights=[lamp(20, 5, 15)])
    for id in players:
        table.bench.join(Watcher(id))
    report("joining")
    table.drag(table.gm, monsters[0], 21, 5)
    report("dragging")
    table.change(entities.update_entity, players[0], {"x": 6000})
    table.change(scenes.update_room, {"turn": players[:1]})
    table.change(scenes.update_scene, "main", {"name": "Crypt"})
    table.bench.world.scene("main").seen_by(players[1], False, 0)
    report("elsewhere")
    table.change(entities.update_entity, players[0], {"x": 50 * 1024})
    report("torch")


def test_lighting_is_worked_out_once_for_all_viewers_and_then_kept(tmp_path):
    copy_source(tmp_path)
    done = run_python(tmp_path, f"from {__name__} import count_lighting; count_lighting()")
    assert done.stdout == "joining 8\ndragging 1\nelsewhere 0\ntorch 1\n", done.stderr
