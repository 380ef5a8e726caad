"""Changing roles, revoking, spectators, monitors and old secrets."""

import json
from uuid import uuid4

import pytest

from descent_lease.core import codes
from descent_lease.tokens import mint_token, verify_token
from tests.support.server import ServerProcess
from tests.support.table import ANA, CRATE, DOOR, GM, HERO, Table


async def status(table, token, path="/scene"):
    return (await table.call("GET", path, token=token)).status_code


@pytest.mark.parametrize(("old", "new"), [("gm", "player"), ("player", "spectator")])
async def test_a_lesser_role_takes_effect_at_once_and_for_good(own_table, old, new):
    table, token = own_table, own_table.token(ANA, old)
    before = await table.connect(token)
    await before.take("WorldSnapshot")
    await before.hold(HERO, (1, 1))
    demoted = await table.do("POST", "/viewers", {"id": ANA, "role": new})
    assert (await before.take("LeaseRevoked")).cause == codes.CAUSE_ACCESS_REVOKED
    assert (await before.closed())[0] == 4403
    promoted = await table.do("POST", "/viewers", {"id": ANA, "role": old})
    table.server.kill()
    table.server.start()
    tokens = token, demoted["token"], promoted["token"]
    assert [await status(table, each) for each in tokens] == [403, 200, 200]


async def test_a_new_link_in_the_same_role_leaves_the_old_one_working(table):
    first = await table.do("POST", "/viewers", {"id": ANA})
    await table.do("POST", "/viewers", {"id": ANA})
    assert await status(table, first["token"]) == 200


async def test_a_gm_cannot_make_a_link_for_another_gm(own_table):
    table, mine = own_table, own_table.token(GM)
    invited = (await table.do("POST", "/viewers", {"role": "gm"}))["id"]
    minted = str(uuid4())
    await table.do("GET", token=table.token(minted, "gm"))
    await table.do("PATCH", "", {"name": "Behind the note that there is such a GM"})
    table.server.kill()
    table.server.start()
    for other in (invited, minted):
        for body in ({"id": other}, {"id": other, "role": "gm"}):
            assert (await table.refusal("POST", "/viewers", body, token=mine))[0] == 403
        assert (await table.do("POST", "/viewers", {"id": other}))["role"] == "gm"
    for body in ({"id": GM}, {"role": "gm"}, {"id": ANA, "role": "gm"}):
        assert (await table.do("POST", "/viewers", body, token=mine))["role"] == "gm"


async def test_a_gm_cannot_make_a_gms_link_for_an_admin(table):
    host, mine = str(uuid4()), table.token(GM)
    admin, body = table.server.token("admin", viewer=host), {"id": host, "role": "gm"}
    await table.do("GET", token=admin)
    assert (await table.refusal("POST", "/viewers", body, token=mine))[0] == 403
    assert len(await table.events()) == 1
    own = (await table.do("POST", "/viewers", body, token=admin))["token"]
    assert (await table.do("POST", "/viewers", body, token=own))["role"] == "gm"


async def test_revoking_works_on_an_archived_room(own_table):
    table, token = own_table, own_table.token(GM)
    await table.do("POST", "/archive")
    assert await status(table, token, "/export") == 200
    await table.do("DELETE", f"/viewers/{GM}")
    assert await status(table, token, "/export") == 403
    table.server.kill()
    table.server.start()
    assert await status(table, token, "/export") == 403
    assert (await table.events())[-1]["kind"] == "archived"


@pytest.mark.parametrize("role", ["admin", "monitor"])
async def test_a_revocation_that_cannot_take_effect_is_refused(table, role):
    prometheus = str(uuid4())
    token = table.server.token(role, viewer=prometheus)
    assert await status(table, token, "//metrics") == 200
    assert (await table.refusal("DELETE", f"/viewers/{prometheus}"))[0] == 409
    assert len(await table.events()) == 1


async def test_a_monitor_cannot_join(table):
    assert (await (await table.connect(table.server.token("monitor"))).closed())[0] == 4403


async def test_a_spectator_sees_as_a_player_and_takes_nothing(table):
    watcher, player = await table.join(ANA, role="spectator"), await table.join(ANA)
    assert watcher.world == player.world
    for entity in (HERO, CRATE):
        assert (await watcher.request(entity)).rejection == codes.FORBIDDEN
    token = table.token(ANA, "spectator")
    assert (await table.refusal("PATCH", f"/walls/{DOOR}", {"door": "open"}, token=token))[0] == 403


async def test_what_changes_access_to_a_room_is_logged(own_table):
    table, admin = own_table, str(uuid4())
    token = table.server.token("admin", viewer=admin)
    for call in (
        ("POST", "/viewers"),
        ("DELETE", f"/viewers/{ANA}"),
        ("POST", "/archive"),
        ("DELETE",),
    ):
        await table.call(*call, token=token)
    lines = [json.loads(line) for line in table.server.log().splitlines()[2:]]
    actions = ["viewer invited", "viewer revoked", "room archived", "room deleted"]
    assert [(line["event"], line["room"], line["by"]) for line in lines] == [
        (action, table.room, admin) for action in actions
    ]


async def test_an_old_secret_is_accepted_but_signs_nothing(tmp_path, monkeypatch):
    old, older, other = (letter * 40 for letter in "abc")
    monkeypatch.setenv("DESCENT_LEASE_OLD_SECRETS", f"{old}, {older},")
    with ServerProcess(tmp_path / "data") as server:
        async with Table(server) as table:
            await table.create()
            tokens = [mint_token(each, role="gm", room=table.room) for each in (old, older, other)]
            assert [await status(table, token) for token in tokens] == [200, 200, 401]
            assert (await (await table.connect(tokens[1])).take("WorldSnapshot")).gm
            invited = await table.do("POST", "/viewers", token=tokens[0])
    assert verify_token(server.secret, invited["token"]).viewer == invited["id"]
