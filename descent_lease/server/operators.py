"""The admins and monitors whose tokens this node has seen lately.

Their tokens belong to no room, so a room cannot revoke them. Knowing their ids lets it refuse a
revocation that would have no effect.
"""

from collections import OrderedDict

from descent_lease.tokens import Identity

# A host may use a new id for each request, so only the most recent are kept.
_MOST_KEPT = 8192


class Operators:
    def __init__(self) -> None:
        self._ids: OrderedDict[str, None] = OrderedDict()

    def note(self, identity: Identity) -> None:
        if identity.room is None:
            self._ids[identity.viewer] = None
            self._ids.move_to_end(identity.viewer)
            if len(self._ids) > _MOST_KEPT:
                self._ids.popitem(last=False)

    def __contains__(self, viewer: str) -> bool:
        return viewer in self._ids
