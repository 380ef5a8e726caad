"""Every HTTP route, through the Python client."""

import asyncio
import contextlib
import itertools
import json
from collections.abc import Callable
from statistics import median
from uuid import uuid4

from bench.features.fixture import Fixture
from bench.features.timing import ROUNDS, timed
from descent_lease.client import Vetoed
from tests.support.pictures import png


def measure(fixture: Fixture) -> dict[str, float]:
    api, room, document, hero = fixture.api, fixture.room, fixture.document, fixture.hero
    ids = [uuid4() for _ in range(ROUNDS)]
    picture = png(2_000_000 * fixture.scale)
    file = json.dumps(document).encode()

    def door(n: int) -> None:
        room.update_wall(fixture.door, door="open" if n % 2 else "closed")

    def hits(n: int, count: int) -> list[dict[str, object]]:
        targets = zip(range(count), itertools.cycle(fixture.scene.entities))
        merges = ((id, {"gm_data": {"hp": n * count + hp}}) for hp, id in targets)
        return [{"op": "update_entity", "id": id, "merge": merge} for id, merge in merges]

    calls: dict[str, Callable[[int], object]] = {
        "`GET /healthz`": lambda _: api.healthy(),
        "`GET /readyz`": lambda _: api.ready(),
        "`GET /metrics`": lambda _: api.metrics(),
        "`GET` the room": lambda _: room.get(),
        "`GET /scene`": lambda _: room.scene(),
        "`GET /export`": lambda _: room.export(),
        "`GET /view`": lambda _: room.view(fixture.player),
        "`GET /leases`": lambda _: room.leases(),
        "`PATCH` the room": lambda n: room.update(name=f"Take {n}"),
        "`PUT /entities/{id}`": lambda n: room.put_entity(ids[n], x=n, y=n),
        "`GET /entities/{id}`": lambda n: room.entity(ids[n]),
        "`PATCH /entities/{id}`": lambda n: room.update_entity(ids[n], x=100 + n),
        "`POST /undo`": lambda _: room.undo(),
        "`DELETE /entities/{id}`": lambda n: room.delete_entity(ids[n]),
        "`POST /changes`: 10": lambda n: room.changes(hits(n, 10)),
        "`POST /changes`: 1,000": lambda n: room.changes(hits(n, 1000)),
        "`PATCH /walls/{index}`: a door": door,
        "`PUT /walls`": lambda n: room.put_walls(document["walls"][n % 2 :]),
        "`POST /viewers`": lambda n: room.invite(f"Guest {n}", viewer=ids[n]),
        "`GET /viewers`": lambda _: room.viewers(),
        "`DELETE /viewers/{id}`": lambda n: room.revoke(ids[n]),
        "`GET /events`: 200 or so": lambda _: room.events(),
        "`PUT /picture`: 2 MB, 20 MB": lambda n: room.put_picture(picture + bytes(n)),
        "`GET /picture`": lambda _: room.picture(),
        "`PUT` to replace the room": lambda n: room.put(document | {"name": f"Take {n}"}),
        "`POST /import`: a room file": lambda _: room.import_map(file),
        "`POST /checkout`": lambda n: room.checkout(1 + n),
        "`PUT` to create a room": lambda n: api.room(f"spare-{n}").put(document),
        "`GET /api/rooms`": lambda _: list(api.rooms()),
        "`POST /archive`": lambda n: api.room(f"spare-{n}").archive(),
        "`DELETE` a room": lambda n: api.room(f"spare-{n}").delete(),
    }
    times = {name: timed(call) for name, call in calls.items()}
    room.update(review=True)
    for name, settle in (
        ("`DELETE /leases/{entity}`", lambda _: room.end_lease(hero.id)),
        ("`POST /leases/{entity}/approve`", lambda y: room.approve(hero.id, hero.x, y)),
    ):
        times[name] = asyncio.run(_time_verdicts(fixture, settle))
    room.update(review=False)
    return times


async def _time_verdicts(fixture: Fixture, settle: Callable[[int], object]) -> float:
    times = []
    async with fixture.client() as client:
        for y in range(100, 100 + ROUNDS):
            async with client.drag(fixture.hero.id, wait_for_review=False) as drag:
                await drag.move(fixture.hero.x, y)
            times.append(timed(lambda _, y=y: settle(y), 1))
            with contextlib.suppress(Vetoed):
                await drag.settled()
    return median(times)
