"""What keeps a crowd of unauthenticated sockets from using up files, memory or the event loop."""

import asyncio
import sys
from collections import OrderedDict
from collections.abc import Callable
from functools import cache

from descent_lease.core import limits


@cache
def _sockets_to_spare() -> int:
    """A quarter of the open files, as each socket may also have a page's file open."""
    if sys.platform == "win32":
        return limits.MAX_UNAUTHENTICATED_SOCKETS
    import resource

    return resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4


class CappedSockets:
    """A set of sockets that drops its oldest when it is full, so a newcomer always gets in."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._sockets: OrderedDict[asyncio.Transport, None] = OrderedDict()

    def add(self, transport: asyncio.Transport) -> None:
        self._sockets[transport] = None
        if len(self._sockets) > min(self._size, _sockets_to_spare()):
            self._sockets.popitem(last=False)[0].abort()

    def discard(self, transport: asyncio.Transport) -> None:
        self._sockets.pop(transport, None)


class Turns:
    """Starts one request in each pass of the event loop, so that rooms never wait for a crowd."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[asyncio.Transport, Callable[[], None]] = OrderedDict()
        self._running = False

    def add(self, transport: asyncio.Transport, start: Callable[[], None]) -> None:
        """A socket that is waiting already keeps its place."""
        self._waiting[transport] = start
        if not self._running:
            self._start_next()

    def discard(self, transport: asyncio.Transport) -> None:
        self._waiting.pop(transport, None)

    def _start_next(self) -> None:
        self._running = bool(self._waiting)
        if self._running:
            asyncio.get_running_loop().call_soon(self._start_next)
            self._waiting.popitem(last=False)[1]()
