import contextlib
import os
import sqlite3
import subprocess
import sys

import pytest

from descent_lease.core.errors import Unavailable
from descent_lease.core.state.writes import Outcome
from descent_lease.store import sqlite
from descent_lease.store.connect import open_database
from descent_lease.store.sqlite import FILE_NAME
from tests.store.helpers import Table, move, open_room


@pytest.fixture
def url():
    return None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda good: b"",
        lambda good: good[:1],
        lambda good: good[: len(good) // 2],
        lambda good: b"x" * len(good),
        lambda good: good[:8192] + b"x" * (len(good) - 8192),
    ],
)
def test_a_damaged_file_is_refused_and_left_alone(data, spoil):
    open_database(None, data).close()
    path = data / FILE_NAME
    path.write_bytes(damaged := spoil(path.read_bytes()))
    with pytest.raises(Unavailable, match=f"{FILE_NAME} is damaged"):
        open_database(None, data)
    assert path.read_bytes() == damaged


def test_what_is_not_a_store_is_not_made_into_one(data):
    data.write_text("a file")
    with pytest.raises(Unavailable, match="cannot use"):
        open_database(None, data)
    data.unlink()
    data.mkdir()
    (data / f"{FILE_NAME}-wal").write_text("moves")
    with pytest.raises(Unavailable, match="missing but its log is there"):
        open_database(None, data)
    with contextlib.closing(sqlite3.connect(data / FILE_NAME)) as other:
        other.execute("CREATE TABLE recipes (name)")
    with pytest.raises(Unavailable, match="not a Descent Lease database"):
        open_database(None, data)


def test_a_start_on_an_existing_database_imports_nothing_it_does_not_need(data):
    open_database(None, data).close()
    program = (
        "import pathlib, sys; from descent_lease.store.store import Store;"
        "Store(None, pathlib.Path(sys.argv[1]));"
        "print({'alembic', 'psycopg', 'sqlalchemy.dialects.postgresql'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, data], text=True) == "set()\n"


async def test_a_full_database_loses_only_the_write_that_did_not_fit(store):
    def allow(pages):
        store.database.write(lambda c: c.exec_driver_sql(f"PRAGMA max_page_count={pages}").all())

    table = await Table.new(store)
    allow(1)
    assert await table.send(*map(move, range(1000))) is Outcome.NOT_STORED
    allow(10**6)
    await table.do(move(1))
    assert (await store.read_room("crypt")).state == table.state


async def test_a_lock_held_by_another_program_refuses_writes_for_a_while(
    data, open_store, monkeypatch
):
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.05)
    table = await Table.new(open_store(None, data))
    with contextlib.closing(sqlite3.connect(data / FILE_NAME)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert await table.send(move(1)) is Outcome.NOT_STORED
        with pytest.raises(Unavailable, match="locked"):
            await open_room(table.store, "crypt")
    await table.do(move(2))


async def test_the_log_does_not_grow_for_ever(data, open_store, monkeypatch):
    monkeypatch.setattr(sqlite, "LOG_BYTES", 64 * 1024)
    table = await Table.new(open_store(None, data))
    for x in range(300):  # 8 kB of log each
        await table.do(move(x))
    assert os.stat(data / f"{FILE_NAME}-wal").st_size < 1024 * 1024
