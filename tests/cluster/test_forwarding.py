"""API calls at a node that does not serve the room. test_behaviour.py covers each route."""

import asyncio

import pytest

from tests.cluster.nodes import Through, metric, until
from tests.support.pictures import png
from tests.support.table import ANA, HERO, Table, document


@pytest.fixture
async def tables(pair):
    async with pair.table_on("a") as at_owner, Through(pair["b"], at_owner) as elsewhere:
        yield at_owner, elsewhere


@pytest.mark.parametrize("path", ["", "/events?after=0&limit=1", "/entities/%20%2e", "/picture"])
async def test_the_answer_is_the_owners(tables, path):
    origin = {"Origin": "https://vtt.example"}
    direct, forwarded = [await table.call("GET", path, headers=origin) for table in tables]
    for answer in (direct, forwarded):
        del answer.headers["date"]
    assert (forwarded.status_code, forwarded.content) == (direct.status_code, direct.content)
    assert sorted(forwarded.headers.multi_items()) == sorted(direct.headers.multi_items())


async def test_large_bodies_stream_both_ways(tables, pair):
    _, table = tables
    picture = png(20 * 1024 * 1024)
    before = metric(pair["b"], "forwarded_calls_total")

    async def pieces():
        yield picture[:1000]
        await until(lambda: metric(pair["b"], "forwarded_calls_total") > before)
        yield picture[1000:]

    await table.do("PUT", "/picture", content=pieces())
    answer = await table.call("GET", "/picture")
    assert answer.content == picture
    again = await table.call("GET", "/picture", headers={"If-None-Match": answer.headers["etag"]})
    assert again.status_code == 304


async def test_a_players_tiles_come_through_another_node(tables):
    at_owner, elsewhere = tables
    await elsewhere.do("PUT", "/picture", content=png(600**2))
    token = at_owner.token(ANA)
    for path in ("/picture", "/tiles/0/0/0", "/tiles/1/0/0"):
        direct, forwarded = [await table.call("GET", path, token=token) for table in tables]
        assert (forwarded.status_code, forwarded.content) == (200, direct.content)
        assert forwarded.content != (await elsewhere.call("GET", path)).content
        held = {"If-None-Match": direct.headers["etag"]}
        assert (await elsewhere.call("GET", path, token=token, headers=held)).status_code == 304


async def test_a_body_that_is_cut_short_changes_nothing(tables, pair):
    at_owner, table = tables

    async def pieces():
        yield png(200_000)[:100_000]
        raise KeyError

    with pytest.raises(KeyError):
        await table.call("PUT", "/picture", content=pieces())
    assert (await table.call("PATCH", content=bytes(1024 * 1024))).status_code == 413
    assert len(await at_owner.events()) == 1


async def test_many_long_polls_wait_at_once(tables, pair):
    at_owner, table = tables
    before = metric(pair["b"], "forwarded_calls_total")
    polls = asyncio.gather(*(table.do("GET", "/events?after=1&wait=50") for _ in range(60)))
    await until(lambda: metric(pair["b"], "forwarded_calls_total") == before + 60)
    assert (await (await at_owner.join(ANA)).drop(HERO, (1234, 2345))).finalised
    assert [[event["x"] for event in page["events"]] for page in await polls] == [[1234]] * 60


async def test_a_node_that_stops_answers_the_long_polls_that_it_passed_on(cluster):
    cluster.start("a", "b")
    async with cluster.table_on("a") as at_owner, Through(cluster["b"], at_owner) as table:
        poll = asyncio.create_task(table.call("GET", "/events?after=1&wait=50"))
        await until(lambda: metric(cluster["b"], "forwarded_calls_total"))
        assert await asyncio.to_thread(cluster["b"].stop) == 0
        assert (await poll).status_code == 503


async def test_a_call_is_passed_on_at_most_twice(tables):
    at_owner, table = tables
    once, twice = {"Descent-Via": "x"}, {"Descent-Via": "x y"}
    assert (await table.call("PATCH", "", {"name": "1"}, headers=once)).status_code == 200
    answer = await table.call("PATCH", "", {"name": "2"}, headers=twice)
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1")
    assert (await at_owner.do("GET"))["name"] == "1"


async def test_a_link_names_the_node_that_was_asked(tables, pair):
    assert (await tables[1].do("POST", "/viewers"))["link"].startswith(f"{pair['b'].url}/#")


async def test_creations_that_race_on_two_nodes_make_one_room(pair):
    async with Table(pair["a"]) as table, Through(pair["b"], table) as at_b:
        answers = await asyncio.gather(*(t.call("PUT", "", document()) for t in [table, at_b] * 4))
        statuses = [answer.status_code for answer in answers]
        assert statuses.count(201) == 1
        assert all("not made" in answer.text for answer in answers if not answer.is_success)
        assert len(await table.events()) == 1 + statuses.count(200)


async def test_conditions_and_idempotency_keys_pass_through_another_node(pair):
    async with pair.table_on("a") as table, Through(pair["b"], table) as at_b:
        path, stale = f"/entities/{HERO}", {"If-Match": '"9"'}
        assert await at_b.refusal("PATCH", path, {"x": 1}, headers=stale) == (412, "If-Match")
        key, wall = {"Idempotency-Key": "once"}, {"a": [0, 0], "b": [1, 1]}
        first, again = [
            await via.call("POST", "/walls", wall, headers=key) for via in (at_b, table)
        ]
        assert first.json() == again.json()
        assert first.headers["descent-history"] == again.headers["descent-history"]
