"""The core against the rulebook. The referee compares them after every input."""

from itertools import count
from random import Random
from uuid import UUID

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from descent_lease.core import codes
from descent_lease.core.codes import RELEASE, RENEW, REQUEST
from descent_lease.core.limits import MAX_TRAIL_POINTS, MAX_WAITING_MESSAGES
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall
from descent_lease.wire.client_codec import Response, Revoked
from tests.support import dice
from tests.support.bench_room import Link
from tests.support.referee import Referee

GM, ANA, BEN = dice.GMS[0], *dice.PLAYERS[:2]
CRATE = dice.ENTITIES[0]

seeds = st.integers(0, 2**32).map(Random)
picks = st.integers(0, 7)
entities = st.sampled_from(dice.ENTITIES)
points = st.tuples(st.sampled_from(dice.LINES), st.sampled_from(dice.LINES))
has_links = precondition(lambda self: self.referee.mirrors)
has_leases = precondition(lambda self: self.held())


class Game:
    def __init__(self, scene):
        self.heard = []
        self.referee = Referee(scene, watch=lambda link, messages: self.heard.extend(messages))
        self._numbers = count(1)

    def join(self, viewer):
        self.referee.join(link := Link(viewer, viewer in dice.GMS))
        return link

    def send(self, link, verb, entity=CRATE, force=False):
        """Return the answer, if it came at once."""
        correlation = next(self._numbers).to_bytes(16)
        self.heard.clear()
        self.referee.command(link, verb, entity, correlation, force)
        answers = (m for m in self.heard if isinstance(m, Response))
        return next((answer for answer in answers if answer.correlation == correlation), None)

    def drop(self, link, entity, trail):
        self.send(link, REQUEST, entity)
        for point in trail:
            self.referee.publish(link, [(entity, *point)])
        return self.send(link, RELEASE, entity)

    def wait(self, ticks):
        for _ in range(ticks):
            self.referee.tick()


class RoomMachine(RuleBasedStateMachine):
    @initialize(random=seeds)
    def open(self, random):
        self.game = Game(dice.scene(random))
        self.referee = self.game.referee
        for viewer in (ANA, GM, BEN, ANA):
            self.game.join(viewer)

    def link(self, pick):
        links = list(self.referee.mirrors)
        return links[pick % len(links)]

    def held(self):
        return [(link, e) for link, mirror in self.referee.mirrors.items() for e in mirror.leases]

    def lease(self, pick):
        held = self.held()
        return held[pick % len(held)]

    @rule(viewer=st.sampled_from(dice.PLAYERS + dice.GMS))
    def join(self, viewer):
        self.game.join(viewer)

    @has_links
    @rule(pick=picks)
    def leave(self, pick):
        self.referee.leave(self.link(pick))

    @has_links
    @rule(pick=picks, entity=entities, force=st.booleans())
    def request(self, pick, entity, force):
        link = self.link(pick)
        self.game.send(link, REQUEST, entity, force and link.gm)

    @has_links
    @rule(pick=picks, entity=entities, trail=st.lists(points, min_size=1, max_size=3))
    def drag_and_drop(self, pick, entity, trail):
        self.game.drop(self.link(pick), entity, trail)

    @has_leases
    @rule(pick=picks, point=points)
    def drag(self, pick, point):
        link, entity = self.lease(pick)
        self.referee.publish(link, [(entity, *point)])

    @has_leases
    @rule(pick=picks, verb=st.sampled_from((RENEW, RELEASE)))
    def renew_or_release(self, pick, verb):
        link, entity = self.lease(pick)
        self.game.send(link, verb, entity)

    @has_leases
    @rule(who=picks, pick=picks, verb=st.integers(1, 3), force=st.booleans(), point=points)
    def meddle(self, who, pick, verb, force, point):
        link, entity = self.link(who), self.lease(pick)[1]
        self.game.send(link, verb, entity, force)
        self.referee.publish(link, [(entity, *point)])

    @rule(random=seeds)
    def order(self, random):
        self.referee.order(*dice.order(random, self.referee.rules))

    @precondition(lambda self: self.referee.bench.write)
    @rule(stored=st.sampled_from((True, True, True, False)))
    def end_write(self, stored):
        self.referee.end_write(stored)

    @rule(ticks=st.sampled_from((1, 1, 1, 2, 19, 39)))
    def wait(self, ticks):
        self.game.wait(ticks)

    @invariant()
    def no_two_connections_believe_they_hold_one_entity(self):
        held = [entity for _, entity in self.held()]
        assert len(held) == len(set(held))

    @rule(viewer=st.sampled_from(dice.PLAYERS))
    def ask_what_a_player_sees(self, viewer):
        rules = self.referee.rules
        links = [Link(viewer), *(link for link in rules.links if link.viewer == viewer)]
        seen = {entity.spec.id for entity in self.referee.bench.world.seen_by(viewer)}
        assert seen == {entity for link in links for entity in rules.view(link)}


TestRoomMachine = RoomMachine.TestCase
TestRoomMachine.settings = settings(max_examples=50, stateful_step_count=60)


@pytest.fixture
def game():
    specs = [EntitySpec(CRATE, 512, 512, shared=True)]
    return Game(Scene(4096, 4096, fog=False, entities={spec.id: spec for spec in specs}))


@pytest.mark.parametrize(("ticks", "renewed"), [(39, True), (40, False), (41, False)])
def test_a_lease_ends_on_the_stated_tick(game, ticks, renewed):
    ana = game.join(ANA)
    assert game.send(ana, REQUEST).expires_at_tick == 40
    game.wait(ticks)
    reasons = [message.reason for message in game.heard if isinstance(message, Revoked)]
    assert reasons == ([] if renewed else [codes.EXPIRED])
    assert game.send(ana, RENEW).granted == renewed


def test_a_connection_holds_256_leases():
    ids = [str(UUID(int=number + 1)) for number in range(257)]
    game = Game(Scene(9, 9, fog=False, entities={i: EntitySpec(i, 1, 1, shared=True) for i in ids}))
    ana = game.join(ANA)
    assert all(game.send(ana, REQUEST, entity).granted for entity in ids[:-1])
    assert game.send(ana, REQUEST, ids[-1]).rejection == codes.TOO_MANY
    assert game.send(game.join(ANA), REQUEST, ids[0]).granted
    assert game.send(ana, REQUEST, ids[-1]).granted


def test_a_newcomer_does_not_wait_in_the_place_of_someone_who_left(game):
    gm = game.join(GM)
    game.drop(game.join(ANA), CRATE, [(9, 9)])
    assert game.send(gm, REQUEST, force=True) is None
    game.referee.leave(gm)
    assert game.send(game.join(BEN), REQUEST).rejection == codes.HELD


def test_answers_about_one_entity_keep_their_order_when_it_goes_out_of_sight(game):
    first, second = game.join(ANA), game.join(ANA)
    game.referee.order("change_settings", GM, {"fog": True})
    game.drop(first, CRATE, [(9, 9)])
    assert game.send(second, REQUEST) is None
    game.referee.end_write()
    assert game.send(second, RELEASE) is None
    game.referee.end_write()
    assert [answer.rejection for answer in game.heard[-2:]] == [codes.UNKNOWN_ENTITY] * 2


def test_a_newcomer_is_not_told_of_a_pause_that_its_snapshot_had(game):
    ana = game.join(ANA)
    game.referee.order("change_settings", GM, {"paused": True})
    game.referee.end_write()
    game.referee.leave(ana)
    game.join(BEN)
    game.heard.clear()
    game.wait(1)
    assert not game.heard


def test_more_connections_than_a_machine_word_has_bits():
    random = Random(1)
    game = Game(dice.scene(random))
    links = [game.join(random.choice(dice.PLAYERS + dice.GMS)) for _ in range(140)]
    for _ in range(25):
        game.drop(random.choice(links), random.choice(dice.ENTITIES), [dice.point(random)])
        game.referee.leave(links.pop(random.randrange(len(links))))
        links.append(game.join(random.choice(dice.PLAYERS)))
        game.wait(1)
        if game.referee.bench.write:
            game.referee.end_write()


def test_a_viewers_connections_share_one_limit_of_waiting_messages(game):
    first, second, gm = game.join(ANA), game.join(ANA), game.join(GM)
    game.drop(first, CRATE, [(9, 9)])
    bench = game.referee.bench  # the rulebook knows no such limit
    for link in (first, second):
        bench.command(link, REQUEST, CRATE, bytes(16))
        bench.publish(link, [(CRATE, 7, 7)] * (MAX_WAITING_MESSAGES // 2))
    bench.command(gm, REQUEST, CRATE, bytes(16), force=True)
    closed = [link.close_code for link in (first, second, gm)]
    assert closed == [None, codes.CLOSE_OVER_LIMIT, None]


@pytest.mark.parametrize("dawdle", [[(0, 0), (1, 1)], [(0, 0), (2000, 4000)]])
def test_a_trail_past_its_limits_does_not_pass_through_a_wall(dawdle):
    crate = EntitySpec(CRATE, 512, 512, owners=(ANA,))
    game = Game(Scene(4096, 4096, walls=(Wall(2048, 0, 2048, 4096),), entities={CRATE: crate}))
    ana = game.join(ANA)
    game.send(ana, REQUEST)
    trail = [*dawdle * MAX_TRAIL_POINTS, (3000, 512), (3001, 512)]
    for point in trail:
        game.referee.bench.publish(ana, [(CRATE, *point)])
    game.referee.rules.publish(ana, [(CRATE, *point) for point in trail])
    assert game.send(ana, RELEASE).rejection == codes.BLOCKED
