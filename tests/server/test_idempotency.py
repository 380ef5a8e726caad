"""A write that is repeated with the same Idempotency-Key happens once."""

import asyncio
from uuid import uuid4

import pytest

from tests.server.test_overrides import store_held_up
from tests.support.table import ANA, BEN, CRATE, DOOR, GM, GOBLIN, HERO, Table, document

KEY = {"Idempotency-Key": "the first"}
WRITES = [
    ("PUT", "", document(name="Again")),
    ("POST", "/import", document()),
    ("PUT", f"/entities/{uuid4()}", {"x": 1, "y": 1}),
    ("DELETE", f"/entities/{GOBLIN}", None),
    ("POST", "/changes", {"changes": [{"op": "add_wall", "wall": {"a": [0, 0], "b": [1, 1]}}]}),
    ("POST", "/walls", {"a": [0, 0], "b": [1, 1]}),
    ("DELETE", "/walls/0", None),
    ("PUT", "/scenes/cellar", {"width": 9, "height": 9}),
    ("POST", "/viewers", {"name": "Ana"}),
    ("DELETE", f"/viewers/{BEN}", None),
    ("POST", "/undo", None),
    ("POST", "/checkout", {"seq": 1}),
    ("PATCH", "", {"paused": False}),
    ("POST", "/archive", None),
]


async def test_every_write_gets_its_first_answer_again_after_a_kill(own_table):
    table, keys = own_table, [{"Idempotency-Key": str(n)} for n in range(len(WRITES))]

    async def send_all():
        answers = []
        for write, key in zip(WRITES, keys, strict=True):
            if write[1] == "/undo":
                await table.do("PATCH", f"/entities/{HERO}", {"x": 1}, headers=KEY)
            answer = await table.call(*write, headers=key)
            assert answer.is_success, (write, answer.text)
            answers.append((answer.status_code, answer.json()))
        return answers, await table.events()

    first = await send_all()
    table.server.kill()
    table.server.start()
    assert await send_all() == first


async def test_a_write_whose_answer_a_kill_cut_off_is_stored_once(own_table):
    table, write = own_table, ("POST", "/walls", {"a": [0, 0], "b": [1, 1]})
    for attempt, delay in enumerate((0, 0.002, 0.01)):
        key = {"Idempotency-Key": str(attempt)}
        sending = asyncio.create_task(table.call(*write, headers=key))
        await asyncio.sleep(delay)
        table.server.kill()
        await asyncio.gather(sending, return_exceptions=True)
        table.server.start()
        assert (await table.do(*write, headers=key))["seq"] == 2 + attempt
    assert len(await table.events("wall_added")) == 3


async def test_a_repeat_that_overtakes_the_first_answer_waits_for_it(table):
    write = ("POST", "/walls", {"a": [0, 0], "b": [1, 1]})
    await table.do("GET")
    with store_held_up(table.server):
        attempts = [asyncio.create_task(table.do(*write, headers=KEY)) for _ in range(5)]
        await asyncio.wait(attempts, timeout=0.2)
    first, *others = await asyncio.gather(*attempts)
    assert (first["seq"], others) == (2, [first] * 4)


async def test_a_write_that_changed_nothing_changes_nothing_later(table):
    await table.do("PATCH", "", {"paused": False}, headers=KEY)
    await table.do("PATCH", "", {"paused": True})
    assert await table.do("PATCH", "", {"paused": False}, headers=KEY) == {"seq": 1}
    assert (await table.do("GET"))["paused"]


async def test_a_repeated_override_spares_the_next_drag(table):
    ana = await table.join(ANA)
    for _ in range(2):
        await ana.hold(CRATE)
        await table.do("DELETE", f"/leases/{CRATE}", headers=KEY)
    assert (await ana.renew(CRATE)).granted


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        (f"/entities/{HERO}", {"x": 2}, {}),
        (f"/entities/{CRATE}", {"x": 1}, {}),
        (f"/entities/{HERO}", {"x": 1}, {"If-Match": "*"}),
    ],
    ids=["body", "path", "condition"],
)
async def test_a_key_cannot_be_used_for_another_request(table, path, body, headers):
    await table.do("PATCH", f"/entities/{HERO}", {"x": 1}, headers=KEY)
    assert await table.refusal("PATCH", path, body, headers=KEY | headers) == (
        422,
        "Idempotency-Key",
    )


async def test_a_key_is_its_callers_own_and_a_refusal_does_not_use_it_up(table):
    def set_door(state, viewer):
        door = f"/walls/{DOOR}"
        return table.call("PATCH", door, {"door": state}, token=table.token(viewer), headers=KEY)

    assert (await set_door("locked", ANA)).status_code == 403
    assert (await set_door("open", ANA)).json() == {}
    assert (await set_door("closed", GM)).json() == {"seq": 3}
    assert (await set_door("open", ANA)).json() == {}
    assert (await table.do("GET"))["walls"][DOOR]["door"] == "closed"


async def test_creating_and_deleting_a_room_are_not_repeated(shared_server):
    deleting = {"Idempotency-Key": "delete"}
    async with Table(shared_server) as table:
        for _ in range(2):
            assert (await table.call("PUT", "", document(), headers=KEY)).status_code == 201
        assert len(await table.events()) == 1
        for _ in range(2):
            assert (await table.call("DELETE", headers=deleting)).status_code == 204
            await table.call("PUT", "", document())
        assert len(await table.events()) == 2
