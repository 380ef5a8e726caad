"""A room's life: created, opened, archived, deleted. Each function is one transaction's work."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, NotFound
from descent_lease.core.state.events import Event
from descent_lease.core.state.scene import Scene
from descent_lease.store import pictures, timeline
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
    viewers,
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
    seq: int
    checkpoint_seq: int
    scene: Scene
    revoked: dict[str, float]  # for each viewer, tokens issued up to this time are refused
    tokens_before: float  # the same for everyone, if a room of this id was once deleted
    archived: bool


def create(connection: sa.Connection, room: str, checkpoint: Checkpoint, event: Event) -> bool:
    fresh = {"state": OPEN, "seq": 1, "name": checkpoint.name}
    statement = (
        upsert(connection, rooms)
        .values(id=room, epoch=0, tokens_before=0.0, **fresh)
        .on_conflict_do_update(index_elements=["id"], set_=fresh, where=rooms.c.state == DELETED)
    )
    if not connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount:
        return False
    _append(connection, room, 1, event)
    add_checkpoint(connection, room, 1, checkpoint)
    return True


def add_checkpoint(connection: sa.Connection, room: str, seq: int, checkpoint: Checkpoint) -> None:
    row = {"room": room, "seq": seq, "picture": checkpoint.picture, "scene": checkpoint.packed}
    connection.execute(checkpoints.insert(), row)


def rename(connection: sa.Connection, room: str, name: str) -> None:
    connection.execute(rooms.update().where(rooms.c.id == room).values(name=name))


def note_viewer(connection: sa.Connection, room: str, event: Event) -> None:
    """Keep the viewers table in step with a `viewer_invited` or `viewer_revoked` event."""
    detail = event.detail
    row = {"room": room, "name": "", "role": "player", "invited": False, "tokens_before": 0.0}
    if event.kind == "viewer_invited":
        changes = {"name": detail["name"], "role": detail["role"], "invited": True}
        changes["revoked"] = False
        row |= changes | {"id": detail["invited"]}
    else:
        before, kept = detail["tokens_before"], viewers.c.tokens_before
        # A node whose clock is behind must not bring refused tokens back.
        changes = {"revoked": True, "tokens_before": sa.case((kept > before, kept), else_=before)}
        row |= {"id": detail["revoked"], "revoked": True, "tokens_before": before}
    insert = upsert(connection, viewers).values(row)
    connection.execute(insert.on_conflict_do_update(index_elements=["room", "id"], set_=changes))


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
    refused = sa.select(viewers.c.id, viewers.c.tokens_before).where(
        viewers.c.room == room, viewers.c.tokens_before > 0
    )
    revoked = {viewer.id: viewer.tokens_before for viewer in connection.execute(refused)}
    checkpoint_seq, scene = timeline.replay(connection, room, row.seq)
    archived = row.state == ARCHIVED
    return StoredRoom(
        row.epoch, row.seq, checkpoint_seq, scene, revoked, row.tokens_before, archived
    )


def scene_at(connection: sa.Connection, room: str, seq: int) -> Scene:
    latest = _row(connection, room).seq
    if not 1 <= seq <= latest:
        raise NotFound(f"no such event: the timeline runs from 1 to {latest}", "seq")
    return timeline.replay(connection, room, seq)[1]


def page(connection: sa.Connection, after: str, limit: int) -> list[RoomInfo]:
    # No id has a NUL, which PostgreSQL would refuse, so what follows one cannot matter.
    later = sa.select(rooms).where(rooms.c.id > after.partition("\0")[0], EXISTS)
    rows = connection.execute(later.order_by(rooms.c.id).limit(limit))
    return [RoomInfo(row.id, row.name, row.seq, row.state == ARCHIVED) for row in rows]


def viewers_of(connection: sa.Connection, room: str) -> list[Json]:
    query = sa.select(*viewers.c["id", "name", "role", "invited", "revoked"])
    query = query.where(viewers.c.room == room).order_by(viewers.c.id)
    return [dict(row) for row in connection.execute(query).mappings()]


def archive(connection: sa.Connection, room: str, viewer: str) -> int:
    archived = connection.execute(
        rooms.update()
        .where(rooms.c.id == room, rooms.c.state == OPEN)
        .values(state=ARCHIVED, epoch=rooms.c.epoch + 1, seq=rooms.c.seq + 1)
    ).rowcount
    seq = int(_row(connection, room).seq)
    if archived:
        _append(connection, room, seq, Event("archived", viewer, {}))
    return seq


def delete(connection: sa.Connection, room: str) -> None:
    """Make the room vanish at once. `erase_some` then removes its rows."""
    # The claim first, as in the ledger, so that the two cannot deadlock.
    exists = sa.exists().where(rooms.c.id == room, EXISTS)
    connection.execute(claims.delete().where(claims.c.room == room, exists))
    deleted = connection.execute(
        rooms.update()
        .where(rooms.c.id == room, EXISTS)
        .values(state=ERASING, epoch=rooms.c.epoch + 1, seq=0, name="", tokens_before=time.time())
    ).rowcount
    if deleted:
        connection.execute(viewers.delete().where(viewers.c.room == room))
        pictures.abandon_all(connection, room)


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


def _append(connection: sa.Connection, room: str, seq: int, event: Event) -> None:
    row = {"room": room, "seq": seq, "kind": event.kind, "at": time.time(), "viewer": event.viewer}
    connection.execute(events.insert(), row | {"detail": to_json(event.detail)})
