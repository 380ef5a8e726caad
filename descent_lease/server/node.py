"""A node's parts, put together."""

from descent_lease.core.counters import Counters
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.writes import Receipt
from descent_lease.server.hosting.claims import Claims
from descent_lease.server.hosting.rooms import Rooms
from descent_lease.server.hosting.ticker import Ticker
from descent_lease.server.http.reader import Reader
from descent_lease.server.mapping.player_maps import PlayerMaps
from descent_lease.server.mapping.tiles import Tiles
from descent_lease.server.metrics import Metrics, room_metrics
from descent_lease.server.operators import Operators
from descent_lease.server.settings import Address, Settings
from descent_lease.store.cluster import Membership
from descent_lease.store.store import Store
from descent_lease.tokens import old_secrets


class Node:
    def __init__(
        self, settings: Settings, url: str, address: Address, secret: str, store: Store
    ) -> None:
        self.settings = settings
        self.url = url  # where it listens
        self.secret = secret  # It signs with this one, and accepts any of `secrets`.
        self.secrets = [secret, *old_secrets()]
        self.operators = Operators()
        self.store = store
        self.reader = Reader()
        self.maps = PlayerMaps(settings, store)
        self.tiles = Tiles(settings.data, store)
        self.metrics = Metrics()
        store.on_commit = self.metrics.commit.observe
        ticker, counters = Ticker(self.metrics.observe_phase), Counters()
        self.claims = self._place(Membership(store, *address))
        self.rooms = Rooms(self.claims, ticker, counters)
        self.metrics.sources.append(lambda: room_metrics(self.rooms.hosts, ticker, counters))
        self.metrics.sources.append(self.claims.metrics)

    def _place(self, membership: Membership) -> Claims:
        if not self.settings.store:
            return Claims(self.store, membership)
        from descent_lease.server.cluster.placement import ClusterClaims

        return ClusterClaims(self.store, membership, self.secrets)

    async def create_room(
        self, room_id: str, actor: str, contents: RoomState, receipt: Receipt | None = None
    ) -> str | None:
        """Return the new room's history, or None if the room exists already."""
        async with self.rooms.turn(room_id):
            return await self.store.create_room(room_id, actor, contents, receipt)
