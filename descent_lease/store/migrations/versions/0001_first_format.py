"""Rooms, timelines, viewers, pictures, claims and nodes."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _key(name: str, kind: Any = KEY) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True)


def _required(**kinds: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def upgrade() -> None:
    text, whole, real, flag = sa.Text, sa.BigInteger, sa.Double, sa.Boolean
    op.create_table(
        "rooms",
        _key("id"),
        *_required(state=text, epoch=whole, seq=whole, name=text, tokens_before=real),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "events",
        _key("room"),
        _key("seq", whole),
        *_required(kind=text, at=real, viewer=text, detail=text),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "checkpoints",
        _key("room"),
        _key("seq", whole),
        sa.Column("picture", text),
        *_required(scene=sa.LargeBinary),
    )
    op.create_table(
        "viewers",
        _key("room"),
        _key("id"),
        *_required(name=text, role=text, invited=flag, revoked=flag, tokens_before=real),
    )
    op.create_table(
        "pictures",
        _key("id"),
        *_required(room=KEY),
        sa.Column("digest", KEY),
        *_required(size=whole, started_at=real),
        sa.UniqueConstraint("room", "digest", name="pictures_by_digest"),
    )
    op.create_table(
        "picture_chunks", _key("picture"), _key("number", whole), *_required(data=sa.LargeBinary)
    )
    op.create_table(
        "claims",
        _key("room"),
        *_required(owner=text, state=text, claimed_at=real),
        sa.Column("lease_expires_at", real),
        sa.Column("incarnation", text),
    )
    op.create_index("claims_by_incarnation", "claims", ["incarnation"])
    op.create_table(
        "nodes",
        _key("incarnation"),
        *_required(name=text, url=text, internal_url=text, secret_check=text),
        *_required(load=real, draining=flag, seen_at=real),
    )
