"""Real nodes on one database, and ways to look at what they do."""

import asyncio
import contextlib
import re
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import psycopg

from descent_lease.store.connect import open_database
from descent_lease.store.ledger import Ledger
from tests.support.forked import Forked
from tests.support.server import ServerProcess
from tests.support.table import Table

PATIENCE = 40
# For a test that waits for a claim to lapse. A node that runs may still stall for 2.5 seconds.
BRIEF_CLAIMS = {
    "core.claims.HEARTBEAT_SECONDS": 0.5,
    "core.claims.TTL_SECONDS": 3,
    "core.claims.GRACE_SECONDS": 0.5,
}


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not (result := condition()):
            await asyncio.sleep(0.05)
    return result


def metric(node, name):
    headers = {"Authorization": f"Bearer {node.token('admin')}"}
    text = httpx.get(f"{node.url}/metrics", headers=headers, verify=False).text
    return float(re.search(rf"^descent_lease_{name} (\S+)", text, re.MULTILINE)[1])


class Through(Table):
    """The same room as another table's, reached at a different node."""

    def __init__(self, server, table):
        super().__init__(server, table.room)


class Cluster:
    def __init__(self, url, folder, timeouts=None):
        self.url = url
        self.secret = secrets.token_urlsafe(32)
        self.nodes = {}
        self._folder = folder
        self._timeouts = timeouts
        self._database = open_database(url, folder)
        self.ledger = Ledger(self._database)

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        for node in self.nodes.values():
            if node.process is not None:
                node.kill()
        self._database.close()
        for key, node in self.nodes.items():
            if node.process is not None:
                print(f"--- {key}\n{node.log()}")
                assert "Traceback" not in node.log()

    def __getitem__(self, key):
        return self.nodes[key]

    def add(self, key, *options, name=None, store=None, secret=None):
        """Describe a node. Its sessions carry its key, so that a trigger can tell who wrote."""
        store = f"{store or self.url}?options=-ctest.node%3D{key}"
        self.nodes[key] = ServerProcess(
            self._folder / key,
            *("--store", store, "--node", name or key, *options),
            secret=secret or self.secret,
            timeouts=self._timeouts,
            # A supervisor uses multiprocessing itself, so it must not be one of its children.
            spawn=subprocess.Popen if "--workers" in options else Forked,
        )
        return self.nodes[key]

    def start(self, *keys):
        """Start these together, and return once each has heard of the others."""
        nodes = [self.nodes.get(key) or self.add(key) for key in keys]
        with ThreadPoolExecutor() as threads:
            list(threads.map(ServerProcess.start, nodes))
            threads.submit(asyncio.run, until(self._acquainted)).result()
        return nodes

    def _acquainted(self):
        started = [node for node in self.nodes.values() if node.process is not None]
        running = [node for node in started if node.process.poll() is None]
        return all(metric(node, "peers") >= len(running) - 1 for node in running)

    def sql(self, statement, *values):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    def claim(self, room):
        return next((claim for claim in self.ledger.claims() if claim.room == room), None)

    def owner(self, room):
        claim = self.claim(room)
        return claim and claim.owner

    @contextlib.asynccontextmanager
    async def table_on(self, key, **changes):
        """A new room, loaded on that node."""
        async with Table(self[key]) as table:
            await table.create(**changes)
            assert self.ledger.decide(table.room, key, 5).verdict == "granted"
            await table.do("GET")
            yield table
