"""The server runs out of open files."""

import asyncio
import itertools
import os
import resource
from functools import partial

import httpx
import pytest

from descent_lease.core import limits
from tests.faults.raw import RawSockets
from tests.support.server import ServerProcess
from tests.support.table import ANA, BEN, GM, HERO, SQUIRE, Table, document


async def test_rooms_go_on_committing_with_no_file_to_spare(own_table):
    table, pid = own_table, own_table.server.process.pid
    ids = [f"00000000-0000-4000-8000-{n:012}" for n in range(limits.CHECKPOINT_EVENTS // 4)]
    crowd = [{"id": id, "x": 0, "y": 0, "data": "x" * 500} for id in ids]
    await table.create(entities=document()["entities"] + crowd)
    gm = await table.join(GM)
    await table.do("GET", "/leases")
    used = set(map(int, os.listdir(f"/proc/{pid}/fd")))
    before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    first_free = next(number for number in itertools.count() if number not in used)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (first_free, before[1]))

    # These use the socket that is open already.
    await table.do("PATCH", "", {"name": "Still open"})
    assert len((await table.do("GET"))["entities"]) > len(ids)
    assert (await table.call("PUT", "", document())).status_code == 503
    with pytest.raises(httpx.TransportError):
        await asyncio.to_thread(httpx.get, f"{table.server.url}/healthz", timeout=2)
    for x in range(1, 6):  # past a checkpoint
        for start in range(0, len(ids), 50):
            answers = await asyncio.gather(*(gm.drop(id, (x, 0)) for id in ids[start : start + 50]))
            assert all(answer.finalised for answer in answers)
            gm.forget()

    resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
    assert (await (await table.join(ANA)).drop(HERO, (1, 1))).finalised
    assert await table.stored(ids[-1]) == (5, 0)
    await table.create()
    assert "Traceback" not in table.server.log()


@pytest.mark.parametrize(
    "sent",
    [b"", b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n", RawSockets.UPGRADE],
    ids=["silent", "kept alive", "refused handshake"],
)
async def test_unauthenticated_sockets_cannot_use_up_the_files(tmp_path, sent):
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (200, 200))
    with ServerProcess(tmp_path / "data", preexec_fn=few_files) as server:
        async with Table(server) as table, RawSockets(server) as raw:
            ana = await (await table.create()).join(ANA)
            poll = await raw.request(table, "GET", "/events?after=1&wait=50")
            await table.do("GET")
            for _ in range(300):
                await raw.open(sent)
            assert (await (await table.join(BEN)).drop(SQUIRE, (1, 1))).finalised
            assert (await ana.drop(HERO, (1, 1))).finalised
            assert await poll.status() == 200
    assert len(server.log().splitlines()) == 2  # It started, and it made the room.
