"""Which node serves a room. Alone on its store, a node serves them all."""

from descent_lease.core.errors import Refused
from descent_lease.store.store import Store, StoredRoom


class Elsewhere(Refused):
    """Another node serves the room."""

    def __init__(self, node_url: str) -> None:
        super().__init__(f"the room is served by {node_url}")
        self.node_url = node_url


class Placement:
    def __init__(self, store: Store) -> None:
        self.store = store

    async def take(self, room: str) -> StoredRoom:
        """Raise the room's epoch and load it. Raises NotFound, Elsewhere, or Conflict: archived."""
        return await self.store.open_room(room)

    async def give_up(self, room: str) -> None:
        """The room's last write has ended, and it is no longer served here."""
