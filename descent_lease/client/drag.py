"""Taking, moving and dropping one entity or several, as an `async with` block."""

import asyncio
import contextlib
import random
from collections.abc import Iterable, Mapping
from typing import Self
from uuid import UUID

from descent_lease.client import backoff, errors
from descent_lease.client.errors import EndCause
from descent_lease.client.identity import Id, as_uuid
from descent_lease.client.lease import Lease, State, Want
from descent_lease.client.session import Session
from descent_lease.client.world import Point
from descent_lease.core import limits

# Selections that collided try again at different moments, within this many seconds.
_RETRY_SPREAD_SECONDS = 1 / limits.TICK_HZ
# An entity whose holder is not shown is asked for again at least this often.
_LONGEST_POLL_SECONDS = 1


class _Grip:
    """The leases of one block: all are granted, or none is kept."""

    def __init__(
        self,
        session: Session,
        entities: Iterable[Id],
        wait: bool,
        force: bool,
        wait_for_review: bool,
    ) -> None:
        self._session = session
        # In one order for every client, so that of two rivals one usually gets them all.
        self._ids = sorted(set(map(as_uuid, entities)))
        self._wait = wait
        self._force = force
        self._wait_for_review = wait_for_review
        self._leases: dict[UUID, Lease] = {}
        self._open = False
        self._cancelled = False

    async def __aenter__(self) -> Self:
        if self._leases:
            raise RuntimeError("a drag can be entered only once")
        if len(self._ids) > limits.MAX_LEASES:
            raise errors.TooMany(self._ids[limits.MAX_LEASES])
        delays = backoff.delays()
        try:
            while True:
                asked_on = self._session.world.tick
                if not (held := await self._try_to_take()):
                    break
                if any(refusal.holder is None for refusal in held):
                    await self._wait_blindly(min(next(delays), _LONGEST_POLL_SECONDS))
                await self._wait_for_holders([refusal.entity for refusal in held], asked_on)
        except BaseException:
            self._ask_to(Want.CANCEL)
            raise
        self._open, self._cancelled = True, False
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if not self._open:
            return
        if kind is not None and not issubclass(kind, Exception):
            return self._ask_to(Want.CANCEL)  # a cancelled task does not linger
        if kind is not None:
            return await self.cancel()
        if error := self._error():
            await self.cancel()
            raise error
        self._ask_to(Want.DROP)
        try:
            await self._reach(State.ENDED, *([] if self._wait_for_review else [State.IN_REVIEW]))
        except asyncio.CancelledError:
            self._ask_to(Want.CANCEL)
            raise
        for lease in self._leases.values():
            lease.left_for_review = True
        self._raise_error()

    @property
    def in_review(self) -> bool:
        """Whether a dropped move is waiting for the GM."""
        return any(lease.state is State.IN_REVIEW for lease in self._leases.values())

    @property
    def stopped_short(self) -> bool:
        """Whether a ruling or an unseen wall ended the move part of the way. `saved` says where."""
        return any(x.saved not in (None, x.trail.end) for x in self._leases.values())

    @property
    def message(self) -> str:
        """What the GM said with the ruling or override that ended the drag."""
        return next((lease.message for lease in self._leases.values() if lease.message), "")

    async def cancel(self) -> None:
        """Go back to the anchor and let go, or withdraw a move from review."""
        self._ask_to(Want.CANCEL)
        await self._reach(State.ENDED, State.OFFLINE)

    async def settled(self) -> None:
        """Wait for the end of the leases, such as the GM's verdict, and raise if one was lost."""
        leases = self._leases.values()
        await self._session.until(
            lambda: (self._open and self._error()) or all(x.state is State.ENDED for x in leases)
        )
        self._raise_error()

    async def _move(self, targets: Mapping[UUID, tuple[float, float]]) -> None:
        self._raise_error()
        if not self._open:
            raise RuntimeError("this drag is not under way")
        moves = [(self._leases[id], self._session.world.clamp(*to)) for id, to in targets.items()]
        for lease, point in moves:
            lease.move(point)
        await asyncio.sleep(0)  # a tight loop of moves must still hear ticks

    async def _try_to_take(self) -> list[errors.Held]:
        """Take them all, or raise, or return the refusals that are to be waited out."""
        session = self._session
        self._leases = {}
        while any(map(self._is_being_let_go, self._ids)):  # again, as other tasks wake with us
            await session.until(lambda: not any(map(self._is_being_let_go, self._ids)))
        refusals: list[Exception] = [
            errors.Held(id, session.world.viewer) for id in self._ids if self._is_dragged_here(id)
        ]
        if not refusals:
            self._leases = {id: session.request(id, self._force) for id in self._ids}
            leases = self._leases.values()
            await session.until(lambda: all(x.granted or x.state is State.ENDED for x in leases))
            refusals = [x.error for x in leases if x.error and not x.granted]
        if not refusals:
            return []
        await self.cancel()
        held = [refusal for refusal in refusals if isinstance(refusal, errors.Held)]
        if self._wait and len(held) == len(refusals):
            return held
        raise min(refusals, key=lambda refusal: isinstance(refusal, errors.Held))

    async def _wait_blindly(self, seconds: float) -> None:
        """An alias hides who holds an entity, and so when they let go: only asking can tell."""
        may_take = self._session.world.may_take
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._session.until(lambda: not all(map(may_take, self._ids)))

    async def _wait_for_holders(self, held: list[UUID], asked_on: int) -> None:
        """Return when asking again would get another answer, be it a grant or a refusal."""
        session, world = self._session, self._session.world

        def may_ask() -> bool:
            # The mirror may not show the holder until the next tick.
            if world.tick == asked_on or session.outbox is None:
                return False
            if not all(map(world.may_take, self._ids)):
                return True
            return not any(world.held_by_another(id) or self._is_dragged_here(id) for id in held)

        await session.until(may_ask)
        if len(self._ids) > 1:
            await asyncio.sleep(random.uniform(0, _RETRY_SPREAD_SECONDS))

    def _is_dragged_here(self, id: UUID) -> bool:
        lease = self._session.lease_on(id)
        return lease is not None and not lease.can_be_picked_up()

    def _is_being_let_go(self, id: UUID) -> bool:
        lease = self._session.lease_on(id)
        if lease is None or lease.want is Want.HOLD:
            return False
        return lease.state is not State.IN_REVIEW

    def _ask_to(self, want: Want) -> None:
        self._open, self._cancelled = False, want is Want.CANCEL
        leases = list(self._leases.values())
        for lease in leases:
            if want is Want.DROP:
                lease.drop_with(leases)
            else:
                lease.ask_to(want)
        self._session.wake()

    async def _reach(self, *states: State) -> None:
        await self._session.until(lambda: all(x.state in states for x in self._leases.values()))

    def _error(self) -> Exception | None:
        failures = [lease.error for lease in self._leases.values() if lease.error]
        if not self._cancelled:  # but closing the room, or a later drag of the same move, may have
            failures += [
                errors.LeaseLost(lease.entity, "the drag was cancelled")
                for lease in self._leases.values()
                if lease.want is Want.CANCEL and not lease.saved
            ]
        error = min(failures, key=_precedence, default=None)
        moved = [x for x in self._leases.values() if x.saved not in (None, x.trail.anchor)]
        if isinstance(error, errors.LeaseError) and moved and len(self._leases) > 1:
            # A drop is stored whole, so this is what a snapshot showed after some later change.
            return errors.OutcomeUnknown("only part of the selection lies where it was dropped")
        return error

    def _raise_error(self) -> None:
        if error := self._error():
            raise error


def _precedence(error: Exception) -> tuple[bool, bool]:
    """Doubt about one entity must not hide behind certainty, nor a cause behind its effect."""
    is_effect = isinstance(error, errors.LeaseError) and error.end_cause is EndCause.GROUP
    return not isinstance(error, errors.OutcomeUnknown), is_effect


class Drag(_Grip):
    """One entity in hand. Made by `Room.drag`."""

    @property
    def anchor(self) -> Point:
        return self._leases[self._ids[0]].trail.anchor

    @property
    def saved(self) -> Point | None:
        """Where the drop was stored, once it has been."""
        return self._leases[self._ids[0]].saved

    async def move(self, x: float, y: float) -> None:
        """Show the entity there. It never waits for the network, and raises if the lease ended."""
        await self._move({self._ids[0]: (x, y)})


class Selection(_Grip):
    """Several entities in hand. Made by `Room.drag_all`."""

    @property
    def anchors(self) -> dict[UUID, Point]:
        return {id: lease.trail.anchor for id, lease in self._leases.items()}

    @property
    def saved(self) -> dict[UUID, Point]:
        """Where each entity was stored, once all have been. Until then it is empty."""
        saved = {id: lease.saved for id, lease in self._leases.items() if lease.saved}
        return saved if len(saved) == len(self._leases) else {}

    async def move(self, targets: Mapping[UUID, tuple[float, float]]) -> None:
        """Show each of these entities at its own position."""
        await self._move({as_uuid(id): to for id, to in targets.items()})

    async def move_by(self, dx: float, dy: float) -> None:
        """Show every entity this far from its anchor."""
        await self._move({id: (x + dx, y + dy) for id, (x, y) in self.anchors.items()})
