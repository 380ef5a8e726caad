"""`serve --workers N`."""

import asyncio
import contextlib
import json
import os
import signal

import psutil
import pytest

from descent_lease.client import Room
from tests.cluster.nodes import until
from tests.support.ports import reserve_port
from tests.support.table import ANA, HERO, Table


def started(server):
    """The latest start-up line of each worker, by name."""
    lines = [json.loads(line) for line in server.log().splitlines() if '"serving"' in line]
    return {line["node"]: line for line in lines}


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


# A replacement that starts after the ttl leaves the dead worker's row for a much later sweep.
@pytest.mark.timeouts({"core.claims.TTL_SECONDS": 30})
async def test_workers_share_a_port_and_one_that_dies_is_replaced(cluster):
    server = cluster.add("w", "--workers", 2).start()
    await until(lambda: len(started(server)) == 2)
    workers = started(server)
    assert len({server.url, *(line["advertise_url"] for line in workers.values())}) == 3
    async with contextlib.AsyncExitStack() as stack:
        rooms = {}
        for name in ("w-1", "w-2"):
            table = await (await stack.enter_async_context(Table(server))).create()
            cluster.ledger.pin(table.room, name)
            room = Room(server.url, table.room, table.token(ANA), patience=40)
            rooms[table] = await stack.enter_async_context(room)
        os.kill(workers["w-1"]["pid"], signal.SIGKILL)
        await until(lambda: started(server)["w-1"]["pid"] != workers["w-1"]["pid"])
        for table, room in rooms.items():
            async with room.drag(HERO) as drag:
                await drag.move(1234, 2345)
            assert await table.stored(HERO) == (1234, 2345)
    assert started(server)["w-1"]["advertise_url"] == workers["w-1"]["advertise_url"]
    assert await asyncio.to_thread(server.stop) == 0
    assert all(has_ended(line["pid"]) for line in started(server).values())
    assert cluster.sql("SELECT name FROM nodes") == []


async def test_workers_drain_if_their_supervisor_is_killed(cluster):
    url = f"http://127.0.0.1:{reserve_port()}/w{{worker}}"
    server = cluster.add("w", "--workers", 2, "--advertise-url", url).start()
    await until(lambda: len(started(server)) == 2)
    assert started(server)["w-2"]["advertise_url"] == url.format(worker=2)
    server.kill()
    await until(lambda: all(has_ended(line["pid"]) for line in started(server).values()))
    assert cluster.sql("SELECT name FROM nodes") == []


def test_settings_that_cannot_work_stop_them_all(cluster):
    with pytest.raises(RuntimeError, match="each worker needs its own"):
        cluster.add("v", "--workers", 2, "--advertise-url", "https://vtt.example").start()
    with pytest.raises(RuntimeError, match=r"(?s)does not exist.*a worker could not start"):
        cluster.add("w", "--workers", 2, store=cluster.url + "_absent").start()
