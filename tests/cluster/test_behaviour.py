"""The tests of tests/server again, on PostgreSQL, with API calls forwarded by a second node."""

import contextlib
import inspect

import psycopg
import pytest

from tests.cluster.nodes import Cluster, Through
from tests.server import (
    test_access,
    test_api,
    test_dragging,
    test_overrides,
    test_secrecy,
    test_sockets,
)
from tests.support.ports import reserve_port
from tests.support.table import Table

for module in (test_access, test_api, test_dragging, test_overrides, test_secrecy, test_sockets):
    for name, test in inspect.getmembers(module, inspect.iscoroutinefunction):
        if name.startswith("test_"):
            globals()[name] = test


@pytest.fixture(scope="module")
def pair(postgres, tmp_path_factory):
    """These tests follow no redirect, so `a` must be unable to give `b` a room."""
    with postgres.database() as url, Cluster(url, tmp_path_factory.mktemp("pair")) as nodes:
        nodes.add("b", "--internal-url", f"http://127.0.0.1:{reserve_port()}")
        nodes.start("a", "b")
        yield nodes


@pytest.fixture
def shared_server(pair):
    return pair["a"]


@pytest.fixture
async def table(pair, monkeypatch):
    """Its sockets go to the room's node, and its API calls to the other one."""

    @contextlib.contextmanager
    def store_held_up(server):
        with psycopg.connect(pair.url) as connection:
            connection.execute("LOCK events IN EXCLUSIVE MODE")
            yield

    monkeypatch.setattr(test_overrides, "store_held_up", store_held_up)
    async with Table(pair["a"]) as table, Through(pair["b"], table) as elsewhere:
        pair.ledger.pin(table.room, "a")
        table.call = elsewhere.call
        yield await table.create()


@pytest.fixture
def server(cluster):
    return cluster.start("a")[0]


@pytest.fixture
async def own_table(server):
    async with Table(server) as table:
        yield await table.create()
