import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest

from descent_lease import client
from descent_lease.core import limits
from tests.client.table import CART, CHEST, GHOUL, RANGER, VIEWERS, Table, at, drop, eventually
from tests.maps.samples import PNG, uvtt


def test_stable_ids_never_change():
    assert (
        client.stable_id("user", 42)
        == client.stable_id("user", "42")
        == UUID("622b9390-02f6-5f02-8072-6d5163a47fc2")
    )
    assert client.stable_id("a", "bc") != client.stable_id("ab", "c")


def test_the_http_client_imports_nothing_heavy():
    script = "import sys, descent_lease.cli.gm, descent_lease.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"flatbuffers", "websockets", "pydantic", "asyncio"} & set(loaded)


def test_entities_walls_and_settings(table):
    room, torch = table.room, client.stable_id("torch")
    room.put_entity(torch, name="Torch", x=1, y=2, owners=[VIEWERS["Archer"]])
    room.update_entity(torch, sight=0, data=[1])
    assert room.entity(torch).items() >= {"name": "Torch", "sight": 0, "data": [1]}.items()
    room.delete_entity(torch)
    room.put_walls([{"a": (0, 0), "b": (5, 5)}])
    room.update_wall(0, door="locked")
    seq = room.update(name="Vault", fog=False)
    document, current_to = room.get_with_seq()
    assert seq == current_to == room.latest_seq() == 7
    assert (document["name"], len(document["entities"])) == ("Vault", 5)
    assert [wall["door"] for wall in room.scene()["walls"]] == ["locked"]


def test_a_player_works_a_door(table):
    table.room.update_entity(RANGER, x=at(7, 9)[0], y=at(7, 9)[1])
    room = client.Api(table.server.url, table.token("Archer")).room(table.id)
    assert room.update_wall(1, door="open") is None
    assert room.scene()["walls"][1]["door"] == "open"


def test_pictures_export_and_import(table, tmp_path):
    table.room.put_picture(PNG)
    copy, path = table.api.room(table.id + "-copy"), tmp_path / "room.json"
    path.write_text(json.dumps(table.room.export()))
    assert copy.import_map(path)["imported"]
    assert (copy.get(), copy.picture()) == (table.room.get(), PNG)
    copy.delete_picture()
    assert copy.scene()["picture"] is None
    assert copy.import_map(json.dumps(uvtt()).encode())["left_out"]


def test_a_file_past_the_limit_is_refused_unsent(table, tmp_path):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(client.TooLarge):
        table.room.import_map(tmp_path / "huge")


def test_viewers(table):
    invitation = table.room.invite("Archer", viewer=VIEWERS["Archer"], ttl=60)
    assert str(GHOUL) not in {seen["id"] for seen in table.room.view(invitation["id"])}
    table.room.revoke(invitation["id"])
    assert [(v["name"], v["revoked"]) for v in table.room.viewers()] == [("Archer", True)]
    with pytest.raises(client.Forbidden):
        client.Api(table.server.url, invitation["token"]).room(table.id).scene()


def test_undo_checkout_and_paging(table):
    first = table.room.update_entity(CHEST, x=1)
    table.room.update_entity(CART, x=2)
    table.room.undo()
    table.room.undo(first)
    assert (table.stored(CHEST), table.stored(CART)) == (at(3, 3), at(4, 3))
    table.room.checkout(first)
    assert table.stored(CHEST)[0] == 1
    assert [event["seq"] for event in table.room.timeline(1, page_size=2)] == [2, 3, 4, 5, 6]


def test_the_server_and_its_rooms(table):
    other = Table(table.server)
    table.room.archive()
    listed = {room["id"]: room["archived"] for room in table.api.rooms(page_size=1)}
    assert (listed[table.id], listed[other.id]) == (True, False)
    assert [event["kind"] for event in table.room.follow()] == ["created", "archived"]
    assert list(table.room.follow(2)) == []
    other.room.delete()
    assert other.id not in {room["id"] for room in table.api.rooms()}
    assert table.api.healthy() and table.api.ready() and "# TYPE" in table.api.metrics()


def test_errors_are_typed_and_name_the_field(table):
    with pytest.raises(client.Invalid) as invalid:
        table.room.update_entity(GHOUL, hiden=True)
    assert (invalid.value.field, invalid.value.cause) == ("hiden", "unknown key")
    with pytest.raises(client.NotFound):
        table.api.room("nowhere").get()
    with pytest.raises(client.Conflict):
        table.room.approve(GHOUL, 0, 0)
    with pytest.raises(client.Invalid):
        table.room.entity("../walls")
    with pytest.raises(client.Invalid):
        table.api.room("../other")
    with pytest.raises(client.Invalid):
        client.Api("localhost:8750", "a.b.c")
    with pytest.raises(client.Unauthenticated) as bad:
        client.Api(table.server.url, "private\nwords").room(table.id).get()
    assert "private" not in str(bad.value)


async def test_a_change_whose_answer_is_lost_is_unknown_when_retries_are_off(table, relay):
    room = client.Api(relay.url, table.token("GM"), retry_seconds=0).room(table.id)
    relay.lose_answers = True
    call = asyncio.create_task(asyncio.to_thread(room.update_entity, CHEST, x=1))
    await eventually(table.moves)
    relay.cut()
    with pytest.raises(client.OutcomeUnknown):
        await call
    assert relay.requests.count(b"PATCH ") == 1


def test_following_rides_out_a_restart(server):
    table = Table(server)
    events = table.room.follow()
    assert next(events)["kind"] == "created"
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(next, events)
        server.kill()
        assert not table.api.healthy()
        with pytest.raises(client.Unreachable):
            client.Api(server.url, server.token("admin")).room(table.id).update(paused=True)
        server.start()
        table.room.update(fog=False)
        assert pending.result()["changes"] == {"fog": False}


async def test_following_settles_reviews(table):
    stop = threading.Event()
    after = table.room.update(review=True)
    events = table.room.follow(after, review=lambda move: move["x"] < 4096, stop=stop, wait=0.1)
    followed = asyncio.create_task(asyncio.to_thread(list, events))
    try:
        async with table.seat("Archer") as room:
            with pytest.raises(client.Vetoed):
                await drop(room, RANGER, at(6, 6))
            assert (await drop(room, RANGER, at(2, 2))).saved == at(2, 2)
    finally:
        stop.set()
    await followed
    assert table.moves() == [at(2, 2)]
