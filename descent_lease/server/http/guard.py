"""Bounds on what an HTTP peer can cost, with or without a token. uvicorn sets none."""

import asyncio
import socket
import sys
from collections import OrderedDict
from collections.abc import Callable
from functools import cache, partial
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from descent_lease.core import limits
from descent_lease.server.sockets.websocket import WebSocket

_HEADERS_TOO_LARGE = f"Request headers are over {limits.MAX_HEADER_BYTES} bytes."


class _BadRequest(Exception):
    pass


@cache
def _sockets_to_spare() -> int:
    """Strangers get a quarter of the open files, as each may also have a page's file open."""
    if sys.platform == "win32":
        return limits.MAX_STRANGERS
    import resource

    return resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4


class _Lobby:
    """Sockets that have shown no good token. The oldest makes room, so a newcomer gets its turn."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._waiting: OrderedDict[asyncio.Transport, None] = OrderedDict()

    def enter(self, transport: asyncio.Transport) -> None:
        self._waiting[transport] = None
        if len(self._waiting) > min(self._size, _sockets_to_spare()):
            self._waiting.popitem(last=False)[0].abort()

    def leave(self, transport: asyncio.Transport) -> None:
        self._waiting.pop(transport, None)


class _Turns:
    """Starts one request in each pass of the event loop, so that rooms never wait for a crowd."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[asyncio.Transport, Callable[[], None]] = OrderedDict()
        self._running = False

    def enter(self, transport: asyncio.Transport, start: Callable[[], None]) -> None:
        self._waiting[transport] = start
        if not self._running:
            self._start_next()

    def leave(self, transport: asyncio.Transport) -> None:
        self._waiting.pop(transport, None)

    def _start_next(self) -> None:
        self._running = bool(self._waiting)
        if self._running:
            asyncio.get_running_loop().call_soon(self._start_next)
            self._waiting.popitem(last=False)[1]()


_turns = _Turns()
_strangers = _Lobby(limits.MAX_STRANGERS)
_costly_strangers = _Lobby(limits.MAX_COSTLY_STRANGERS)


class GuardedHttp(HttpToolsProtocol):
    """A request that shows a good token should call `scope["state"]["vouch"]()`."""

    _deadline: asyncio.TimerHandle | None = None
    _stall: asyncio.TimerHandle | None = None
    _answering: RequestResponseCycle | None = None
    _vouched = False
    _asked_without_token = False
    # Received since the head ended or the body last grew, so that trailers count too.
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_deadline()
        self._leave_lobbies()
        _turns.leave(self.transport)
        self.resume_writing()
        self._abandon_answer()
        super().connection_lost(exc)

    # Reading

    def data_received(self, data: bytes | memoryview) -> None:
        # In place of uvicorn's, which logs a line for each bad request that anyone sends.
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError as error:
            known = isinstance(error.__context__, _BadRequest)
            return self.send_400_response(str(error.__context__) if known else "Invalid HTTP.")
        if self._head_bytes > limits.MAX_HEADER_BYTES:
            self.send_400_response(_HEADERS_TOO_LARGE)
        elif self._head_bytes > limits.STRANGER_BYTES and not self._vouched:
            _costly_strangers.enter(self.transport)

    def _parse(self, data: bytes | memoryview) -> bytes:
        """Return what has to be parsed again."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if not self._should_upgrade():
                # Java and curl offer HTTP/2 like this, and the parser has skipped their body.
                head = self._head_without_upgrade()
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
                return head + data[upgrade.args[0] :]
            self.handle_websocket_upgrade()
        return b""

    def _head_without_upgrade(self) -> bytes:
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join(lines) + b"\r\n\r\n"

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) >= limits.MAX_HEADERS:
            raise _BadRequest(f"The request has over {limits.MAX_HEADERS} headers.")
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        size = len(self.url) + sum(len(name) + len(value) for name, value in self.headers)
        if size > limits.MAX_HEADER_BYTES:
            raise _BadRequest(_HEADERS_TOO_LARGE)
        if size > limits.STRANGER_BYTES and not self._vouched:
            _costly_strangers.enter(self.transport)
        if len(self.pipeline) >= limits.MAX_PIPELINED:
            raise _BadRequest(f"Over {limits.MAX_PIPELINED} requests are pipelined.")
        if self.parser.get_method() == b"CONNECT":
            raise _BadRequest("This is not a proxy.")
        if self.parser.should_upgrade():
            if not self._should_upgrade():
                return
            if self._answering is not None or self._stall is not None:
                raise _BadRequest("An upgrade must wait for the answers before it.")
        self._cancel_deadline()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def handle_websocket_upgrade(self) -> None:
        self.transport.pause_reading()
        _turns.enter(self.transport, self._upgrade)

    def _upgrade(self) -> None:
        if self.transport.is_closing():
            return
        self.transport.resume_reading()
        super().handle_websocket_upgrade()
        # No connection_lost will come to break the cycle, and a join storm makes thousands.
        self.parser = None  # type: ignore[assignment]
        if not cast(WebSocket, self.transport.get_protocol()).closed:
            self._leave_lobbies()

    # Answering

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        # Unsent bytes wait here rather than in the kernel, where a slow reader looks stalled.
        self.transport.set_write_buffer_limits(0)
        if hasattr(socket, "TCP_NOTSENT_LOWAT") and not self.transport.is_closing():
            raw = self.transport.get_extra_info("socket")
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, limits.SOCKET_SEND_BYTES)
        self._answering = cycle
        start = partial(super()._start_asgi_task, cycle, partial(self._answer, app))
        if self._asked_without_token:
            _turns.enter(self.transport, start)
        else:
            start()
        self._asked_without_token = True

    async def _answer(self, app: Any, scope: Any, receive: Any, send: Any) -> None:
        async def send_unless_gone(message: Any) -> None:
            try:
                await send(message)
            except RuntimeError:
                # uvloop's answer between a failed write and the connection_lost that follows it.
                if not self.transport.is_closing():
                    raise
                self._abandon_answer()

        scope["state"]["vouch"] = self._vouch
        try:
            await app(scope, receive, send_unless_gone)
        finally:
            del scope["state"]["vouch"]

    def _abandon_answer(self) -> None:
        """uvicorn tells only the last of several pipelined requests that its peer has gone."""
        if self._answering is not None:
            self._answering.disconnected = True
            self._answering.message_event.set()

    def on_response_complete(self) -> None:
        if self._answering is not None:
            self._answering.body.clear()
            self._answering = None
        if not self.pipeline:
            self._expect_request()
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._watch_stall(0)
        if not self._vouched:
            _costly_strangers.enter(self.transport)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._stall is not None:
            self._stall.cancel()
            self._stall = None

    def _watch_stall(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        if unsent == unsent_before:
            self.transport.abort()
        else:
            self._stall = self.loop.call_later(limits.BODY_SECONDS, self._watch_stall, unsent)

    # Between requests

    def _expect_request(self) -> None:
        self._cancel_deadline()
        self._deadline = self.loop.call_later(limits.HEADER_SECONDS, self.transport.close)
        self._vouched = False
        _strangers.leave(self.transport)
        _strangers.enter(self.transport)

    def _vouch(self) -> None:
        self._vouched, self._asked_without_token = True, False
        self._leave_lobbies()

    def _leave_lobbies(self) -> None:
        _strangers.leave(self.transport)
        _costly_strangers.leave(self.transport)

    def _cancel_deadline(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None
