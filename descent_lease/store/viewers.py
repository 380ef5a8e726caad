"""The viewers of each room, and the tokens that it refuses."""

from collections.abc import Sequence

import sqlalchemy as sa

from descent_lease.core.state.viewer import Viewer
from descent_lease.store.schema import upsert, viewers

_CUTOFFS = ("tokens_before", "player_tokens_before", "gm_tokens_before")
HAS_REFUSED_TOKENS = sa.or_(*(viewers.c[name] > 0 for name in _CUTOFFS))


def load(connection: sa.Connection, room: str) -> dict[str, Viewer]:
    query = sa.select(*viewers.c[Viewer._fields]).where(viewers.c.room == room)
    return {row.id: Viewer(*row) for row in connection.execute(query)}


def put(connection: sa.Connection, room: str, changed: Sequence[Viewer]) -> None:
    if changed:
        connection.execute(merge(connection), [each._asdict() | {"room": room} for each in changed])


def merge(connection: sa.Connection, only_if_later: bool = False) -> sa.Insert:
    """An insert that replaces a viewer's row, but never brings a refused token back."""
    insert = upsert(connection, viewers)
    is_later = {name: insert.excluded[name] > viewers.c[name] for name in _CUTOFFS}
    latest = {
        name: sa.case((is_later[name], insert.excluded[name]), else_=viewers.c[name])
        for name in _CUTOFFS
    }
    return insert.on_conflict_do_update(
        index_elements=["room", "id"],
        set_=dict(insert.excluded) | latest,
        where=sa.or_(*is_later.values()) if only_if_later else None,
    )
