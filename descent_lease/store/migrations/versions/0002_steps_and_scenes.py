"""Steps, histories, receipts, scenes, explored ground, and what undoing an event needs.

Format 1 did not store what an event replaced, nor wall ids or entity versions. All of them follow
from the timeline, so each room's is replayed once here. The replay works on plain JSON, because it
must go on reading format 1 whatever the rest of the package becomes.
"""

import contextlib
import json
import zlib
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from alembic import op

from descent_lease.core.state.wall import make_wall_ids

revision = "2"
down_revision = "1"

Json = dict[str, Any]
KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
PAGE, ITEMS_PER_LINE = 2000, 500
MAIN = {"scene": "main"}
BULK_KINDS = ("created", "replaced", "checked_out", "walls_replaced")
# A row that is damaged is left as it is, so that it keeps only its own room from loading.
DAMAGE = (zlib.error, ValueError, LookupError, TypeError, AttributeError)

rooms = sa.table("rooms", *map(sa.column, ("id", "seq", "epoch", "history")))
events = sa.table("events", *map(sa.column, ("room", "seq", "kind", "at", "detail", "step")))
checkpoints = sa.table(
    "checkpoints", *map(sa.column, ("room", "seq", "pictures")), sa.column("state", sa.LargeBinary)
)
viewers = sa.table("viewers", *map(sa.column, ("room", "id", "gm_tokens_before")))


def upgrade() -> None:
    def add(table: str, name: str, kind: Any, default: str) -> None:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))

    add("rooms", "history", sa.Text, "")
    add("events", "step", sa.BigInteger, "0")
    add("viewers", "player_tokens_before", sa.Double, "0")
    add("viewers", "gm_tokens_before", sa.Double, "0")
    op.alter_column("checkpoints", "picture", new_column_name="pictures")
    op.alter_column("checkpoints", "scene", new_column_name="state")
    op.create_table(
        "receipts",
        sa.Column("room", KEY, primary_key=True),
        sa.Column("key", KEY, primary_key=True),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("receipts_by_age", "receipts", ["at"])
    op.create_table(
        "explored",
        sa.Column("room", KEY, primary_key=True),
        sa.Column("viewer", KEY, primary_key=True),
        sa.Column("seq", sa.BigInteger, nullable=False),
        sa.Column("memory", sa.LargeBinary, nullable=False),
    )

    connection = op.get_bind()
    # Every event was a step of its own. Moves are nearly all of them, and need only a scene.
    with_scene = sa.literal('{"scene":"main",').concat(sa.func.substr(events.c.detail, 2))
    detail = sa.case((events.c.kind == "moved", with_scene), else_=events.c.detail)
    connection.execute(events.update().values(step=events.c.seq, detail=detail))
    # Raising the epochs fences off any node of the older version that is still running.
    connection.execute(rooms.update().values(epoch=rooms.c.epoch + 1))
    for room, latest in connection.execute(sa.select(rooms.c.id, rooms.c.seq)).all():
        connection.execute(rooms.update().where(rooms.c.id == room).values(history=str(uuid4())))
        _Replay(connection, room).run(latest)


class _Replay:
    def __init__(self, connection: sa.Connection, room: str) -> None:
        self.connection, self.room = connection, room
        self.settings: Json = {}
        self.picture: str | None = None
        self.walls: list[Json] = []
        self.entities: dict[str, Json] = {}
        self.versions: dict[str, int] = {}
        self.arrivals: dict[str, int] = {}

    def run(self, latest: int) -> None:
        its = sa.select(checkpoints.c.seq).where(checkpoints.c.room == self.room)
        with_checkpoint = set(self.connection.scalars(its))
        update = events.update().where(
            events.c.room == self.room, events.c.seq == sa.bindparam("n")
        )
        for after in range(0, latest, PAGE):
            in_page = events.c.seq.between(after + 1, after + PAGE)
            query = sa.select(events).where(events.c.room == self.room, in_page)
            rewritten = []
            for row in self.connection.execute(query.order_by(events.c.seq)).all():
                with contextlib.suppress(*DAMAGE):
                    detail = json.loads(row.detail)
                    if added := self._apply(row.seq, row.kind, row.at, detail):
                        rewritten.append({"n": row.seq, "detail": _dump(detail | added)})
                if row.seq in with_checkpoint:
                    with contextlib.suppress(*DAMAGE):
                        self._rewrite_checkpoint(row.seq, row.kind in BULK_KINDS)
            if rewritten:
                self.connection.execute(update, rewritten)

    def _apply(self, seq: int, kind: str, at: float, detail: Json) -> Json:
        """Apply an event, and return the keys that format 2 adds to it."""
        id = detail.get("entity", "")
        if id:
            self.versions[id] = seq
        if kind == "moved":
            self.entities[id] = self.entities[id] | {"x": detail["x"], "y": detail["y"]}
        elif kind == "entity_added":
            self.entities[id], self.arrivals[id] = detail["state"] | MAIN, seq
            return {"state": self.entities[id]}
        elif kind == "entity_changed":
            before, self.entities[id] = self.entities[id], detail["state"] | MAIN
            return {"state": self.entities[id], "before": {k: before[k] for k in detail["changed"]}}
        elif kind == "entity_removed":
            return {"before": self.entities.pop(id)}
        elif kind == "wall_changed":
            before = self.walls[detail["index"]]
            self.walls[detail["index"]] = wall = detail["wall"] | {"id": before["id"]}
            return MAIN | {"wall": wall, "before": before}
        elif kind == "walls_replaced":
            return MAIN
        elif kind == "settings_changed":
            before = {key: self.settings[key] for key in detail["changes"]}
            self.settings |= detail["changes"]
            return {"before": before}
        elif kind == "picture_changed":
            picture, self.picture = self.picture, detail["picture"]
            return MAIN | {"before": picture}
        elif kind == "viewer_invited" and detail["role"] == "player":
            # A GM who was invited again as a player kept a GM's powers until now.
            this = (viewers.c.room == self.room) & (viewers.c.id == detail["invited"])
            self.connection.execute(viewers.update().where(this).values(gm_tokens_before=at))
        return {}

    def _rewrite_checkpoint(self, seq: int, is_bulk: bool) -> None:
        this = (checkpoints.c.room == self.room) & (checkpoints.c.seq == seq)
        row = self.connection.execute(sa.select(checkpoints).where(this)).one()
        self.settings, *slices = map(json.loads, zlib.decompress(row.state).splitlines())
        self.picture = row.pictures
        walls = [wall for each in slices for wall in each.get("walls", ())]
        if is_bulk or len(walls) != len(self.walls):
            ids = make_wall_ids("main", ((*wall["a"], *wall["b"]) for wall in walls), set())
        else:
            ids = (wall["id"] for wall in self.walls)
        self.walls = [wall | {"id": id} for wall, id in zip(walls, ids, strict=True)]
        entities = {e["id"]: e | MAIN for each in slices for e in each.get("entities", ())}
        for id, entity in entities.items():
            if id not in self.entities:
                self.arrivals[id] = seq
            if entity != self.entities.get(id):
                self.versions[id] = seq
        self.entities = entities
        packed = zlib.compress("\n".join(map(_dump, self._lines())).encode(), 1)
        self.connection.execute(checkpoints.update().where(this).values(state=packed))

    def _lines(self) -> Iterator[Json]:
        scene = {key: self.settings[key] for key in ("width", "height", "fog")}
        settings = {key: self.settings[key] for key in ("name", "review", "paused")}
        yield {"settings": settings, "scenes": {"main": scene | {"picture": self.picture}}}
        for start in range(0, len(self.walls), ITEMS_PER_LINE):
            yield MAIN | {"walls": self.walls[start : start + ITEMS_PER_LINE]}
        entities = [(e, self.versions[id], self.arrivals[id]) for id, e in self.entities.items()]
        for start in range(0, len(entities), ITEMS_PER_LINE):
            yield {"entities": entities[start : start + ITEMS_PER_LINE]}


def _dump(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))
