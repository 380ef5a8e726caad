"""Tiny loads on a real server. To make a check fire, the room or the wire is tampered with."""

import time
from dataclasses import replace

import pytest

from descent_lease.client import RoomApi, Unauthenticated
from descent_lease.core.state.room import room_of
from descent_lease.load.dialect import LeaseDialect
from descent_lease.load.loads import LOADS, Settings
from descent_lease.load.plan import make_plan
from descent_lease.load.result import Faults
from descent_lease.load.run import measure
from descent_lease.load.target import launch, serve_command

BRIEF = Settings(seconds=1.2, warmup=0.1)
TABLES = LOADS["tables"]._replace(rooms=2, drag_ticks=6)
CRYPT = LOADS["crypt"]._replace(rooms=4, drag_ticks=6)
CONTENTION = LOADS["contention"]._replace(viewers=8)


@pytest.fixture(scope="module")
def target():
    with launch(serve_command, LeaseDialect(), pin=False) as target:
        yield target


def run(load, target, settings=BRIEF, **options):
    return measure(make_plan(load, settings), target, **options)


def test_tables_are_measured_and_pass_every_check(target):
    result = run(TABLES._replace(drag_ticks=24), target, Settings(seconds=2, warmup=0.1))
    assert result.faults == Faults()
    assert result.connections == 12
    for latency in (result.grant_ms, result.commit_ms, result.observer_ms, result.tick_lag_ms):
        assert 0 <= latency.p50 <= latency.p99 <= latency.p999 <= latency.max
    # Each position goes to at most the room's six viewers.
    assert 0 < result.rows_per_second < 2 * 2 * 20 * 6 * 1.5
    assert result.bytes_in_per_second > result.bytes_out_per_second > 0
    assert result.memory_bytes > 0
    assert result.late_ticks is not None


@pytest.mark.parametrize("density", [1, 10])
def test_a_crypt_passes_every_check(target, density):
    result = run(CRYPT._replace(density=density), target)
    assert result.faults == Faults()
    assert result.observer_ms.count > 0


def test_players_fetch_their_maps_after_their_drops(target):
    result = run(LOADS["explore"]._replace(rooms=2, drag_ticks=6), target)
    assert result.faults == Faults()
    assert result.map_ms.count > 0


def test_a_contested_entity_is_never_granted_twice(target):
    result = run(CONTENTION, target)
    assert result.faults == Faults()
    assert result.grant_ms.count > result.commit_ms.count > 0


def test_idle_connections_send_nothing(target):
    result = run(LOADS["idle"]._replace(rooms=2, viewers=4), target)
    assert (result.faults, result.grant_ms, result.bytes_out_per_second) == (Faults(), None, 0)


def test_a_storm_times_every_rejoin(target):
    result = run(LOADS["storm"]._replace(rooms=3), target)
    assert (result.faults, result.join_ms.count) == (Faults(), 15)


def test_a_double_grant_is_caught(target):
    class Generous(LeaseDialect):
        def answer(self, message):
            answer = super().answer(message)
            return answer and answer._replace(granted=not answer.finalised)

    result = run(CONTENTION._replace(drag_ticks=16), target._replace(dialect=Generous()))
    assert result.faults.double_grants > 0


def test_a_move_missing_from_the_timeline_is_caught(target, monkeypatch):
    whole = RoomApi.timeline
    monkeypatch.setattr(RoomApi, "timeline", lambda room: list(whole(room))[:-1])
    assert run(TABLES, target).faults == Faults(lost_moves=TABLES.rooms)


def exposing_canaries(scene):
    entities = {id: spec._replace(hidden=False) for id, spec in scene.entities.items()}
    return replace(scene, entities=entities)


@pytest.mark.parametrize(
    ("load", "spoil"),
    [
        pytest.param(TABLES, exposing_canaries, id="hidden"),
        pytest.param(TABLES, lambda scene: replace(scene, fog=False), id="behind a wall"),
        pytest.param(CRYPT, lambda scene: replace(scene, dark=False), id="unlit"),
    ],
)
def test_a_leak_is_caught(target, monkeypatch, load, spoil):
    monkeypatch.setattr("descent_lease.load.run.room_of", lambda scene: room_of(spoil(scene)))
    faults = run(load, target).faults
    assert faults.leaks > 0
    assert faults == Faults(leaks=faults.leaks)


def test_a_stalled_server_shows_in_every_request_sent_meanwhile(target):
    def stall(stage, done):
        if stage == "measuring":
            target.process.suspend()
        else:
            target.process.resume()

    # Reading the metrics would wait for the stalled server.
    quiet = LeaseDialect()
    quiet.has_metrics = False
    plan = make_plan(TABLES, BRIEF)
    result = measure(plan, target._replace(dialect=quiet), stall)
    assert result.grant_ms.count > TABLES.rooms * TABLES.dragging
    assert result.grant_ms.p50 > 100


def test_the_generator_admits_its_own_stall(target):
    result = run(TABLES, target, progress=lambda stage, _: time.sleep(0.3 * (stage == "measuring")))
    assert result.generator_limited
    assert "the generator was the bottleneck" in result.warnings[0]


def test_a_running_server_is_measured_by_its_metrics_and_left_as_it_was(target):
    def rooms():
        with target.api() as api:
            return list(api.rooms())

    before = rooms()
    result = run(TABLES, target._replace(process=None))
    assert result.faults == Faults()
    assert result.memory_bytes == pytest.approx(target.process.memory_info().rss, rel=0.2)
    assert rooms() == before


def test_the_wrong_secret_is_named(target):
    with pytest.raises(Unauthenticated, match="another secret"):
        run(TABLES, target._replace(secret="not the server's secret, but as long as one"))
