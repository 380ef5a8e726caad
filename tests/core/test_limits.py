"""The limits that bound what one viewer's messages can cost the room."""

from descent_lease.core import codes, limits
from descent_lease.core.connections import Connection
from descent_lease.core.model import Entity, Lease
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from tests.support import dice
from tests.support.bench_room import BenchRoom, Link

ANA, HERO = dice.PLAYERS[0], dice.ENTITIES[0]


def trail_after(points):
    lease = Lease(Entity(EntitySpec(HERO, 0, 0)), Connection(ANA, "", False, 0.0, print, print), 0)
    for point in points:
        lease.extend_trail(*point)
    numbers = list(lease.trail)
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def test_a_trail_keeps_its_start_and_its_end():
    steps = [(n, 1) for n in range(2 * limits.MAX_TRAIL_POINTS)]
    assert trail_after(steps) == [(0, 0), *steps[: limits.MAX_TRAIL_POINTS - 1], steps[-1]]
    leaps = [(limits.MAX_TRAIL_LENGTH // 2, 0), (0, 0), (0, 1), (0, 2), (0, 3)]
    assert trail_after(leaps) == [(0, 0), *leaps[:2], leaps[-1]]


def test_waiting_messages_are_counted_by_viewer_and_only_while_they_wait():
    room = BenchRoom(Scene(9000, 9000, entities={HERO: EntitySpec(HERO, 1, 1, owners=(ANA,))}))
    first, second = Link(ANA), Link(ANA)
    room.join(first)
    room.join(second)
    for x in (5, 6):
        room.command(first, codes.REQUEST, HERO, bytes(16))
        room.publish(first, [(HERO, x, 5)])
        room.command(first, codes.RELEASE, HERO, bytes(16))
        for _ in range(limits.MAX_WAITING_MESSAGES):
            room.command(first, codes.RENEW, HERO, bytes(16))
        if x == 5:
            room.end_write()
    room.command(second, codes.REQUEST, HERO, bytes(16))
    assert (first.close_code, second.close_code) == (None, codes.CLOSE_OVER_LIMIT)
