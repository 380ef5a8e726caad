"""A seat's scene, its turn, what it is told of an entity, and why its lease ended."""

import asyncio
import dataclasses

import pytest

from descent_lease import client
from descent_lease.client import EndCause
from descent_lease.wire.generated.LeaseEndCause import LeaseEndCause
from tests.client.table import CHEST, CLERIC, GHOUL, RANGER, VIEWERS, at, document, drop


async def test_a_player_follows_their_character_and_a_gm_picks_a_scene(table):
    table.add_cellar()
    async with table.seat("Archer", scene="cellar") as room, table.seat("GM", scene="cellar") as gm:
        assert (room.scene, gm.scene, dict(gm.entities)) == ("main", "cellar", {})
        with pytest.raises(client.Forced) as forced:
            async with room.drag(RANGER) as drag:
                table.room.send([RANGER], "cellar")
                await drag.settled()
        assert forced.value.end_cause is EndCause.SCENE
        await room.wait_for(lambda: room.scene == "cellar")
        assert (list(room.entities), room.size) == ([RANGER], (30720, 8192))
        await drop(room, RANGER, at(25, 1))
        await gm.wait_for(lambda: RANGER in gm.entities and gm.entities[RANGER].x == at(25, 1)[0])


async def test_a_reconnect_comes_back_to_the_same_scene(table, relay):
    table.add_cellar()
    async with table.seat("Archer", relay.url) as room, room.drag(RANGER) as drag:
        table.room.update_entity(GHOUL, scene="cellar", owners=[room.viewer])
        relay.cut()
        await drag.move(*at(2, 2))
    assert (room.scene, table.moves()) == ("main", [at(2, 2)])


async def test_an_entity_has_the_fields_that_its_viewer_may_know(table):
    priest = VIEWERS["Priest"]
    lists = {"observers": (priest,), "visible_to": (priest,)}
    owners = lists | {"light": 5, "darkvision": 6, "alias": "Stranger", "owner_data": {"gold": 1}}
    table.room.update_entity(RANGER, gm_data=[2], **owners)
    table.room.set_turn([CLERIC])
    others = {"name": "Stranger", "alias": None, "owner_data": None, "observers": (), "light": 5}
    for name, wanted in (
        ("GM", owners | {"gm_data": [2], "out_of_turn": False}),
        ("Archer", owners | {"gm_data": None, "out_of_turn": True, "observed": False}),
        ("Priest", others | {"observed": True}),
    ):
        async with table.seat(name) as room:
            assert dataclasses.asdict(room.entities[RANGER]).items() >= wanted.items()


@pytest.mark.parametrize(
    ("act", "cause", "words"),
    [
        (lambda room: room.end_lease(CHEST, message="Wait"), "OVERRIDDEN", "overridden: Wait"),
        (lambda room: room.update(paused=True), "PAUSED", "paused"),
        (lambda room: room.set_turn([]), "TURN", "turn ended"),
        (lambda room: room.update_entity(CHEST, x=2000), "ENTITY_MOVED", "moved"),
        (lambda room: room.update_entity(CHEST, locked=True), "ENTITY_EDITED", "locked"),
        (lambda room: room.delete_entity(CHEST), "ENTITY_GONE", "gone"),
        (lambda room: room.put(document()), "SCENE", "scene"),
    ],
)
async def test_a_lost_lease_says_why(table, act, cause, words):
    async with table.seat("Archer") as room:
        with pytest.raises(client.Forced, match=words) as lost:
            async with room.drag(CHEST) as drag:
                act(table.room)
                await drag.settled()
    assert lost.value.end_cause is EndCause[cause]


def test_the_causes_are_the_schemas_and_a_later_one_is_unknown():
    names = {name.lower(): value for name, value in vars(LeaseEndCause).items() if name[0] != "_"}
    assert {cause.name.replace("_", "").lower(): cause for cause in EndCause} == names
    assert EndCause(200) is EndCause.UNKNOWN


async def test_a_move_stopped_short_is_found_after_a_reconnect(table, relay):
    table.room.update(review=True)
    async with table.seat("Archer", relay.url) as room:
        drag = await drop(room, RANGER, at(5, 6), wait_for_review=False)
        relay.cut(down=True)
        table.room.approve(RANGER, *at(5, 6), stop_at=at(3, 6))
        relay.cut()
        await drag.settled()
    assert (drag.saved, drag.stopped_short) == (at(3, 6), True)


@pytest.mark.parametrize("alias", [None, "Box"])
async def test_waiting_ends_when_it_is_not_the_entitys_turn(table, alias):
    table.room.update_entity(CHEST, alias=alias)
    async with table.seat("GM") as gm, table.seat("Priest") as waiter, gm.drag(CHEST) as drag:
        waiting = asyncio.create_task(drop(waiter, CHEST, wait=True))
        await drag.move(0, 0)
        await waiter.wait_for(lambda: waiter.entities[CHEST].x == 0)
        table.room.set_turn([CLERIC])
        with pytest.raises(client.NotYourTurn):
            await asyncio.wait_for(waiting, 30)
        table.room.set_turn(None)
        with pytest.raises(client.Held):
            await drop(waiter, CHEST)


async def test_waiting_for_an_aliased_entity_neither_spins_nor_hangs(table, relay):
    table.room.update_entity(CHEST, alias="Box")
    async with table.seat("Archer") as holder, table.seat("Priest", relay.url) as waiter:
        async with holder.drag(CHEST) as drag:
            with pytest.raises(client.Held) as refusal:
                await drop(waiter, CHEST)
            assert refusal.value.holder is waiter.entities[CHEST].holder is None
            before = len(relay.requests)
            waiting = asyncio.create_task(drop(waiter, CHEST, at(1, 1), wait=True))
            for step in range(40):
                await drag.move(step, 0)
                await waiter.wait_for(lambda step=step: waiter.entities[CHEST].x == step)
            assert len(relay.requests) - before < 20 * 80  # A Request is about 80 bytes.
            # It lets go where it lies, so the waiter is sent nothing about that.
            await drag.move(*drag.anchor)
            await waiter.wait_for(lambda: waiter.entities[CHEST].position == drag.anchor)
        assert (await asyncio.wait_for(waiting, 30)).saved == at(1, 1)
