"""Making a write happen once, however often its request is sent.

A request with an `Idempotency-Key` is stored with a receipt, in the same transaction as what it
does. A repeat finds the receipt, whichever process or node it reaches, and gets the same answer.
A refused request stores nothing, so a repeat of it is judged afresh.
"""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from weakref import WeakValueDictionary

from fastapi import Request

from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid
from descent_lease.core.state.writes import RequestKey
from descent_lease.server.http.bodies import body_digest, is_merge_patch
from descent_lease.store.store import Store
from descent_lease.tokens import Identity

HEADER = "Idempotency-Key"

_under_way: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


def key_of(request: Request, identity: Identity) -> RequestKey | None:
    """Call once the whole body has been read."""
    key = request.headers.get(HEADER)
    if key is None:
        return None
    if not key:
        raise Invalid("must not be empty", HEADER)
    # A host often mints a new admin token, with a new `sub`, for every attempt.
    caller = "" if identity.role == "admin" else identity.viewer
    target = request.method, request.scope["path"], request.scope["query_string"]
    conditions = request.headers.getlist("if-match"), request.headers.getlist("if-none-match")
    body = is_merge_patch(request), body_digest(request)
    return RequestKey(_digest(identity.role, caller, key), _digest(target, conditions, body))


def _digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


async def once(
    store: Store, room: str, request: RequestKey, write: Callable[[], Awaitable[Json]]
) -> Json:
    # A repeat that overtakes the first attempt's answer waits here for its receipt.
    async with _under_way.setdefault((room, request.key), asyncio.Lock()):
        receipt = await store.receipt(room, request.key)
        if receipt is None:
            return await write()
    if receipt.request != request:
        raise Invalid("was already used for a different request", HEADER)
    return receipt.answer
