"""PostgreSQL's own failures, with a relay on loopback to cut the link at a chosen moment."""

import asyncio
import sys

import psycopg
import pytest

from descent_lease.core.errors import Refused, Unavailable
from descent_lease.core.state.writes import Outcome
from descent_lease.store import batch, rooms
from descent_lease.store import postgres as backend
from descent_lease.store.connect import open_database
from tests.store.helpers import Table, move, open_room
from tests.support.postgres import PASSWORD
from tests.support.proxy import Proxy

COMMIT = b"COMMIT\0"


@pytest.fixture
def url(postgres_url):
    return postgres_url


@pytest.fixture
async def relayed(postgres, url, data, open_store):
    async with Proxy(postgres.port) as relay:
        through = url.replace(f":{postgres.port}/", f":{relay.port}/")
        yield relay, await Table.new(await asyncio.to_thread(open_store, through, data))


@pytest.mark.parametrize(
    ("fault", "outcome", "seq"),
    [
        ("lose reply", Outcome.STORED, 2),
        ("lose request", Outcome.NOT_STORED, 1),
        ("lose reply and stay down", Outcome.UNKNOWN, 2),
    ],
)
async def test_a_lost_commit_is_reported_truly(relayed, store, monkeypatch, fault, outcome, seq):
    monkeypatch.setattr(batch, "LEARN_SECONDS", 0.3)
    relay, table = relayed
    lose = relay.lose_next_request if fault == "lose request" else relay.lose_next_answer
    lose(COMMIT, then=lambda: setattr(relay, "down", "stay down" in fault))
    assert await table.send(move(1)) is outcome
    assert (await open_room(store, "crypt")).state.seq == seq


async def test_other_changes_say_when_they_may_have_been_kept(relayed):
    relay, table = relayed
    relay.lose_next_answer(COMMIT)
    with pytest.raises(Unavailable, match="may or may not have been kept"):
        await table.store.delete_room("crypt")


async def test_a_silent_link_fails_calls_and_then_heals(relayed, monkeypatch):
    relay, table = relayed
    with monkeypatch.context() as patch:
        patch.setattr(backend, "SILENCE_SECONDS", 0.3)
        relay.lose_requests = relay.lose_answers = relay.down = True
        assert await table.send(move(1)) is Outcome.NOT_STORED
        with pytest.raises(Unavailable):
            await table.store.ping()
    relay.lose_requests = relay.lose_answers = relay.down = False
    await table.do(move(2))


async def test_a_restart_of_the_database_loses_nothing(postgres, store):
    table = await Table.new(store)
    await asyncio.gather(*(store.archive_room("no", "") for _ in range(6)), return_exceptions=True)
    await table.do(move(1))
    postgres.restart(crash=True)
    await table.do(move(2))
    assert (await store.read_room("crypt")).state == table.state
    postgres.stop()
    try:
        assert await table.send(move(3)) is Outcome.NOT_STORED
        with pytest.raises(Unavailable):
            await store.ping()
    finally:
        postgres.start()
    await table.do(move(4))


@pytest.mark.parametrize("mid_statement", [False, True])
async def test_a_frozen_peer_cannot_block_a_takeover(
    url, data, open_store, monkeypatch, mid_statement
):
    monkeypatch.setattr(backend, "IDLE_IN_TRANSACTION_SECONDS", 1)
    monkeypatch.setattr(backend, "LOCK_SECONDS", 1.5)
    store = open_store(url, data)
    table = await Table.new(store)
    with open_store(url, data).database.writer.connect() as frozen:
        rooms.raise_epoch(frozen, "crypt")
        if mid_statement:
            link = frozen.connection.driver_connection.pgconn
            link.enter_pipeline_mode()
            link.send_query_params(b"SELECT 1", [])
            link.send_flush_request()
            link.flush()
        assert (await open_room(store, "crypt")).epoch == table.epoch + 1
        frozen.invalidate()


def test_another_programs_tables_are_left_alone(url, data):
    with psycopg.connect(url) as connection:
        connection.execute("CREATE TABLE rooms (beds int)")
    with pytest.raises(Unavailable, match='"rooms" already exists'):
        open_database(url, data)


def test_no_message_has_the_password(url, data):
    for bad in (
        url.replace(PASSWORD, f"{PASSWORD}-not"),
        url.replace(PASSWORD, f"x@{PASSWORD}"),
        url.replace(PASSWORD, f"x/{PASSWORD}"),
        url.replace(PASSWORD, f"{PASSWORD}%zz"),
        url.replace("postgresql", "mysql"),
        f"{url}_missing",
        f"{url}?colour=red",
    ):
        with pytest.raises(Refused) as refusal:
            open_database(bad, data)
        assert PASSWORD not in str(refusal.value)


def test_a_missing_driver_names_the_extra(url, data, monkeypatch):
    monkeypatch.delitem(sys.modules, backend.__name__)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(Unavailable, match=r"descent-lease\[postgres\]"):
        open_database(url, data)
