"""The answers to requests that had an Idempotency-Key. Each is stored with what it did."""

import json
import time

import sqlalchemy as sa

from descent_lease.core import limits
from descent_lease.core.state.writes import Receipt, RequestKey
from descent_lease.store.schema import receipts, to_json, upsert

# Receipts erased in one transaction, which is a few milliseconds' work.
ERASE_RECEIPTS = 500

_FIND = sa.select(receipts.c.fingerprint, receipts.c.answer).where(
    receipts.c.room == sa.bindparam("room"),
    receipts.c.key == sa.bindparam("key"),
    receipts.c.at > sa.bindparam("since"),
)
_inserts: dict[str, sa.Insert] = {}


def add(connection: sa.Connection, room: str, receipt: Receipt | None) -> None:
    if receipt is None:
        return
    # Building this statement costs more than running it.
    if connection.dialect.name not in _inserts:
        insert = upsert(connection, receipts)
        # A key may be used again once its receipt has expired, and before that is erased.
        _inserts[connection.dialect.name] = insert.on_conflict_do_update(
            index_elements=["room", "key"], set_=dict(insert.excluded)
        )
    row = {"room": room, "answer": to_json(receipt.answer), "at": time.time()}
    connection.execute(_inserts[connection.dialect.name], row | receipt.request._asdict())


def find(connection: sa.Connection, room: str, key: str) -> Receipt | None:
    since = time.time() - limits.RECEIPT_SECONDS
    row = connection.execute(_FIND, {"room": room, "key": key, "since": since}).first()
    return (
        None if row is None else Receipt(RequestKey(key, row.fingerprint), json.loads(row.answer))
    )


def erase_expired(connection: sa.Connection) -> bool:
    """Erase some of the expired receipts, and say whether to call again."""
    expired = receipts.c.at <= time.time() - limits.RECEIPT_SECONDS
    some = sa.select(receipts.c.room, receipts.c.key).where(expired).limit(ERASE_RECEIPTS)
    chosen = sa.tuple_(receipts.c.room, receipts.c.key).in_(some)
    return connection.execute(receipts.delete().where(chosen, expired)).rowcount == ERASE_RECEIPTS
