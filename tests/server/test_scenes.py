"""Several scenes in one room: who watches which, and travel between them."""

import itertools
from random import Random
from uuid import uuid4

import pytest

from descent_lease.core import codes
from descent_lease.core.geometry.grid import Grid
from descent_lease.core.limits import SQUARE
from descent_lease.core.state.room import scene_to_json
from descent_lease.load.dungeon import generate_dungeon
from tests.support.table import ANA, BEN, CRATE, GM, HERO, SQUIRE, Table

RAT = str(uuid4())
CELLAR = {"name": "Rat cellar", "width": 8192, "height": 4096}
CELLAR["walls"] = [{"a": [4096, 0], "b": [4096, 4096], "door": "closed"}]


@pytest.fixture
async def table(table):
    await table.do("PUT", "/scenes/cellar", CELLAR)
    await table.do("PUT", f"/entities/{RAT}", {"x": 512, "y": 512, "scene": "cellar"})
    return table


def travel(table, entity, scene, x=3500, y=1500):
    return table.do("PATCH", f"/entities/{entity}", {"scene": scene, "x": x, "y": y})


async def test_a_players_view_follows_the_last_of_their_entities(table):
    await table.do("PATCH", f"/entities/{CRATE}", {"owners": [ANA]})
    ana, ben = await table.join(ANA), await table.join(BEN)
    await ana.hold(HERO)
    await travel(table, HERO, "cellar")
    assert (await ana.take("LeaseRevoked")).cause == codes.CAUSE_SCENE
    for peer in (ana, ben):
        await peer.take("WorldDelta", removed=[HERO])
    assert [(await table.join(ANA, asked)).snapshot.scene for asked in (None, "main", "attic")] == [
        "cellar",
        "main",
        "cellar",
    ]
    await travel(table, CRATE, "cellar", y=2500)
    snapshot = await ana.take("WorldSnapshot")
    assert (snapshot.scene, snapshot.width, set(ana.world)) == ("cellar", 8192, {HERO, CRATE, RAT})
    assert (await ana.drop(HERO, (3600, 1500))).finalised
    await table.do("PATCH", "/walls/0", {"door": "open"}, token=table.token(ANA))
    assert (await table.do("GET", "/scenes/cellar"))["walls"][0]["door"] == "open"
    assert "cellar" not in repr(ben.messages)


async def test_to_a_player_another_scene_is_one_that_does_not_exist(table):
    token = table.token(ANA)
    for route in ("/scene", "/picture"):
        answers = [
            await table.call("GET", f"{route}?scene={id}", token=token)
            for id in ("cellar", "attic")
        ]
        assert len({(answer.status_code, answer.text) for answer in answers}) == 1
    ana = await table.join(ANA, "cellar")
    assert (await ana.request(RAT)).rejection == codes.UNKNOWN_ENTITY
    await table.do("POST", "/import?scene=cellar", {"width": 99, "height": 99, "entities": []})
    await table.do("DELETE", "/scenes/cellar")
    assert (await ana.drop(HERO, (1, 1))).finalised
    assert [message.kind for message in ana.messages].count("WorldSnapshot") == 1
    assert not any(getattr(message, "scene_changed", False) for message in ana.messages)


async def test_a_scenes_name_is_the_gms(table):
    await travel(table, HERO, "cellar")
    seen = await table.call("GET", "/scene", token=table.token(ANA))
    assert (seen.json()["scene"], "Rat" in seen.text) == ("cellar", False)
    assert (await table.do("GET", "/scene?scene=cellar"))["scene_name"] == "Rat cellar"


async def test_a_gm_prepares_a_scene_and_is_put_back_when_it_goes(table):
    gm = await table.join(GM, "cellar")
    assert (gm.snapshot.scene, set(gm.world)) == ("cellar", {RAT})
    await table.do("PUT", "/scenes/cellar", CELLAR | {"width": 9000, "walls": []})
    assert ((await gm.take("WorldSnapshot")).width, set(gm.world)) == (9000, {RAT})
    await travel(table, HERO, "cellar")
    [main, cellar] = (await table.do("GET", "/scenes"))["scenes"]
    assert (main["characters"], cellar["characters"], cellar["entities"]) == ([SQUIRE], [HERO], 2)
    assert (await table.refusal("DELETE", "/scenes/cellar"))[0] == 409
    await table.do("POST", "/undo", {"seq": 5})
    await table.do("DELETE", "/scenes/cellar")
    assert (await gm.take("WorldSnapshot")).scene == "main"
    assert (await table.refusal("GET", f"/entities/{RAT}"))[0] == 404


@pytest.mark.parametrize("grid", ["square", "none", "hex-odd-r", "hex-even-q"])
async def test_a_party_lands_on_free_ground_on_one_side_of_the_walls(table, grid):
    await table.do("PATCH", "/scenes/cellar", {"grid": grid})
    await table.do("PATCH", f"/entities/{CRATE}", {"size": 2 * SQUARE})
    party = {"entities": [HERO, SQUIRE, CRATE], "scene": "cellar", "at": [4000, 600]}
    placed = (await table.do("POST", "/send", party))["placed"]
    assert [list(await table.stored(id)) for id in placed] == list(placed.values())
    assert all(x < 4096 for x, _ in placed.values())
    for (ax, ay), (bx, by) in itertools.combinations([*placed.values(), (512, 512)], 2):
        assert max(abs(ax - bx), abs(ay - by)) > 0.85 * SQUARE
    if grid != "none":
        assert list(Grid(grid).centre(Grid(grid).cell_at(placed[HERO]))) == placed[HERO]
    assert len({event["step"] for event in (await table.events())[-3:]}) == 1


async def test_a_party_that_does_not_fit_is_not_sent(table):
    await table.do("PUT", "/scenes/closet", {"width": SQUARE, "height": SQUARE})
    party = {"entities": [HERO, SQUIRE], "scene": "closet"}
    assert (await table.refusal("POST", "/send", party))[0] == 409
    assert (await table.do("GET", f"/entities/{HERO}"))["scene"] == "main"


async def test_a_party_goes_to_the_citadel_and_finds_the_tomb_as_they_left_it(server):
    tomb, citadel = (scene_to_json(generate_dungeon(Random(seed))) for seed in (1, 2))
    players, party = ([str(uuid4()) for _ in range(4)] for _ in range(2))
    characters = [
        {"id": id, "x": 512, "y": 512, "name": f"Hero {n}", "owners": [players[n]]}
        | {"data": {"hp": n}, "owner_data": ["rope"], "gm_data": "cursed", "darkvision": 999}
        for n, id in enumerate(party)
    ]
    ghoul = {"id": RAT, "x": 9000, "y": 9000, "name": "Ghoul"}
    door = next(n for n, wall in enumerate(tomb["walls"]) if wall["door"] == "closed")
    async with Table(server) as table:
        await table.do("PUT", "", tomb | {"entities": [*characters, ghoul]})
        await table.do("POST", "/send", {"entities": party, "scene": "main", "at": [512, 512]})
        await table.do("PATCH", f"/walls/{door}", {"door": "open"})
        await table.do("PATCH", f"/entities/{RAT}", {"x": 8000, "data": {"hp": 1}})
        await table.do("POST", "/import?scene=citadel", citadel | {"entities": []})
        as_left = await table.do("GET")
        peers = [await table.join(player) for player in players]
        await table.do("POST", "/send", {"entities": party[:3], "scene": "citadel"})
        assert [(await peer.take("WorldSnapshot")).scene for peer in peers[:3]] == ["citadel"] * 3
        server.kill()
        server.start()
        peers = [await table.join(player) for player in players]
        assert [peer.snapshot.scene for peer in peers] == ["citadel"] * 3 + ["main"]
        home = {each["id"]: each for each in as_left["entities"]}
        back = [{key: home[id][key] for key in ("scene", "x", "y")} for id in party]
        await table.batch(
            *(
                {"op": "update_entity", "id": id, "set": to}
                for id, to in zip(party, back, strict=True)
            )
        )
        assert [(await peer.take("WorldSnapshot")).scene for peer in peers[:3]] == ["main"] * 3
        now = await table.do("GET")
    assert {each["id"]: each for each in now.pop("entities")} == home
    assert now | {"entities": as_left["entities"]} == as_left
