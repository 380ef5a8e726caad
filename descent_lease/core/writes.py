"""A room's one order of writes.

Moves and orders join one queue. Each is checked when it reaches the head, against the room as
every earlier write left it, and is applied and announced only once it is on disk. One write is
in flight at a time, so nothing can change the room between the check and the effect.
"""

from collections import deque
from collections.abc import Callable

from descent_lease.core.codes import BLOCKED, NOT_SAVED
from descent_lease.core.data import Json
from descent_lease.core.errors import Overloaded, Refused, Unavailable
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.limits import CHECKPOINT_EVENTS, MAX_QUEUED_ORDERS
from descent_lease.core.model import Lease
from descent_lease.core.state.events import Event, Write, apply_event
from descent_lease.core.state.scene import Scene
from descent_lease.core.world import World


class Draft:
    """What an order comes to: an event, with the new scene if the event cannot be replayed."""

    def __init__(self, event: Event, scene: Scene | None = None, approved: Lease | None = None):
        self.event = event
        self.scene = scene
        self.approved = approved


class Order:
    """A change from outside. `plan` raises Refused, or returns None if nothing needs storing."""

    def __init__(
        self, plan: Callable[[World], Draft | None], done: Callable[[Refused | None], object]
    ) -> None:
        self.plan = plan
        self.done = done


def move_detail(lease: Lease) -> Json:
    entity = lease.entity
    return {
        "entity": entity.spec.id,
        "from_x": lease.anchor_x,
        "from_y": lease.anchor_y,
        "x": entity.x,
        "y": entity.y,
    }


def _is_walkable(grid: WallGrid, lease: Lease) -> bool:
    if grid.can_walk(lease.anchor_x, lease.anchor_y, lease.entity.x, lease.entity.y):
        return True
    trail = lease.trail
    for at in range(0, len(trail) - 2, 2):
        if not grid.can_walk(trail[at], trail[at + 1], trail[at + 2], trail[at + 3]):
            return False
    return True


class WriteQueue:
    def __init__(
        self,
        world: World,
        seq: int,
        checkpoint_seq: int,
        store: Callable[[Write], object],
        on_news: Callable[[], object],
    ) -> None:
        self.seq = seq
        self._checkpoint_seq = checkpoint_seq
        self._world = world
        self._store = store
        self._on_news = on_news  # after an event is applied or a move goes to review
        self._queue: deque[Lease | Order] = deque()
        self._queued_orders = 0
        # The write in flight, and whose it is.
        self._write: Write | None = None
        self._moves: list[Lease] = []
        self._order: Order | None = None

    def is_idle(self) -> bool:
        return self._write is None and not self._queue

    def add_move(self, lease: Lease) -> None:
        self._queue.append(lease)

    def add_order(self, order: Order) -> None:
        if self._queued_orders >= MAX_QUEUED_ORDERS:
            order.done(Overloaded(f"{MAX_QUEUED_ORDERS} changes are already waiting in this room"))
            return
        self._queued_orders += 1
        self._queue.append(order)

    def step(self) -> bool:
        """Deal with the head of the queue; return False if that has to wait, or there is none."""
        if self._write is not None or not self._queue:
            return False
        head = self._queue[0]
        if isinstance(head, Order):
            self._queue.popleft()
            self._queued_orders -= 1
            self._begin_order(head)
        else:
            self._begin_moves()
        return True

    def _begin_order(self, order: Order) -> None:
        self._order = order
        try:
            draft = order.plan(self._world)
        except Refused as refusal:
            self._end_order(refusal)
            return
        if draft is None:
            self._end_order(None)
            return
        if draft.approved is not None:
            self._world.leases.pin(draft.approved, None)
            self._moves = [draft.approved]
        self._begin_write([draft.event], draft.scene)

    def _begin_moves(self) -> None:
        """Moves do not affect each other, so a run of them, such as a selection, is one write."""
        world = self._world
        events: list[Event] = []
        while self._queue:
            lease = self._queue[0]
            if not isinstance(lease, Lease):
                break
            self._queue.popleft()
            if lease.entity.lease is not lease:
                continue  # an order ahead of it ended it
            if not lease.connection.gm and not _is_walkable(world.gate.grid, lease):
                world.leases.reject_move(lease, BLOCKED)
            elif not lease.connection.gm and world.scene.review:
                world.leases.hold_for_review(lease)
                self._on_news()
            else:
                self._moves.append(lease)
                events.append(Event("moved", lease.connection.viewer, move_detail(lease)))
        if events:
            self._begin_write(events, None)

    def _begin_write(self, events: list[Event], checkpoint: Scene | None) -> None:
        scene = self._world.scene
        interval = max(CHECKPOINT_EVENTS, len(scene.walls) + len(scene.entities))
        if checkpoint is None and self.seq - self._checkpoint_seq >= interval:
            checkpoint = scene.copy()
            for event in events:
                apply_event(checkpoint, event.kind, event.detail)
        self._write = Write(self.seq + 1, events, checkpoint)
        self._store(self._write)

    def stored(self) -> None:
        write = self._write
        assert write is not None
        self._write = None
        self.seq += len(write.events)
        if write.checkpoint is not None:
            self._checkpoint_seq = self.seq
        for lease in self._moves:
            self._world.leases.finish(lease)
        self._moves = []
        for event in write.events:
            self._world.apply(event, write.checkpoint)
        self._end_order(None)
        self._on_news()

    def not_stored(self) -> None:
        self._write = None
        for lease in self._moves:
            if self._order is None:
                self._world.leases.reject_move(lease, NOT_SAVED)
            else:  # the GM can approve it again
                self._world.leases.hold_for_review(lease)
        self._moves = []
        self._end_order(Unavailable("the store failed; the change was not kept"))

    def abandon(self) -> None:
        """The room is closing with work outstanding."""
        self._end_order(Unavailable("the room closed; the change may or may not have been kept"))
        while self._queue:
            waiting = self._queue.popleft()
            if isinstance(waiting, Order):
                waiting.done(Unavailable("the room closed; the change was not made"))

    def _end_order(self, refusal: Refused | None) -> None:
        order = self._order
        if order is not None:
            self._order = None
            order.done(refusal)
