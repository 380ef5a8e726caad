"""What each viewer of a room may spend, over all of their connections and calls together."""

from time import monotonic

from descent_lease.core import limits
from descent_lease.core.errors import Overloaded
from descent_lease.core.token_bucket import TokenBucket
from descent_lease.tokens import Identity


class Budgets:
    def __init__(self) -> None:
        self._calls: dict[str, TokenBucket] = {}
        self._tiles: dict[str, TokenBucket] = {}
        self._traffic: dict[str, TokenBucket] = {}

    def charge_call(self, identity: Identity, is_for_tile: bool = False) -> None:
        """Count a player's join or API call. Admit first: a revoked token must not count."""
        if identity.is_gm:
            return
        buckets, rate, burst, what = (
            (self._tiles, limits.PLAYER_TILE_RATE, limits.PLAYER_TILE_BURST, "tiles")
            if is_for_tile
            else (self._calls, limits.PLAYER_CALL_RATE, limits.PLAYER_CALL_BURST, "joins or calls")
        )
        if not _of(identity, buckets, rate, burst).spend(monotonic(), 1.0):
            raise Overloaded(f"over the limit of {rate} {what} a second")

    def traffic(self, identity: Identity) -> TokenBucket:
        return _of(identity, self._traffic, limits.VIEWER_TRAFFIC_RATE, limits.VIEWER_TRAFFIC_BURST)

    def forget_absent(self, present: set[str]) -> None:
        """A full allowance is the same as none."""
        now = monotonic()
        for buckets in (self._calls, self._tiles, self._traffic):
            for viewer in buckets.keys() - present:
                if buckets[viewer].is_full(now):
                    del buckets[viewer]

    def __len__(self) -> int:
        return len(self._calls) + len(self._tiles) + len(self._traffic)


def _of(identity: Identity, buckets: dict[str, TokenBucket], rate: int, burst: int) -> TokenBucket:
    if identity.viewer not in buckets:
        buckets[identity.viewer] = TokenBucket(rate, burst, monotonic())
    return buckets[identity.viewer]
