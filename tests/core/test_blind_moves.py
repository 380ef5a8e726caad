"""Moves into walls that the player cannot see. The invariants judge each of them too."""

import math
from random import Random

import pytest

from descent_lease.core import codes
from descent_lease.core.changes import rulings
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.wire.client_codec import Revoked
from tests.support import dice as dungeon
from tests.support.game import Game
from tests.support.orders import order

ANA = dungeon.PLAYERS[0]
HERO, SQUIRE = dungeon.ENTITIES[:2]
WALL = Wall(4096, 0, 4096, 4096)


def new_game(walls, sight, review=False, places=((512, 512), (512, 1536)), **scene):
    specs = {
        id: EntitySpec(id, *place, owners=(ANA,), sight=sight)
        for id, place in zip((HERO, SQUIRE), places, strict=True)
    }
    main = Scene(8192, 8192, walls=Walls(walls), entities=specs, **scene)
    game = Game(RoomState({"main": main}, Settings(review=review)))
    return game, game.join(ANA)


def places(game):
    game.settle()
    return [(spec.x, spec.y) for spec in map(game.world.state.entity, (HERO, SQUIRE))]


@pytest.mark.parametrize(
    ("sight", "scene"), [(None, {}), (1024, {"map": "open"}), (1024, {"fog": False})]
)
def test_a_wall_in_sight_or_on_a_public_map_blocks(sight, scene):
    game, ana = new_game([WALL], sight, **scene)
    assert game.drop(ana, HERO, (6000, 512)).rejection == codes.BLOCKED


def test_a_group_stops_together_when_one_of_it_meets_an_unseen_wall():
    game, ana = new_game([Wall(4096, 0, 4096, 1024)], 1024)
    game.drag(ana, SQUIRE, (6000, 1536))
    game.drop(ana, HERO, (6000, 512), together=[SQUIRE])
    assert places(game) == [(4031, 512), (4031, 1536)]


def test_a_move_stops_at_a_corner_that_it_only_touches():
    """The line passes exactly through the corner, but most rounded points on it do not."""
    corner = Wall(2048, 1024, 2048, 0)
    game, ana = new_game([corner], 1024)
    game.drop(ana, HERO, (5273, 2099))
    assert 60 < math.dist(places(game)[0], corner[:2]) < 70


def test_under_review_a_cut_move_reads_as_a_whole_one_until_it_is_stored():
    heard = []
    for walls in ([], [WALL]):
        game, ana = new_game(walls, 1024, review=True)
        game.drop(ana, HERO, (6000, 512))
        game.wait(3)
        approval = order("approve", rulings.approve, HERO, None, (6000, 512), None, "")
        game.submit(approval._replace(entities=(HERO,)))
        game.wait(3)
        heard.append(list(game.bytes_sent))
    assert heard[0] == heard[1]
    game.settle()
    assert [(each.x, each.y) for each in game.take(Revoked)] == [(4031, 512)]


@pytest.mark.parametrize("on_lattice", [True, False])
def test_random_drops_among_walls(on_lattice):
    dice, cut, blocked = Random(1), 0, 0

    def point():
        step = 512 if on_lattice else 1
        return dice.randrange(0, 4097, step), dice.randrange(0, 4097, step)

    for _ in range(60):
        kinds = [dice.choice(({}, {}, {"sight": "none"}, {"move": False})) for _ in range(5)]
        walls = [Wall(*point(), *point(), **kind) for kind in kinds]
        game, ana = new_game(walls, dice.choice((0, 1500, None)), places=(point(), point()))
        for _ in range(8):
            others = [SQUIRE] * (dice.random() < 0.5)
            for other in others:
                game.drag(ana, other, point())
            game.drop(ana, HERO, *(point() for _ in range(dice.randint(1, 3))), together=others)
            game.settle()
            game.wait()
        cut += game.judge.counts["groups cut short"]
        blocked += game.judge.counts["rejected: blocked"]
    assert min(cut, blocked) > 20
