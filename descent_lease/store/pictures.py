"""Map pictures, in chunks small enough that storing one does not hold up a move.

Each upload has its own id and gets its digest last, so a part of one is never found, and two
uploads of one picture never touch the same rows.
"""

import time

import sqlalchemy as sa

from descent_lease.core.errors import Unavailable
from descent_lease.store.schema import checkpoints, chunks, events, pictures

CHUNK_BYTES = 1024 * 1024
# An upload unfinished for this long was cut short by a crash.
UPLOAD_SECONDS = 3600

ABANDON = pictures.update().values(digest=None, started_at=0.0)


def find(connection: sa.Connection, room: str, digest: str) -> tuple[str, int] | None:
    """Return the picture's id and size."""
    query = sa.select(pictures).where(pictures.c.room == room, pictures.c.digest == digest)
    row = connection.execute(query).first()
    return None if row is None else (row.id, row.size)


def read_chunk(connection: sa.Connection, picture: str, number: int) -> bytes:
    query = sa.select(chunks.c.data).where(chunks.c.picture == picture, chunks.c.number == number)
    data: bytes | None = connection.scalar(query)
    if data is None:
        raise Unavailable("the picture was deleted while it was being read")
    return data


def begin(connection: sa.Connection, picture: str, room: str) -> None:
    connection.execute(
        pictures.insert().values(id=picture, room=room, size=0, started_at=time.time())
    )


def add_chunk(connection: sa.Connection, picture: str, number: int, data: bytes) -> None:
    _update_upload(connection, picture, size=pictures.c.size + len(data))
    connection.execute(chunks.insert(), {"picture": picture, "number": number, "data": data})


def finish(connection: sa.Connection, picture: str, digest: str) -> None:
    _update_upload(connection, picture, digest=digest)


def abandon_upload(connection: sa.Connection, picture: str) -> None:
    connection.execute(ABANDON.where(pictures.c.id == picture, pictures.c.digest.is_(None)))


def abandon_all(connection: sa.Connection, room: str) -> None:
    connection.execute(ABANDON.where(pictures.c.room == room))


def abandon_if_unused(connection: sa.Connection, room: str, digest: str) -> None:
    in_checkpoint = sa.exists().where(
        checkpoints.c.room == room, checkpoints.c.pictures.contains(digest)
    )
    in_event = sa.exists().where(
        events.c.room == room, events.c.kind == "picture_changed", events.c.detail.contains(digest)
    )
    this = (pictures.c.room == room) & (pictures.c.digest == digest)
    connection.execute(ABANDON.where(this, ~in_checkpoint, ~in_event))


def abandoned(connection: sa.Connection) -> list[str]:
    stale = pictures.c.started_at < time.time() - UPLOAD_SECONDS
    query = sa.select(pictures.c.id).where(pictures.c.digest.is_(None), stale)
    return list(connection.scalars(query))


def erase_some(connection: sa.Connection, picture: str) -> bool:
    """Erase a chunk of an abandoned picture, and say whether to call again."""
    unfinished = (pictures.c.id == picture) & pictures.c.digest.is_(None)
    if not connection.execute(ABANDON.where(unfinished)).rowcount:
        return False
    its = chunks.c.picture == picture
    last = connection.scalar(sa.select(sa.func.max(chunks.c.number)).where(its))
    if last is None:
        connection.execute(pictures.delete().where(unfinished))
        return False
    connection.execute(chunks.delete().where(its, chunks.c.number == last))
    return True


def _update_upload(connection: sa.Connection, picture: str, **values: object) -> None:
    wanted = (pictures.c.id == picture) & (pictures.c.started_at > 0)
    if not connection.execute(pictures.update().where(wanted).values(values)).rowcount:
        raise Unavailable("the room was deleted while its picture was being stored")
