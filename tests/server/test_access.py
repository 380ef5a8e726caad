"""For every route, what each kind of caller may do."""

import pytest

from tests.support.pictures import png
from tests.support.table import ANA, BEN, CRATE, DOOR, GM, HERO, document

PNG = png()
ROOM = "/api/rooms/{room}"
CELLAR = {"width": 9000, "height": 9000}
CALLERS = ["nobody", "another room's GM", "monitor", "spectator", "player", "gm", "admin"]

# method, route, the least caller allowed, and what to send for it to succeed
ROUTES = [
    ("GET", "/healthz", "nobody", {}),
    ("GET", "/readyz", "nobody", {}),
    ("GET", "/metrics", "admin", {}),
    ("GET", "/api/rooms", "admin", {}),
    ("PUT", ROOM, "gm", {"json": document()}),
    ("GET", ROOM, "gm", {}),
    ("PATCH", ROOM, "gm", {"json": {"name": "x"}}),
    ("DELETE", ROOM, "admin", {}),
    ("POST", ROOM + "/archive", "admin", {}),
    ("GET", ROOM + "/export", "gm", {}),
    ("POST", ROOM + "/import", "gm", {"json": document()}),
    ("GET", ROOM + "/scene", "spectator", {}),
    ("GET", ROOM + "/picture", "spectator", {}),
    ("GET", ROOM + "/tiles/{level}/{x}/{y}", "spectator", {}),
    ("POST", ROOM + "/explored", "gm", {"json": {"action": "reveal"}}),
    ("PUT", ROOM + "/picture", "gm", {"content": png(seed=1)}),
    ("DELETE", ROOM + "/picture", "gm", {}),
    ("GET", ROOM + "/entities/{id}", "gm", {}),
    ("PUT", ROOM + "/entities/{id}", "gm", {"json": {"x": 1, "y": 1}}),
    ("PATCH", ROOM + "/entities/{id}", "gm", {"json": {"x": 1}}),
    ("DELETE", ROOM + "/entities/{id}", "gm", {}),
    ("PUT", ROOM + "/walls", "gm", {"json": []}),
    ("PATCH", ROOM + "/walls/{index}", "player", {"json": {"door": "open"}}),
    ("POST", ROOM + "/walls", "gm", {"json": {"a": [0, 0], "b": [1, 1]}}),
    ("DELETE", ROOM + "/walls/{index}", "gm", {}),
    ("POST", ROOM + "/changes", "gm", {"json": {"changes": []}}),
    ("POST", ROOM + "/send", "gm", {"json": {"entities": [HERO], "scene": "cellar"}}),
    ("GET", ROOM + "/scenes", "gm", {}),
    ("GET", ROOM + "/scenes/{id}", "gm", {}),
    ("PUT", ROOM + "/scenes/{id}", "gm", {"json": CELLAR}),
    ("PATCH", ROOM + "/scenes/{id}", "gm", {"json": {"dark": True}}),
    ("DELETE", ROOM + "/scenes/{id}", "gm", {}),
    ("GET", ROOM + "/view", "gm", {"params": {"viewer": ANA}}),
    ("GET", ROOM + "/viewers", "gm", {}),
    ("POST", ROOM + "/viewers", "gm", {}),
    ("DELETE", ROOM + "/viewers/{id}", "gm", {}),
    ("GET", ROOM + "/leases", "gm", {}),
    ("DELETE", ROOM + "/leases/{entity}", "gm", {}),
    ("POST", ROOM + "/leases/{entity}/approve", "gm", {"json": {"x": 9, "y": 9}}),
    ("GET", ROOM + "/events", "gm", {}),
    ("POST", ROOM + "/undo", "gm", {}),
    ("POST", ROOM + "/checkout", "gm", {"json": {"seq": 1}}),
]


async def test_the_table_has_every_route(table):
    paths = (await table.do("GET", "//openapi.json"))["paths"]
    routes = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    assert routes == {route[:2] for route in ROUTES}


@pytest.mark.parametrize(
    ("method", "route", "least", "send"), ROUTES, ids=[" ".join(r[:2]) for r in ROUTES]
)
async def test_who_may_call(table, method, route, least, send):
    id = "cellar" if "/scenes/" in route else HERO
    path = "/" + route.format(room=table.room, id=id, index=DOOR, entity=CRATE, level=0, x=0, y=0)
    tokens = ["", table.server.token("gm", "other"), table.server.token("monitor")]
    tokens += [table.token(ANA, "spectator"), table.token(ANA), table.token(GM), None]
    ben = await table.join(BEN)
    for caller, token in zip(CALLERS, tokens, strict=True):
        if caller in ("nobody", "admin"):
            await table.create(review=True, scenes={"cellar": CELLAR})
            await table.do("PUT", "/picture", content=PNG)
            await table.do("PATCH", f"/entities/{HERO}", {"y": 2501})
            assert (await ben.drop(CRATE, (9, 9))).pinned
        before = await table.events()
        response = await table.call(method, path, token=token, **send)
        if CALLERS.index(caller) >= CALLERS.index(least) or (caller, route) == (
            "monitor",
            "/metrics",
        ):
            assert response.is_success, (caller, response.text)
        else:
            assert response.status_code == (401 if caller == "nobody" else 403), caller
            assert response.json()["error"]["cause"]
            assert "descent-seq" not in response.headers
            assert await table.events() == before


async def test_only_an_admin_creates(table):
    token = table.server.token("gm", "never-made")
    for method, path in (("PUT", ""), ("POST", "/import")):
        response = await table.call(
            method, f"//api/rooms/never-made{path}", document(), token=token
        )
        assert response.status_code == 403
    assert (await table.call("GET", "//api/rooms/never-made")).status_code == 404
