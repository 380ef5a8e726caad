"""Turns, group drops, paths, rulings on moves, and tokens that would be stuck."""

import asyncio

import pytest

from descent_lease.core import codes
from tests.support.table import ANA, BEN, CRATE, DOOR, GM, GOBLIN, HERO, SQUIRE, document

APPROVE = f"/leases/{HERO}/approve"


async def waiting(table, entity=HERO):
    return next(lease for lease in await table.do("GET", "/leases") if lease["entity"] == entity)


async def test_turns_bind_players_and_their_doors_but_not_the_gm(table):
    ana, gm, token = await table.join(ANA), await table.join(GM), table.token(ANA)
    await ana.hold(HERO, (3000, 3000))
    await gm.hold(GOBLIN)
    await table.do("PATCH", "", {"turn": [CRATE, SQUIRE]})
    revoked = await ana.take("LeaseRevoked")
    assert (revoked.reason, revoked.cause) == (codes.FORCED, codes.CAUSE_TURN)
    await ana.until(lambda: ana.world[HERO].out_of_turn)
    assert [id for id, entity in ana.world.items() if entity.out_of_turn] == [HERO]
    answers = [await ana.request(id) for id in (HERO, SQUIRE, GOBLIN)]
    assert [each.rejection for each in answers] == [codes.NOT_YOUR_TURN, *[codes.FORBIDDEN] * 2]
    assert (await ana.request(CRATE)).granted and (await gm.renew(GOBLIN)).granted
    assert (await table.refusal("PATCH", f"/walls/{DOOR}", {"door": "open"}, token=token))[0] == 403
    assert "turn" not in await table.do("GET", "/scene", token=token)
    await table.do("PATCH", "", {"turn": [HERO]})
    await table.do("PATCH", f"/walls/{DOOR}", {"door": "open"}, token=token)


async def drag_both(table, hero_to, crate_to):
    ana = await table.join(ANA)
    await ana.hold(HERO, hero_to)
    await ana.hold(CRATE, crate_to)
    return ana


async def test_a_group_is_saved_and_undone_as_one(table):
    ana = await drag_both(table, (4000, 3500), (2000, 3000))
    assert (await ana.release(HERO, CRATE, HERO)).finalised
    other = await ana.take("LeaseRevoked")
    assert (other.entity, other.reason, other.raw_y) == (CRATE, codes.FINALISED, 3000)
    assert [move["step"] for move in await table.events("moved")] == [2, 2]
    await table.do("POST", "/undo")
    assert [await table.stored(id) for id in (HERO, CRATE)] == [(4000, 2500), (2000, 2000)]


async def test_a_wall_that_stops_one_of_a_group_stops_all(table):
    ana = await drag_both(table, (4000, 3500), (6000, 3000))
    assert (await ana.release(HERO, CRATE)).rejection == codes.BLOCKED
    assert [(await ana.take("LeaseRevoked")).cause for _ in range(2)] == [codes.CAUSE_BLOCKED] * 2
    assert await table.events("moved") == await table.do("GET", "/leases") == []


@pytest.mark.parametrize("lost", [HERO, CRATE], ids=["named", "together"])
async def test_a_group_that_has_lost_a_lease_goes_back(table, lost):
    ana = await drag_both(table, (4000, 3500), (2000, 3000))
    await table.do("DELETE", f"/leases/{lost}?message=Put+that+down")
    assert (await ana.release(HERO, CRATE)).rejection == codes.NOT_HOLDER
    ends = [await ana.take("LeaseRevoked") for _ in range(2)]
    causes = [(codes.CAUSE_OVERRIDDEN, "Put that down"), (codes.CAUSE_GROUP, None)]
    assert [(end.cause, end.message) for end in ends] == causes
    assert await table.events("moved") == await table.do("GET", "/leases") == []


async def test_a_group_is_reviewed_as_one_and_stopped_together(table):
    await table.do("PATCH", "", {"review": True})
    ana = await drag_both(table, (4000, 6500), (2000, 6000))
    assert (await ana.release(HERO, CRATE)).pinned
    hero, crate = await waiting(table), await waiting(table, CRATE)
    assert (hero["id"], hero["together"], crate["together"]) == (crate["id"], [CRATE], [HERO])
    ruling = {"id": hero["id"], "stop_at": [4000, 3500], "message": "A pit!"}
    await table.do("POST", APPROVE, ruling, token=table.token(GM))
    end = await ana.take("LeaseRevoked", entity=HERO)
    assert (end.reason, end.cause) == (codes.FINALISED, codes.CAUSE_STOPPED_SHORT)
    assert (end.message, end.raw_y) == ("A pit!", 3500)
    await ana.until(lambda: (ana.at(HERO), ana.at(CRATE)) == ((4000, 3500), (2000, 3000)))
    moves = await table.events("moved")
    assert {(move["step"], move["viewer"], move["approved_by"]) for move in moves} == {(3, ANA, GM)}
    assert moves[0]["path"] == [[4000, 2500], [4000, 3500]]


async def test_a_stored_path_is_the_trail_pulled_tight(table):
    await table.do("PATCH", f"/walls/{DOOR}", {"door": "open"})
    await table.do("PATCH", f"/entities/{HERO}", {"y": 500})
    trail = [(3000, 900), (4000, 1500), (5000, 2500), (6500, 2500), (6000, 500)]
    await (await table.join(ANA)).drop(HERO, *trail)
    await (await table.join(GM)).drop(HERO, *trail[:-1], (1, 1))
    by_hand, by_ana, by_gm = await table.events("moved")
    assert "path" not in by_hand
    assert by_ana["path"] == [[4000, 500], [5000, 2500], [6000, 500]]
    assert by_gm["path"] == [[6000, 500], [1, 1]]


@pytest.mark.parametrize("lets_go", [False, True], ids=["picked up again", "cancelled first"])
async def test_an_approval_cannot_save_a_later_walk_to_the_same_spot(table, lets_go):
    await table.do("PATCH", "", {"review": True})
    ana, end = await table.join(ANA), {"x": 1000, "y": 2500}
    await ana.drop(HERO, (1000, 2500))
    first = (await waiting(table))["id"]
    if lets_go:
        assert (await ana.drop(HERO, (4000, 2500))).finalised
    await ana.drop(HERO, (1000, 9000), (1000, 2500))
    for body in (end, {"id": first}, end | {"id": first}):
        assert await table.refusal("POST", APPROVE, body) == (409, "id")
    assert await table.refusal("DELETE", f"/leases/{HERO}?id={first}") == (409, "id")
    await table.do("DELETE", f"/leases/{HERO}?id={(await waiting(table))['id']}", {"message": "No"})
    refused = await ana.take("LeaseRevoked")
    assert (refused.cause, refused.message) == (codes.CAUSE_REFUSED, "No")
    await ana.drop(HERO, (1000, 2500))
    await table.do("POST", APPROVE, end)


async def test_an_approval_checks_the_walls_again(table):
    await table.do("PATCH", "", {"review": True})
    await table.do("PATCH", f"/walls/{DOOR}", {"door": "open"})
    await (await table.join(ANA)).drop(HERO, (4000, 100), (4000, 2500), (7000, 2500))
    await table.do("PATCH", f"/walls/{DOOR}", {"door": "locked"})
    move = {"id": (await waiting(table))["id"]}
    refused = await table.call("POST", APPROVE, move)
    assert (refused.status_code, f"locked door {DOOR}" in refused.text) == (409, True)
    assert await table.refusal("POST", APPROVE, move | {"stop_at": [9, 9]}) == (422, "stop_at")
    await table.do("POST", APPROVE, move | {"stop_at": [4000, 700]})
    assert await table.stored(HERO) == (4000, 700)


async def test_a_player_is_told_when_a_shutdown_drops_their_waiting_move(own_table):
    await own_table.do("PATCH", "", {"review": True})
    ana = await own_table.join(ANA)
    await ana.drop(HERO, (1, 1))
    await asyncio.to_thread(own_table.server.stop)
    assert (await ana.take("LeaseRevoked")).cause == codes.CAUSE_SHUTDOWN


async def test_a_token_on_a_wall_sees_is_seen_and_steps_off(table):
    await table.do("PATCH", f"/entities/{HERO}", {"x": 5000, "y": 7000, "size": 2048})
    ana, ben = await table.join(ANA), await table.join(BEN)
    assert (len(ana.world), HERO in ben.world) == (5, True)
    assert (await ana.drop(HERO, (6000, 7000))).finalised
    assert (await ana.drop(HERO, (5000, 7000))).rejection == codes.BLOCKED


async def test_a_player_cannot_shut_a_door_on_a_token_that_they_can_see(table):
    door, token = f"/walls/{DOOR}", table.token(ANA)
    await table.do("PATCH", door, {"door": "open"})
    await table.do("PATCH", f"/entities/{GOBLIN}", {"x": 5000, "y": 2500})
    assert (await table.refusal("PATCH", door, {"door": "closed"}, token=token))[0] == 409
    await table.do("PATCH", f"/entities/{GOBLIN}", {"hidden": True})
    await table.do("PATCH", door, {"door": "closed"}, token=token)


@pytest.mark.parametrize("slant", [0, 333])
async def test_doors_that_lie_on_one_another_are_worked_together(table, slant):
    a, b = [5000, 2000], [5000 + slant, 3000]
    doors = [{"a": a, "b": b, "door": "closed"}, {"a": b, "b": a, "door": "closed"}]
    await table.create(walls=[*doors, document()["walls"][3]])
    seen = (await table.do("GET", "/scene", token=table.token(ANA)))["walls"]
    door = next(wall["id"] for wall in seen if wall["door"])
    for state, token in (("open", table.token(ANA)), ("locked", None)):
        await table.do("PATCH", f"/walls/{door}", {"door": state}, token=token)
        assert [wall["door"] for wall in (await table.do("GET"))["walls"]] == [
            state,
            state,
            "closed",
        ]
