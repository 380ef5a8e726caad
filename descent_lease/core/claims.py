"""Which node may serve a room: pure functions of a claim and the time, in seconds since 1970.

    none --decide--> active --lapses, sweep--> expiring --lapses, sweep--> none
                       ^--------------decide--------'
    any --pin--> pinned                          any --free--> none

A claim only says where a room should be served. What keeps a former owner from changing the
room is the epoch, which every write checks.
"""

from typing import Final, Literal, NamedTuple

State = Literal["active", "expiring", "pinned"]

# Seconds. A node can miss four heartbeats and keep its rooms.
HEARTBEAT_SECONDS: Final = 1.0
TTL_SECONDS: Final = 5.0
GRACE_SECONDS: Final = 1.0


class Claim(NamedTuple):
    room: str
    owner: str
    state: State
    claimed_at: float
    lease_expires_at: float | None  # None while pinned
    # The process that serves the room under the owner's name, once one does.
    incarnation: str | None = None


class Decision(NamedTuple):
    verdict: Literal["granted", "extended", "rejected"]
    claim: Claim | None  # what the ledger should hold afterwards
    reason: Literal["held", "solved"] | None = None


def is_live(claim: Claim, now: float) -> bool:
    return claim.lease_expires_at is None or now < claim.lease_expires_at


def decide(
    claim: Claim | None, *, room: str, owner: str, solved: bool, now: float, ttl: float
) -> Decision:
    if solved:
        return Decision("rejected", claim, "solved")
    until = _after(now, ttl)
    if claim is None or not is_live(claim, now):
        return Decision("granted", Claim(room, owner, "active", now, until))
    if claim.owner != owner:
        return Decision("rejected", claim, "held")
    if claim.state == "pinned":
        return Decision("extended", claim)
    return Decision("extended", claim._replace(state="active", lease_expires_at=until))


def for_process(decision: Decision, incarnation: str, *, holder_running: bool) -> Decision:
    """Narrow an owner's decision to one process, since two may be started under one name.

    `holder_running` says whether the process that the claim names, if any, is still alive.
    """
    claim = decision.claim
    if claim is None or decision.verdict == "rejected":
        return decision
    if claim.incarnation not in (None, incarnation) and holder_running:
        return Decision("rejected", claim, "held")
    return decision._replace(claim=claim._replace(incarnation=incarnation))


def pin(claim: Claim | None, *, room: str, owner: str, now: float) -> Claim:
    if claim is None:
        return Claim(room, owner, "pinned", now, None)
    return claim._replace(state="pinned", lease_expires_at=None)


def sweep(claim: Claim, *, now: float, grace: float) -> Claim | None:
    """What is left of a claim after one sweep."""
    if is_live(claim, now):
        return claim
    if claim.state == "active":
        return claim._replace(state="expiring", lease_expires_at=_after(now, grace))
    return None


def _after(now: float, seconds: float) -> float:
    # To the microsecond, so that a claim lapses at exactly the time that is printed for it.
    return round(now + seconds, 6)
