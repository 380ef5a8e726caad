"""The tables. A change here needs a migration and a new FORMAT; docs/storage.md says how."""

import json
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql

FORMAT = 2  # the revision of the last migration

# A room is `erasing` from its deletion until its rows are gone; the `deleted` row stays for good.
OPEN, ARCHIVED, ERASING, DELETED = "open", "archived", "erasing", "deleted"

# Escaped to ASCII, because PostgreSQL's text holds neither NUL nor a lone surrogate.
to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class UserText(sa.TypeDecorator[str]):
    """Any string at all, kept as a JSON string."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else to_json(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else str(json.loads(value))


# Sorted by bytes in both databases, whatever the locale.
Key = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
Seconds = sa.Double[float]()  # since 1970

metadata = sa.MetaData()


def _column(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _key(name: str, kind: Any = Key) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True)


version = sa.Table("descent_lease_version", metadata, _key("version_num", sa.String(32)))

rooms = sa.Table(
    "rooms",
    metadata,
    _key("id"),
    _column("state", sa.Text),
    _column("epoch", sa.BigInteger),
    _column("seq", sa.BigInteger),
    _column("name", UserText),
    _column("tokens_before", Seconds),
    _column("history", sa.Text),
    sqlite_with_rowid=False,
)

events = sa.Table(
    "events",
    metadata,
    _key("room"),
    _key("seq", sa.BigInteger),
    _column("kind", sa.Text),
    _column("at", Seconds),
    _column("viewer", sa.Text),
    _column("detail", sa.Text),
    _column("step", sa.BigInteger),
    sqlite_with_rowid=False,
)

checkpoints = sa.Table(
    "checkpoints",
    metadata,
    _key("room"),
    _key("seq", sa.BigInteger),
    sa.Column("pictures", sa.Text),  # These are the digests that it uses, with spaces between.
    _column("state", sa.LargeBinary),
)

viewers = sa.Table(
    "viewers",
    metadata,
    _key("room"),
    _key("id"),
    _column("name", UserText),
    _column("role", sa.Text),
    _column("invited", sa.Boolean),
    _column("revoked", sa.Boolean),
    _column("tokens_before", Seconds),
    _column("player_tokens_before", Seconds),
    _column("gm_tokens_before", Seconds),
)

explored = sa.Table(
    "explored",
    metadata,
    _key("room"),
    _key("viewer"),
    _column("seq", sa.BigInteger),
    _column("memory", sa.LargeBinary),
)

receipts = sa.Table(
    "receipts",
    metadata,
    _key("room"),
    _key("key"),
    _column("fingerprint", sa.Text),
    _column("answer", sa.Text),
    _column("at", Seconds),
    sa.Index("receipts_by_age", "at"),
    sqlite_with_rowid=False,
)

# `digest` is null until the last chunk is in, and again while the chunks are being erased.
pictures = sa.Table(
    "pictures",
    metadata,
    _key("id"),
    _column("room", Key),
    sa.Column("digest", Key),
    _column("size", sa.BigInteger),
    _column("started_at", Seconds),
    sa.UniqueConstraint("room", "digest", name="pictures_by_digest"),
)

chunks = sa.Table(
    "picture_chunks",
    metadata,
    _key("picture"),
    _key("number", sa.BigInteger),
    _column("data", sa.LargeBinary),
)

claims = sa.Table(
    "claims",
    metadata,
    _key("room"),
    _column("owner", UserText),
    _column("state", sa.Text),
    _column("claimed_at", Seconds),
    sa.Column("lease_expires_at", Seconds),
    sa.Column("incarnation", sa.Text),
    sa.Index("claims_by_incarnation", "incarnation"),
)

nodes = sa.Table(
    "nodes",
    metadata,
    _key("incarnation"),
    _column("name", UserText),
    _column("url", UserText),
    _column("internal_url", UserText),
    _column("secret_check", sa.Text),
    _column("load", sa.Double),
    _column("draining", sa.Boolean),
    _column("seen_at", Seconds),
)


def upsert(connection: sa.Connection, table: sa.Table) -> "sqlite.Insert | postgresql.Insert":
    """An INSERT that takes ON CONFLICT, which both databases spell alike."""
    if connection.dialect.name == "sqlite":
        return sqlite.insert(table)
    from sqlalchemy.dialects.postgresql import insert  # megabytes that SQLite's users do not need

    return insert(table)
