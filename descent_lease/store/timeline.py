"""Reads a room's events, and rebuilds its scene from them."""

import json
import zlib
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from descent_lease.core.errors import Unavailable
from descent_lease.core.events import apply_event
from descent_lease.core.scene import Json, Scene
from descent_lease.store.checkpoints import unpack
from descent_lease.store.schema import ARCHIVED, OPEN, checkpoints, events, rooms

MAX_SEQ = 2**63 - 1
NEW_SCENE = ("created", "replaced", "checked_out")
UNDO_PAGE = 100


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def page(connection: sa.Connection, room: str, after: int, limit: int) -> list[Json]:
    query = _events_of(room).where(events.c.seq > min(max(after, 0), MAX_SEQ))
    return [_flat(row) for row in connection.execute(query.order_by(events.c.seq).limit(limit))]


def replay(connection: sa.Connection, room: str, seq: int) -> tuple[int, Scene]:
    """Return the number of the checkpoint used, and the scene after event `seq`."""
    start = connection.execute(
        sa.select(checkpoints)
        .where(checkpoints.c.room == room, checkpoints.c.seq <= seq)
        .order_by(checkpoints.c.seq.desc())
        .limit(1)
    ).first()
    if start is None:
        raise Unavailable(f"room {room} is damaged in the store: it has no checkpoint")
    later = connection.execute(
        sa.select(events.c.kind, events.c.detail)
        .where(events.c.room == room, events.c.seq > start.seq, events.c.seq <= seq)
        .order_by(events.c.seq)
    ).all()
    if len(later) != seq - start.seq:
        raise Unavailable(f"room {room} is damaged in the store: events are missing")
    # Decoding a huge scene can outlast the time that a transaction may stay idle.
    connection.rollback()
    try:
        scene = unpack(start.scene, start.picture)
        for kind, detail in later:
            apply_event(scene, kind, json.loads(detail))
    except (zlib.error, ValueError, LookupError, TypeError) as error:
        raise Unavailable(f"room {room} is damaged in the store: {error!r}") from None
    return start.seq, scene


def last_move(connection: sa.Connection, room: str) -> Json | None:
    query = _events_of(room).where(events.c.kind.in_(("moved", *NEW_SCENE)))
    query = query.order_by(events.c.seq.desc()).limit(UNDO_PAGE)
    undone = set()
    before = MAX_SEQ
    while rows := connection.execute(query.where(events.c.seq < before)).all():
        for event in map(_flat, rows):
            if event["kind"] != "moved":
                return None
            if event.get("undoes") is not None:
                undone.add(event["undoes"])
            elif event["seq"] not in undone:
                return event
        before = rows[-1].seq
    return None


def _events_of(room: str) -> sa.Select[Any]:
    exists = sa.exists().where(rooms.c.id == room, rooms.c.state.in_((OPEN, ARCHIVED)))
    return sa.select(events).where(events.c.room == room, exists)


def _flat(row: sa.Row[Any]) -> Json:
    head = {"seq": row.seq, "kind": row.kind, "at": iso_time(row.at), "viewer": row.viewer}
    detail: Json = json.loads(row.detail)
    return head | detail
