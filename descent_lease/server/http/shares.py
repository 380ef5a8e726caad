"""How much of the node one caller may occupy at once."""

import asyncio
import contextlib
from collections.abc import Iterator
from weakref import WeakValueDictionary

from descent_lease.core import limits
from descent_lease.core.errors import Overloaded
from descent_lease.tokens import Identity


class Share:
    def __init__(self) -> None:
        self.calls = 0
        self.downloads = asyncio.Semaphore(limits.MAX_DOWNLOADS)
        self.uploads = asyncio.Semaphore(limits.MAX_UPLOADS)


_shares: WeakValueDictionary[tuple[str, str], Share] = WeakValueDictionary()


@contextlib.contextmanager
def counted(room_id: str, identity: Identity) -> Iterator[Share]:
    """Count a call while it lasts. A room's GMs have one share, as a GM can invite more GMs."""
    is_player = not identity.is_gm
    share = _shares.setdefault((room_id, identity.viewer if is_player else identity.role), Share())
    most = limits.MAX_PLAYER_CALLS if is_player else limits.MAX_GM_CALLS
    if share.calls >= most:
        raise Overloaded(f"{most} of your calls to this room are already under way")
    share.calls += 1
    try:
        yield share
    finally:
        share.calls -= 1
