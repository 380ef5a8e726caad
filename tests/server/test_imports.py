"""Files through a real server: what an import keeps, what it refuses, and what players get."""

import json

import psutil
import pytest

from descent_lease.core import codes
from tests.maps.samples import encoded, foundry, line, pack, token, uvtt
from tests.maps.test_floors import LEVELS
from tests.support.pictures import encoded_as, png, png_claiming
from tests.support.table import ANA, BEN, HERO, Table

WEBP = encoded_as(".webp")
HALL = {"map_size": {"x": 8, "y": 6}}


async def load(table, fields, query=""):
    return await table.do("POST", f"/import?{query}", content=json.dumps(fields))


async def put_hero(table, x, y, **more):
    await table.do("PUT", f"/entities/{HERO}", {"x": x, "y": y, "owners": [ANA]} | more)


def hall(*portals):
    """Two halves, with portals in the gap between them."""
    walls = [line((4, 0), (4, 2)), line((4, 3), (4, 6))]
    return {"resolution": HALL, "line_of_sight": walls, "portals": portals}


async def test_adding_twice_destroys_nothing(table):
    before = await table.do("GET")
    answers = [await load(table, foundry(), "scene=barrow&add=true") for _ in range(2)]
    assert [answer["scenes"] for answer in answers] == [["barrow"], ["barrow-2"]]
    after = await table.do("GET")
    assert after | {"scenes": {}, "entities": after["entities"][:-2]} == before
    assert len({entity["id"] for entity in after["entities"][-2:]}) == 2
    assert len({scene["walls"][0]["id"] for scene in after["scenes"].values()}) == 2


async def test_nobody_sees_an_added_scene_until_sent_there(table):
    exported = await table.do("GET", "/export")
    open_field = foundry(name="Ambush", tokenVision=False, tokens=[token(displayName=50)])
    await load(table, open_field, "scene=field&add=true")
    answer = await load(table, exported, "scene=copy&add=true")
    assert "owners and observers" in answer["left_out"][0]
    ana = await table.join(ANA)
    assert ana.snapshot.scene == "main"

    await table.do("POST", "/send", {"entities": [HERO], "scene": "field"})
    await ana.take("WorldSnapshot", scene="field")
    assert {entity.name for entity in ana.world.values()} == {"Hero", "Ghoul"}
    assert "Ambush" not in (await table.call("GET", "/scene", token=table.token(ANA))).text
    assert (await table.join(BEN)).snapshot.scene == "main"


async def test_a_map_s_name_does_not_outlast_it(table):
    await load(table, foundry(name="Ambush"))
    await load(table, uvtt())
    assert "Ambush" not in (await table.call("GET", "/scene", token=table.token(ANA))).text


async def test_floors_and_a_pack_s_scenes_are_offered_or_all_added(table):
    content = pack(foundry(_id="a", name="Yard"), LEVELS | {"_id": "b"})
    refusal = await table.call("POST", "/import?add=true", content=content)
    assert (refusal.status_code, refusal.json()["error"]["field"]) == (422, "level")
    assert '"Yard"' in refusal.json()["error"]["cause"]
    answer = await table.do("POST", "/import?scene=keep&add=true&all=true", content=content)
    assert answer["scenes"] == ["keep", "keep-hall", "keep-loft"]


@pytest.mark.parametrize("query", ["", "scene=file&add=true"])
async def test_a_room_with_scenes_and_pictures_round_trips(table, query):
    pictures = {"main": png(), "tower": WEBP, "tower-loft": encoded_as(".jpg")}
    hexes = {"grid": {"type": 4, "size": 100}, "lights": [{"x": 900, "y": 900, "dim": 20}]}
    await load(table, LEVELS | hexes, "scene=tower&all=true")
    for scene, picture in pictures.items():
        await table.do("PUT", f"/picture?scene={scene}", content=picture)
    exported = await table.do("GET", "/export")
    async with Table(table.server) as copy:
        await load(copy, exported, query)
        assert await copy.do("GET", "/export") == exported
        for scene, picture in pictures.items():
            assert (await copy.call("GET", f"/picture?scene={scene}")).content == picture


@pytest.mark.parametrize(
    ("picture", "status", "cause"),
    [
        (WEBP[: len(WEBP) // 2], 422, "WebP that is cut short"),
        (png()[:40], 422, "PNG that is cut short"),
        (png_claiming(60_000, 60_000), 413, "60,000 by 60,000 pixels"),
    ],
    ids=["half a WebP", "40 bytes of a PNG", "too many pixels"],
)
async def test_a_bad_picture_is_refused_and_the_old_one_stays(table, picture, status, cause):
    await table.do("PUT", "/picture", content=WEBP)
    before = await table.do("GET", "/export")
    cellar = {"width": 1024, "height": 1024, "picture": encoded(picture)}
    for method, path, content, field in [
        ("PUT", "/picture", picture, None),
        ("POST", "/import", json.dumps(uvtt(image=encoded(picture))), "image"),
        ("POST", "/import", json.dumps(before | {"scenes": {"a": cellar}}), "scenes.a.picture"),
    ]:
        answer = await table.call(method, path, content=content)
        assert (answer.status_code, answer.json()["error"].get("field")) == (status, field)
        assert cause in answer.json()["error"]["cause"]
    assert await table.do("GET", "/export") == before


async def test_the_server_s_own_process_decodes_nothing(table):
    await table.do("PUT", "/picture", content=png())
    await load(table, uvtt())
    libraries = psutil.Process(table.server.process.pid).memory_maps()
    assert not [each.path for each in libraries if "vips" in each.path]


async def test_a_bare_size_does_not_replace_the_game(table):
    before = await table.do("GET")
    answer = await table.call("POST", "/import", {"width": 800, "height": 600})
    assert (answer.status_code, await table.do("GET")) == (422, before)


async def test_a_window_is_seen_through_but_not_walked_through(table):
    await load(table, hall({"bounds": line((4, 2), (4, 3)), "closed": False}))
    await put_hero(table, 3584, 2560)
    await table.do("PUT", f"/entities/{BEN}", {"x": 6000, "y": 2560})
    ana = await table.join(ANA)
    assert BEN in ana.world
    assert (await ana.drop(HERO, (4608, 2560))).rejection == codes.BLOCKED


async def test_doors_that_lie_on_each_other_open_together(table):
    await load(table, hall({"bounds": line((4, 2), (4, 3))}, {"bounds": line((4, 3), (4, 2))}))
    await put_hero(table, 3584, 2560)
    door = (await table.do("GET"))["walls"][2]["id"]
    await table.do("PATCH", f"/walls/{door}", {"door": "open"}, token=table.token(ANA))
    assert [wall["door"] for wall in (await table.do("GET"))["walls"][2:]] == ["open", "open"]


async def test_players_see_a_dark_scene_as_foundry_showed_it(table):
    unseen = {"delta": {"effects": [{"statuses": ["invisible"]}]}}
    tokens = [
        token(name="Fighter", x=100, y=100, displayName=50, sight={"enabled": True, "range": 0}),
        token(name="Elf", x=100, y=200, displayName=30, sight={"enabled": True, "range": 60}),
        token(name="Stalker", x=500, y=100, displayName=50, **unseen),
        token(name="Rat", x=600, y=300, displayName=50),
        token(name="Mimic", x=1700, y=500, displayName=0),
    ]
    lights = [{"x": 1500, "y": 500, "config": {"bright": 10, "dim": 20}}]
    await load(table, foundry(padding=0, walls=[], tokens=tokens, lights=lights))
    fighter, elf, *_ = (await table.do("GET"))["entities"]
    for entity, owner, seen in [
        (fighter, ANA, {"Fighter", ""}),
        (elf, BEN, {"Elf", "Fighter", "Rat", ""}),
    ]:
        await table.do("PATCH", f"/entities/{entity['id']}", {"owners": [owner]})
        assert {each.name or "" for each in (await table.join(owner)).world.values()} == seen
