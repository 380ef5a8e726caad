"""The claims of a node that is alone on SQLite."""

import asyncio
import contextlib
import signal
import subprocess
import sys

import pytest

from descent_lease.core.claims import TTL_SECONDS
from descent_lease.core.errors import Invalid
from descent_lease.server.settings import Settings, address_of, socket_url
from descent_lease.store.connect import open_database
from descent_lease.store.ledger import Ledger
from tests.cluster.nodes import BRIEF_CLAIMS, until
from tests.support.server import ServerProcess
from tests.support.table import ANA, HERO, Table


@pytest.fixture
def ledger(server):
    with contextlib.closing(open_database(None, server.data)) as database:
        yield Ledger(database)


@pytest.fixture
async def table(server):
    async with Table(server) as table:
        yield await table.create()


@pytest.mark.timeouts(BRIEF_CLAIMS)
async def test_it_claims_what_it_serves_and_a_stall_loses_nothing(server, ledger, table):
    ana = await table.join(ANA)
    (first,) = ledger.claims()
    assert first[:3] == (table.room, "local", "active")
    assert ledger.decide(table.room, "other", TTL_SECONDS).verdict == "rejected"
    await until(lambda: ledger.claims()[0].lease_expires_at > first.lease_expires_at)

    server.process.send_signal(signal.SIGSTOP)
    await until(ledger.free_rooms)
    server.process.send_signal(signal.SIGCONT)
    assert (await ana.drop(HERO, (1234, 2345))).finalised
    await until(lambda: not ledger.free_rooms())

    ledger.free(table.room)
    assert (await ana.closed())[0] == 1012
    await table.join(ANA)
    assert await asyncio.to_thread(server.stop) == 0
    assert ledger.claims() == []


async def test_after_a_crash_it_waits_for_no_claim_of_its_own(server, ledger, table):
    async with Table(server) as pinned:
        await (await pinned.create()).join(ANA)
        await table.join(ANA)
        ledger.pin(pinned.room, "local")
        server.kill()
        ledger.decide(table.room, "local", 3600)
        server.start()
        await pinned.join(ANA)
        await table.join(ANA)
        server.kill()
        server.options = ["--node", "renamed"]
        server.start()
        assert [claim[:3] for claim in ledger.claims()] == [(pinned.room, "local", "pinned")]
        await table.join(ANA)


async def test_it_respects_a_claim_made_for_another_name(ledger, table):
    ledger.decide(table.room, "other", 3600)
    closure = await (await table.connect(table.token(ANA))).closed()
    assert closure == (1012, "the room is claimed by node 'other', which is not running")
    assert (await table.call("GET")).status_code == 503
    ledger.decide(table.room, "other", 0)
    await until(lambda: ledger.claims() == [])
    await table.join(ANA)


async def test_a_room_can_be_archived_under_a_claim_that_nobody_serves(ledger, table):
    ledger.pin(table.room, "other")
    await table.do("POST", "/archive")
    assert await table.stored(HERO) == (4000, 2500)
    assert ledger.release_solved() == [table.room]


async def test_it_imports_nothing_that_only_a_cluster_needs(tmp_path):
    launcher = [sys.executable, "-X", "importtime", "-m", "descent_lease"]
    with ServerProcess(tmp_path / "data", launcher=launcher) as server:
        async with Table(server) as table:
            await (await (await table.create()).join(ANA)).drop(HERO, (1, 1))
    imported = {line.rpartition("|")[2].strip() for line in server.log().splitlines()}
    assert "descent_lease.server.hosting.claims" in imported
    assert not imported & {"httpx", "psycopg", "descent_lease.server.cluster"}


def test_it_runs_no_workers(tmp_path):
    command = [sys.executable, "-m", "descent_lease", "serve", "--workers=2", "--port=0"]
    result = subprocess.run([*command, f"--data={tmp_path}"], capture_output=True, text=True)
    assert (result.returncode, "need a PostgreSQL --store" in result.stderr) == (1, True)


def advertise(url, tmp_path):
    return address_of(Settings("127.0.0.1", 1, tmp_path, advertise_url=url), 1).url


def test_every_redirect_fits_a_close_reason(tmp_path):
    longest = "https://vtt.example/".ljust(51, "n")
    assert len(socket_url(advertise(longest + "/", tmp_path), "r" * 64)) == 123
    with pytest.raises(Invalid, match=r"advertise-url: .* too long: .* at most 51 bytes"):
        advertise(longest + "n", tmp_path)


@pytest.mark.parametrize(
    "url", ["vtt.example:8750", "ftp://a", "http://", "http://a:x", "http://u:p@a", "http://a/?b"]
)
def test_an_advertised_url_must_be_plain(url, tmp_path):
    with pytest.raises(Invalid, match="advertise-url: give"):
        advertise(url, tmp_path)
