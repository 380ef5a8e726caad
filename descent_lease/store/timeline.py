"""Reads a room's events, and rebuilds its scene from them."""

import json
import zlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from descent_lease.core.data import Json
from descent_lease.core.errors import Unavailable
from descent_lease.core.state.events import apply_event
from descent_lease.core.state.scene import Scene
from descent_lease.store.checkpoints import unpack
from descent_lease.store.schema import checkpoints, events, rooms

NEW_SCENE = ("created", "replaced", "checked_out")
UNDO_PAGE = 100


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def page(connection: sa.Connection, room: str, after: int, limit: int) -> list[Json]:
    after = max(after, 0)
    last = min(after + limit, _latest(connection, room))
    return list(map(_flat, _between(connection, room, after, last))) if after < last else []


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
    later = _between(connection, room, start.seq, seq)
    if len(later) != seq - start.seq:
        raise Unavailable(f"room {room} is damaged in the store: events are missing")
    # Decoding a huge scene can outlast the time that a transaction may stay idle.
    connection.rollback()
    try:
        scene = unpack(start.scene, start.picture)
        for event in later:
            apply_event(scene, event.kind, json.loads(event.detail))
    except (zlib.error, ValueError, LookupError, TypeError) as error:
        raise Unavailable(f"room {room} is damaged in the store: {error!r}") from None
    return start.seq, scene


def last_move(connection: sa.Connection, room: str) -> Json | None:
    undone = set()
    for last in range(_latest(connection, room), 0, -UNDO_PAGE):
        for event in map(_flat, reversed(_between(connection, room, last - UNDO_PAGE, last))):
            if event["kind"] in NEW_SCENE:
                return None
            if event.get("undoes") is not None:
                undone.add(event["undoes"])
            elif event["kind"] == "moved" and event["seq"] not in undone:
                return event
    return None


def _latest(connection: sa.Connection, room: str) -> int:
    """0 for a deleted room, which may still have events waiting to be erased."""
    return connection.scalar(sa.select(rooms.c.seq).where(rooms.c.id == room)) or 0


def _between(
    connection: sa.Connection, room: str, after: int, last: int
) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    # A range, not a LIMIT: then no query plan can read the rest of a long timeline.
    query = sa.select(events).where(events.c.room == room, events.c.seq.between(after + 1, last))
    return connection.execute(query.order_by(events.c.seq)).all()


def _flat(row: sa.Row[*tuple[Any, ...]]) -> Json:
    _, seq, kind, at, viewer, detail = row
    return {"seq": seq, "kind": kind, "at": iso_time(at), "viewer": viewer, **json.loads(detail)}
