"""Churn a server for a long time, and report its memory, files and threads as it goes.

    python -m bench.faults.soak [--minutes 20]

Tables come and go: a room is created, joined, dragged in and edited, its players drop or
leave, and it is later rejoined, archived or deleted. One more room stays open throughout, with
ever new viewers. It exits with 1 if memory in the last quarter is over 5% above the second's.
"""

import argparse
import asyncio
import contextlib
import random
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from time import monotonic
from uuid import uuid4

import psutil

from descent_lease.core import limits
from tests.support.pictures import png
from tests.support.server import ServerProcess
from tests.support.table import ANA, BEN, CRATE, DOOR, GM, HERO, SQUIRE, Table, document

TABLES = 16
SAMPLES = 40
done = Counter()


async def drag(peer, entity):
    await peer.hold(entity)
    for _ in range(4):
        await peer.move(entity, random.randrange(4900), random.randrange(10_000))
        await asyncio.sleep(0.05)
    done["moves"] += (await peer.release(entity)).finalised
    peer.forget()


async def edit(table):
    new = f"/entities/{uuid4()}"
    calls = [
        ("PUT", new, {"x": 1, "y": 1, "data": {"hp": 7}}),
        ("PATCH", f"/walls/{DOOR}", {"door": random.choice(["open", "closed"])}),
        ("DELETE", new),
        ("POST", "/viewers", {}),
        ("GET", random.choice(["", "/scene", "/export", "/viewers", "/leases", "//metrics"])),
        ("GET", "/events?after=1&wait=0.2"),
        ("PATCH", "", {"mistyped": True}),
        ("POST", "/checkout", {"seq": 1}),
    ]
    for call in calls:
        assert (await table.call(*call)).status_code < 500
    await table.do("PUT", "/picture", content=png(100_000, seed=random.random()))
    done["calls"] += len(calls) + 1


async def sit(table):
    ana, ben, gm = [await table.join(viewer) for viewer in (ANA, BEN, GM)]
    await (await table.connect("nonsense")).closed()
    done["joins"] += 4
    for _ in range(3):
        await asyncio.gather(drag(ana, HERO), drag(ben, SQUIRE))
        await asyncio.sleep(random.random())
    await edit(table)
    await ben.request(CRATE)
    ben.socket.transport.abort()
    await ana.socket.close()
    await gm.socket.close()


async def come_and_go(server):
    while True:
        await asyncio.sleep(random.uniform(0, 8))
        async with Table(server) as table:
            await sit(await table.create())
            if random.random() < 0.5:
                await asyncio.sleep(limits.UNLOAD_SECONDS + 4)
                await sit(table)
                done["reloads"] += 1
            await table.call(*random.choice([("DELETE",), ("POST", "/archive"), ("GET",)]))
            done["rooms"] += 1


async def stay_open(server):
    async with Table(server) as table:
        await table.do("PUT", "", document())
        gm = await table.join(GM)
        while True:
            async with Table(server, table.room) as visit:
                await visit.join(str(uuid4()))
                done["joins"] += 1
                await drag(gm, CRATE)


async def watch(server, seconds):
    process, started, memory = psutil.Process(server.process.pid), monotonic(), []
    process.cpu_percent()
    print("minutes  MB     files  threads  CPU %  so far")
    for _ in range(SAMPLES):
        await asyncio.sleep(seconds / SAMPLES)
        memory.append(process.memory_info().rss / 1e6)
        print(
            f"{(monotonic() - started) / 60:<8.1f} {memory[-1]:<6.1f} {process.num_fds():<6}"
            f" {process.num_threads():<8} {process.cpu_percent():<6.1f} {dict(done)}",
            flush=True,
        )
    return memory


async def soak(server, seconds):
    async with asyncio.TaskGroup() as group:
        churn = [group.create_task(come_and_go(server)) for _ in range(TABLES)]
        churn.append(group.create_task(stay_open(server)))
        memory = await watch(server, seconds)
        for task in churn:
            task.cancel()
    return memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    seconds = 60 * parser.parse_args().minutes
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(ServerProcess(folder / "data"))
        memory = asyncio.run(soak(server, seconds))
        faults = server.log().count("Traceback")
    quarter = SAMPLES // 4
    early, late = statistics.mean(memory[quarter : 2 * quarter]), statistics.mean(memory[-quarter:])
    print(f"second quarter {early:.1f} MB, last {late:.1f} MB; {faults} tracebacks logged")
    sys.exit(late > 1.05 * early or faults > 0)


if __name__ == "__main__":
    main()
