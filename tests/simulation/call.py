"""One API call with an Idempotency-Key, which its caller may send any number of times."""

from descent_lease.core.errors import Forbidden, Refused, Unavailable
from descent_lease.core.state.writes import RequestKey
from descent_lease.server.http import idempotency
from tests.simulation.client import identity
from tests.support import dice as dungeon
from tests.support.invariants import STORED_FIRST, WHOLE_STEP, require

ONCE = "a call that is repeated is stored once, and gets the same answer"
NO_LOST_UPDATE = "a conditional write loses no update"


class Call:
    def __init__(self, order, now, counts):
        self.order = order
        self.is_settled = False  # Its caller has had an answer, or a refusal that is final.
        self._identity = identity(
            order.actor, "gm" if order.actor in dungeon.GMS else "player", now
        )
        self._request = RequestKey(f"key {now}", order.kind)
        self._counts = counts
        self._is_stored = False
        self._ended_leases = False
        self._stored_seq = self._answer = None

    def stored(self, before, after):
        require(not self._is_stored, ONCE, "stored twice:", self.order)
        self._is_stored, self._stored_seq = True, after.seq
        self._counts[f"stored: {self.order.kind}"] += 1
        invariant = NO_LOST_UPDATE if self.order.kind == "count" else WHOLE_STEP
        require(self.order.is_done(before, after), invariant, self.order, before, after)

    async def attempt(self, node):
        """Do as a route does, once it has the room's host and the request's body."""

        def plan(transaction):
            self.order.plan(transaction)
            node.judge.order, node.call = self.order, self
            if not transaction.events and (transaction.ended_leases or transaction.approved):
                # Leases are not stored, so this takes effect even if its receipt is not kept.
                self._ended_leases = True

        is_repeat = self._is_stored
        try:
            node.host.admit(self._identity)
            answer = await idempotency.once(
                node,
                f"room on node {id(node)}",  # Each process has locks of its own.
                self._request,
                lambda: node.host.submit(self._identity, plan, self._request),
            )
        except Unavailable:
            self._counts["calls to be retried"] += 1
            return
        except Refused as refusal:
            require(not is_repeat or isinstance(refusal, Forbidden), ONCE, self.order, refusal)
            self._counts[f"refused: {type(refusal).__name__}"] += 1
        else:
            require(self._is_stored or self._ended_leases, STORED_FIRST, self.order, answer)
            if is_repeat or not self._ended_leases:
                require(answer["seq"] == self._stored_seq, ONCE, self.order, answer)
                self._answer = self._answer or answer
                require(answer == self._answer, ONCE, answer, self._answer)
            self._counts["repeats answered"] += is_repeat
        self.is_settled = True
