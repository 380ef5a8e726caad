"""Where a room is served, among nodes that share a store.

The ledger alone decides, so redirects cannot go in circles: to send a new room to a lighter
node, this one claims it in that node's name. And nobody is sent to a node that is dead or
draining: they wait here until the claim is freed or lapses, and so are served the moment it is.
"""

import asyncio
import contextlib
import math
from collections.abc import Iterator
from time import monotonic

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from descent_lease.core import codes
from descent_lease.core.claims import HEARTBEAT_SECONDS, TTL_SECONDS
from descent_lease.core.errors import Unavailable
from descent_lease.server.cluster.joining import join, secret_check
from descent_lease.server.cluster.peers import Peers, is_fit
from descent_lease.server.hosting.claims import (
    RESTARTING,
    Claims,
    Elsewhere,
    OwnerUnavailable,
    each_second,
)
from descent_lease.server.hosting.host import RoomHost
from descent_lease.store.cluster import Held, Holding, Membership
from descent_lease.store.store import Store, StoredRoom

CUT_OFF = "the node cannot reach the store: reconnect"
# A claim that is not being renewed has lapsed well before this.
_WAIT_SECONDS = TTL_SECONDS + 2 * HEARTBEAT_SECONDS
_FIRST_PAUSE_SECONDS = 0.02
# A drained node stays this long to redirect those who know no other address.
_LINGER_SECONDS = 0.5
# A room counts as 1 towards a node's load, and each of its sockets as this.
_SOCKET_LOAD = 0.1


class ClusterClaims(Claims):
    trust_seconds = TTL_SECONDS

    def __init__(self, store: Store, membership: Membership, secrets: list[str]) -> None:
        super().__init__(store, membership)
        membership.secret_check = secret_check(secrets[0], membership.incarnation)
        self.peers = Peers(membership.incarnation, secrets)
        self.forwarded = 0
        self._secrets = secrets
        self._heard_at = -math.inf  # when the last heartbeat that succeeded began
        self._seeking: set[RoomHost] = set()
        self._claiming = 0
        self._socket_load = 0.0
        self._had_clients = False
        self._referrals = 0

    async def start(self) -> None:
        await join(self.membership, self._secrets)
        await self._beat()
        await self._look_around()
        # Apart, so that a crowd of loads, which delays a sweep, cannot delay a heartbeat.
        self._tasks += (
            asyncio.create_task(each_second("heartbeat", self._beat)),
            asyncio.create_task(each_second("sweep", self._look_around)),
            asyncio.create_task(self._watch_clock()),
        )

    def check_ready(self) -> None:
        super().check_ready()
        self.check_answering()

    def check_answering(self) -> None:
        if monotonic() >= self._heard_at + TTL_SECONDS:
            raise Unavailable(CUT_OFF)

    async def take(self, host: RoomHost) -> StoredRoom:
        self._seeking.add(host)
        try:
            await self._seek(host)
        except Elsewhere:
            self._referrals += 1
            raise
        finally:
            self._seeking.remove(host)
        host.fence = self.held[host.id].stands
        return await self._load(host)

    def begin_drain(self) -> None:
        super().begin_drain()
        self._had_clients = any(held.host.sockets for held in self.held.values())

    async def leave(self) -> None:
        await super().leave()
        if self._had_clients and self.peers.running:
            await asyncio.sleep(_LINGER_SECONDS)

    async def close(self) -> None:
        await self.peers.http.aclose()

    def metrics(self) -> Iterator[Metric]:
        yield from super().metrics()
        peers, age = self.peers, monotonic() - self._heard_at
        fit = sum(is_fit(peer.node) for peer in peers.running.values())
        for name, meaning, value in (
            ("peers", "Other nodes that are keeping up and not draining", fit),
            (
                "nodes_with_another_secret",
                "Nodes that refuse our tokens",
                len(peers.with_another_secret),
            ),
            ("heartbeat_age_seconds", "Time since the last good heartbeat began", age),
            ("load", "Rooms, plus a tenth for each socket", self._own_load()),
        ):
            yield GaugeMetricFamily(f"descent_lease_{name}", meaning, value)
        for name, meaning, value in (
            ("referrals", "Rooms found on, or given to, another node", self._referrals),
            ("forwarded_calls", "API calls passed to another node", self.forwarded),
        ):
            yield CounterMetricFamily(f"descent_lease_{name}", meaning, value)

    async def _seek(self, host: RoomHost) -> None:
        """Return with the claim, or raise."""
        deadline, pause = monotonic() + _WAIT_SECONDS, _FIRST_PAUSE_SECONDS
        while host.refusal is None:
            holding = await self.membership.locate(host.id)
            if holding is None or (self._is_for_us(holding) and not self.draining):
                holding = await self._place(host, spread=holding is None)
                if holding is None:
                    return
            lapses_at = monotonic() + holding.seconds_left
            await self._refer(holding)
            if monotonic() > deadline:
                raise OwnerUnavailable(holding.claim, "does not answer")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(pause, lapses_at - monotonic())):
                    await host.loaded.wait()  # which is set if the host is closed
            pause = min(2 * pause, HEARTBEAT_SECONDS)
        raise Unavailable(RESTARTING)

    def _is_for_us(self, holding: Holding) -> bool:
        """Whether the claim is this process's, or is in its name and no namesake is using it."""
        claim, node = holding.claim, holding.node
        if claim.owner != self.membership.name:
            return False
        in_use = node is not None and node.incarnation == claim.incarnation
        return not in_use or claim.incarnation == self.membership.incarnation

    async def _place(self, host: RoomHost, spread: bool) -> Holding | None:
        """Claim the room for a lighter node, and return its claim, or else for this one."""
        while spread and (peer := self.peers.lighter_than(self._weight())):
            if await peer.probe() == "ready":
                return await self.membership.assign(host.id, peer.node)
        self.check_ready()
        self._claiming += 1
        try:
            return await self._claim(host)
        finally:
            self._claiming -= 1

    async def _refer(self, holding: Holding) -> None:
        """Raise Elsewhere if the holder can serve, or OwnerUnavailable if it never will."""
        claim, node = holding.claim, holding.node
        if node is None:
            if holding.seconds_left > TTL_SECONDS:
                raise OwnerUnavailable(claim)
            return
        if node.url == self.membership.url or not is_fit(node):
            return
        peer = self.peers.get(node)
        if node.incarnation in self.peers.with_another_secret:
            raise OwnerUnavailable(claim, "has another secret")
        answer = await peer.probe()
        if answer == "ready" or (answer == "silent" and peer.outlives_failed_probes()):
            raise Elsewhere(node)
        if answer == "another node" and peer.outlives_failed_probes():
            raise OwnerUnavailable(claim, "advertises a URL that leads to another node")

    def _own_load(self) -> float:
        return len(self.held) + self._claiming + self._socket_load

    def _weight(self) -> float:
        return math.inf if self.draining else self._own_load()

    async def _renew(self, held: Held) -> set[str]:
        begun = monotonic()
        sockets = sum(len(held.host.sockets) for held in self.held.values())
        self._socket_load = sockets * _SOCKET_LOAD
        lost = await self.membership.heartbeat(held, load=self._own_load(), draining=self.draining)
        self._heard_at = begun
        return lost

    async def _look_around(self) -> None:
        nodes = await self.membership.nodes()
        self.peers.update(nodes)
        # A sweep reads every claim, so only the first node that is keeping up makes it.
        first = next(filter(is_fit, nodes), None)
        if first is not None and first.incarnation == self.membership.incarnation:
            await self.membership.sweep()

    async def _watch_clock(self) -> None:
        """Apart from the heartbeat, which may be stuck waiting for the store."""
        while True:
            now = monotonic()
            ended = [held for held in self.held.values() if held.until <= now]
            self._lose(ended, f"no heartbeat succeeded for {TTL_SECONDS:g} seconds")
            if now >= self._heard_at + TTL_SECONDS:
                for host in list(self._seeking):
                    host.close(codes.CLOSE_RESTARTING, CUT_OFF)
            ends = [held.until - now for held in self.held.values() if held.until > now]
            await asyncio.sleep(min([HEARTBEAT_SECONDS, *ends]))
