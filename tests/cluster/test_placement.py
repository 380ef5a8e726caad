"""Who serves a room, how others find it, and what `claims` does to a running node."""

import asyncio
import contextlib
import signal
from collections import Counter

import psycopg
import pytest

from descent_lease.client import Room
from descent_lease.core import codes
from tests.cluster.nodes import BRIEF_CLAIMS, Through, metric, until
from tests.support.ports import reserve_port
from tests.support.table import ANA, HERO, Table


async def refusal(table):
    return await (await table.connect(table.token(ANA))).closed()


async def test_the_first_use_claims_and_other_nodes_redirect(pair):
    async with Table(pair["a"]) as table, Through(pair["b"], table) as at_b:
        assert (await refusal(table))[0] == 4404
        await table.create()
        assert pair.claim(table.room) is None
        ana = await table.join(ANA)
        claim = pair.claim(table.room)
        assert (claim.owner, claim.state) == ("a", "active")
        assert await refusal(at_b) == (4307, pair["a"].socket_url(table.room))
        async with (
            Room(pair["b"].url, table.room, table.token(ANA)) as room,
            room.drag(HERO) as drag,
        ):
            await drag.move(1234, 2345)
        await ana.until(lambda: ana.at(HERO) == (1234, 2345))

        await ana.socket.close()
        await until(lambda: pair.claim(table.room).lease_expires_at > claim.lease_expires_at + 5)
        assert pair.claim(table.room).claimed_at == claim.claimed_at
        await until(lambda: pair.claim(table.room) is None)
        assert metric(pair["a"], "rooms") == 0


async def test_new_rooms_spread_even_if_all_come_to_one_node(cluster):
    a, *_ = cluster.start("a", "b", "c")
    async with contextlib.AsyncExitStack() as stack:
        tables = [await (await stack.enter_async_context(Table(a))).create() for _ in range(24)]
        rooms = [Room(a.url, table.room, table.token(ANA), patience=40) for table in tables]
        await asyncio.gather(*map(stack.enter_async_context, rooms))
        owners = Counter(claim.owner for claim in cluster.ledger.claims())
        assert min(owners[key] for key in "abc") >= 4, owners
        assert {key: metric(cluster[key], "rooms") for key in "abc"} == owners


async def test_a_crowd_at_both_nodes_ends_up_in_one_room(pair):
    async with Table(pair["a"]) as table, contextlib.AsyncExitStack() as stack:
        await table.create()
        rooms = [Room(pair[key].url, table.room, table.token(ANA)) for key in "ab" * 8]
        await asyncio.gather(*map(stack.enter_async_context, rooms))
        viewers = (await table.do("GET", "/viewers"))["viewers"]
        assert [viewer["connections"] for viewer in viewers] == [16]


async def test_freeing_a_claim_closes_its_room(pair):
    async with pair.table_on("a") as table, Through(pair["b"], table) as at_b:
        ana, watcher = await table.join(ANA), await table.join(ANA)
        await ana.hold(HERO, (1234, 2345))
        assert pair.ledger.free(table.room)
        await ana.send(codes.RELEASE, HERO)
        assert (await ana.closed())[0] == (await watcher.closed())[0] == 1012
        assert not any(getattr(message, "finalised", False) for message in ana.messages)
        assert await at_b.stored(HERO) == (4000, 2500)

    async with pair.table_on("a") as table:
        idle = await table.join(ANA)
        pair.ledger.free(table.room)
        assert (await idle.closed())[0] == 1012


async def test_a_pinned_room_stays_with_its_node_until_it_is_freed(cluster):
    a, b = cluster.start("a", "b")
    async with cluster.table_on("a") as table, Through(b, table) as at_b:
        ana = await table.join(ANA)
        assert cluster.ledger.pin(table.room, "b")[0].owner == "a"
        await ana.until(lambda: ana.tick > ana.snapshot.transform_tick + 40)
        assert (await ana.drop(HERO, (1234, 2345))).finalised

        assert await asyncio.to_thread(a.stop) == 0
        cause = "the room is pinned to node 'a', which is not running"
        assert await refusal(at_b) == (1012, cause)
        answer = await at_b.call("GET")
        assert (answer.status_code, answer.json()["error"]["cause"]) == (503, cause)

        cluster.start("a")
        assert await at_b.stored(HERO) == (1234, 2345)
        assert cluster.claim(table.room)[1:3] == ("a", "pinned")
        a.kill()
        cluster.ledger.free(table.room)
        assert (await at_b.join(ANA)).at(HERO) == (1234, 2345)


@pytest.mark.timeouts(BRIEF_CLAIMS)
async def test_nobody_is_sent_to_a_dead_node_and_its_claims_are_swept(cluster):
    a, b = cluster.start("a", "b")
    async with cluster.table_on("a") as table, cluster.table_on("a") as unused:
        before = await table.join(ANA)
        a.kill()
        async with Through(b, table) as at_b:
            waiting = await at_b.connect(table.token(ANA))
            answer = asyncio.create_task(at_b.stored(HERO))
            assert (await waiting.take("WorldSnapshot")).transform_tick > before.tick
            assert await answer == (4000, 2500)
        await until(lambda: cluster.claim(unused.room) is None)


async def test_a_drain_frees_a_claim_only_after_the_last_write(cluster):
    a, b = cluster.start("a", "b")
    async with cluster.table_on("a") as table, Through(b, table) as at_b:
        ana = await table.join(ANA)
        await ana.hold(HERO, (1234, 2345))
        with psycopg.connect(cluster.url) as hold_up:
            hold_up.execute("LOCK events")
            release = await ana.send(codes.RELEASE, HERO)
            await until(lambda: cluster.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
            a.process.send_signal(signal.SIGTERM)
            await until(lambda: "stopping" in a.log())
            assert (await table.call("GET", "//readyz")).status_code == 503
            waiting = await at_b.connect(table.token(ANA))
            assert (await waiting.request(HERO)).rejection == codes.NOT_READY
            assert cluster.owner(table.room) == "a"
        assert (await ana.answer(release)).finalised
        assert (await ana.closed())[0] == 1012
        await waiting.until(lambda: waiting.at(HERO) == (1234, 2345))
        assert await asyncio.to_thread(a.process.wait, 30) == 0
        assert cluster.sql("SELECT name FROM nodes") == [('"b"',)]


async def test_two_processes_with_one_name_do_not_share_a_room(cluster):
    cluster.add("twin", name="a")
    a, twin = cluster.start("a", "twin")
    async with cluster.table_on("a") as table, Through(twin, table) as at_twin:
        ana = await table.join(ANA)
        assert await refusal(at_twin) == (4307, a.socket_url(table.room))
        await at_twin.do("PATCH", f"/entities/{HERO}", {"x": 1234})
        await ana.until(lambda: ana.at(HERO) == (1234, 2500))
        assert await asyncio.to_thread(twin.stop) == 0
        assert (await ana.drop(HERO, (2000, 2500))).finalised
        assert cluster.owner(table.room) == "a"
    assert "another node has this name" in a.log() + twin.log()


async def test_a_node_that_others_cannot_reach_is_still_given_to_clients(cluster):
    cluster.add("a", "--internal-url", f"http://127.0.0.1:{reserve_port()}")
    a, b = cluster.start("a", "b")
    async with cluster.table_on("a") as table, Through(b, table) as at_b:
        await table.join(ANA)
        assert await refusal(at_b) == (4307, a.socket_url(table.room))
        answer = await at_b.call("PATCH", "", {"name": "New"})
        assert (answer.status_code, "was not made" in answer.text) == (503, True)
    assert "not at its URL" in b.log()


async def test_a_url_that_leads_to_the_wrong_node_makes_no_loop(cluster):
    (b,) = cluster.start("b")
    cluster.add("a", "--advertise-url", b.url.replace("127.0.0.1", "localhost"))
    cluster.start("a")
    async with cluster.table_on("a") as table, Through(b, table) as at_b:
        await table.join(ANA)
        code, reason = await refusal(at_b)
        assert (code, "leads to another node" in reason) == (1012, True)


def test_a_node_that_clashes_with_a_running_one_is_refused(pair):
    clashes = {
        "same DESCENT_LEASE_SECRET": pair.add("c", secret="another secret, and a long one too"),
        "--advertise-url that leads to it alone": pair.add("d", "--advertise-url", pair["a"].url),
    }
    for advice, node in clashes.items():
        with pytest.raises(RuntimeError, match=f"error: node '[ab]' is running at .* {advice}"):
            node.start()
        assert node.process.returncode == 1
    assert pair.sql("SELECT name FROM nodes ORDER BY name") == [('"a"',), ('"b"',)]
    assert pair.secret not in str(pair.sql("SELECT * FROM nodes"))


async def test_a_node_with_another_secret_that_slipped_in_is_sent_nobody(cluster):
    (a,) = cluster.start("a")
    a.process.send_signal(signal.SIGSTOP)
    outsider = cluster.add("b", secret="another secret, and a long one too").start()
    a.process.send_signal(signal.SIGCONT)
    await until(lambda: metric(a, "nodes_with_another_secret"))
    async with cluster.table_on("b") as table, Through(a, table) as at_a:
        await table.join(ANA)
        assert await refusal(at_a) == (
            1012,
            "the room is claimed by node 'b', which has another secret",
        )
    await until(lambda: "node has another secret" in outsider.log())


async def test_nodes_that_accept_each_others_secrets_work_together(cluster, monkeypatch):
    old, new = "the old secret that is long enough", "the new secret that is long enough"
    for key, signing, accepted in (("a", old, new), ("b", new, old)):
        monkeypatch.setenv("DESCENT_LEASE_OLD_SECRETS", accepted)
        cluster.add(key, secret=signing).start()
    async with cluster.table_on("a") as table, Through(cluster["b"], table) as at_b:
        assert (await at_b.do("PATCH", "", {"fog": False})) == {"seq": 2}
