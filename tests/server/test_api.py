"""Documents, errors, the timeline and files, over HTTP."""

import asyncio
import base64
import json
import re
from pathlib import Path
from uuid import UUID, uuid4

import pytest
from pydantic import TypeAdapter

from descent_lease.core import limits
from descent_lease.document.room import RoomDocument, SceneDocument
from descent_lease.server.http import responses
from descent_lease.tokens import verify_token
from tests.support.pictures import png
from tests.support.table import ANA, BEN, CRATE, DOOR, GM, HERO, Table, document

PICTURE = png(2_500_000)


async def test_a_document_comes_back_with_its_defaults(shared_server):
    entity = {"id": HERO.upper(), "x": 512.0, "y": 1, "name": "<b>\0é'\"", "data": {"hp": [1.5]}}
    sent = {"width": 9, "height": 9, "walls": [{"a": [0, 0], "b": [1, 1]}], "entities": [entity]}
    async with Table(shared_server) as table:
        assert (await table.call("PUT", "", sent)).status_code == 201
        stored = await table.do("GET")
        assert (await table.call("PUT", "", stored)).status_code == 200
        assert await table.do("GET") == stored
    wall = {"a": [0, 0], "b": [1, 1], "sight": "block", "move": True, "door": None, "secret": False}
    wall["id"] = str(UUID(stored["walls"][0]["id"]))
    entity |= {"id": HERO, "size": 1024, "sight": None, "owners": [], "scene": "main"}
    entity |= {"shared": False, "hidden": False, "locked": False, "light": 0, "darkvision": 0}
    entity |= {
        "observers": [],
        "visible_to": [],
        "alias": None,
        "owner_data": None,
        "gm_data": None,
    }
    settings = {"name": "", "review": False, "paused": False, "turn": None, "shared_sight": False}
    settings |= {"fog": True, "grid": "square", "grid_origin": [0, 0], "dark": False, "lights": []}
    assert stored == sent | settings | {"walls": [wall], "entities": [entity], "scenes": {}}


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "field"),
    [
        (
            "PUT",
            "",
            document(entities=[{"id": HERO, "x": 1, "y": 1, "hiden": True}]),
            422,
            "entities[0].hiden",
        ),
        ("PUT", "", {"width": 1}, 422, "height"),
        (
            "PUT",
            "",
            document(walls=[{"a": [0, 2**30], "b": [0, 0]}] * 20_000),
            422,
            "walls[0].a[1]",
        ),
        ("PUT", "//api/rooms/Capital", document(), 422, "room"),
        ("PATCH", "", {"paused": None}, 422, "paused"),
        ("PATCH", "", {"width": 5}, 422, "width"),
        ("PATCH", "", {"name": "x" * 70_000}, 413, None),
        ("PATCH", f"/entities/{HERO}", {"hidden": "yes"}, 422, "hidden"),
        ("PATCH", f"/entities/{HERO}", {"x": 2**31}, 422, "x"),
        ("PATCH", f"/entities/{HERO}", {"data": "x" * 5000}, 422, "data"),
        ("PATCH", f"/entities/{HERO}", {"id": CRATE}, 422, "id"),
        ("PUT", f"/entities/{HERO}", {"x": 1}, 422, "y"),
        ("PATCH", "/entities/hero", {}, 422, "id"),
        ("PATCH", f"/entities/{uuid4()}", {}, 404, None),
        ("PATCH", "/walls/99", {}, 404, None),
        ("PATCH", "/walls/-1", {}, 404, None),
        ("PUT", "/walls", [{"a": [0, 0]}], 422, "walls[0].b"),
        ("DELETE", f"/leases/{HERO}", None, 404, None),
        ("GET", "/events?after=-1", None, 422, "after"),
        ("GET", "/events?wait=nan", None, 422, "wait"),
        ("GET", "/view", None, 422, "viewer"),
        ("POST", "/undo", {"seq": 1}, 409, "seq"),
        ("POST", "/undo", {"seq": 2}, 404, "seq"),
        ("GET", "/events?after=2", None, 409, "after"),
        ("GET", "/events?history=other", None, 409, "history"),
        ("PATCH", f"/entities/{HERO}", {"hidden": None}, 422, "hidden"),
        ("PATCH", f"/entities/{HERO}", {"scene": "nowhere"}, 422, "scene"),
        ("PATCH", f"/entities/{HERO}", [], 422, None),
        ("PATCH", "/walls/door", {}, 422, "index"),
        ("PATCH", "/walls/0", {"id": HERO}, 422, "id"),
        ("DELETE", f"/walls/{HERO}", None, 404, None),
        ("PUT", "/walls", [{"a": [0, 0], "b": [1, 1], "id": HERO}] * 2, 422, "walls"),
        ("PUT", "", document(scenes={"main": {"width": 1, "height": 1}}), 422, "scenes.main"),
        ("PUT", "", document(scenes={"Up": {"width": 1, "height": 1}}), 422, "scenes.Up"),
        (
            "PUT",
            "",
            document(entities=[{"id": HERO, "x": 1, "y": 1, "scene": "up"}]),
            422,
            "entities[0].scene",
        ),
        ("GET", "/scene?scene=nowhere", None, 404, "scene"),
        ("DELETE", "/scenes/main", None, 409, None),
        ("POST", "/send", {"entities": [HERO], "scene": "main", "at": [-1, 0]}, 422, "at"),
        ("POST", f"/leases/{HERO}/approve", {}, 422, None),
        ("POST", "/import", {"not": "a map"}, 422, None),
        ("PUT", "/picture", "<svg/>", 422, None),
        ("GET", "/picture", None, 404, None),
        ("GET", "/nothing", None, 404, None),
        ("POST", "/leases", None, 405, None),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) and "-" not in value else "",
)
async def test_errors_name_the_field_and_change_nothing(table, method, path, body, status, field):
    response = await table.call(method, path, body)
    error = response.json()["error"]
    assert (response.status_code, error["field"]) == (status, field)
    assert error["cause"]
    assert len(await table.events()) == 1


async def test_every_kind_of_event_is_documented_and_survives_a_restart(own_table):
    table, new = own_table, f"/entities/{uuid4()}"
    await table.create(name="again")
    await table.do("POST", "/checkout", {"seq": 1})
    await table.do("PUT", "/walls", document()["walls"][:3])
    assert (await table.call("PUT", new, {"x": 1, "y": 2})).status_code == 201
    for path, change in [
        (new, {"x": 5}),
        (new, {"name": "Imp", "owners": [BEN]}),
        (f"/walls/{DOOR}", {"door": "locked", "one_way": "left"}),
        ("", {"name": "Renamed", "fog": False}),
    ]:
        assert await table.do("PATCH", path, change) == await table.do("PATCH", path, change)
    await table.do("DELETE", f"/entities/{CRATE}")
    await table.do("POST", "/walls", {"a": [0, 0], "b": [1, 1]})
    await table.do("DELETE", "/walls/0")
    await table.do("PUT", "/scenes/cellar", {"width": 9, "height": 9})
    await table.do("PATCH", "/scenes/cellar", {"dark": True})
    await table.do("DELETE", "/scenes/cellar")
    await table.do("PUT", "/picture", content=png())
    await table.do("POST", "/viewers", {"id": BEN})
    await table.do("DELETE", f"/viewers/{BEN}")
    before = await table.do("GET", "/export")
    await table.do("POST", "/archive")
    table.server.kill()
    table.server.start()
    assert await table.do("GET", "/export") == before
    events = await table.events()
    assert [event["seq"] for event in events] == list(range(1, 20))
    TypeAdapter(list[responses.TimelineEvent]).validate_python(events)
    manual = (Path(__file__).parents[2] / "docs/http-api.md").read_text().split("| kind |")[1]
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)", manual, re.MULTILINE)))
    assert sorted(event["kind"] for event in events) == sorted(documented)


async def test_streamed_answers_fit_their_models(table):
    await table.create(review=True, scenes={"cellar": {"width": 9, "height": 9}})
    await (await table.join(ANA)).drop(HERO, (1, 1))
    for path, model in [
        ("", RoomDocument),
        ("/export", responses.RoomFile),
        ("/scene", responses.SceneView),
        ("/scenes/main", SceneDocument),
        (f"/view?viewer={ANA}", responses.View),
        ("/leases", list[responses.LeaseView]),
        ("/events", responses.EventPage),
    ]:
        answer, adapter = await table.do("GET", path), TypeAdapter(model)
        read = adapter.validate_python(answer)
        assert adapter.dump_python(read, mode="json", exclude_unset=True) == answer, path


async def test_a_body_is_json_whatever_it_is_labelled(table):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    await table.do("PATCH", content='{"name": "Crypte é"}'.encode("utf-16"), headers=form)
    assert (await table.do("GET"))["name"] == "Crypte é"
    assert await table.refusal("PATCH", content='{"fog": true, "fog": false}') == (422, "fog")


async def test_a_long_timeline_pages_reloads_and_checks_out(own_table):
    table, ids = own_table, [str(uuid4()) for _ in range(200)]
    await table.create(entities=[{"id": id, "x": 0, "y": 0} for id in ids])
    gm = await table.join(GM)
    for x in range(1, 7):
        await asyncio.gather(*(gm.drop(id, (x, 0)) for id in ids))
        gm.forget()
    table.server.kill()
    table.server.start()
    assert {entity["x"] for entity in (await table.do("GET"))["entities"]} == {6}
    first, second = [await table.do("GET", f"/events?after={after}") for after in (0, 1000)]
    assert [(len(page["events"]), page["more"]) for page in (first, second)] == [
        (1000, True),
        (202, False),
    ]
    await table.do("POST", "/checkout", {"seq": 2 + 3 * 200})
    assert {entity["x"] for entity in (await table.do("GET"))["entities"]} == {3}


async def test_a_long_poll_wakes_for_a_move(table):
    assert (await table.do("GET", "/events?after=1&wait=0.05"))["events"] == []
    polling = asyncio.create_task(table.call("GET", "/events?after=1&wait=50"))
    await (await table.join(ANA)).drop(HERO, (1, 1))
    response = await asyncio.wait_for(polling, 20)
    assert (response.json()["events"][0]["kind"], response.headers["descent-seq"]) == ("moved", "2")


async def test_a_picture_is_served_exported_and_imported(table):
    ana = await table.join(ANA)
    await table.do("PUT", "/picture", content=PICTURE)
    await ana.take("WorldDelta", scene_changed=True)
    await table.create(name="keeps its picture", map="open")
    got = await table.call("GET", "/picture", token=table.token(ANA))
    assert (got.content, got.headers["content-type"]) == (PICTURE, "image/png")
    cached = await table.call("GET", "/picture", headers={"If-None-Match": got.headers["etag"]})
    assert cached.status_code == 304

    exported = await table.do("GET", "/export")
    assert base64.b64decode(exported["picture"]) == PICTURE
    async with Table(table.server) as copy:
        assert (await copy.do("POST", "/import", exported))["imported"]
        failed = await copy.call("POST", "/import", content=json.dumps(exported)[:-9])
        assert failed.status_code == 422
        assert await copy.do("GET", "/export") == exported
        await copy.do("POST", "/import", document())
        assert (await copy.do("GET", "/scene"))["picture"] is None


async def test_an_archived_room_is_closed_but_readable(table):
    ana = await table.join(ANA)
    assert await table.do("POST", "/archive") == {"seq": 2}
    assert (
        (await ana.closed())[0]
        == (await (await table.connect(table.token(GM))).closed())[0]
        == 4404
    )
    assert len((await table.do("GET"))["entities"]) == 6
    for call in (("PUT", "", document()), ("PATCH", "", {"fog": False})):
        assert (await table.call(*call)).status_code == 409
    page = await table.do("GET", f"//api/rooms?after={table.room[:-1]}&limit=1")
    assert page["rooms"] == [{"id": table.room, "name": "", "seq": 2, "archived": True}]


async def test_a_deleted_rooms_tokens_do_not_open_its_successor(table):
    token = table.token(ANA)
    ana = await table.join(ANA)
    assert (await table.call("DELETE")).status_code == 204
    assert (await ana.closed())[0] == 4404
    assert (await table.call("GET", "/events")).status_code == 404
    await table.create()
    assert (await (await table.connect(token)).closed())[0] == 4403
    assert (await table.join(ANA)).tick > ana.tick


async def test_inviting_again_keeps_the_name_and_role(table):
    first = await table.do("POST", "/viewers", {"name": "Co", "role": "gm"})
    again = await table.do("POST", "/viewers", {"id": first["id"]})
    demoted = await table.do("POST", "/viewers", {"id": first["id"], "role": "player"})
    assert [(v["name"], v["role"]) for v in (again, demoted)] == [("Co", "gm"), ("Co", "player")]


async def test_a_gm_cannot_outstay_their_token_by_inviting_a_gm(table):
    token = table.token(GM, ttl=600)
    gm, player = [
        await table.do("POST", "/viewers", {"role": role}, token=token) for role in ("gm", "player")
    ]
    own, gms, players = (
        verify_token(table.server.secret, each).expires_at
        for each in (token, gm["token"], player["token"])
    )
    assert gms <= own + 1 < players


async def test_racing_creations_make_one_room(shared_server):
    async with Table(shared_server) as table:
        answers = await asyncio.gather(*(table.call("PUT", "", document()) for _ in range(8)))
        assert sorted(answer.status_code for answer in answers) == [200] * 7 + [201]


async def test_other_origins_may_call(table):
    asking = {"Origin": "https://vtt.example", "Access-Control-Request-Method": "PATCH"}
    asking["Access-Control-Request-Headers"] = "authorization"
    preflight = await table.call("OPTIONS", token="", headers=asking)
    assert preflight.headers["access-control-allow-headers"] == "authorization"
    answer = await table.call("GET", headers={"Origin": "https://vtt.example"})
    assert answer.headers["access-control-allow-origin"] == "*"
    assert "Descent-Seq" in answer.headers["access-control-expose-headers"]


async def test_the_openapi_page_needs_no_other_host(table):
    page = (await table.call("GET", "//docs", token="")).text
    assets = re.findall(r'(?:href|src)="([^"]+)"', page)
    assert len(assets) == 3
    assert all([(await table.call("GET", f"//{asset}", token="")).is_success for asset in assets])
    spec = await table.call("GET", "//openapi.json", token="")
    references = set(re.findall(r'#/components/schemas/([\w-]+)"', spec.text))
    assert references <= set(spec.json()["components"]["schemas"])


async def test_metrics(own_table):
    await (await own_table.join(ANA)).drop(HERO, (1, 1))
    lines = (await own_table.call("GET", "//metrics")).text.splitlines()
    for line in (
        "rooms 1.0",
        "connections 1.0",
        'outcomes_total{outcome="finalised"} 1.0',
        "commit_seconds_count 1.0",
    ):
        assert f"descent_lease_{line}" in lines


async def test_one_player_cannot_crowd_the_api(table):
    ana, ben = table.token(ANA), table.token(BEN)
    for _ in range(4 * limits.PLAYER_CALL_BURST):
        if (response := await table.call("GET", "/scene", token=ana)).status_code != 200:
            break
    assert response.status_code == 429
    assert (await table.call("GET", "/scene", token=ben)).status_code == 200


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"GET /healthz HTTP/1.1\r\nHost: a\r\nX: " + b"x" * 2 * limits.MAX_HEADER_BYTES, b"400"),
        (b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n" * 100, b"400"),
        (b"PUT /api/rooms/a HTTP/1.1\r\nHost: a\r\nContent-Length: 999999999\r\n\r\n", b"401"),
        (
            b"PUT /api/rooms/a HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer TOKEN\r\n"
            b"Content-Length: 999999999\r\n\r\n",
            b"413",
        ),
    ],
    ids=["endless header", "pipelined", "no token", "huge body"],
)
async def test_oversized_requests_are_refused_before_they_end(shared_server, sent, status):
    reader, writer = await asyncio.open_connection("127.0.0.1", shared_server.port)
    writer.write(sent.replace(b"TOKEN", shared_server.token("admin").encode()))
    assert (await asyncio.wait_for(reader.readline(), 5)).split()[1] == status
    writer.close()
