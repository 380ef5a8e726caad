"""Three real nodes under drag load. After each test, `Game.audit` checks the whole timeline."""

import asyncio
import signal
from time import monotonic

import pytest

from descent_lease.core import codes
from tests.cluster.nodes import BRIEF_CLAIMS, Through, metric, until
from tests.cluster.players import Game
from tests.support.proxy import Proxy
from tests.support.table import ANA, BEN, CRATE, DOOR, HERO, SQUIRE


@pytest.fixture
async def cable(postgres):
    async with Proxy(postgres.port) as cable:
        yield cable


@pytest.fixture
async def game(cluster, postgres, cable):
    """Node `a` reaches the database through the cable."""
    cluster.add("a", store=cluster.url.replace(f":{postgres.port}/", f":{cable.port}/"))
    await asyncio.to_thread(cluster.start, "a", "b", "c")
    game = Game(cluster)
    yield game
    await asyncio.wait_for(game.end(), 30)
    game.audit()


def owners(game):
    return {game.cluster.owner(room) for room in game.rooms}


async def lose_the_reply_to_a_move(cable, then=None):
    await cable.lose_next_answer(b"COMMIT\0", after=b'"from_x"', then=then).wait()


async def test_an_owner_is_killed(game, cluster):
    """On the real timeouts."""
    await game.begin(homes="bc")
    cluster["a"].kill()
    fault = monotonic()
    await game.goes_on()
    game.report("kill -9", fault, game.players("a"))
    assert owners(game) == {"b", "c"}
    assert metric(cluster["b"], "rooms_lost_total") == metric(cluster["c"], "rooms_lost_total") == 0


@pytest.mark.timeouts(BRIEF_CLAIMS)
async def test_an_owner_is_frozen_and_comes_back(game, cluster):
    await game.begin(homes="bc")
    async with cluster.table_on("a") as table, Through(cluster["b"], table) as at_b:
        ana, ben = await table.join(ANA), await table.join(BEN)
        await ana.hold(HERO, (1234, 2345))
        await ben.hold(SQUIRE)
        poll = asyncio.create_task(at_b.call("GET", "/events?after=1&wait=50"))
        await until(lambda: metric(cluster["b"], "forwarded_calls_total"))
        await game.goes_on()

        cluster["a"].process.send_signal(signal.SIGSTOP)
        fault = monotonic()
        await game.goes_on()
        game.report("SIGSTOP", fault, game.players("a"))
        assert (await poll).status_code == 503

        # Nobody has asked for this room, so only the node's own clock can stop these.
        ana.forget()
        ben.forget()
        await ana.send(codes.RELEASE, HERO)
        await ben.send(codes.RELEASE, SQUIRE)
        await ben.send(codes.REQUEST, CRATE)
        cluster["a"].process.send_signal(signal.SIGCONT)
        for peer in (ana, ben):
            assert (await peer.closed())[0] == 1012
            assert peer.messages == []
        await game.goes_on()
        assert await at_b.events("moved") == []
    assert "a" not in {cluster.owner("a1"), cluster.owner("a2")}


@pytest.mark.timeouts(BRIEF_CLAIMS)
async def test_an_owner_is_cut_off_from_the_database(game, cluster, cable):
    await game.begin(homes="bc")
    async with cluster.table_on("a") as table:
        ana = await table.join(ANA)
        cable.stall()
        fault = monotonic()
        assert (await ana.closed())[0] == 1012
        await game.goes_on()
        game.report("cut from the database", fault, game.players("a"))
        assert owners(game) == {"b", "c"}
        assert (await table.call("GET", "//readyz")).status_code == 503
        assert (await table.call("GET")).status_code == 503
        assert (await (await table.connect(table.token(ANA))).closed())[0] == 1012

        cable.resume()
        await until(lambda: metric(cluster["a"], "heartbeat_age_seconds") < 2)
        assert await table.stored(HERO) == (4000, 2500)
    await game.goes_on()


@pytest.mark.timeouts(BRIEF_CLAIMS)
async def test_the_reply_to_a_commit_is_lost(game, cluster, cable):
    await game.begin(homes="bc")
    for _ in range(3):
        await lose_the_reply_to_a_move(cable)
        await game.goes_on()
    assert cluster["a"].log().count("write failed") == 3
    assert owners(game) == {"a", "b", "c"}
    assert not any(player.refused or player.in_doubt for player in game.players())

    await lose_the_reply_to_a_move(cable, then=cable.stall)
    fault = monotonic()
    await game.goes_on()
    game.report("cut at a COMMIT", fault, game.players("a"))
    assert owners(game) == {"b", "c"}
    cable.resume()
    await until(lambda: metric(cluster["a"], "heartbeat_age_seconds") < 2)
    await game.goes_on()


async def test_the_database_restarts(game, cluster, postgres):
    await game.begin(homes="abc")
    fault = monotonic()
    await asyncio.to_thread(postgres.restart, crash=True)
    back = monotonic()
    await game.goes_on()
    game.report(f"database crashed, and back after {back - fault:.2f} s", fault)

    await asyncio.to_thread(postgres.stop)
    try:
        await until(lambda: all(metric(node, "rooms") == 0 for node in cluster.nodes.values()))
    finally:
        await asyncio.to_thread(postgres.start)
    back = monotonic()
    await game.goes_on()
    game.report("database back after more than the ttl", back)


async def test_a_rolling_restart(game, cluster):
    await game.begin(homes="abc")
    for key, node in cluster.nodes.items():
        moved = [player for player in game.players() if cluster.owner(player.room) == key]
        fault = monotonic()
        assert await asyncio.to_thread(node.stop) == 0
        assert key not in {claim.owner for claim in cluster.ledger.claims()}
        await asyncio.to_thread(cluster.start, key)
        await game.goes_on()
        game.report(f"SIGTERM to {key}", fault, moved)
    assert not any(player.in_doubt for player in game.players())
    assert not any("given up" in node.log() for node in cluster.nodes.values())


@pytest.mark.timeouts(BRIEF_CLAIMS)
async def test_what_a_player_has_learned_of_the_map_moves_with_the_room(cluster):
    await asyncio.to_thread(cluster.start, "a", "b")
    async with cluster.table_on("a") as table, Through(cluster["b"], table) as at_b:
        door, token = f"/walls/{DOOR}", table.token(ANA)
        for state in ("open", "locked"):
            await table.do("PATCH", door, {"door": state})
        assert (await table.refusal("PATCH", door, {"door": "open"}, token=token))[0] == 403
        before = await at_b.do("GET", "/scene", token=token)
        assert before["explored"] != before["in_sight"]
        assert "locked" in [wall["door"] for wall in before["walls"]]
        cluster["a"].kill()
        async with asyncio.timeout(30):
            while not (answer := await at_b.call("GET", "/scene", token=token)).is_success:
                await asyncio.sleep(0.1)
        assert answer.json() == before
