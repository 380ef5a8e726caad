"""A room's one order of writes.

Drops and changes join one queue. Each is checked when it reaches the head, against the room as
every earlier write left it, and is applied and announced only once it is on disk. One write is
in flight at a time, so the stored state cannot change between the check and the effect.
"""

from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, final

from descent_lease.core import codes
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.data import Json
from descent_lease.core.errors import Overloaded, Refused, Unavailable
from descent_lease.core.ids import key_of
from descent_lease.core.leases.lease import Drop, Lease
from descent_lease.core.leases.rules import State, needs_review
from descent_lease.core.leases.walking import find_paths
from descent_lease.core.limits import CHECKPOINT_EVENTS, MAX_QUEUED_CHANGES
from descent_lease.core.state.apply import apply
from descent_lease.core.state.events import BulkEvent, Event
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.writes import Receipt, RequestKey, Step, Write
from descent_lease.core.world import World


class Change(NamedTuple):
    """A change from outside the room. `done` is given its answer, or why it was refused."""

    actor: str
    plan: Callable[[Transaction], object]
    done: Callable[[Json | Refused], object]
    request: RequestKey | None = None


@final
class WriteQueue:
    def __init__(
        self,
        world: World,
        checkpoint_seq: int,
        store: Callable[[Write], object],
        on_news: Callable[[], object],
    ) -> None:
        self._queue: deque[Drop | Change] = deque()
        self._queued_changes = 0
        # The write in flight holds either some drops, or one change with its transaction.
        self._write: Write | None = None
        self._drops: list[Drop] = []
        self._change: tuple[Change, Transaction] | None = None
        self._checkpoint_seq = checkpoint_seq
        self._world = world
        self._store = store
        self._on_news = on_news

    def is_idle(self) -> bool:
        return self._write is None and not self._queue

    def add_drop(self, drop: Drop) -> None:
        self._queue.append(drop)

    def add_change(self, change: Change) -> None:
        if self._queued_changes >= MAX_QUEUED_CHANGES:
            change.done(
                Overloaded(f"{MAX_QUEUED_CHANGES} changes are already waiting in this room")
            )
            return
        self._queued_changes += 1
        self._queue.append(change)

    def step(self) -> bool:
        """Deal with the head of the queue. Return False if that has to wait, or there is none."""
        if self._write is not None or not self._queue:
            return False
        head = self._queue[0]
        if isinstance(head, Drop):
            self._begin_drops()
        else:
            self._queue.popleft()
            self._queued_changes -= 1
            self._begin_change(head)
        return True

    def write_ended(self, stored: bool) -> None:
        write = self._write
        assert write is not None
        self._write = None
        if stored and write.checkpoint is not None:
            self._checkpoint_seq = write.checkpoint.seq
        if self._change is None:
            self._end_drops(write.steps, stored)
        else:
            self._end_change(stored)
        self._on_news()

    def abandon(self) -> None:
        """Answer the changes that are outstanding when the room closes."""
        if self._change is not None:
            cause = "the room closed; the change may or may not have been kept"
            self._change[0].done(Unavailable(cause))
        while self._queue:
            waiting = self._queue.popleft()
            if not isinstance(waiting, Drop):
                waiting.done(Unavailable("the room closed; the change was not made"))

    # Drops

    def _begin_drops(self) -> None:
        """Drops do not affect each other, so a run of them is one write, with a step for each."""
        world = self._world
        steps: list[Step] = []
        while self._queue:
            drop = self._queue[0]
            if not isinstance(drop, Drop):
                break
            self._queue.popleft()
            first = drop.leases[0]
            if first.state is not State.DROPPED:
                continue  # A change that was ahead of it has revoked it.
            if not find_paths(drop, world.state.scenes[first.scene.id].map_is_secret):
                world.leases.fail(drop, codes.BLOCKED, codes.CAUSE_BLOCKED)
            elif needs_review(first.holder, world.state.settings):
                world.leases.hold_for_review(drop, world.tick)
                self._on_news()
            elif moved := [lease for lease in drop.leases if lease.path[0] != lease.path[-1]]:
                world.leases.begin_saving(drop)
                self._drops.append(drop)
                moves = [lease.moved_along(lease.path, None) for lease in moved]
                steps.append(Step(first.holder.viewer, moves))
            else:  # An unseen wall stopped it where it stood.
                world.leases.finish(drop, codes.CAUSE_SAVED, "")
        if steps:
            self._begin_write(Write(world.state.seq + 1, steps, self._checkpoint_if_due(steps)))

    def _end_drops(self, steps: Sequence[Step], stored: bool) -> None:
        drops, self._drops = self._drops, []
        if stored:
            self._world.apply(_events_of(steps))
        for drop in drops:
            if stored:
                self._world.leases.finish(drop, codes.CAUSE_SAVED, "")
            else:
                self._world.leases.fail(drop, codes.NOT_SAVED, codes.CAUSE_NOT_SAVED)

    # Changes

    def _begin_change(self, change: Change) -> None:
        before = self._world.state
        transaction = Transaction(self._world, change.actor)
        # If the plan has a fault, the room closes, and `abandon` must find someone to answer.
        self._change = change, transaction
        try:
            change.plan(transaction)
        except Refused as refusal:
            self._change = None
            change.done(refusal)
            return
        after, events = transaction.state, transaction.events
        transaction.answer["seq"] = after.seq
        if transaction.approved is not None:
            self._world.leases.begin_saving(transaction.approved)
        if not _needs_storing(transaction):
            # Leases live in memory, so a GM can override one even while the store is failing.
            self._take_effect(transaction)
            if change.request is None:
                self._end_change(True)
                return
        steps = [Step(transaction.actor, events, transaction.undoes)] if events else []
        is_bulk = any(isinstance(event, BulkEvent) for event in events)
        write = Write(
            before.seq + 1,
            steps,
            after if is_bulk else self._checkpoint_if_due(steps),
            transaction.viewers,
            None if change.request is None else Receipt(change.request, transaction.answer),
            None if after.settings.name == before.settings.name else after.settings.name,
        )
        self._begin_write(write)

    def _end_change(self, stored: bool) -> None:
        assert self._change is not None
        change, transaction = self._change
        # What ended a lease stands without its receipt. Any other answer could not be repeated.
        ended_leases = bool(transaction.ended_leases) or transaction.approved is not None
        is_kept = stored or (ended_leases and not _needs_storing(transaction))
        if stored and _needs_storing(transaction):
            self._take_effect(transaction)
        elif not is_kept and transaction.approved is not None:
            self._world.leases.hold_for_review(transaction.approved, self._world.tick)
        self._change = None
        failure = Unavailable("the store failed; the change was not kept")
        change.done(transaction.answer if is_kept else failure)

    def _take_effect(self, transaction: Transaction) -> None:
        world, message = self._world, transaction.message
        world.apply(transaction.events)
        if transaction.approved is not None:
            world.leases.finish(transaction.approved, transaction.approval_cause, message)
        ended: dict[Lease, int] = {}
        for id, cause in transaction.ended_leases.items():
            lease = world.leases.get(key_of(id))
            if lease is not None:
                ended[lease] = cause
        world.leases.revoke(ended, message)
        if transaction.viewers:
            world.update_viewers(transaction.viewers)

    # Writes

    def _checkpoint_if_due(self, steps: list[Step]) -> RoomState | None:
        state = self._world.state
        since = state.seq - self._checkpoint_seq
        if not steps or since < CHECKPOINT_EVENTS:
            return None
        if since < state.count_walls() + state.count_entities():
            return None
        checkpoint = state.copy()
        for event in _events_of(steps):
            apply(checkpoint, event)
        return checkpoint

    def _begin_write(self, write: Write) -> None:
        self._write = write
        self._store(write)


def _events_of(steps: Sequence[Step]) -> list[Event]:
    return [event for step in steps for event in step.events]


def _needs_storing(transaction: Transaction) -> bool:
    return bool(transaction.events or transaction.viewers)
