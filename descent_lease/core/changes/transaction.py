"""A transaction: all that one change will do, worked out before any of it is done.

A plan is a function that reads a transaction's `state` and adds to the transaction. It never
touches the room. If it raises, the transaction is thrown away, and nothing has happened. The
plans in this package can be called one after another, and each sees what the earlier ones added.
"""

from descent_lease.core.codes import CAUSE_APPROVED
from descent_lease.core.data import Json
from descent_lease.core.errors import NotFound
from descent_lease.core.leases.lease import Drop
from descent_lease.core.state.apply import apply
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.events import Event
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.viewer import Viewer
from descent_lease.core.world import World


class Transaction:
    def __init__(self, world: World, actor: str) -> None:
        self.world = world  # Plans may read leases and connections here, but not change them.
        self.actor = actor  # The timeline credits this viewer.
        self.state: RoomState = world.state  # This is the room with the events so far applied.
        self.events: list[Event] = []
        self.undoes: int | None = None
        self.viewers: list[Viewer] = []
        # These are the effects on leases, beyond those that the lease rules draw from the events.
        self.ended_leases: dict[str, int] = {}  # It maps an entity's id to a LeaseEndCause.
        self.approved: Drop | None = None
        self.approval_cause = CAUSE_APPROVED
        self.message = ""  # The holders of those leases are told this.
        self.answer: Json = {}  # The caller is told this, beside the number of the latest event.

    def add(self, event: Event) -> None:
        if not self.events:
            self.state = self.state.copy()
        apply(self.state, event)
        self.events.append(event)


def find_entity(room: RoomState, id: str) -> EntitySpec:
    spec = room.entity(id)
    if spec is None:
        raise NotFound(f"no entity {id}")
    return spec


def find_scene(room: RoomState, id: str, field: str | None = "scene") -> Scene:
    if id not in room.scenes:
        raise NotFound(f"no scene {id}", field)
    return room.scenes[id]
