"""Random play in a bench room, judged against the invariants after every input."""

from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from descent_lease.core.errors import Conflict, Refused
from descent_lease.core.state.writes import RequestKey
from tests.support import dice as dungeon
from tests.support import orders, sight
from tests.support.bench_room import Link
from tests.support.game import Game

seeds = st.integers(0, 2**32)
randoms = seeds.map(Random)


def random_game(dice):
    game = Game(dungeon.room(dice))
    for viewer in (orders.GM, *dungeon.PLAYERS[:2]):
        game.join(viewer)
    game.join(*dungeon.viewer(dice))
    return game


class RoomMachine(RuleBasedStateMachine):
    @initialize(dice=randoms)
    def open(self, dice):
        self.game = random_game(dice)

    @rule(dice=randoms)
    def reconnect(self, dice):
        self.game.leave(dice.choice(self.game.links))
        self.game.join(*dungeon.viewer(dice))

    @rule(dice=randoms, gestures=st.integers(1, 8))
    def play(self, dice, gestures):
        link = dice.choice(self.game.links)
        for _ in range(gestures):
            self.game.gesture(dice, link)

    @rule(dice=randoms)
    def order(self, dice):
        self.game.submit(orders.random_order(dice, self.game.world))

    @precondition(lambda self: self.game.bench.write)
    @rule(stored=st.sampled_from((True, True, True, False)))
    def end_write(self, stored):
        self.game.end_write(stored)

    @rule(ticks=st.sampled_from((1, 1, 1, 1, 2, 19, 39)))
    def wait(self, ticks):
        self.game.wait(ticks)

    @rule(viewer=st.sampled_from(dungeon.PLAYERS))
    def ask_what_a_player_sees(self, viewer):
        """Over HTTP, a player sees what their sockets do, with or without one."""
        world, link = self.game.world, Link(viewer)
        scene, leases = sight.scene_for(world.state, link), world.leases.all()
        table = {lease.entity.spec.id: lease for lease in leases}
        expected = set(sight.view(world.state, link, scene, table))
        for id, lease in table.items():
            if lease.holder.viewer == viewer and not lease.holder.gm and lease.scene.id == scene:
                expected.add(id)
        seen = world.scene(scene).seen_by(viewer, False, world.tick)
        assert {view.spec.id for view in seen} == expected

    def teardown(self):
        if game := getattr(self, "game", None):
            game.settle()
            game.wait()
            game.judge.check_all_answered()


TestRoomMachine = RoomMachine.TestCase
TestRoomMachine.settings = settings(max_examples=50, stateful_step_count=60)


def test_more_connections_than_a_machine_word_has_bits():
    dice = Random(1)
    game = random_game(dice)
    for _ in range(140):
        game.join(*dungeon.viewer(dice))
    for _ in range(25):
        game.drop(dice.choice(game.links), dice.choice(dungeon.ENTITIES), dungeon.point(dice))
        game.leave(dice.choice(game.links))
        game.join(*dungeon.viewer(dice))
        game.wait()
        game.settle()
    assert game.judge.counts["moves acknowledged"]


# Each of these submits a step that is to be refused.


def last_change_fails(dice, game):
    changes = [orders.change(dice, game.world) for _ in range(dice.randint(1, 5))]
    game.submit(orders.batch(*changes, {"op": "delete_entity", "id": orders.GM}))


def condition_fails(dice, game):
    changes = [orders.change(dice, game.world) for _ in range(dice.randint(1, 5))]
    stale = game.world.state.seq + 1
    if dice.random() < 0.5:
        game.submit(orders.batch(*changes, if_seq=stale))
    else:
        last = orders.update(dungeon.ENTITIES[0], name="Late") | {"if_version": stale}
        game.submit(orders.batch(*changes, last))


def store_fails(dice, game):
    order = orders.random_order(dice, game.world)

    def plan(transaction):
        order.plan(transaction)
        if not transaction.events:
            raise Conflict("there is nothing for the store to fail on")

    game.submit(order._replace(plan=plan), RequestKey("key", "request"))


def play_with(seed, refused_step):
    """Return all that could be seen of a game. Its dice do not depend on the refused steps."""
    dice, other_dice = Random(seed), Random(seed + 1)
    game, states = random_game(dice), []
    for _ in range(15):
        for link in dice.sample(game.links, 2):
            for _ in range(dice.randrange(4)):
                game.gesture(dice, link)
        if dice.random() < 0.3:
            game.submit(orders.random_order(dice, game.world))
        game.settle()
        outcomes = len(game.bench.outcomes)
        if refused_step:
            refused_step(other_dice, game)
        game.wait(dice.choice((0, 1, 1, 4)))
        if game.bench.write:
            game.end_write(stored=False)
        if refused_step:
            (refusal,) = game.bench.outcomes[outcomes:]
            assert isinstance(refusal, Refused)
        room = game.world.state.copy()
        leases = [
            (each.entity.key, each.holder.bit, each.state, each.expires_at, each.trail(), each.path)
            for each in game.world.leases.all()
        ]
        states.append((room, room.seq, room.versions, room.arrivals, leases))
    game.wait()
    return game.bytes_sent, states


@settings(max_examples=40)
@given(seeds, st.sampled_from((last_change_fails, condition_fails, store_fails, store_fails)))
def test_a_refused_step_changes_nothing_and_sends_nothing(seed, refused_step):
    assert play_with(seed, refused_step) == play_with(seed, None)
