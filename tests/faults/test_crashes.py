"""The process dies, or one room's code does."""

import pytest

from descent_lease.core import codes
from tests.faults.crashes import crash_rounds
from tests.faults.rigged import CURSED_X
from tests.support.table import ANA, BEN, HERO, SQUIRE, Table


async def test_kills_under_load_lose_and_repeat_no_move(server):
    rounds = [totals.copy() async for totals in crash_rounds(server, 3, seed=1, longest=0.3)]
    assert 0 < rounds[0]["answered and stored"] < rounds[-1]["answered and stored"]
    assert "Traceback" not in server.log()


@pytest.mark.parametrize("during", ["command", "plan", "tick"])
async def test_an_exception_closes_one_room_and_it_loads_again(rigged_server, during):
    failures = rigged_server.log().count("room failed")
    async with Table(rigged_server) as cursed, Table(rigged_server) as other:
        ana, bystander = await (await cursed.create()).join(ANA), await cursed.join(BEN)
        neighbour = await (await other.create()).join(BEN)
        assert (await ana.drop(HERO, (1, 1))).finalised
        if during == "command":
            await ana.hold(HERO, (CURSED_X, 1))
            await ana.send(codes.RELEASE, HERO)
        else:
            answer = await cursed.call("PATCH", "", {"name": during})
            assert answer.status_code == (503 if during == "plan" else 200)
        assert await ana.closed() == await bystander.closed()
        assert (await ana.closed())[0] == 1012

        tick = neighbour.tick
        assert (await neighbour.drop(SQUIRE, (2, 2))).finalised
        await neighbour.until(lambda: neighbour.tick > tick)
        again = await cursed.join(ANA)
        assert again.at(HERO) == (1, 1)
        assert again.tick > ana.tick
        assert (await again.drop(HERO, (3, 3))).finalised
    assert rigged_server.log().count("room failed") == failures + 1
