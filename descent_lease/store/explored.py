"""What each player has explored, as of some event. The rest follows from the later events."""

from itertools import groupby

import sqlalchemy as sa

from descent_lease.core.errors import Unavailable
from descent_lease.core.state.events import Event
from descent_lease.store import timeline
from descent_lease.store.schema import ARCHIVED, OPEN, explored, rooms, upsert


def _is_current(connection: sa.Connection, room: str, history: str, lock: bool) -> bool:
    this = (rooms.c.id == room) & (rooms.c.history == history) & rooms.c.state.in_((OPEN, ARCHIVED))
    query = sa.select(rooms.c.id).where(this)
    return connection.scalar(query.with_for_update(read=True) if lock else query) is not None


def find(connection: sa.Connection, room: str, viewer: str) -> tuple[int, bytes] | None:
    this = (explored.c.room == room) & (explored.c.viewer == viewer)
    row = connection.execute(sa.select(explored).where(this)).first()
    return None if row is None else (row.seq, row.memory)


def put(
    connection: sa.Connection, room: str, history: str, viewer: str, seq: int, memory: bytes
) -> None:
    """Store it, unless the room has since been deleted or restored, or a later one is there."""
    if _is_current(connection, room, history, lock=True):
        insert = upsert(connection, explored).values(
            room=room, viewer=viewer, seq=seq, memory=memory
        )
        connection.execute(
            insert.on_conflict_do_update(
                index_elements=["room", "viewer"],
                set_=dict(insert.excluded),
                where=explored.c.seq <= seq,
            )
        )


def steps(
    connection: sa.Connection, room: str, history: str, after: int, last: int
) -> list[tuple[int, list[Event]]]:
    """The whole steps that follow event `after`, as far as `last`, each with its final number."""
    if not _is_current(connection, room, history, lock=False):
        raise Unavailable("the room was deleted or restored meanwhile")
    rows = timeline.between(
        connection, room, after, timeline.step_bounds(connection, room, last)[1]
    )
    groups = (list(group) for _, group in groupby(rows, lambda row: row.step))
    return [(group[-1].seq, list(map(timeline.event_of, group))) for group in groups]
