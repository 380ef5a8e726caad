"""All that a client knows, built from its messages alone, as docs/protocol.md says to."""

from descent_lease.wire.client_codec import Delta, Positions, Response, Revoked, Snapshot
from tests.support.bench_room import id_of


def plain(state):
    """Without the fields that are true only as of their message."""
    return state._replace(expires_at_tick=0, returned=False)


class Mirror:
    def __init__(self):
        self.tick = 0
        self.paused = False
        self.scene = self.viewer = None
        self.entities = {}
        self.leases = {}  # entity: the latest grant

    def take(self, message):
        if isinstance(message, Delta):
            self.tick, self.paused = message.tick, message.paused
            for state in message.upserts:
                self.entities[id_of(state.key)] = plain(state)
            for entity in message.removed:
                del self.entities[id_of(entity)]
        elif isinstance(message, Positions):
            for row in message.rows:
                entity = id_of(row.key)
                self.entities[entity] = self.entities[entity]._replace(x=row.x, y=row.y)
        elif isinstance(message, Response) and message.granted:
            self.leases[id_of(message.entity)] = message
        elif isinstance(message, Snapshot):
            self.tick, self.paused, self.leases = message.tick, message.paused, {}
            self.scene, self.viewer = message.scene, message.viewer
            self.entities = {id_of(state.key): plain(state) for state in message.entities}
        elif isinstance(message, Revoked) or message.finalised:
            del self.leases[id_of(message.entity)]
