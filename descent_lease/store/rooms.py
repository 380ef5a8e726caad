"""A room's life: created, opened, archived, deleted. Each function is one transaction's work."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import uuid4

import sqlalchemy as sa

from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, NotFound
from descent_lease.core.state.events import Archived, Created, Event, event_to_json
from descent_lease.core.state.room import RoomState
from descent_lease.core.state.viewer import Viewer
from descent_lease.core.state.writes import Receipt, RequestKey
from descent_lease.store import pictures, receipts, schema, timeline, viewers
from descent_lease.store.checkpoints import Checkpoint
from descent_lease.store.schema import (
    ARCHIVED,
    DELETED,
    ERASING,
    OPEN,
    checkpoints,
    claims,
    events,
    rooms,
    to_json,
    upsert,
)

# Events erased in one transaction: a few milliseconds' worth.
ERASE_EVENTS = 2000

EXISTS = rooms.c.state.in_((OPEN, ARCHIVED))


class RoomInfo(NamedTuple):
    id: str
    name: str
    seq: int
    archived: bool


@dataclass(slots=True)
class StoredRoom:
    epoch: int
    history: str
    checkpoint_seq: int
    state: RoomState
    viewers: dict[str, Viewer]
    tokens_before: float  # If a room of this id was once deleted, its tokens stay refused.
    archived: bool


def new_history() -> str:
    """A name for a timeline whose event numbers may have been used for other events before."""
    return str(uuid4())


def create(
    connection: sa.Connection,
    room: str,
    viewer: str,
    event: Created,
    checkpoint: Checkpoint,
    receipt: Receipt | None,
) -> str | None:
    """Return the new room's history, or None if there is such a room already."""
    history = new_history()
    fresh = {"state": OPEN, "seq": 1, "name": event.name, "history": history}
    statement = (
        upsert(connection, rooms)
        .values(id=room, epoch=0, tokens_before=0.0, **fresh)
        .on_conflict_do_update(index_elements=["id"], set_=fresh, where=rooms.c.state == DELETED)
    )
    if not connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount:
        return None
    _append(connection, room, 1, viewer, event)
    add_checkpoint(connection, room, checkpoint)
    receipts.add(connection, room, receipt)
    return history


def add_checkpoint(connection: sa.Connection, room: str, checkpoint: Checkpoint) -> None:
    row = {"seq": checkpoint.seq, "pictures": checkpoint.pictures, "state": checkpoint.packed}
    connection.execute(checkpoints.insert(), row | {"room": room})


def rename(connection: sa.Connection, room: str, name: str) -> None:
    connection.execute(rooms.update().where(rooms.c.id == room).values(name=name))


def raise_epoch(connection: sa.Connection, room: str) -> None:
    """Fence off whoever has the room loaded."""
    connection.execute(rooms.update().where(rooms.c.id == room).values(epoch=rooms.c.epoch + 1))


def take(connection: sa.Connection, room: str) -> int:
    """Raise the epoch for a new load, and return it."""
    raise_epoch(connection, room)
    row = _row(connection, room)
    if row.state == ARCHIVED:
        raise Conflict(f"room {room} is archived")
    return int(row.epoch)


def load(connection: sa.Connection, room: str) -> StoredRoom:
    row = _row(connection, room)
    its_viewers = viewers.load(connection, room)
    checkpoint_seq, state = timeline.replay(connection, room, row.seq)
    archived = row.state == ARCHIVED
    return StoredRoom(
        row.epoch, row.history, checkpoint_seq, state, its_viewers, row.tokens_before, archived
    )


def state_at(connection: sa.Connection, room: str, seq: int) -> RoomState:
    """The room after the step that has that event. It was never in a state within a step."""
    _row(connection, room)
    return timeline.replay(connection, room, timeline.step_bounds(connection, room, seq)[1])[1]


def events_after(
    connection: sa.Connection, room: str, after: int, limit: int, history: str | None
) -> list[Json]:
    if history is not None and history != _row(connection, room).history:
        raise Conflict("the room has been created again or restored", "history")
    return timeline.page(connection, room, after, limit)


def page(connection: sa.Connection, after: str, limit: int) -> list[RoomInfo]:
    # No id has a NUL, which PostgreSQL would refuse, so what follows one cannot matter.
    later = sa.select(rooms).where(rooms.c.id > after.partition("\0")[0], EXISTS)
    rows = connection.execute(later.order_by(rooms.c.id).limit(limit))
    return [RoomInfo(row.id, row.name, row.seq, row.state == ARCHIVED) for row in rows]


def archive(connection: sa.Connection, room: str, viewer: str, request: RequestKey | None) -> Json:
    archived = connection.execute(
        rooms.update()
        .where(rooms.c.id == room, rooms.c.state == OPEN)
        .values(state=ARCHIVED, epoch=rooms.c.epoch + 1, seq=rooms.c.seq + 1)
    ).rowcount
    row = _row(connection, room)
    if archived:
        _append(connection, room, row.seq, viewer, Archived())
    answer = {"seq": row.seq, "history": row.history}
    receipts.add(connection, room, request and Receipt(request, answer))
    return answer


def revoke_in_archive(
    connection: sa.Connection, room: str, viewer: Viewer, receipt: Receipt | None
) -> None:
    """An archived room's timeline has ended, so this adds no event."""
    _row(connection, room)
    viewers.put(connection, room, [viewer])
    receipts.add(connection, room, receipt)


def delete(connection: sa.Connection, room: str, request: RequestKey | None) -> None:
    """Make the room vanish at once. `erase_some` then removes its rows."""
    # The claim goes first, as it does in the ledger, so that the two cannot deadlock.
    exists = sa.exists().where(rooms.c.id == room, EXISTS)
    connection.execute(claims.delete().where(claims.c.room == room, exists))
    deleted = connection.execute(
        rooms.update()
        .where(rooms.c.id == room, EXISTS)
        .values(state=ERASING, epoch=rooms.c.epoch + 1, seq=0, name="", tokens_before=time.time())
    ).rowcount
    if deleted:
        for table in (schema.viewers, schema.explored):
            connection.execute(table.delete().where(table.c.room == room))
        pictures.abandon_all(connection, room)
    receipts.add(connection, room, request and Receipt(request, {}))


def erase_some(connection: sa.Connection, room: str) -> bool:
    """Erase part of a deleted room's timeline, and say whether to call again."""
    erasing = (rooms.c.id == room) & (rooms.c.state == ERASING)
    # The lock keeps a second eraser from running on into a room created afterwards.
    if connection.scalar(sa.select(rooms.c.id).where(erasing).with_for_update()) is None:
        return False
    for table, span in ((events, ERASE_EVENTS), (checkpoints, 1)):
        its = table.c.room == room
        last = connection.scalar(sa.select(sa.func.max(table.c.seq)).where(its))
        if last is not None:
            connection.execute(table.delete().where(its, table.c.seq > last - span))
            return True
    connection.execute(rooms.update().where(erasing).values(state=DELETED))
    return False


def half_erased(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(rooms.c.id).where(rooms.c.state == ERASING)))


def _row(connection: sa.Connection, room: str) -> sa.Row[Any]:
    row = connection.execute(sa.select(rooms).where(rooms.c.id == room, EXISTS)).first()
    if row is None:
        raise NotFound(f"no such room: {room}")
    return row


def _append(connection: sa.Connection, room: str, seq: int, viewer: str, event: Event) -> None:
    row = {"room": room, "seq": seq, "step": seq, "kind": event.kind, "at": time.time()}
    row |= {"viewer": viewer, "detail": to_json(event_to_json(event))}
    connection.execute(events.insert(), row)
