"""Atomic and conditional writes: batches, versions, merges, wall ids and undo."""

import asyncio
from uuid import uuid4

import pytest

from descent_lease.core import codes, limits
from tests.support.table import ANA, CRATE, DOOR, GHOUL, GM, GOBLIN, HERO, SQUIRE, document

MERGE = {"Content-Type": "application/merge-patch+json"}
WALL = {"a": [100, 100], "b": [200, 100]}


def update(id, **how):
    return {"op": "update_entity", "id": id, **how}


async def test_a_batch_is_one_step_and_reaches_a_connection_in_one_tick(table):
    ana, imp = await table.join(ANA), str(uuid4())
    answer = await table.batch(
        {"op": "put_entity", "id": imp, "entity": {"x": 1, "y": 1, "data": {"hp": 9, "ac": 12}}},
        update(imp, merge={"data": {"hp": 2}}),
        update(HERO, set={"x": 4100}),
        {"op": "delete_entity", "id": GOBLIN},
        {"op": "update_wall", "id": DOOR, "set": {"door": "open"}},
        {"op": "update_room", "set": {"name": "Burnt"}},
        {"op": "update_scene", "id": "main", "set": {"name": "Ashes"}},
    )
    assert answer == {"seq": 8}
    assert {event["step"] for event in (await table.events())[1:]} == {2}
    delta = await ana.take("WorldDelta", removed=[GOBLIN])
    assert {each.id for each in delta.upserts} == {imp, HERO, GHOUL}
    assert (ana.world[imp].data, delta.scene_changed) == ('{"hp":2,"ac":12}', True)


@pytest.mark.parametrize(
    ("last", "status", "field"),
    [
        (update(HERO, set={"x": "far"}), 422, "changes[3].set.x"),
        (update(HERO, set={"hiden": True}), 422, "changes[3].set.hiden"),
        (update(HERO, set={"scene": "nowhere"}), 422, "changes[3].set.scene"),
        (update(HERO, merge={"x": None}), 422, "changes[3].merge.x"),
        (update(HERO, merge={"data": {"more": "x" * 3000}}), 422, "changes[3].merge.data"),
        (update(HERO), 422, "changes[3]"),
        (update(HERO, set={}, if_version=7), 412, "changes[3].if_version"),
        (update(GOBLIN, set={}), 404, "changes[3].id"),
        ({"op": "put_entity", "id": HERO, "entity": {"x": 1}}, 422, "changes[3].entity.y"),
        ({"op": "delete_wall", "id": HERO}, 404, "changes[3].id"),
        ({"op": "delete_wall", "id": "door"}, 422, "changes[3].id"),
        ({"op": "add_wall", "wall": WALL, "scene": "nowhere"}, 404, "changes[3].scene"),
        ({"op": "explode"}, 422, "changes[3].op"),
        (7, 422, "changes[3]"),
    ],
)
async def test_a_refused_batch_leaves_a_drag_untouched(table, last, status, field):
    ana = await table.join(ANA)
    await ana.hold(HERO, (3000, 3000))
    before = await table.do("GET")
    changes = [
        update(HERO, set={"x": 4000, "y": 2500}),
        update(HERO, set={"locked": True, "data": {"notes": "x" * 3000}}),
        {"op": "delete_entity", "id": GOBLIN},
        last,
    ]
    assert await table.refusal("POST", "/changes", {"changes": changes}) == (status, field)
    assert await table.do("GET") == before
    assert (await ana.release(HERO)).finalised
    assert await table.stored(HERO) == (3000, 3000)


async def test_a_batch_has_a_limit_and_can_depend_on_the_whole_room(table):
    most = [update(HERO, set={"x": n}) for n in range(limits.MAX_BATCH_CHANGES)]
    assert await table.refusal("POST", "/changes", {"changes": most * 2}) == (422, "changes")
    assert await table.refusal("POST", "/changes", {"changes": most, "if_seq": 2}) == (
        412,
        "if_seq",
    )
    assert await table.do("POST", "/changes", {"changes": most, "if_seq": 1}) == {"seq": 1001}
    assert await table.do("POST", "/undo") == {"seq": 2001}
    assert await table.stored(HERO) == (4000, 2500)


async def test_twenty_writers_lose_no_update(table):
    path = f"/entities/{GOBLIN}"
    await table.do("PATCH", path, {"data": {"hp": 300}})

    async def hit(damage):
        while True:
            read = await table.call("GET", path)
            data = {"hp": read.json()["data"]["hp"] - damage}
            condition = {"If-Match": read.headers["etag"]}
            written = await table.call("PATCH", path, {"data": data}, headers=condition)
            if written.status_code != 412:
                return written.status_code

    assert await asyncio.gather(*map(hit, range(1, 21))) == [200] * 20
    assert (await table.do("GET", path))["data"] == {"hp": 300 - 210}


async def test_a_condition_keeps_a_stale_write_from_undoing_a_drop(own_table):
    table, path = own_table, f"/entities/{HERO}"
    read = await table.call("GET", path)
    await (await table.join(ANA)).drop(HERO, (1, 1))
    await table.do("PATCH", f"/entities/{CRATE}", {"x": 5})
    table.server.kill()
    table.server.start()
    stale = {"If-Match": read.headers["etag"]}
    for method, body in (("PUT", read.json()), ("PATCH", {}), ("DELETE", None)):
        assert await table.refusal(method, path, body, headers=stale) == (412, "If-Match")
    assert await table.refusal("PUT", path, read.json(), headers={"If-None-Match": "*"})
    assert (read.headers["etag"], (await table.call("GET", path)).headers["etag"]) == ('"1"', '"2"')
    written = await table.call("PATCH", path, {"x": 2}, headers={"If-Match": '"1", W/"2"'})
    assert written.headers["etag"] == '"4"'
    await table.do("POST", "/checkout", {"seq": 2})
    tags = [(await table.call("GET", f"/entities/{id}")).headers["etag"] for id in (HERO, SQUIRE)]
    assert tags == ['"5"', '"1"']


async def test_a_merge_patch_reaches_inside_data_and_null_resets_a_key(table):
    path = f"/entities/{HERO}"
    await table.do("PATCH", path, {"data": {"hp": 9, "marks": {"prone": 1, "held": 2}}, "size": 9})
    patch = {"data": {"hp": 4, "marks": {"prone": None}}, "size": None, "gm_data": {"ac": 1}}
    await table.do("PATCH", path, patch, headers=MERGE)
    hero = await table.do("GET", path)
    assert (hero["data"], hero["gm_data"]) == ({"hp": 4, "marks": {"held": 2}}, {"ac": 1})
    assert (hero["size"], hero["name"]) == (1024, "Hero")


async def test_walls_keep_their_ids_as_others_come_and_go(table):
    door = (await table.do("GET"))["walls"][DOOR]["id"]
    adding = [table.do("POST", "/walls", {"a": [n, 0], "b": [n, 9]}) for n in range(16)]
    *added, _, _ = await asyncio.gather(
        *adding,
        table.do("PATCH", f"/walls/{door}", {"door": "open"}),
        table.do("DELETE", "/walls/0"),
    )
    await table.do("DELETE", f"/walls/{added[3]['id'].upper()}")
    walls = (await table.do("GET"))["walls"]
    assert (walls[0]["id"], walls[0]["door"]) == (door, "open")
    assert {wall["id"] for wall in walls[4:]} == {each["id"] for each in added} - {added[3]["id"]}
    assert await table.refusal("POST", "/walls", WALL | {"id": door}) == (409, "id")


async def test_the_same_walls_again_are_no_change(table):
    assert await table.do("PUT", "/walls", document()["walls"]) == {"seq": 1}


async def test_undo_reverses_a_whole_step_and_can_itself_be_undone(table):
    before = await table.do("GET")
    await table.batch(
        {"op": "put_entity", "id": str(uuid4()), "entity": {"x": 1, "y": 1}},
        update(HERO, merge={"data": {"hp": 2}}),
        update(HERO, set={"x": 7}),
        {"op": "delete_entity", "id": GOBLIN},
        {"op": "update_wall", "id": DOOR, "set": {"door": "open"}},
        {"op": "delete_wall", "id": 0},
        {"op": "add_wall", "wall": WALL},
        {"op": "update_room", "set": {"fog": False}},
    )
    after = await table.do("GET")

    def unordered(room):
        return room | {"entities": sorted(room["entities"], key=lambda entity: entity["id"])}

    undone = await table.do("POST", "/undo", {"seq": 5})
    assert unordered(await table.do("GET")) == unordered(before)
    assert {event.get("undoes") for event in (await table.events())[9:]} == {2}
    await table.do("POST", "/undo", undone)
    assert unordered(await table.do("GET")) == unordered(after)


async def test_undo_is_refused_only_if_what_the_step_touched_has_changed(table):
    fireball = await table.batch(*(update(id, merge={"data": {"hp": 1}}) for id in (HERO, GOBLIN)))
    await table.do("PATCH", f"/entities/{HERO}", {"x": 1})
    await table.do("PATCH", f"/entities/{GOBLIN}", {"data": {"hp": 0}})
    assert await table.refusal("POST", "/undo", fireball) == (409, "seq")
    assert (await table.do("GET", f"/entities/{HERO}"))["data"] == {"hp": 1}
    await table.do("POST", "/undo", {"seq": 5})
    await table.do("POST", "/undo", fireball)
    hero = await table.do("GET", f"/entities/{HERO}")
    assert (hero["data"], hero["x"]) == (None, 1)


async def test_a_bare_undo_takes_the_latest_move_that_can_be_undone(table):
    async def undo(**which):
        answer = await table.do("POST", "/undo", which)
        return answer["seq"], (await table.stored(HERO))[0]

    for id, x in ((HERO, 1), (HERO, 2), (GOBLIN, 3)):
        await table.do("PATCH", f"/entities/{id}", {"x": x})
    await table.do("DELETE", f"/entities/{GOBLIN}")
    assert [await undo(), await undo(seq=6), await undo()] == [(6, 1), (7, 2), (8, 1)]
    await table.do("POST", "/checkout", {"seq": 3})
    undos = await asyncio.gather(table.do("POST", "/undo"), table.do("POST", "/undo"))
    assert sorted(answer["seq"] for answer in undos) == [10, 11]
    assert await table.stored(HERO) == (4000, 2500)
    assert await table.refusal("POST", "/undo") == (409, None)


async def test_only_an_explicit_value_changes_the_rules_of_play(table):
    async def rules():
        room = await table.do("GET")
        return {key: room[key] for key in on}

    on = {"paused": True, "review": True, "turn": [HERO]}
    await table.do("PATCH", "", on)
    for call in (("POST", "/checkout", {"seq": 1}), ("PUT", "", document())):
        await table.do(*call)
        assert await rules() == on
    await table.do("POST", "/import", document())
    assert (await (await table.join(ANA)).request(HERO)).rejection == codes.PAUSED
    await table.create(paused=False, turn=None)
    assert await rules() == {"paused": False, "review": True, "turn": None}


async def test_a_room_that_is_created_again_has_another_history(table):
    first = (await table.call("GET", "/events", token=table.token(GM))).headers["descent-history"]
    assert (await table.call("PATCH", "", {"fog": False})).headers["descent-history"] == first
    assert (
        "descent-history" not in (await table.call("GET", "/scene", token=table.token(ANA))).headers
    )
    await table.call("DELETE")
    again = (await table.call("PUT", "", document())).headers["descent-history"]
    assert await table.refusal("GET", f"/events?after=1&history={first}") == (409, "history")
    assert len((await table.do("GET", f"/events?history={again}"))["events"]) == 1
