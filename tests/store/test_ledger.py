import asyncio
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from descent_lease.core.claims import Claim
from descent_lease.core.errors import Unavailable
from descent_lease.core.state.writes import Outcome
from descent_lease.store import ledger as ledger_module
from descent_lease.store.connect import open_database
from descent_lease.store.ledger import Ledger
from tests.store.helpers import GM, Table, claims_cli, cli, create, move


@pytest.fixture
def ledger(store):
    return Ledger(store.database)


def test_a_claim_is_live_until_exactly_its_expiry(ledger):
    assert ledger.decide("r", "a", 0.2, now=0.1).verdict == "granted"
    assert ledger.decide("r", "b", 5, now=0.299999) == (
        "rejected",
        Claim("r", "a", "active", 0.1, 0.3),
        "held",
    )
    assert ledger.decide("r", "b", 5, now=0.3).verdict == "granted"
    assert ledger.decide("r", "b", 5, now=2).verdict == "extended"
    assert ledger.claims() == [Claim("r", "b", "active", 0.3, 7)]
    assert ledger.decide("r", "b", 5, now=7).verdict == "granted"


def test_a_sweep_has_two_phases(ledger, monkeypatch):
    monkeypatch.setattr(ledger_module, "SWEEP_STEP", 2)
    for room in "abc":
        ledger.decide(room, "north", 5, now=0)
    ledger.pin("p", "north", now=0)
    assert ledger.sweep(1, now=4) == ([], [])
    assert ledger.sweep(1, now=5) == (["a", "b", "c"], [])
    assert ledger.decide("a", "south", 5, now=5.5).verdict == "rejected"
    assert ledger.decide("b", "north", 5, now=5.5).claim.state == "active"
    assert ledger.sweep(1, now=6) == ([], ["a", "c"])
    assert [claim.room for claim in ledger.claims()] == ["b", "p"]


def test_a_pin_keeps_its_owner_and_never_lapses(ledger):
    ledger.decide("r", "a", 5, now=0)
    pinned = Claim("r", "a", "pinned", 0, None)
    assert ledger.pin("r", "b", now=99) == (pinned, False)
    assert ledger.decide("r", "a", 5, now=1e9) == ("extended", pinned, None)
    assert ledger.decide("r", "b", 5, now=1e9).reason == "held"
    assert [ledger.free("r"), ledger.free("r")] == [True, False]


async def test_solved_and_free_rooms(store, ledger):
    for room in ("held", "lapsed", "solved", "unclaimed"):
        await create(store, room)
    for room, ttl in (("held", 9), ("lapsed", 1), ("solved", 9)):
        ledger.decide(room, "a", ttl, now=0)
    await store.archive_room("solved", GM)
    assert ledger.decide("solved", "a", 5, now=1).reason == "solved"
    assert ledger.release_solved() == ["solved"]
    assert ledger.free_rooms(now=1) == ["lapsed", "unclaimed"]


async def test_freeing_fences_the_owner(store, ledger):
    table = await Table.new(store)
    ledger.free("crypt")
    assert await table.send(move(1)) is Outcome.FENCED


@pytest.mark.parametrize("lapsed_claim", [False, True])
def test_one_of_fifty_racers_is_granted(ledger, url, data, lapsed_claim):
    if lapsed_claim:
        ledger.decide("r", "old", 5, now=0)
    start = threading.Barrier(50, timeout=60)

    def race(number):
        with contextlib.closing(open_database(url, data)) as database:
            start.wait()
            return Ledger(database).decide("r", f"node-{number}", 600)

    with ThreadPoolExecutor(50) as threads:
        decisions = list(threads.map(race, range(50)))
    assert sorted(decision.verdict for decision in decisions) == ["granted"] + ["rejected"] * 49
    assert {decision.claim for decision in decisions} == set(ledger.claims())


def test_retries_are_bounded(ledger, monkeypatch):
    monkeypatch.setattr(ledger_module, "ATTEMPTS", 3)
    monkeypatch.setattr(ledger_module, "swap", lambda *_: False)
    with pytest.raises(Unavailable, match="3 attempts"):
        ledger.decide("r", "a", 5)


async def test_the_command_works_beside_a_busy_store(store, url, data):
    def session():
        def claims(line):
            return claims_cli(url, data, *line.split())

        held = {
            "room": "r",
            "owner": "a",
            "state": "active",
            "claimed_at": "2030-01-01T00:00:00+00:00",
            "lease_expires_at": "2030-01-01T00:01:00+00:00",
        }
        granted = claims("decide --room r --owner a --ttl 60 --now 2030-01-01T02:00+02:00")
        assert granted == (0, {"decision": "granted"} | held)
        assert claims("decide --room r --owner b --now 2030-01-01T00:00:59") == (
            2,
            {"decision": "rejected", "room": "r", "reason": "held", "holder": "a"},
        )
        assert claims("list") == (0, [held])
        assert claims("list --free") == (0, ["crypt"])

    table = await Table.new(store)
    commands = asyncio.create_task(asyncio.to_thread(session))
    while not commands.done():
        await table.do(move(table.seq))
        await asyncio.sleep(0.005)
    await commands
    assert (await store.read_room("crypt")).state == table.state


@pytest.mark.parametrize("bad", ["--now=soon", "--ttl=nan", "--room=Crypt", "--owner="])
def test_bad_options_are_not_mistaken_for_a_rejection(data, bad):
    result = cli(None, data, "claims", "decide", "--room=r", "--owner=a", bad)
    assert result.returncode == 1
    assert result.stderr.startswith(f"error: {bad[2:].partition('=')[0]}: ")
