"""A node's parts, put together."""

from descent_lease.core import orders
from descent_lease.core.counters import Counters
from descent_lease.core.state.scene import Scene
from descent_lease.server.hosting.claims import Claims
from descent_lease.server.hosting.rooms import Rooms
from descent_lease.server.hosting.ticker import Ticker
from descent_lease.server.http.reader import Reader
from descent_lease.server.metrics import Metrics, room_metrics
from descent_lease.server.settings import Address, Settings
from descent_lease.store.cluster import Membership
from descent_lease.store.store import Store


class Node:
    def __init__(
        self, settings: Settings, url: str, address: Address, secret: str, store: Store
    ) -> None:
        self.settings = settings
        self.url = url  # where it listens
        self.secret = secret
        self.store = store
        self.reader = Reader()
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

        return ClusterClaims(self.store, membership, self.secret)

    async def create_room(self, room_id: str, actor: str, scene: Scene) -> bool:
        """False if the room exists already."""
        async with self.rooms.turn(room_id):
            event = orders.scene_event("created", actor, scene)
            return await self.store.create_room(room_id, scene, event)
