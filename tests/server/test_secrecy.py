"""What players are not sent, on the socket and over HTTP."""

from tests.support.table import (
    ANA,
    BEN,
    CRATE,
    DOOR,
    GHOUL,
    GM,
    GOBLIN,
    HERO,
    LURKER,
    PLAIN_WALL,
    SECRET_DOOR,
    SQUIRE,
)


async def heard_a_later_second(player, gm):
    tick = (await gm.request(LURKER)).expires_at_tick - 40
    await player.until(lambda: player.tick > tick)


def only_heartbeats(messages):
    return all(
        m.kind == "WorldDelta"
        and m.transform_tick % 20 == 0
        and not (m.upserts or m.removed or m.doors or m.scene_changed)
        for m in messages
    )


async def test_unseen_drags_and_secret_doors_send_a_player_nothing(table):
    ana, gm = await table.join(ANA), await table.join(GM)
    assert set(ana.world) == {HERO, SQUIRE, CRATE, GOBLIN}
    await gm.drop(LURKER, (3500, 2500))
    await gm.drop(GHOUL, (9000, 9000))
    await table.do("PATCH", f"/walls/{SECRET_DOOR}", {"door": "locked"})
    await table.do("DELETE", f"/entities/{GHOUL}")
    await heard_a_later_second(ana, gm)
    assert only_heartbeats(ana.messages[1:])


async def test_a_creature_shows_only_while_it_passes_the_doorway(table):
    await table.do("PATCH", f"/walls/{DOOR}", {"door": "open"})
    await table.do("PATCH", f"/entities/{GHOUL}", {"x": 6000, "y": 100})
    ana, gm = await table.join(ANA), await table.join(GM)
    await gm.hold(GHOUL)
    for y in (500, 2400, 2600, 6000, 7000):
        await gm.renew(GHOUL)
        await gm.move(GHOUL, 6000, y)
        await gm.until(lambda y=y: gm.at(GHOUL) == (6000, y))
    await ana.take("WorldDelta", removed=[GHOUL])
    rows = [y for m in ana.messages if m.kind == "LeasePositionsUpdate" for y in m.raw_y]
    upserts = [s.raw_y for m in ana.messages if m.kind == "WorldDelta" for s in m.upserts]
    assert (rows, upserts) == ([2400, 2600], [2400])


async def test_dragging_an_eye_through_a_wall_reveals_nothing(table):
    ana = await table.join(ANA)
    await ana.hold(HERO, (7000, 2500))
    await ana.until(lambda: ana.at(HERO) == (7000, 2500))
    await ana.move(HERO, 4000, 2500)
    assert (await ana.release(HERO)).finalised
    await ana.until(lambda: ana.at(HERO) == (4000, 2500) and not ana.world[HERO].holder)
    assert GHOUL not in repr(ana.messages)


async def test_view_is_what_the_socket_was_sent(table):
    ana = await table.join(ANA)
    for path, change, seen in [
        (f"/walls/{DOOR}", {"door": "open"}, {HERO, SQUIRE, CRATE, GOBLIN, GHOUL}),
        (f"/entities/{HERO}", {"sight": 2100}, {HERO, CRATE}),
        (f"/entities/{HERO}", {"sight": 0}, {HERO}),
        (f"/entities/{LURKER}", {"owners": [ANA], "sight": 0}, {HERO, LURKER}),
        ("", {"fog": False}, {HERO, SQUIRE, CRATE, GOBLIN, GHOUL, LURKER}),
    ]:
        await table.do("PATCH", path, change)
        await ana.until(lambda seen=seen: set(ana.world) == seen)
        view = await table.do("GET", f"/view?viewer={ANA}")
        assert {entity["id"] for entity in view["entities"]} == seen
    assert LURKER not in (await table.call("GET", f"/view?viewer={BEN}")).text


async def test_a_secret_door_is_a_plain_wall_until_it_opens(table):
    await table.do("PATCH", f"/entities/{HERO}", {"x": 4500, "y": 4000})
    ana, token = await table.join(ANA), table.token(ANA)

    async def doors():
        walls = (await table.do("GET", "/scene", token=token))["walls"]
        return [wall["door"] for wall in walls if wall["door"]]

    assert await doors() == ["closed"]
    for state, known in (("open", ["closed", "open"]), ("closed", ["closed"])):
        await table.do("PATCH", f"/walls/{SECRET_DOOR}", {"door": state})
        await ana.take("WorldDelta", scene_changed=True)
        assert await doors() == known


async def test_a_player_is_not_told_the_event_count(table):
    token = table.token(ANA)
    scene = await table.call("GET", "/scene", token=token)
    door = await table.call("PATCH", f"/walls/{DOOR}", {"door": "open"}, token=token)
    assert (door.status_code, door.json()) == (200, {})
    assert "descent-seq" not in {**scene.headers, **door.headers}
    assert (await table.call("GET", "/scene")).headers["descent-seq"] == "2"


async def test_a_player_cannot_find_a_wall_by_its_id(table):
    token, walls = table.token(ANA), (await table.do("GET"))["walls"]
    seen = (await table.do("GET", "/scene", token=token))["walls"]
    assert [wall.get("id") for wall in seen if "id" in wall] == [walls[DOOR]["id"]]
    answers = [
        await table.call("PATCH", f"/walls/{id}", {"door": "open"}, token=token)
        for id in (walls[PLAIN_WALL]["id"], walls[SECRET_DOOR]["id"], HERO)
    ]
    assert {(each.status_code, each.text) for each in answers} == {(403, answers[0].text)}
    await table.do("PATCH", f"/walls/{walls[DOOR]['id']}", {"door": "open"}, token=token)


async def test_withheld_fields_reach_only_those_who_may_know_them(table):
    secrets = {"owner_data": "spell", "gm_data": "curse", "darkvision": 77, "observers": [GM]}
    await table.do("PATCH", f"/entities/{HERO}", secrets | {"alias": "Beggar", "sight": 9999})
    ana, ben, gm = [await table.join(viewer) for viewer in (ANA, BEN, GM)]
    await ana.hold(HERO)
    await table.do("PATCH", f"/entities/{HERO}", {"name": "Prince", "gm_data": "worse"})
    await heard_a_later_second(ben, gm)
    assert only_heartbeats(ben.messages[1:])
    await ana.until(lambda: ana.world[HERO].name == "Prince")
    for viewer, peer, fields in (
        (ANA, ana, ("Prince", "Beggar", [ANA], [GM], 77, ANA)),
        (BEN, ben, ("Beggar", None, [], [], 0, None)),
    ):
        [view] = [
            e
            for e in (await table.do("GET", f"/view?viewer={viewer}"))["entities"]
            if e["id"] == HERO
        ]
        keys = ("name", "alias", "owners", "observers", "darkvision", "holder")
        assert tuple(view[key] for key in keys) == fields
        assert tuple(getattr(peer.world[HERO], key) for key in keys[:5]) == fields[:5]
        everything = repr((view, peer.messages))
        assert ("spell" in everything, "curse" in everything) == (viewer == ANA, False)
    assert gm.world[HERO].gm_data == '"worse"'
