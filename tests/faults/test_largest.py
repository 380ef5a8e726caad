"""A room at its limits works, and one past them is refused."""

from uuid import uuid4

import pytest

from descent_lease.core import codes, limits
from tests.faults.largest import largest_document
from tests.support.table import ANA, DOOR, GHOUL, GM, HERO, Table, document


async def test_the_largest_room_can_be_played_in(shared_server):
    largest = largest_document()
    async with Table(shared_server) as table:
        await table.do("PUT", "", largest)
        ana, gm = await table.join(ANA), await table.join(GM)
        assert len(gm.world) == limits.MAX_ENTITIES
        assert (await ana.drop(HERO, (6000, 2500))).rejection == codes.BLOCKED
        assert GHOUL not in ana.world
        await table.do("GET", "/scene", token=table.token(ANA))
        await table.do("PATCH", f"/walls/{DOOR}", {"door": "open"}, token=table.token(ANA))
        await ana.until(lambda: GHOUL in ana.world)
        assert (await ana.drop(HERO, (6000, 2500))).finalised
        seen = (await table.do("GET", "/scene", token=table.token(ANA)))["walls"]
        assert "open" in [wall["door"] for wall in seen]
        walls = (await table.do("GET", "/scene"))["walls"]
        assert (len(walls), walls[DOOR]["door"]) == (limits.MAX_WALLS, "open")
        one_more = await table.call("PUT", f"/entities/{uuid4()}", {"x": 1, "y": 1})
        assert one_more.status_code == 413
        await table.call("DELETE")


@pytest.mark.parametrize(
    ("key", "item", "most"),
    [
        ("walls", {"a": [0, 0], "b": [1, 1]}, limits.MAX_WALLS),
        ("entities", {"id": HERO, "x": 1, "y": 1}, limits.MAX_ENTITIES),
    ],
)
async def test_a_document_with_one_too_many_is_refused(table, key, item, most):
    answer = await table.call("PUT", "", document(**{key: [item] * (most + 1)}))
    error = answer.json()["error"]
    assert (answer.status_code, error["field"], str(most) in error["cause"]) == (422, key, True)
