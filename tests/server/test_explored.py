"""The map is secret too: explored ground, walls and doors as last seen, and blind moves."""

import itertools

import psutil
import pytest

from descent_lease.client import Ground
from descent_lease.core import codes
from tests.support.table import ANA, BEN, DOOR, GHOUL, GM, HERO, SECRET_DOOR, SQUIRE, document

WEST, EAST, FAR_EAST = (1000, 1000), (8000, 2500), (9500, 9500)


async def known(table, viewer=ANA, query=""):
    return await table.do("GET", f"/scene{query}", token=table.token(viewer))


def has(ground, point):
    return point in Ground(ground)


def ends(scene):
    return [(*wall["a"], *wall["b"], wall["door"]) for wall in scene["walls"]]


def set_door(table, state, door=DOOR):
    return table.do("PATCH", f"/walls/{door}", {"door": state})


async def test_a_player_with_no_token_gets_nothing(table):
    scene = await known(table, viewer=GHOUL)
    assert (scene["walls"], scene["explored"]["runs"], scene["in_sight"]["runs"]) == ([], [], [])


async def test_walls_come_as_seen_with_no_joints_and_only_doors_have_ids(table):
    behind = [{"a": [5000, 7000], "b": [9000, 7000]}, {"a": [7000, 0], "b": [7000, 900]}]
    await table.create(walls=behind + document()["walls"][::-1])
    scene = await known(table)
    assert ends(scene) == [
        (5000, 0, 5000, 2000, None),
        (5000, 2000, 5000, 3000, "closed"),
        (5000, 3000, 5000, 10_000, None),
    ]
    assert ["id" in wall for wall in scene["walls"]] == [False, True, False]
    assert [has(scene["explored"], at) for at in (WEST, EAST)] == [True, False]
    assert await table.do("GET", f"/scene?viewer={ANA}") == scene
    assert (await table.refusal("GET", f"/scene?viewer={BEN}", token=table.token(ANA)))[0] == 403


@pytest.mark.parametrize("map", ["explored", "open"])
async def test_a_shut_secret_door_gives_the_bytes_of_an_unbroken_wall(table, map):
    corners = [[6000, 0], [6333, 3333], [6433, 4333], [7000, 10_000]]
    pieces = [{"a": a, "b": b} for a, b in itertools.pairwise(corners)]
    pieces[1] |= {"door": "locked", "secret": True}
    answers = []
    for walls in (pieces, [{"a": corners[-1], "b": corners[0]}]):
        await table.create(walls=walls, map=map)
        answers.append((await table.call("GET", "/scene", token=table.token(ANA))).content)
    assert answers[0] == answers[1]


async def test_what_was_seen_while_away_outlasts_everything_but_a_new_scene(own_table):
    table = own_table

    async def sees_east():
        scene = await known(table)
        return has(scene["explored"], EAST), has(scene["in_sight"], EAST)

    for state in ("open", "closed"):
        await set_door(table, state)
    assert await sees_east() == (True, False)
    await table.do("POST", "/walls", {"a": [1, 1], "b": [2, 2]})
    await table.do("POST", "/checkout", {"seq": 1})
    table.server.kill()
    table.server.start()
    assert await sees_east() == (True, False)
    await table.create()
    assert await sees_east() == (False, False)
    await table.do("POST", "/checkout", {"seq": 1})
    assert await sees_east() == (True, False)


async def test_the_map_process_can_be_lost_at_any_time(own_table):
    before = await known(own_table)
    for child in psutil.Process(own_table.server.process.pid).children():
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()
    await own_table.do("PATCH", f"/entities/{GHOUL}", {"name": "Ghast"})
    await own_table.call("GET", "/scene", token=own_table.token(ANA))
    assert await known(own_table) == before


async def test_a_players_walk_explores_its_path_and_a_gms_drag_does_not(table):
    await table.create(width=20_000, walls=[])
    await table.batch(
        *({"op": "update_entity", "id": id, "set": {"sight": 2048}} for id in (HERO, SQUIRE))
    )
    await table.do("POST", "/explored", {"action": "cover"})
    await (await table.join(ANA)).drop(HERO, (15_264, 2500))
    await (await table.join(GM)).drop(SQUIRE, (15_264, 8000))
    assert has((await known(table))["explored"], (9500, 4400))
    ben = (await known(table, BEN))["explored"]
    assert [has(ben, (x, 8000)) for x in (1000, 9500, 15_264)] == [True, False, True]


async def test_in_the_dark_a_torch_lights_its_bearers_way(table):
    await table.create(
        width=20_000, walls=[], dark=True, lights=[{"x": 19_000, "y": 9000, "radius": 999}]
    )
    await table.do("PATCH", f"/entities/{HERO}", {"light": 1024, "darkvision": 2048})
    await (await table.join(ANA)).drop(HERO, (15_000, 2500))
    scene = await known(table)
    points = (9500, 2500), (9500, 6000), (19_000, 9000), (15_000, 4000)
    assert [
        [has(scene[ground], at) for at in points] for ground in ("explored", "in_sight", "lit")
    ] == [
        [True, False, True, True],
        [False, False, True, True],
        [False, False, True, False],
    ]


async def test_doors_and_walls_are_as_last_seen(table):
    ana, gm = await table.join(ANA), await table.join(GM)
    await set_door(table, "open")
    await ana.take("WorldDelta", scene_changed=True)
    await table.do("PATCH", f"/entities/{HERO}", {"x": 1000, "sight": 500})
    await ana.take("WorldDelta", scene_changed=True)
    before = await known(table)
    ana.forget()
    await set_door(table, "locked")
    await set_door(table, "open", SECRET_DOOR)
    await table.do("DELETE", "/walls/0")
    assert await known(table) == before
    tick = (await gm.request(GHOUL)).expires_at_tick - 20
    await ana.until(lambda: ana.tick > tick)
    assert not any(message.scene_changed or message.doors for message in ana.messages)
    await table.do("PATCH", f"/entities/{HERO}", {"sight": None})
    await ana.take("WorldDelta", scene_changed=True)
    assert ends(await known(table)) == [
        (5000, 2000, 5000, 3000, "closed"),
        (5000, 3000, 5000, 4000, None),
        (5000, 4000, 5000, 5000, "open"),
        (5000, 5000, 5000, 10_000, None),
    ]


async def test_a_player_is_told_of_light_that_comes_round_a_corner(table):
    await table.create(dark=True)
    await set_door(table, "open")
    ana = await table.join(ANA)
    await known(table)
    await table.do("PATCH", f"/entities/{GHOUL}", {"x": 6000, "y": 1000, "light": 3000})
    await ana.take("WorldDelta", scene_changed=True)
    assert GHOUL not in ana.world
    assert has((await known(table))["in_sight"], (5500, 2500))


async def test_a_lock_is_learned_only_by_trying_the_door(own_table):
    table, token = own_table, own_table.token(ANA)

    async def door():
        return (await known(table))["walls"][1]["door"]

    async def attempt(name):
        answer = await table.call("PATCH", f"/walls/{name}", {"door": "open"}, token=token)
        return answer.status_code, answer.text

    walls = (await table.do("GET"))["walls"]
    await set_door(table, "locked")
    await table.do("PATCH", f"/entities/{HERO}", {"x": 1000})
    from_afar = {await attempt(name) for name in (0, 1, HERO, *(wall["id"] for wall in walls))}
    assert (len(from_afar), await door()) == (1, "closed")
    await table.do("PATCH", f"/entities/{HERO}", {"x": 4000})
    assert "locked" in (await attempt(1))[1]
    table.server.kill()
    table.server.start()
    assert (await door(), (await known(table, BEN))["walls"][1]["door"]) == ("locked", "closed")
    await set_door(table, "closed")
    assert await door() == "closed"
    assert [(await attempt(index))[0] for index in (1, 3)] == [200, 404]


async def test_the_gm_reveals_and_covers_ground(table):
    east = [[5000, 0], [10_000, 0], [10_000, 5000], [5000, 5000]]
    await table.do("POST", "/walls", {"a": [9000, 4000], "b": [9000, 9000]})
    ana = await table.join(ANA)
    await known(table)
    await table.do("POST", "/explored", {"action": "reveal", "area": east, "viewers": [ANA]})
    await ana.take("WorldDelta", scene_changed=True)
    scene = await known(table)
    assert [has(scene["explored"], at) for at in (EAST, FAR_EAST)] == [True, False]
    assert (ends(scene)[-1], GHOUL in ana.world) == ((9000, 4000, 9000, 5002, None), False)
    assert not has((await known(table, BEN))["explored"], EAST)
    await table.do("POST", "/explored", {"action": "reveal"})
    assert has((await known(table, SQUIRE))["explored"], FAR_EAST)
    await table.do("POST", "/explored", {"action": "cover"})
    scene = await known(table)
    assert (scene["explored"], len(scene["walls"])) == (scene["in_sight"], 3)
    assert has(scene["explored"], WEST)


async def test_an_open_map_has_the_whole_layout_but_doors_as_last_seen(table):
    far = {"a": [9000, 9000], "b": [9000, 9900], "door": "open"}
    await table.create(walls=[*document()["walls"], far], map="open")
    scene = await known(table)
    assert (scene["explored"], ends(scene)[-1]) == (None, (9000, 9000, 9000, 9900, "closed"))
    await table.do("PATCH", "", {"fog": False})
    scene = await known(table)
    assert (scene["in_sight"], ends(scene)[-1][-1]) == (None, "open")


async def test_a_move_into_an_unseen_wall_ends_just_short_of_it(table):
    await table.do("PATCH", f"/entities/{HERO}", {"x": 1000, "y": 1000, "sight": 1024})
    ana = await table.join(ANA)
    answer = await ana.drop(HERO, (9000, 1000))
    assert (answer.finalised, 4900 < answer.raw_x < 5000) == (True, True)
    await ana.until(lambda: ana.at(HERO) == (answer.raw_x, 1000))
    assert (await ana.drop(HERO, (9000, 1000))).rejection == codes.BLOCKED
    await table.do("PATCH", f"/entities/{HERO}", {"x": 1000})
    await table.do("PATCH", "", {"map": "open"})
    assert (await ana.drop(HERO, (9000, 1000))).rejection == codes.BLOCKED


async def test_under_review_the_player_learns_of_the_cut_only_once_it_is_stored(table):
    await table.do("PATCH", "", {"review": True})
    await table.do("PATCH", f"/entities/{HERO}", {"x": 1000, "y": 1000, "sight": 1024})
    ana = await table.join(ANA)
    answer = await ana.drop(HERO, (9000, 1000))
    [move] = await table.do("GET", "/leases")
    assert (answer.pinned, answer.raw_x, 4900 < move["x"] < 5000) == (True, 9000, True)
    await ana.until(lambda: ana.world[HERO].in_review and ana.at(HERO) == (9000, 1000))
    await table.do("POST", f"/leases/{HERO}/approve", {"id": move["id"]})
    assert (await ana.take("LeaseRevoked")).raw_x == move["x"]


@pytest.mark.parametrize("sight", ["block", "limited"])
async def test_a_map_with_thousands_of_walls_in_view_is_worked_out(table, sight):
    posts = [{"a": [x, 9000], "b": [x, 9001], "sight": sight} for x in range(10_000)]
    await table.create(walls=posts)
    assert len((await known(table))["walls"]) > 1000


async def test_a_player_who_fetched_before_joining_is_kept_up_to_date(table):
    await known(table)
    await table.do("POST", "/walls", {"a": [0, 1500], "b": [900, 1500]})
    ana = await table.join(ANA)
    # The news must not wait for the next step, which may be a secret one.
    await ana.take("WorldDelta", scene_changed=True)
    await table.do("POST", "/walls", {"a": [0, 3500], "b": [900, 3500]})
    await ana.take("WorldDelta", scene_changed=True)


async def test_a_player_who_never_fetched_is_told_of_ground_revealed_to_them(table):
    ana, ben = await table.join(ANA), await table.join(BEN)
    await table.do("POST", "/explored", {"action": "reveal", "viewers": [ANA]})
    await ana.take("WorldDelta", scene_changed=True)
    tick = ana.tick
    await ben.until(lambda: ben.tick > tick)
    assert not any(getattr(each, "scene_changed", False) for each in ben.messages)
