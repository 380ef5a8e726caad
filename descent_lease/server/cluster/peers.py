"""The other nodes: which are running, which answer, and which should get a new room."""

import asyncio
import random
from collections import Counter
from time import monotonic
from typing import Literal

import httpx
import structlog

from descent_lease.core.claims import HEARTBEAT_SECONDS
from descent_lease.server.cluster.joining import shares_secret
from descent_lease.store.cluster import Member

log = structlog.get_logger()

# A node that has missed a heartbeat is sent nobody.
FRESH_SECONDS = 2 * HEARTBEAT_SECONDS
_PROBE_SECONDS = 1.0
# A crowd asking for one node shares a probe.
_PROBE_LASTS_SECONDS = 0.1
# How long a node that failed a probe is passed over for new rooms.
_SHUN_SECONDS = 5.0
# A room stays where it was first asked for, unless another node is lighter by this much.
_MARGIN_LOAD, _MARGIN_SHARE = 2.0, 0.05

Answer = Literal["ready", "draining", "silent", "another node"]


def is_fit(node: Member) -> bool:
    return not node.draining and node.silence < FRESH_SECONDS


class Peer:
    def __init__(self, node: Member, http: httpx.AsyncClient) -> None:
        self.node = node
        self.gone = asyncio.Event()  # set when it stops sending heartbeats
        self.shunned_until = 0.0
        self._http = http
        self._probe: asyncio.Task[Answer] | None = None
        self._probe_lasts_until = 0.0
        self._unreached_at: float | None = None  # its last heartbeat before a run of failures
        self._warned = False

    async def probe(self) -> Answer:
        """Ask the node itself, because its last heartbeat may have been its last."""
        if self._probe is None or (self._probe.done() and monotonic() > self._probe_lasts_until):
            self._probe = asyncio.create_task(self._ask())
        return await asyncio.shield(self._probe)

    def outlives_failed_probes(self) -> bool:
        """If so, the fault is in the way there, and clients may well have a better one."""
        if self._unreached_at is None:
            return False
        # One more heartbeat could have slipped in before it died, but not two.
        if self.node.seen_at < self._unreached_at + 1.5 * HEARTBEAT_SECONDS:
            return False
        if not self._warned:
            self._warned = True
            log.error(
                "node runs but is not at its URL", node=self.node.name, url=self.node.internal_url
            )
        return True

    async def _ask(self) -> Answer:
        answer: Answer = "silent"
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                headers = (await self._http.get(f"{self.node.internal_url}/healthz")).headers
        except (httpx.HTTPError, TimeoutError):
            pass
        else:
            if headers.get("descent-node") == self.node.incarnation:
                answer = "draining" if "descent-draining" in headers else "ready"
            elif "descent-node" in headers:
                answer = "another node"
        self._probe_lasts_until = monotonic() + _PROBE_LASTS_SECONDS
        self.shunned_until = 0.0 if answer == "ready" else monotonic() + _SHUN_SECONDS
        if answer in ("ready", "draining"):
            self._unreached_at, self._warned = None, False
        elif self._unreached_at is None:
            self._unreached_at = self.node.seen_at
        return answer


class Peers:
    def __init__(self, incarnation: str, secrets: list[str]) -> None:
        # Heartbeats, not timeouts, say when to stop waiting for a node. Idle connections are
        # dropped well before the other end would, so that no call is sent into a closing one.
        self.http = httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=FRESH_SECONDS),
            limits=httpx.Limits(max_keepalive_connections=16, keepalive_expiry=2),
            trust_env=False,
        )
        self.running: dict[str, Peer] = {}
        self.with_another_secret: set[str] = set()
        self._incarnation = incarnation
        self._secrets = secrets
        self._sent: Counter[str] = Counter()  # rooms that their heartbeats may not count yet

    def update(self, nodes: list[Member]) -> None:
        listed = {node.incarnation for node in nodes}
        for incarnation in self.running.keys() - listed:
            self.running.pop(incarnation).gone.set()
        self.with_another_secret &= listed
        for node in nodes:
            if node.incarnation != self._incarnation:
                self.get(node)
        self._sent = Counter({peer: count // 2 for peer, count in self._sent.items() if count > 1})

    def get(self, node: Member) -> Peer:
        peer = self.running.get(node.incarnation)
        if peer is None:
            peer = self.running[node.incarnation] = Peer(node, self.http)
            if not shares_secret(node, self._secrets):
                self.with_another_secret.add(node.incarnation)
                log.error("node has another secret", node=node.name, url=node.url)
        elif node.seen_at >= peer.node.seen_at:
            peer.node = node
        return peer

    def lighter_than(self, load: float) -> Peer | None:
        """Choose a node for a new room, and count the room against it."""
        now, most = monotonic(), load * (1 - _MARGIN_SHARE) - _MARGIN_LOAD
        lighter = [
            peer
            for incarnation, peer in self.running.items()
            if is_fit(peer.node)
            and now >= peer.shunned_until
            and incarnation not in self.with_another_secret
            if self._load(peer) <= most
        ]
        if not lighter:
            return None
        # The better of two: if every node chose the lightest, they would all choose the same.
        peer = min(random.sample(lighter, min(2, len(lighter))), key=self._load)
        self._sent[peer.node.incarnation] += 1
        return peer

    def _load(self, peer: Peer) -> float:
        return peer.node.load + self._sent[peer.node.incarnation]
