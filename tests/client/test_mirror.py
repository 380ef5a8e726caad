import pytest

from descent_lease import client
from tests.client.table import CART, CHEST, GHOUL, RANGER, VIEWERS, at


async def test_the_mirror_holds_what_the_viewer_sees(table):
    async with table.seat("Archer") as room:
        assert (room.viewer, room.is_gm, room.size) == (VIEWERS["Archer"], False, (16384, 10240))
        assert {str(id) for id in room.entities} == {e["id"] for e in table.room.view(room.viewer)}
        assert GHOUL not in room.entities
        ranger = room.entities[RANGER]
        assert (ranger.name, ranger.owners, ranger.data) == ("Ranger", (room.viewer,), {"hp": 9})
        table.room.update_wall(1, door="open")
        await room.wait_for(lambda: room.scene_version == 2)
        table.room.update(paused=True)
        await room.wait_for(lambda: room.paused)


async def test_changes_are_netted_for_a_slow_reader_and_end_with_the_room(table):
    async with table.seat("Archer") as room:
        changes = room.changes()
        for column in (5, 6):
            table.room.update_entity(CHEST, x=at(column, 3)[0])
            await room.wait_for(lambda c=column: room.entities[CHEST].position == at(c, 3))
        table.room.delete_entity(CART)
        table.room.update(fog=False)
        await room.wait_for(lambda: GHOUL in room.entities)
    seen = {
        change.id: tuple(state and state.position for state in (change.before, change.after))
        async for change in changes
    }
    assert seen == {CHEST: (at(3, 3), at(6, 3)), CART: (at(4, 3), None), GHOUL: (None, at(12, 7))}


async def test_a_wait_ends_on_a_timeout_a_faulty_condition_or_a_closed_room(table):
    async with table.seat("Archer") as room:
        with pytest.raises(TimeoutError):
            await room.wait_for(lambda: False, timeout=0.01)
        table.room.delete_entity(CART)
        with pytest.raises(KeyError):
            await room.wait_for(lambda: room.entities[CART].hidden)
        table.room.revoke(room.viewer)
        with pytest.raises(client.Disconnected) as closed:
            await anext(room.changes())
        assert (closed.value.code, room.connected) == (4403, False)
