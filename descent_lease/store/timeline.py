"""Reads a room's events, and rebuilds its state from them."""

import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any, cast

import sqlalchemy as sa

from descent_lease.core.data import Json
from descent_lease.core.errors import NotFound, Unavailable
from descent_lease.core.state.apply import apply
from descent_lease.core.state.events import CheckedOut, Event, Moved, event_from_json
from descent_lease.core.state.room import RoomState
from descent_lease.store.checkpoints import unpack
from descent_lease.store.schema import checkpoints, events, rooms

# The search for a move to undo reads this many events first, and then ever more at a time.
UNDO_PAGE = 64
LARGEST_UNDO_PAGE = 4096

Row = sa.Row[*tuple[Any, ...]]


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def page(connection: sa.Connection, room: str, after: int, limit: int) -> list[Json]:
    after = max(after, 0)
    last = min(after + limit, _latest(connection, room))
    return list(map(_flat, between(connection, room, after, last))) if after < last else []


def replay(
    connection: sa.Connection,
    room: str,
    seq: int,
    unpack: Callable[[bytes, int], RoomState] = unpack,
) -> tuple[int, RoomState]:
    """Return the number of the checkpoint used, and the room's state after event `seq`."""
    start = connection.execute(
        sa.select(checkpoints)
        .where(checkpoints.c.room == room, checkpoints.c.seq <= seq)
        .order_by(checkpoints.c.seq.desc())
        .limit(1)
    ).first()
    if start is None:
        raise Unavailable(f"room {room} is damaged in the store: it has no checkpoint")
    later = between(connection, room, start.seq, seq)
    if len(later) != seq - start.seq:
        raise Unavailable(f"room {room} is damaged in the store: events are missing")
    # Decoding a huge room can outlast the time that a transaction may stay idle.
    connection.rollback()
    try:
        state = unpack(start.state, start.seq)
        for row in later:
            apply(state, event_of(row))
    except (zlib.error, ValueError, LookupError, TypeError) as error:
        raise Unavailable(f"room {room} is damaged in the store: {error!r}") from None
    return start.seq, state


def step_bounds(connection: sa.Connection, room: str, seq: int) -> tuple[int, int]:
    """The first and last event of the step that has this one. Raises NotFound."""
    its, latest = events.c.room == room, _latest(connection, room)
    step = connection.scalar(sa.select(events.c.step).where(its, events.c.seq == seq))
    if step is None or seq > latest:
        raise NotFound(f"no event {seq}: the timeline runs from 1 to {latest}", "seq")
    following = sa.select(events.c.seq).where(its, events.c.seq > seq, events.c.step > step)
    next_step = connection.scalar(following.order_by(events.c.seq).limit(1))
    return step, latest if next_step is None else next_step - 1


def read_step(connection: sa.Connection, room: str, seq: int) -> tuple[int, list[Event]]:
    """The number and the events of the step that has this event. Raises NotFound."""
    first, last = step_bounds(connection, room, seq)
    return first, list(map(event_of, between(connection, room, first - 1, last)))


def latest_moves(
    connection: sa.Connection, room: str, last: int, can_undo: Callable[[list[Moved]], bool]
) -> tuple[int, list[Event]] | None:
    """The latest step up to event `last` that only moved entities, stands, and can be undone.

    A step does not stand if a later one undid it, unless that was itself undone, or if a checkout
    went back to before it.
    """
    undone: set[int] = set()
    for step, group in groupby(_moves_backwards(connection, room, last), lambda row: row.step):
        rows = list(group)[::-1]
        if step in undone:
            continue
        if undoes := json.loads(rows[0].detail).get("undoes"):
            undone.add(undoes)
            continue
        moves = cast(list[Moved], list(map(event_of, rows)))
        if can_undo(moves):
            first, end = step_bounds(connection, room, step)
            if end - first + 1 == len(moves):
                return step, list(moves)
    return None


def _moves_backwards(connection: sa.Connection, room: str, last: int) -> Iterator[Row]:
    """Yield the moves that led to the room as it is after event `last`, newest first."""
    size, kinds = UNDO_PAGE, events.c.kind.in_((Moved.kind, CheckedOut.kind))
    while last > 0:
        rows = between(connection, room, last - size, last, kinds)
        last, size = last - size, min(2 * size, LARGEST_UNDO_PAGE)
        for row in reversed(rows):
            if row.kind == CheckedOut.kind:
                last = json.loads(row.detail)["to_seq"]
                break
            yield row


def _latest(connection: sa.Connection, room: str) -> int:
    """This is 0 for a deleted room, which may still have events waiting to be erased."""
    return connection.scalar(sa.select(rooms.c.seq).where(rooms.c.id == room)) or 0


def between(
    connection: sa.Connection, room: str, after: int, last: int, *only: sa.ColumnElement[bool]
) -> Sequence[Row]:
    # With a range in place of a LIMIT, no query plan can read the rest of a long timeline.
    query = sa.select(events).where(events.c.room == room, events.c.seq.between(after + 1, last))
    return connection.execute(query.where(*only).order_by(events.c.seq)).all()


def event_of(row: Row) -> Event:
    return event_from_json(row.kind, json.loads(row.detail))


def _flat(row: Row) -> Json:
    _, seq, kind, at, viewer, detail, step = row
    common = {"seq": seq, "step": step, "kind": kind, "at": iso_time(at), "viewer": viewer}
    return common | cast(Json, json.loads(detail))
