"""A player's bytes are the same whether or not the things hidden from them exist."""

import pytest

from descent_lease.core.changes import entities, scenes
from descent_lease.core.codes import CAUSE_ENTITY_GONE, REQUEST
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.room import room_of
from descent_lease.core.state.scene import Scene
from tests.core.twin_maps import check_twin_maps
from tests.core.twin_runs import ANA, GM, OPEN, ROLES, check_twins
from tests.support.bench_room import BenchRoom, Link


@pytest.mark.parametrize("shared_sight", [False, True])
@pytest.mark.parametrize("role", ROLES)
def test_what_a_player_is_told_does_not_depend_on_secrets(role, shared_sight):
    check_twins(range(16), [role], [shared_sight])


def test_a_players_map_does_not_depend_on_what_they_have_not_explored():
    """This also checks that they are told whenever it changes."""
    check_twin_maps(range(24))


def test_hiding_an_entity_while_pausing_reads_as_deleting_it():
    def hide_and_pause(transaction):
        entities.update_entity(transaction, cart.id, {"hidden": True})
        scenes.update_room(transaction, {"paused": True})

    cart, ana = EntitySpec(OPEN[0], 512, 512, shared=True), Link(ANA)
    bench = BenchRoom(room_of(Scene(4096, 4096, fog=False, entities={cart.id: cart})))
    bench.join(ana)
    bench.command(ana, REQUEST, cart.id)
    bench.change(hide_and_pause, GM)
    bench.end_write()
    assert ana.read()[-1].cause == CAUSE_ENTITY_GONE
