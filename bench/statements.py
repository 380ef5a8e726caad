"""What each of a node's statements costs PostgreSQL, in a store of 100,000 claimed rooms.

    python -m bench.statements

It starts its own PostgreSQL, as the tests do, with fsync off: the figures are CPU and log volume.
"""

import asyncio
import contextlib
import itertools
import time
from pathlib import Path
from uuid import uuid4

import psutil
import psycopg

from descent_lease.core.state.events import Moved
from descent_lease.core.state.writes import Outcome, Step, Write
from descent_lease.maps import sample
from descent_lease.store.cluster import Membership
from descent_lease.store.store import Store
from tests.support.postgres import Postgres

NODES, ROOMS_A_NODE = 200, 500
ROUNDS = 400
LONG_TTL = 3600

OTHER_NODES = f"""
    INSERT INTO nodes SELECT md5(n::text), to_json('node-' || n), '""', '""', '', 0, false,
        extract(epoch FROM now()) FROM generate_series(1, {NODES - 1}) n;
    INSERT INTO rooms SELECT md5(r::text), 'open', 1, 1, '""', 0, ''
        FROM generate_series(1, {(NODES - 1) * ROOMS_A_NODE}) r;
    INSERT INTO claims SELECT md5(r::text), to_json('node-' || r % {NODES - 1} + 1), 'active', 0,
        extract(epoch FROM now()) + {LONG_TTL}, md5((r % {NODES - 1} + 1)::text)
        FROM generate_series(1, {(NODES - 1) * ROOMS_A_NODE}) r;
"""


class Meter:
    def __init__(self, connection: psycopg.Connection) -> None:
        self._connection = connection
        self._server = psutil.Process(connection.info.backend_pid).parent()

    def _read(self) -> tuple[float, float, float]:
        cpu = sum(self._server.cpu_times()[:4])
        for child in self._server.children():
            with contextlib.suppress(psutil.NoSuchProcess):
                cpu += sum(child.cpu_times()[:2])
        (wal,) = self._connection.execute("SELECT pg_current_wal_insert_lsn() - '0/0'").fetchone()
        return cpu, time.process_time(), float(wal)

    async def show(self, what: str, call, rounds: int) -> None:
        before = self._read()
        for _ in range(rounds):
            await call()
        server, node, wal = ((b - a) / rounds for a, b in zip(before, self._read(), strict=True))
        print(f"| {what} | {server * 1000:.2f} | {node * 1000:.2f} | {wal:,.0f} |", flush=True)


async def measure(url: str, connection: psycopg.Connection) -> None:
    store = Store(url, Path())
    node = Membership(store, "measured", "", "", ttl=LONG_TTL)
    connection.execute(OTHER_NODES)
    rooms = [uuid4().hex for _ in range(ROOMS_A_NODE)]
    for room in rooms:
        await store.create_room(room, sample.GM, sample.dungeon().with_wall_ids())
    connection.execute("VACUUM ANALYZE")
    await node.heartbeat({})
    held, seqs, turns = {}, dict.fromkeys(rooms, 1), itertools.cycle(rooms)

    async def load() -> None:
        room = next(turns)
        await node.locate(room)
        held[room] = await node.claim(room)
        await store.load(room, held[room])

    async def commit(moves: int) -> None:
        outcomes = []
        for room in itertools.islice(turns, moves):
            seqs[room] += 1
            path = [(10240, 10240), (11264, 11264)]
            step = Step(sample.GM, [Moved(str(uuid4()), *path[0], *path[1], path=path)])
            outcomes.append(asyncio.get_running_loop().create_future())
            store.write(room, held[room], Write(seqs[room], [step]), outcomes[-1].set_result)
        assert set(await asyncio.gather(*outcomes)) == {Outcome.STORED}

    meter = Meter(connection)
    print("| work | PostgreSQL CPU, ms | node CPU, ms | WAL, bytes |\n| --- | --- | --- | --- |")
    await meter.show("claim and load a room", load, ROOMS_A_NODE)
    await meter.show(f"heartbeat for {ROOMS_A_NODE} rooms", lambda: node.heartbeat(held), ROUNDS)
    await meter.show(f"list {NODES} nodes", node.nodes, ROUNDS)
    await meter.show("sweep, finding nothing", node.sweep, ROUNDS // 4)
    await meter.show("find a room's node", lambda: node.locate(next(turns)), 4 * ROUNDS)
    await meter.show("commit 1 move", lambda: commit(1), ROUNDS)
    await meter.show("commit 12 moves", lambda: commit(12), ROUNDS)
    print(f"a stored move takes {stored_bytes(connection):.0f} bytes with its index")
    await store.close()


def stored_bytes(connection: psycopg.Connection) -> float:
    query = "SELECT pg_total_relation_size('events')::float8 / count(*) FROM events"
    return connection.execute(query).fetchone()[0]


def main() -> None:
    with (
        Postgres() as server,
        server.database() as url,
        psycopg.connect(url, autocommit=True) as connection,
    ):
        asyncio.run(measure(url, connection))


if __name__ == "__main__":
    main()
