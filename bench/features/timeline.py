"""Loading and checking out a room with 100,000 events."""

import asyncio
from statistics import median

from bench.features.fixture import ROOM, Fixture
from bench.features.sockets import join
from bench.features.timing import timed, timed_async
from descent_lease.core.limits import CHECKPOINT_EVENTS
from descent_lease.core.state.events import Moved
from descent_lease.store.store import Store
from tests.store.helpers import Table, open_room

EVENTS = 100_000
LOADS = 5


async def _fill(fixture: Fixture) -> tuple[int, int]:
    """Store moves as a room does. Return an event and the last, each just short of a checkpoint."""
    store = Store(None, fixture.server.data)
    table = Table(store, ROOM, await open_room(store, ROOM))
    interval = max(CHECKPOINT_EVENTS, table.state.count_walls() + table.state.count_entities())
    moves = [Moved(fixture.hero.id, 0, 0, n % 512, 512) for n in range(interval - 1)]
    ends = []
    while table.seq < EVENTS:
        await table.do(moves[-1], checkpoint=True)
        await table.do(*moves)
        ends.append(table.seq)
    await store.close()
    return ends[len(ends) // 2], ends[-1]


async def measure(fixture: Fixture) -> dict[str, float]:
    server = fixture.server
    await asyncio.to_thread(server.stop)
    middle, last = await _fill(fixture)
    loads = []
    for n in range(LOADS):
        await asyncio.to_thread(server.start)
        # A server's first load of any room also prepares its statements.
        fixture.api.room("warm").put({"width": 1, "height": 1})
        fixture.api.room("warm").get()
        loads.append(await timed_async(lambda _: join(fixture), 1))
        if n < LOADS - 1:
            await asyncio.to_thread(server.stop)
    return {
        "100,000 events: load and join": median(loads),
        "100,000 events: read a page of 1,000": timed(lambda _: fixture.room.events(middle)),
        "100,000 events: checkout": timed(lambda n: fixture.room.checkout((middle, last)[n % 2])),
    }
