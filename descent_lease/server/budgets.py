"""What each viewer of a room may spend, over all of their connections and calls together."""

from time import monotonic

from descent_lease.core import limits
from descent_lease.core.allowance import Allowance
from descent_lease.core.errors import Overloaded
from descent_lease.tokens import Identity


class Budgets:
    def __init__(self) -> None:
        self._calls: dict[str, Allowance] = {}
        self._traffic: dict[str, Allowance] = {}

    def charge_call(self, identity: Identity) -> None:
        """Count a player's join or API call. Admit first: a revoked token must not count."""
        if identity.role != "player":
            return
        calls = _of(identity, self._calls, limits.PLAYER_CALL_RATE, limits.PLAYER_CALL_BURST)
        if not calls.spend(monotonic(), 1.0):
            raise Overloaded(f"over the limit of {limits.PLAYER_CALL_RATE} joins or calls a second")

    def traffic(self, identity: Identity) -> Allowance:
        return _of(identity, self._traffic, limits.VIEWER_TRAFFIC_RATE, limits.VIEWER_TRAFFIC_BURST)

    def forget_absent(self, present: set[str]) -> None:
        """A full allowance is the same as none."""
        now = monotonic()
        for allowances in (self._calls, self._traffic):
            for viewer in allowances.keys() - present:
                if allowances[viewer].is_full(now):
                    del allowances[viewer]

    def __len__(self) -> int:
        return len(self._calls) + len(self._traffic)


def _of(identity: Identity, allowances: dict[str, Allowance], rate: int, burst: int) -> Allowance:
    if identity.viewer not in allowances:
        allowances[identity.viewer] = Allowance(rate, burst, monotonic())
    return allowances[identity.viewer]
