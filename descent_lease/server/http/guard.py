"""Bounds on what an HTTP peer can cost, with or without a token. uvicorn sets none.

`Guard` stands between a socket and uvicorn's protocol, which it uses only as an `asyncio.Protocol`.
It refuses what is past a limit, and passes on one request at a time: the head first, and the body
once the application asks for it. `GuardMiddleware` reports that moment, and the end of the answer.

A socket is unauthenticated until its request calls `request.state.authenticated()`, and again once
that request has been answered.
"""

import asyncio
import socket
from collections import deque
from enum import Enum, auto
from typing import Any, cast

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from descent_lease.core import limits
from descent_lease.server.http.crowd import CappedSockets, Turns
from descent_lease.server.http.parser import BadRequest, RawRequest, RequestParser

_BAD_REQUEST = (
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: text/plain; charset=utf-8\r\n"
    b"content-length: %d\r\nconnection: close\r\n\r\n%s"
)

_turns = Turns()
_unauthenticated = CappedSockets(limits.MAX_UNAUTHENTICATED_SOCKETS)
_costly = CappedSockets(limits.MAX_COSTLY_SOCKETS)


class _Stage(Enum):
    """How far the oldest request on a socket has got."""

    WAITING = auto()
    STARTED = auto()
    READING_BODY = auto()
    ANSWERED = auto()  # the rest of its body is still to come, and uvicorn discards it


class Guard(asyncio.Protocol):
    def __init__(self, app_state: dict[str, Any], **options: Any) -> None:
        self._app_state, self._options = app_state, options
        self._uvicorn: asyncio.Protocol | None = None  # made for the first request
        self._parser = RequestParser(self._queue)
        self._requests: deque[RawRequest] = deque()
        self._stage = _Stage.WAITING
        self._authenticated = False
        self._takes_turns = False  # true after a request that showed no good token
        self._deadline: asyncio.TimerHandle | None = None
        self._stall: asyncio.TimerHandle | None = None

    # The transport calls these.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._expect_request()

    def connection_lost(self, error: Exception | None) -> None:
        self._leave_crowd()
        _turns.discard(self._transport)
        self._tell_uvicorn_lost(error)
        self._release()

    def data_received(self, data: bytes | bytearray) -> None:
        try:
            self._parser.feed(data)
        except BadRequest as error:
            return self._refuse(str(error))
        if self._parser.head_bytes > limits.LONG_HEADER_BYTES:
            self._count_as_costly()
        self._advance()

    def pause_writing(self) -> None:
        if self._uvicorn is not None:
            self._uvicorn.pause_writing()
        self._watch_stall(-1)
        self._count_as_costly()

    def resume_writing(self) -> None:
        if self._uvicorn is not None:
            self._uvicorn.resume_writing()
        if self._stall is not None:
            self._stall.cancel()
            self._stall = None

    # The application calls these.

    def authenticated(self) -> None:
        self._authenticated, self._takes_turns = True, False
        self._leave_crowd()

    def body_wanted(self) -> None:
        if self._stage is _Stage.STARTED:
            self._stage = _Stage.READING_BODY
            self._advance()

    def answered(self) -> None:
        if not self._transport.is_closing():
            self._stage = _Stage.ANSWERED
            self._expect_request()
            self._advance()

    def send_failed(self, error: RuntimeError) -> None:
        """uvloop raises this between a failed write and the `connection_lost` that follows it."""
        if not self._transport.is_closing():
            raise error
        self._tell_uvicorn_lost(error)

    # Passing requests on

    def _queue(self, request: RawRequest) -> None:
        if len(self._requests) > limits.MAX_PIPELINED:
            raise BadRequest(f"Over {limits.MAX_PIPELINED} requests are pipelined.")
        if request.websocket and (self._requests or self._stall):
            raise BadRequest("An upgrade must wait for the answers before it.")
        if len(request.head) > limits.LONG_HEADER_BYTES:
            self._count_as_costly()
        self._cancel_deadline()
        self._requests.append(request)

    def _advance(self) -> None:
        """Pass on whatever uvicorn is ready for."""
        requests = self._requests
        if self._transport.is_closing():
            return
        if self._stage in (_Stage.READING_BODY, _Stage.ANSWERED):
            if body := requests[0].take_body():
                self._pass_on(body)
            if self._stage is _Stage.ANSWERED and requests[0].complete:
                requests.popleft()
                self._stage = _Stage.WAITING
                self._transport.resume_reading()
        # Read no more while holding something that uvicorn is not ready for.
        if len(requests) > 1 or (requests and requests[0].body):
            self._transport.pause_reading()
        if requests and self._stage is _Stage.WAITING:
            if requests[0].websocket:
                self._transport.pause_reading()
                _turns.add(self._transport, self._upgrade)
            elif self._takes_turns:
                _turns.add(self._transport, self._start)
            else:
                self._start()

    def _start(self) -> None:
        if self._transport.is_closing():
            return
        if self._uvicorn is None:
            self._keep_unsent_bytes_in_view()
        self._stage, self._takes_turns = _Stage.STARTED, True
        self._protocol().data_received(self._requests[0].head)

    def _upgrade(self) -> None:
        """uvicorn hands the socket to `Handshake`, and the transport calls us no more."""
        if self._transport.is_closing():
            return
        self._pass_on(self._requests[0].head)
        if self._transport.get_protocol() is self:
            self._refuse("Invalid WebSocket handshake.")
        else:
            self._release()

    def _pass_on(self, data: bytes) -> None:
        # In this order, as uvicorn pauses reading again if the application falls behind.
        self._transport.resume_reading()
        self._protocol().data_received(data)

    def _protocol(self) -> asyncio.Protocol:
        if self._uvicorn is None:
            # Each request on this socket gets a copy of this, as its `scope["state"]`.
            state = self._app_state | {"guard": self, "authenticated": self.authenticated}
            self._uvicorn = HttpToolsProtocol(app_state=state, **self._options)
            self._uvicorn.connection_made(self._transport)
        return self._uvicorn

    def _tell_uvicorn_lost(self, error: Exception | None) -> None:
        if self._uvicorn is not None:
            self._uvicorn.connection_lost(error)
            self._uvicorn = None

    def _refuse(self, cause: str) -> None:
        if not self._transport.is_closing():
            self._transport.write(_BAD_REQUEST % (len(cause), cause.encode()))
            self._transport.close()

    def _release(self) -> None:
        self._uvicorn = None
        self._cancel_deadline()
        self.resume_writing()
        self._requests.clear()
        self._parser.close()

    # Deadlines and caps

    def _expect_request(self) -> None:
        self._authenticated = False
        _unauthenticated.add(self._transport)
        if len(self._requests) <= 1:  # or else the next head is here already
            loop = asyncio.get_running_loop()
            self._deadline = loop.call_later(limits.HEADER_SECONDS, self._transport.close)

    def _cancel_deadline(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None

    def _keep_unsent_bytes_in_view(self) -> None:
        """Keep them out of the kernel's buffer, where a slow reader would look stalled."""
        # Not 0, at which a TLS transport pauses writing even when it holds nothing.
        self._transport.set_write_buffer_limits(high=1, low=0)
        if hasattr(socket, "TCP_NOTSENT_LOWAT"):
            raw = self._transport.get_extra_info("socket")
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, limits.SOCKET_SEND_BYTES)

    def _watch_stall(self, unsent_before: int) -> None:
        unsent = self._transport.get_write_buffer_size()
        if unsent == unsent_before:
            self._transport.abort()
        else:
            loop = asyncio.get_running_loop()
            self._stall = loop.call_later(limits.BODY_SECONDS, self._watch_stall, unsent)

    def _count_as_costly(self) -> None:
        if not self._authenticated:
            _costly.add(self._transport)

    def _leave_crowd(self) -> None:
        _unauthenticated.discard(self._transport)
        _costly.discard(self._transport)


class GuardMiddleware:
    """Tells a socket's `Guard` how its request is getting on. Add it outside all the others."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        guard: Guard = scope["state"]["guard"]
        answered = False

        async def guarded_receive() -> Message:
            if not answered:  # after that, the guard is busy with the next request
                guard.body_wanted()
            return await receive()

        async def guarded_send(message: Message) -> None:
            nonlocal answered
            try:
                await send(message)
            except RuntimeError as error:
                guard.send_failed(error)
            if message["type"] == "http.response.body" and not message.get("more_body"):
                answered = True
                guard.answered()

        await self._app(scope, guarded_receive, guarded_send)
