"""Joining the running nodes, unless this one's settings clash with theirs."""

import asyncio
import contextlib
import hmac

import structlog

from descent_lease.core.claims import HEARTBEAT_SECONDS
from descent_lease.core.errors import Conflict, Unavailable
from descent_lease.store.cluster import Member, Membership
from descent_lease.tokens import SECRET_VARIABLE

log = structlog.get_logger()

# A node at this URL that has been silent so long is the one that this process replaces.
_DEAD_SECONDS = 2 * HEARTBEAT_SECONDS
_POLL_SECONDS = 0.1


def secret_check(secret: str, incarnation: str) -> str:
    """Lets nodes compare secrets without the store holding one. It is not a token's signature."""
    return hmac.new(secret.encode(), f"node {incarnation}".encode(), "sha256").hexdigest()


def shares_secret(node: Member, secrets: list[str]) -> bool:
    """Whether the node signs with one of the secrets that this one accepts."""
    return any(node.secret_check == secret_check(each, node.incarnation) for each in secrets)


async def join(membership: Membership, secrets: list[str]) -> None:
    """Raise Conflict if a node that shows itself to be alive has another secret or this URL."""
    first_seen: dict[str, float] = {}
    while True:
        # Listed before looking, so that of two nodes starting together one sees the other.
        await membership.heartbeat({}, draining=True)
        others = [n for n in await membership.nodes() if n.incarnation != membership.incarnation]
        clashes = {node: why for node in others if (why := _clash(node, membership, secrets))}
        for node, why in clashes.items():
            if node.seen_at > first_seen.setdefault(node.incarnation, node.seen_at):
                with contextlib.suppress(Unavailable):
                    await membership.leave()
                raise Conflict(f"node {node.name!r} is running at {node.url} {why}")
        if all(node.silence > _DEAD_SECONDS for node in clashes):
            break
        await asyncio.sleep(_POLL_SECONDS)
    for node in others:
        if node.url == membership.url:
            await membership.succeed(node)
        elif node.name == membership.name:
            log.warning("another node has this name", node=node.name, url=node.url)


def _clash(node: Member, membership: Membership, secrets: list[str]) -> str | None:
    if not shares_secret(node, secrets):
        return f"with another secret: give every node of one store the same {SECRET_VARIABLE}"
    if node.url == membership.url:
        return "already: give each node an --advertise-url that leads to it alone"
    return None
