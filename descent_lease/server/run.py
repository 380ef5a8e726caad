"""Running a node as a process: the port, the data folder, signals and shutdown."""

import contextlib
import gc
import importlib.machinery
import os
import socket
import sys
import warnings
from collections.abc import Awaitable, Callable, Iterator
from types import FrameType

import anyio.lowlevel
import filelock
import jwt.warnings
import structlog
import uvicorn

from descent_lease.core import limits
from descent_lease.core.errors import Conflict
from descent_lease.core.geometry import wall_grid
from descent_lease.server.http.app import create_app
from descent_lease.server.http.guard import Guard, GuardMiddleware
from descent_lease.server.listen import BACKLOG, listen
from descent_lease.server.node import Node
from descent_lease.server.settings import URL_FILE, Settings, address_of, own_url
from descent_lease.server.sockets.handshake import Handshake
from descent_lease.store.sqlite import SERVE_LOCK
from descent_lease.store.store import Store
from descent_lease.tokens import load_secret

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

log = structlog.get_logger()

COMPILED = wall_grid.__file__.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES))

OnReady = Callable[[Node], Awaitable[None]]


class _Server(uvicorn.Server):
    def __init__(self, node: Node, on_ready: OnReady | None) -> None:
        app = create_app(node)
        app.add_middleware(GuardMiddleware)
        config = uvicorn.Config(
            app,
            http=Guard,
            ws=Handshake,
            lifespan="off",
            log_config=None,
            # Its warnings are about bad requests, with which anyone could fill the log.
            log_level="error",
            access_log=False,
            server_header=False,
            backlog=BACKLOG,
            # The guard closes an idle socket first, as only it can see that a head has begun.
            timeout_keep_alive=2 * limits.HEADER_SECONDS,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self._node = node
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Streamed answers need anyio's backend. Importing it later could find no file to spare.
        await anyio.lowlevel.checkpoint()
        await self._node.claims.start()
        if self._on_ready is not None:
            await self._on_ready(self._node)
        await super().startup(sockets)
        # What start-up made lives for good, and the collector need not keep looking at it.
        gc.collect()
        gc.freeze()
        node, member = self._node, self._node.claims.membership
        in_cluster = (
            {"advertise_url": member.url, "pid": os.getpid()} if node.settings.store else {}
        )
        log.info("serving", url=node.url, compiled=COMPILED, node=member.name, **in_cluster)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("stopping")
        await self._node.rooms.drain()
        await super().shutdown(sockets)
        await self._node.claims.close()
        await self._node.reader.close()
        await self._node.maps.close()
        await self._node.tiles.close()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # uvicorn's own would raise the signal again at the end, and a clean stop exits with 0.
        self.should_exit = True


def serve(settings: Settings, on_ready: OnReady | None = None) -> None:
    """Run until SIGINT or SIGTERM."""
    with _data_folder_lock(settings), listen(settings.host, settings.port) as listener:
        note = settings.data / URL_FILE
        with contextlib.suppress(OSError):  # a full disk, or a cluster's node with no folder
            note.write_text(own_url(settings.host, listener.getsockname()[1]))
        try:
            serve_on([listener], settings, on_ready)
        finally:
            with contextlib.suppress(OSError):
                note.unlink()


def serve_on(
    listeners: list[socket.socket], settings: Settings, on_ready: OnReady | None = None
) -> None:
    """The first listener is the one for people, and the last one is this node's alone."""
    url = own_url(settings.host, listeners[0].getsockname()[1])
    address = address_of(settings, listeners[-1].getsockname()[1])
    secret = load_secret(settings.data)
    if len(secret.encode()) < 32:
        log.warning("the secret is under 32 bytes, so a token's holder could guess it")
    warnings.simplefilter("ignore", jwt.warnings.InsecureKeyLengthWarning)

    async def run() -> None:
        store = Store(settings.store, settings.data)
        try:
            await _Server(Node(settings, url, address, secret, store), on_ready).serve(listeners)
        finally:
            await store.close()

    _tune_process()
    run_loop(run())
    log.info("stopped")


@contextlib.contextmanager
def _data_folder_lock(settings: Settings) -> Iterator[None]:
    """SQLite serves one node. The system drops the lock however the process ends."""
    with contextlib.ExitStack() as held:
        if not settings.store:
            try:
                settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.enter_context(filelock.FileLock(settings.data / SERVE_LOCK, timeout=0))
            except filelock.Timeout:
                raise Conflict(
                    f"another server is already using {settings.data}: stop it, choose another"
                    " --data folder, or give every node one PostgreSQL --store"
                ) from None
        yield


def _tune_process() -> None:
    # The store's threads may keep the interpreter from the event loop only this long.
    sys.setswitchinterval(0.001)
    if sys.platform != "win32":
        import resource

        # The usual soft limit of 1,024 files would stop at 170 tables.
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with contextlib.suppress(ValueError):  # macOS reports no hard limit, yet has one
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
