"""The processes that read large uploads."""

import asyncio
import contextlib
import os
import signal
import time

import psutil
import pytest

from descent_lease.core.errors import Invalid, Unavailable
from descent_lease.server.http.reader import Reader
from tests.support.table import PATIENCE

WALLS = [{"a": [n, 9000], "b": [n, 9001]} for n in range(10_000)]


@pytest.fixture
async def reader():
    reader = Reader()
    yield reader
    await reader.close()


def readers_of(server):
    """Its other child is the resource tracker of multiprocessing."""
    children = psutil.Process(server.process.pid).children()
    return [child for child in children if child.nice() > os.nice(0)]


async def until_ended(pid):
    async with asyncio.timeout(PATIENCE):
        with contextlib.suppress(psutil.NoSuchProcess):
            while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                await asyncio.sleep(0.01)


def refuse(cause):
    raise Invalid(cause, "field")


def sign_and_hang(folder):
    (folder / str(os.getpid())).touch()
    time.sleep(600)


async def test_only_large_or_heavy_jobs_get_a_process(reader):
    assert await reader.run(os.getpid, size=1) == os.getpid()
    child = await reader.run(os.getpid, size=1, heavy=True)
    assert await reader.run(os.getpid, size=1 << 20) == child != os.getpid()
    with pytest.raises(Invalid, match="field: no good"):
        await reader.run(refuse, "no good", size=1 << 20)


async def test_a_process_ends_after_a_very_large_job_or_a_while_idle(reader, monkeypatch):
    await until_ended(await reader.run(os.getpid, size=1 << 30))
    monkeypatch.setattr("descent_lease.server.http.reader._KEEP_SECONDS", 0.1)
    await until_ended(await reader.run(os.getpid, size=1 << 20))


async def test_a_job_whose_process_dies_is_unavailable_and_the_next_one_runs(reader):
    with pytest.raises(Unavailable, match="memory"):
        await reader.run(signal.raise_signal, signal.SIGKILL, size=1, heavy=True)
    assert await reader.run(divmod, 7, 2, size=1, heavy=True) == (3, 1)


async def test_cancelled_jobs_give_up_their_processes(reader, tmp_path):
    jobs = asyncio.gather(*(reader.run(sign_and_hang, tmp_path, size=1 << 20) for _ in range(2)))
    while len(pids := os.listdir(tmp_path)) < 2:
        await asyncio.sleep(0.01)
    jobs.cancel()
    assert await reader.run(divmod, 7, 2, size=1, heavy=True) == (3, 1)
    with pytest.raises(asyncio.CancelledError):
        await jobs
    for pid in pids:
        await until_ended(int(pid))


async def test_the_reader_of_large_files_is_reused_and_replaced_if_it_dies(own_table):
    server = own_table.server
    await own_table.create(walls=WALLS)
    [reader] = readers_of(server)
    assert (await own_table.call("PUT", "/walls", [*WALLS, {}])).status_code == 422
    assert readers_of(server) == [reader]
    reader.kill()
    await until_ended(reader.pid)
    await own_table.do("PUT", "/walls", WALLS[1:])
    [reader] = readers_of(server)
    assert await asyncio.to_thread(server.stop) == 0
    assert not reader.is_running()
    assert all(line.startswith("{") for line in server.log().splitlines())


async def test_no_child_outlives_a_killed_server(own_table):
    await own_table.create(walls=WALLS)
    children = psutil.Process(own_table.server.process.pid).children()
    assert children
    own_table.server.kill()
    for child in children:
        await until_ended(child.pid)
