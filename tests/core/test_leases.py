"""Examples of the lease rules. The invariants are checked throughout each of them too."""

from itertools import product

import pytest

from descent_lease.core import codes
from descent_lease.core.changes import access, rulings, scenes
from descent_lease.core.codes import RELEASE, RENEW, REQUEST
from descent_lease.core.errors import Conflict, Unavailable
from descent_lease.core.leases.rules import TRANSITIONS, Action, IllegalTransition, State
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.core.state.writes import RequestKey
from descent_lease.wire.client_codec import Delta, Response, Revoked
from tests.support import dice
from tests.support.bench_room import key
from tests.support.game import Game
from tests.support.invariants import CAUSE_NAMES
from tests.support.orders import GM, batch, order, update, update_room

ANA, BEN = dice.PLAYERS[:2]
CRATE, CHEST = dice.ENTITIES[:2]
HOME, NEAR, BEYOND_THE_WALL = (512, 512), (900, 900), (3000, 512)


def new_game(crate=(), **settings):
    """Two shared entities stand in plain view, to the left of a wall with a gap at its foot."""
    specs = [
        EntitySpec(CRATE, *HOME, shared=True)._replace(**dict(crate)),
        EntitySpec(CHEST, 512, 1536, shared=True),
    ]
    walls, entities = Walls([Wall(2048, 0, 2048, 3072)]), {spec.id: spec for spec in specs}
    main = Scene(4096, 4096, fog=False, walls=walls, entities=entities)
    return Game(RoomState({"main": main, "cellar": Scene(4096, 4096)}, Settings(**settings)))


def place_of(game, entity):
    spec = game.world.state.entity(entity)
    return spec.x, spec.y


def approval(end=NEAR, stop_at=None, message=""):
    return order("approve", rulings.approve, CRATE, None, end, stop_at, message, entities=(CRATE,))


def override(message=""):
    return order("override", rulings.override, CRATE, message, entities=(CRATE,))


# Requests


def test_the_first_rejection_that_fits_a_request_is_given():
    crate = {"hidden": True, "locked": True, "shared": False}
    game = new_game(crate, paused=True, turn=[])
    ana, gm = game.join(ANA), game.join(GM)
    for rejection, remedy in [
        (codes.UNKNOWN_ENTITY, update(CRATE, hidden=False)),
        (codes.PAUSED, update_room(paused=False)),
        (codes.LOCKED, update(CRATE, locked=False)),
        (codes.FORBIDDEN, update(CRATE, shared=True)),
        (codes.NOT_YOUR_TURN, update_room(turn=[CRATE])),
    ]:
        game.send(gm, REQUEST, CRATE)
        answer = game.send(ana, REQUEST, CRATE)
        assert (answer.granted, answer.rejection) == (False, rejection)
        game.do(batch(remedy))
    held = game.send(ana, REQUEST, CRATE)
    assert (held.rejection, held.holder, held.expires_at_tick) == (codes.HELD, key(GM), 40)
    game.send(gm, RELEASE, CRATE)
    assert game.send(ana, REQUEST, CRATE).granted


@pytest.mark.parametrize("turn", [None, []])
def test_a_player_may_not_force(turn):
    game = new_game(turn=turn)
    assert game.send(game.join(ANA), REQUEST, CRATE, force=True).rejection == codes.FORBIDDEN


def test_a_spectator_may_not_take_even_their_own_entity():
    game = new_game({"owners": (ANA,)})
    assert game.send(game.join(ANA, "spectator"), REQUEST, CRATE).rejection == codes.FORBIDDEN


def test_a_gm_is_bound_by_a_lock_but_not_by_a_pause_or_the_turn():
    game = new_game({"locked": True}, paused=True, turn=[])
    gm = game.join(GM)
    assert game.send(gm, REQUEST, CRATE, force=True).rejection == codes.LOCKED
    assert game.send(gm, REQUEST, CHEST).granted


@pytest.mark.parametrize("verb", [RENEW, RELEASE])
def test_only_the_holding_connection_may_renew_or_release(verb):
    game = new_game()
    game.drag(game.join(ANA), CRATE, NEAR)
    assert game.send(game.join(ANA), verb, CRATE).rejection == codes.NOT_HOLDER
    assert game.send(game.join(ANA), verb, GM).rejection == codes.UNKNOWN_ENTITY


def test_a_lease_is_taken_back_after_a_reconnect_with_its_anchor_and_position():
    game = new_game()
    game.drag(first := game.join(ANA), CRATE, NEAR)
    game.leave(first)
    game.wait(39)
    grant = game.send(game.join(ANA), REQUEST, CRATE)
    assert (grant.x, grant.y, grant.expires_at_tick) == (*NEAR, 79)
    game.wait(40)
    assert [(each.anchor_x, each.anchor_y) for each in game.take(Revoked)] == [HOME]


@pytest.mark.parametrize(("ticks", "renewed"), [(39, True), (40, False), (41, False)])
def test_a_lease_ends_on_the_stated_tick(ticks, renewed):
    game = new_game()
    ana = game.join(ANA)
    assert game.send(ana, REQUEST, CRATE).expires_at_tick == 40
    game.wait(ticks)
    assert [each.reason for each in game.take(Revoked)] == ([] if renewed else [codes.EXPIRED])
    assert game.send(ana, RENEW, CRATE).granted == renewed


# Drops, and what waits behind them


def test_a_drop_at_the_anchor_stores_nothing():
    game = new_game()
    assert game.drop(game.join(ANA), CRATE, NEAR, HOME).finalised
    assert game.bench.write is None


def test_a_drop_stores_its_trail_pulled_tight():
    game = new_game()
    game.drop(game.join(ANA), CRATE, NEAR, (2048, 3500), (3000, 3000), BEYOND_THE_WALL)
    assert game.bench.write.steps[0].events[0].path == [HOME, (2048, 3500), BEYOND_THE_WALL]


def test_a_second_drag_waits_behind_a_drop_that_is_being_saved():
    game = new_game()
    ana = game.join(ANA)
    game.drop(ana, CRATE, NEAR)
    game.wait(50)
    assert game.drop(ana, CRATE, (7, 7)) is None
    assert game.send(game.join(BEN), REQUEST, CRATE).rejection == codes.HELD
    game.heard.clear()
    game.settle()
    answers = [(each.granted, each.finalised, each.x, each.y) for each in game.take(Response)]
    assert answers == [(False, True, *NEAR), (True, False, *NEAR), (False, True, 7, 7)]


def test_a_gms_force_waits_for_a_drop_that_is_being_saved():
    game = new_game()
    gm = game.join(GM)
    game.drop(game.join(ANA), CRATE, NEAR)
    assert game.send(gm, REQUEST, CRATE, force=True) is None
    game.settle()
    assert [(each.granted, each.x, each.y) for each in game.take(Response, gm)] == [(True, *NEAR)]


def test_a_change_that_is_ahead_of_a_drop_ends_it():
    game = new_game()
    game.submit(batch(update(CRATE, locked=True)))
    game.drop(game.join(ANA), CRATE, NEAR)
    game.settle()
    assert game.take(Response)[-1].rejection == codes.NOT_HOLDER
    assert place_of(game, CRATE) == HOME


def test_a_newcomer_does_not_wait_in_the_place_of_someone_who_left():
    game = new_game()
    gm = game.join(GM)
    game.drop(game.join(ANA), CRATE, NEAR)
    assert game.send(gm, REQUEST, CRATE, force=True) is None
    game.leave(gm)
    assert game.send(game.join(BEN), REQUEST, CRATE).rejection == codes.HELD


def test_answers_about_one_entity_keep_their_order_when_it_goes_out_of_sight():
    game = new_game()
    first, second = game.join(ANA), game.join(ANA)
    game.submit(batch(update_room(fog=True)))
    game.drop(first, CRATE, NEAR)
    assert game.send(second, REQUEST, CRATE) is None
    game.end_write()
    assert game.send(second, RELEASE, CRATE) is None
    game.end_write()
    assert [each.rejection for each in game.take(Response, second)] == [codes.UNKNOWN_ENTITY] * 2


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize(
    ("named", "other"), [(CRATE, CHEST), (CHEST, CRATE)], ids=["same", "other"]
)
def test_a_group_can_be_dropped_again_before_its_first_drop_is_answered(stored, named, other):
    game = new_game()
    ana = game.join(ANA)
    game.drag(ana, CHEST, NEAR)
    game.drop(ana, CRATE, NEAR, together=[CHEST])
    game.drag(ana, other, (7, 7))
    game.drop(ana, named, (8, 8), together=[other])
    game.publish(ana, [(other, 9, 9)])
    game.end_write(stored)
    game.settle()
    assert (place_of(game, other), place_of(game, named)) == ((7, 7), (8, 8))


def test_nothing_overtakes_a_groups_release_that_waits_for_one_of_its_entities():
    game = new_game()
    ana = game.join(ANA)
    game.drop(ana, CHEST, NEAR)
    game.drag(ana, CHEST, (7, 7))
    game.drop(ana, CRATE, (8, 8), together=[CHEST])
    game.publish(ana, [(CRATE, 9, 9)])
    assert game.send(ana, RENEW, CRATE) is None
    game.settle()
    assert (place_of(game, CHEST), place_of(game, CRATE)) == ((7, 7), (8, 8))


def test_a_group_goes_back_whole_if_a_wall_blocks_one_of_it():
    game = new_game()
    ana = game.join(ANA)
    game.drag(ana, CHEST, BEYOND_THE_WALL)
    assert game.drop(ana, CRATE, NEAR, together=[CHEST]).rejection == codes.BLOCKED
    assert (game.bench.write, game.world.leases.count()) == (None, 0)


# Rulings


def test_an_approval_that_is_not_kept_shows_nothing_and_can_be_made_again():
    game = new_game(review=True)
    game.drop(game.join(ANA), CRATE, NEAR)
    game.wait()
    game.heard.clear()
    game.submit(approval())
    game.wait()
    game.end_write(stored=False)
    game.wait()
    assert not game.heard
    game.do(approval())
    assert place_of(game, CRATE) == NEAR


@pytest.mark.parametrize("cancels", [False, True])
def test_an_approval_by_its_end_is_refused_if_an_earlier_move_ended_there(cancels):
    game = new_game(review=True)
    ana = game.join(ANA)
    game.drop(ana, CRATE, NEAR)
    if cancels:
        assert game.drop(ana, CRATE, HOME).finalised
    game.drop(ana, CRATE, (7, 7), NEAR)
    assert isinstance(game.do(approval()), Conflict)


def test_a_change_whose_receipt_is_not_kept_fails_unless_it_ended_a_lease():
    game = new_game()
    game.drag(game.join(ANA), CRATE, NEAR)
    for each in (batch(update_room(paused=False)), override()):
        game.submit(each, RequestKey("key", "request"))
        game.end_write(stored=False)
    nothing_new, overridden = game.bench.outcomes
    assert isinstance(nothing_new, Unavailable)
    assert (overridden, game.world.leases.count()) == ({"seq": 1}, 0)


# What others are sent


def test_those_who_saw_a_drag_are_told_that_it_returned():
    game = new_game()
    ana, ben = game.join(ANA), game.join(BEN)
    game.drag(ana, CRATE, NEAR)
    game.wait(39)
    game.heard.clear()
    game.wait()
    (state,) = game.take(Delta, ben)[0].upserts
    assert (state.returned, state.x, state.y, state.holder) == (True, *HOME, None)


@pytest.mark.parametrize("ending", ["saved", "moved by the GM", "unseen"])
def test_no_other_ending_is_shown_as_a_return(ending):
    game = new_game({"hidden": ending == "unseen"})
    gm, ben = game.join(GM), game.join(BEN)
    game.drag(gm, CRATE, NEAR)
    game.wait()
    if ending == "saved":
        game.send(gm, RELEASE, CRATE)
    else:
        fields = {"hidden": False, "locked": True} if ending == "unseen" else {"x": 7}
        game.submit(batch(update(CRATE, **fields)))
    game.settle()
    game.heard.clear()
    game.wait()
    assert [state.returned for state in game.take(Delta, ben)[0].upserts] == [False]


def test_a_newcomer_is_not_told_of_a_pause_that_its_snapshot_had():
    game = new_game()
    ana = game.join(ANA)
    game.do(batch(update_room(paused=True)))
    game.leave(ana)
    game.join(BEN)
    game.heard.clear()
    game.wait()
    assert not game.heard


# The transition table


@pytest.mark.parametrize(
    ("state", "action"),
    [
        (State.SAVING, Action.REVOKE),
        (State.SAVING, Action.EXPIRE),
        (State.SAVING, Action.GRANT),
        (State.DROPPED, Action.EXPIRE),
        (State.DROPPED, Action.RENEW),
        (State.IN_REVIEW, Action.EXPIRE),
        (State.IN_REVIEW, Action.FINISH),
        (State.ACTIVE, Action.WRITE),
        *product([State.ENDED], Action),
    ],
)
def test_an_illegal_transition_raises_and_changes_nothing(state, action):
    game = new_game()
    game.drag(game.join(ANA), CRATE)
    (lease,) = game.world.leases.all()
    lease.state = state
    with pytest.raises(IllegalTransition, match=f"is {state.value} cannot {action.value}"):
        lease.advance(action)
    assert lease.state is state


def test_every_state_can_be_reached_and_can_end():
    def reached_from(state):
        reached = {state}
        for _ in State:
            reached |= {to for (start, _), to in TRANSITIONS.items() if start in reached}
        return reached

    assert reached_from(State.FREE) == set(State)
    assert all(State.ENDED in reached_from(state) for state in State)


def test_a_lease_that_is_being_saved_cannot_be_revoked():
    game = new_game()
    game.drop(game.join(ANA), CRATE, NEAR)
    leases = game.world.leases
    with pytest.raises(IllegalTransition):
        leases.revoke(dict.fromkeys(leases.all(), codes.CAUSE_OVERRIDDEN))


# Causes. In each, Ana has dragged the crate, and under review she has dropped it too.


def by(*changes):
    return lambda game, ana: game.do(batch(*changes))


def fail_to_save(game, ana):
    game.send(ana, RELEASE, CRATE)
    game.end_write(stored=False)


def shut_down(game, ana):
    game.judge.is_shutting_down = True
    game.bench.room.shut_down()


DRAGGING = [
    ("Expired", lambda game, ana: game.wait(40)),
    ("Saved", lambda game, ana: game.drop(ana, CHEST, (7, 7), together=[CRATE])),
    ("Overridden", lambda game, ana: game.do(override())),
    ("Overridden", lambda game, ana: game.send(game.join(GM), REQUEST, CRATE, force=True)),
    ("Paused", by(update_room(paused=True))),
    ("Turn", by(update_room(turn=[CHEST]))),
    ("OtherConnection", lambda game, ana: game.send(game.join(ANA), REQUEST, CRATE)),
    ("EntityMoved", by(update(CRATE, x=7))),
    ("EntityMoved", by(update(CRATE, x=HOME[0]))),
    ("EntityEdited", by(update(CRATE, locked=True))),
    ("EntityEdited", by(update(CRATE, shared=False))),
    ("EntityGone", by({"op": "delete_entity", "id": CRATE})),
    ("EntityGone", by(update(CRATE, hidden=True))),
    ("EntityGone", by(update(CRATE, hidden=True, x=7))),
    ("EntityGone", by(update(CRATE, scene="cellar"))),
    ("Scene", by(update(CRATE, scene="cellar", owners=[ANA]))),
    ("Scene", by(update(CHEST, scene="cellar", owners=[ANA]))),
    ("Scene", lambda game, ana: game.do(order("", scenes.check_out, game.world.state.copy()))),
    ("AccessRevoked", lambda game, ana: game.do(order("", access.revoke, ANA, 2.0))),
    ("Blocked", lambda game, ana: game.drop(ana, CRATE, BEYOND_THE_WALL)),
    ("NotSaved", fail_to_save),
    ("Group", lambda game, ana: game.send(ana, RELEASE, CRATE, together=[CHEST])),
]
UNDER_REVIEW = [
    ("Approved", lambda game, ana: game.do(approval())),
    ("StoppedShort", lambda game, ana: game.do(approval(stop_at=(700, 700)))),
    ("Refused", lambda game, ana: game.do(override())),
    ("ReviewOff", by(update_room(review=False))),
    ("Shutdown", shut_down),
]


@pytest.mark.parametrize(
    ("review", "cause", "end_it"),
    [(False, *each) for each in DRAGGING] + [(True, *each) for each in UNDER_REVIEW],
)
def test_the_holder_is_told_why_a_lease_ended(review, cause, end_it):
    game = new_game(review=review)
    ana = game.join(ANA)
    (game.drop if review else game.drag)(ana, CRATE, NEAR)
    end_it(game, ana)
    game.settle()
    (revoked,) = game.take(Revoked, ana)
    assert (revoked.entity, CAUSE_NAMES[revoked.cause]) == (key(CRATE), cause)


def test_every_cause_has_an_example():
    assert {cause for cause, _ in DRAGGING + UNDER_REVIEW} | {"Unknown"} == {*CAUSE_NAMES.values()}


@pytest.mark.parametrize("rule", [{"paused": True}, {"turn": []}, {"fog": True}])
def test_hiding_and_deleting_share_a_cause_whatever_else_the_step_does(rule):
    told = []
    for change in (update(CRATE, hidden=True), {"op": "delete_entity", "id": CRATE}):
        game = new_game()
        game.drag(game.join(ANA), CRATE, NEAR)
        game.do(batch(change, update_room(**rule)))
        told += game.take(Revoked)
    assert told[0] == told[1]


@pytest.mark.parametrize("ruling", [approval(message="Go on"), override("Go on")])
def test_a_rulings_message_reaches_the_holder(ruling):
    game = new_game(review=True)
    game.drop(game.join(ANA), CRATE, NEAR)
    game.do(ruling)
    assert [each.message for each in game.take(Revoked)] == ["Go on"]
