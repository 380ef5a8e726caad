"""The limits that bound what one viewer's messages can cost the room."""

from uuid import UUID

import pytest

from descent_lease.core import codes
from descent_lease.core.codes import RELEASE, RENEW, REQUEST
from descent_lease.core.limits import (
    MAX_COORDINATE,
    MAX_TRAIL_LENGTH,
    MAX_TRAIL_POINTS,
    MAX_WAITING_MESSAGES,
)
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import room_of
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from tests.support import dice
from tests.support.bench_room import BenchRoom, Link
from tests.support.game import Game

GM, ANA, HERO = dice.GMS[0], dice.PLAYERS[0], dice.ENTITIES[0]


def room_with(ids, walls=()):
    entities = {id: EntitySpec(id, 0, 0, owners=(ANA,)) for id in ids}
    return room_of(Scene(MAX_COORDINATE, 4096, walls=Walls(walls), entities=entities))


def bench_with(*links):
    room = BenchRoom(room_with([HERO]))
    for link in links:
        room.join(link)
    return room


def drop(room, link, x):
    room.command(link, REQUEST, HERO)
    room.publish(link, [(HERO, x, 5)])
    room.command(link, RELEASE, HERO)


def trail_after(points):
    room = bench_with(ana := Link(ANA))
    room.command(ana, REQUEST, HERO)
    room.publish(ana, [(HERO, *point) for point in points])
    return room.world.leases.all()[0].trail()


def test_a_trail_keeps_its_start_and_its_end():
    steps = [(n, 1) for n in range(2 * MAX_TRAIL_POINTS)]
    assert trail_after(steps) == [(0, 0), *steps[: MAX_TRAIL_POINTS - 1], steps[-1]]
    leaps = [(MAX_TRAIL_LENGTH // 2, 0), (0, 0), (0, 1), (0, 2), (0, 3)]
    assert trail_after(leaps) == [(0, 0), *leaps[:2], leaps[-1]]


@pytest.mark.parametrize("dawdle", [[(0, 0), (1, 1)], [(0, 0), (2000, 4000)]])
def test_a_trail_past_its_limits_does_not_pass_through_a_wall(dawdle):
    game = Game(room_with([HERO], [Wall(2048, 0, 2048, 4096)]))
    trail = [*dawdle * MAX_TRAIL_POINTS, (3000, 512), (3001, 512)]
    assert game.drop(game.join(ANA), HERO, *trail).rejection == codes.BLOCKED


def test_a_connection_holds_256_leases():
    ids = [str(UUID(int=number + 1)) for number in range(257)]
    game = Game(room_with(ids))
    ana = game.join(ANA)
    assert all(game.send(ana, REQUEST, entity).granted for entity in ids[:-1])
    assert game.send(ana, REQUEST, ids[-1]).rejection == codes.TOO_MANY
    assert game.send(game.join(ANA), REQUEST, ids[0]).granted
    assert game.send(ana, REQUEST, ids[-1]).granted


def test_waiting_messages_are_counted_by_viewer_and_only_while_they_wait():
    room = bench_with(first := Link(ANA), second := Link(ANA))
    for x in (5, 6):
        drop(room, first, x)
        for _ in range(MAX_WAITING_MESSAGES):
            room.command(first, RENEW, HERO)
        if x == 5:
            room.end_write()
    room.command(second, REQUEST, HERO)
    assert (first.close_code, second.close_code) == (None, codes.CLOSE_OVER_LIMIT)


def test_a_viewers_connections_share_one_limit_of_waiting_messages():
    links = first, second, gm = Link(ANA), Link(ANA), Link(GM, "gm")
    room = bench_with(*links)
    drop(room, first, 9)
    for link in (first, second):
        room.command(link, REQUEST, HERO)
        room.publish(link, [(HERO, 7, 7)] * (MAX_WAITING_MESSAGES // 2))
    room.command(gm, REQUEST, HERO, force=True)
    assert [link.close_code for link in links] == [None, codes.CLOSE_OVER_LIMIT, None]


def test_a_waiting_release_counts_once_for_each_entity_of_its_group():
    room = bench_with(ana := Link(ANA))
    drop(room, ana, 9)
    others = [str(UUID(int=number + 1)) for number in range(255)]
    for _ in range(MAX_WAITING_MESSAGES // 256):
        room.command(ana, RELEASE, HERO, together=others)
    assert ana.close_code is None
    room.command(ana, RENEW, HERO)
    assert ana.close_code == codes.CLOSE_OVER_LIMIT
