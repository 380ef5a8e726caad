"""A node's claims: taken on a room's first use, renewed each second, and freed when it closes.

This is all that a node alone on SQLite needs. cluster/placement.py adds the other nodes.
"""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from time import monotonic

import structlog
from prometheus_client.core import CounterMetricFamily, Metric

from descent_lease.core import codes
from descent_lease.core.claims import HEARTBEAT_SECONDS, TTL_SECONDS, Claim
from descent_lease.core.errors import Refused, Unavailable
from descent_lease.server.hosting.host import RoomHost
from descent_lease.store.cluster import Held, Holding, Member, Membership
from descent_lease.store.store import Store, StoredRoom

log = structlog.get_logger()

RESTARTING = "the server is restarting: reconnect"
# After a failed heartbeat: soon enough that a brief outage of the store costs no room.
_RETRY_SECONDS = 0.25


class Elsewhere(Refused):
    """Another node serves the room."""

    def __init__(self, node: Member) -> None:
        super().__init__(f"the room is served by {node.url}")
        self.node = node


class OwnerUnavailable(Unavailable):
    """No node can serve the room while its claim stands."""

    def __init__(self, claim: Claim, why: str = "is not running") -> None:
        held = "pinned to" if claim.state == "pinned" else "claimed by"
        super().__init__(f"the room is {held} node {claim.owner!r}, which {why}")


@dataclass(slots=True)
class HeldClaim:
    host: RoomHost
    epoch: int
    until: float  # by the monotonic clock; once past, it is never extended

    def stands(self) -> bool:
        return monotonic() < self.until


async def each_second(name: str, work: Callable[[], Awaitable[None]]) -> None:
    """Run until cancelled, logging only the start and the end of a run of failures."""
    failing = False
    while True:
        begun = monotonic()
        try:
            await work()
        except Exception as error:
            if not failing:
                unforeseen = not isinstance(error, Unavailable)
                log.warning(f"{name} failed", cause=str(error), exc_info=unforeseen)
            failing = True
            await asyncio.sleep(_RETRY_SECONDS)
        else:
            if failing:
                log.info(f"{name} restored")
            failing = False
            await asyncio.sleep(begun + HEARTBEAT_SECONDS - monotonic())


class Claims:
    # How long a claim is trusted without a heartbeat. Alone, a stall gives no room away.
    trust_seconds = math.inf

    def __init__(self, store: Store, membership: Membership) -> None:
        self.store = store
        self.membership = membership
        self.draining = False
        self.held: dict[str, HeldClaim] = {}
        self._rooms_lost = 0
        self._tasks: list[asyncio.Task[None]] = []
        self._to_free: dict[str, int] = {}
        self._freeing = asyncio.Lock()

    async def start(self) -> None:
        # The lock on the data folder shows that every earlier process has ended.
        await self.membership.succeed_all()
        self._tasks.append(asyncio.create_task(each_second("heartbeat", self._beat_and_sweep)))

    def check_ready(self) -> None:
        """Raise Unavailable unless this node may take rooms."""
        if self.draining:
            raise Unavailable(RESTARTING)

    def check_answering(self) -> None:
        """Raise Unavailable unless this node can take a room, or say where it is."""
        self.check_ready()

    async def take(self, host: RoomHost) -> StoredRoom:
        """Claim the room and load it. Raises NotFound, Elsewhere, or Conflict if it is archived."""
        if holding := await self._claim(host):
            raise OwnerUnavailable(holding.claim)
        return await self._load(host)

    async def give_up(self, host: RoomHost, *, free: bool) -> None:
        """Stop renewing a closed room's claim, and with `free` do not leave it to lapse."""
        held = self.held.get(host.id)
        if held is None or held.host is not host:
            return
        del self.held[host.id]
        if not free:
            return
        self._to_free[host.id] = held.epoch
        # Rooms that close while one statement runs share the next.
        async with self._freeing:
            batch, self._to_free = self._to_free, {}
            if batch:
                with contextlib.suppress(Unavailable):
                    await self.membership.release(batch)

    def begin_drain(self) -> None:
        self.draining = True

    async def leave(self) -> None:
        """Call once every room has closed."""
        await self.store.finish_writes()
        for task in self._tasks:
            task.cancel()
        try:
            await self.membership.leave()
        except Unavailable as error:
            log.warning("claims not freed", lapse_seconds=TTL_SECONDS, cause=error.cause)

    async def close(self) -> None:
        """Call once no request is being answered."""

    def metrics(self) -> Iterator[Metric]:
        meaning = "Rooms closed because their claim was lost"
        yield CounterMetricFamily("descent_lease_rooms_lost", meaning, self._rooms_lost)

    async def _claim(self, host: RoomHost) -> Holding | None:
        """Take the claim, or return who has the room."""
        begun = monotonic()
        taken = await self.membership.claim(host.id)
        if isinstance(taken, Holding):
            return taken
        self.held[host.id] = HeldClaim(host, taken, begun + self.trust_seconds)
        return None

    async def _load(self, host: RoomHost) -> StoredRoom:
        return await self.store.load(host.id, self.held[host.id].epoch)

    async def _beat_and_sweep(self) -> None:
        # In this order, so that after a stall it does not sweep its own claims.
        await self._beat()
        await self.membership.sweep()

    async def _beat(self) -> None:
        until = monotonic() + self.trust_seconds
        claims = dict(self.held)
        lost = await self._renew({room: held.epoch for room, held in claims.items()})
        self._lose((claims.pop(room) for room in lost), "the claim was freed or taken")
        now = monotonic()
        for held in claims.values():
            if now < held.until:
                held.until = until

    async def _renew(self, held: Held) -> set[str]:
        return await self.membership.renew(held) if held else set()

    def _lose(self, claims: Iterable[HeldClaim], cause: str) -> None:
        for held in claims:
            if held.host.refusal is None:
                self._rooms_lost += 1
                log.warning("room given up", room=held.host.id, cause=cause)
                held.host.close(codes.CLOSE_RESTARTING, "the room was given up: reconnect")
