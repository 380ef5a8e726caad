"""Bounds on what a peer can cost before its token has been seen. uvicorn sets none."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from descent_lease.core import limits


class GuardedHttp(HttpToolsProtocol):
    _deadline: asyncio.TimerHandle | None = None
    _in_body = False
    _head_bytes = 0
    _unsent = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_deadline()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if not self._in_body:
            self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > limits.MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"Request headers are over {limits.MAX_HEADER_BYTES} bytes.")

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= limits.MAX_PIPELINED:
            raise ValueError("too many pipelined requests")  # the parser turns this into a 400
        self._cancel_deadline()
        self._in_body, self._head_bytes = True, 0
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_body = False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._expect_request()
        super().on_response_complete()

    def handle_websocket_upgrade(self) -> None:
        super().handle_websocket_upgrade()
        # No connection_lost will come to break the cycle, and a join storm makes thousands.
        self.parser = None  # type: ignore[assignment]

    def _expect_request(self) -> None:
        self._cancel_deadline()
        self._deadline = self.loop.call_later(limits.HEADER_SECONDS, self._time_out)

    def _time_out(self) -> None:
        # A slow reader may still be taking the last answer; one that takes none is cut off.
        unsent = self.transport.get_write_buffer_size()
        if unsent in (0, self._unsent):
            self.transport.abort()
        else:
            self._unsent = unsent
            self._expect_request()

    def _cancel_deadline(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None
