import asyncio
import time

import pytest

from descent_lease.core.errors import Conflict, NotFound
from descent_lease.core.state.writes import Outcome
from descent_lease.store import schema
from descent_lease.store.cluster import Holding, Membership
from descent_lease.store.ledger import Ledger
from tests.store.helpers import GM, Table, create, move

TTL = 600


@pytest.fixture
async def join(store):
    await create(store)

    async def join(name):
        node = Membership(store, name, f"http://{name}.test", "", ttl=TTL, grace=TTL)
        await node.heartbeat({})
        return node

    return join


def age(store, seconds):
    """Do to the ledger what that much silence would."""
    claims, nodes = schema.claims, schema.nodes
    for statement in (
        claims.update().values(lease_expires_at=claims.c.lease_expires_at - seconds),
        nodes.update().values(seen_at=nodes.c.seen_at - seconds),
    ):
        store.database.write(lambda connection, change: connection.execute(change), statement)


async def test_racing_nodes_agree_on_one_owner(store, join):
    nodes = [await join(name) for name in "abcdef"]
    results = await asyncio.gather(*(node.claim("crypt") for node in nodes))
    (owner,) = [n for n, got in zip(nodes, results, strict=True) if not isinstance(got, Holding)]
    assert {got.node.url for got in results if isinstance(got, Holding)} == {owner.url}
    assert (await nodes[0].locate("crypt")).claim.incarnation == owner.incarnation
    assert (await store.read_room("crypt")).epoch == 1


async def test_nothing_is_claimed_for_a_missing_or_archived_room(store, join):
    node = await join("a")
    await store.archive_room("crypt", GM)
    with pytest.raises(NotFound):
        await node.claim("missing")
    with pytest.raises(Conflict):
        await node.claim("crypt")
    assert Ledger(store.database).claims() == []


@pytest.mark.parametrize("second_name", ["a", "b"])
async def test_a_silent_owner_is_replaced_and_fenced(store, join, second_name):
    first, second = await join("a"), await join(second_name)
    table = Table(store, "crypt", await store.load("crypt", await first.claim("crypt")))
    assert (await second.claim("crypt")).node.incarnation == first.incarnation
    age(store, TTL)
    assert await second.locate("crypt") is None
    taken = await second.claim("crypt")
    assert await table.send(move(1)) is Outcome.FENCED
    assert await first.heartbeat({"crypt": table.epoch}) == {"crypt"}
    await first.leave()
    assert await second.heartbeat({"crypt": taken}) == set()


async def test_a_heartbeat_renews_what_is_held_and_reports_the_rest(store, join):
    node, ledger = await join("a"), Ledger(store.database)
    held = {}
    for room in ("archived", "deleted", "forgotten", "freed", "kept", "pinned"):
        await create(store, room)
        held[room] = await node.claim(room)
    del held["forgotten"]
    await store.archive_room("archived", GM)
    await store.delete_room("deleted")
    ledger.free("freed")
    ledger.pin("pinned", "a")
    age(store, TTL)
    assert (await node.sweep()).marked_expiring == ["archived", "forgotten", "kept"]
    age(store, TTL)
    assert await node.heartbeat(held) == {"archived", "deleted", "freed"}
    assert (await node.sweep()).deleted == ["archived", "forgotten"]
    kept, pinned = ledger.claims()
    assert (kept.state, pinned.state, pinned.lease_expires_at) == ("active", "pinned", None)
    assert kept.lease_expires_at == pytest.approx(time.time() + TTL, abs=60)


async def test_a_late_release_leaves_a_newer_load_alone(store, join):
    node = await join("a")
    old, new = await node.claim("crypt"), await node.claim("crypt")
    await node.release({"crypt": old})
    assert await node.locate("crypt") is not None
    await node.release({"crypt": new})
    assert await node.locate("crypt") is None


async def test_a_pinned_room_waits_for_a_process_of_that_name(store, join):
    Ledger(store.database).pin("crypt", "a")
    other = await join("b")
    assert (await other.claim("crypt")).node is None
    first, twin = await join("a"), await join("a")
    assert (await other.claim("crypt")).node.name == "a"
    assert await first.claim("crypt") == 1
    assert isinstance(await twin.claim("crypt"), Holding)
    await first.leave()
    assert await twin.claim("crypt") == 2
    age(store, TTL)
    assert isinstance(await other.claim("crypt"), Holding)
    assert await (await join("a")).claim("crypt") == 3


async def test_nodes_see_the_load_of_those_that_are_running(store, join):
    await join("dead")
    age(store, TTL)
    node, gone = await join("a"), await join("gone")
    await gone.leave()
    await node.heartbeat({}, load=0.5, draining=True)
    assert [(n.name, n.url, n.load, n.draining) for n in await node.nodes()] == [
        ("a", node.url, 0.5, True)
    ]


async def test_a_room_is_assigned_once(store, join):
    first, second = await join("a"), await join("b")
    a, b = await first.nodes()
    assert (await first.assign("crypt", b)).node.name == "b"
    epoch = await second.claim("crypt")
    for node in (a, b):
        assert (await first.assign("crypt", node)).claim.incarnation == second.incarnation
    assert await second.renew({"crypt": epoch}) == set()
