"""Splitting a socket's bytes into HTTP requests, within the limits on their heads."""

from collections.abc import Callable
from dataclasses import dataclass, field

import httptools

from descent_lease.core import limits

_HEADERS_TOO_LARGE = f"Request headers are over {limits.MAX_HEADER_BYTES} bytes."


class BadRequest(Exception):
    """The message is for the peer. Nothing more can be read from its socket."""


@dataclass(slots=True)
class RawRequest:
    head: bytes
    websocket: bool
    body: bytearray = field(default_factory=bytearray)  # received, and not yet taken
    chunked: bool = False
    complete: bool = False

    def take_body(self) -> bytes:
        """Return what has arrived since the last call, framed as the head says that it is."""
        data, self.body = bytes(self.body), bytearray()
        if self.chunked and data:
            data = b"%x\r\n%s\r\n" % (len(data), data)
        if self.chunked and self.complete:
            self.chunked = False
            data += b"0\r\n\r\n"
        return data


class RequestParser:
    """Calls `on_request` at the end of each head, and then adds the body to that request."""

    def __init__(self, on_request: Callable[[RawRequest], None]) -> None:
        # Received since a head ended or a body last grew, so that trailers count too.
        self.head_bytes = 0
        self._on_request = on_request
        self._url = b""
        self._headers: list[tuple[bytes, bytes]] = []
        self._request = RawRequest(b"", websocket=False)
        self._start_parser()

    def feed(self, data: bytes | bytearray) -> None:
        """Raises BadRequest. What follows a WebSocket handshake is ignored."""
        self.head_bytes += len(data)
        while data and not self._request.websocket:
            data = self._parse(data)
        if self.head_bytes > limits.MAX_HEADER_BYTES:
            raise BadRequest(_HEADERS_TOO_LARGE)

    def close(self) -> None:
        """Break the reference cycles, so that memory is freed without waiting for the collector."""
        del self._parser, self._on_request

    def _start_parser(self) -> None:
        self._parser = httptools.HttpRequestParser(self)
        # A request with `Connection: close` is answered even if more bytes follow it.
        self._parser.set_dangerous_leniencies(lenient_data_after_close=True)

    def _parse(self, data: bytes | bytearray) -> bytes:
        """Return what has to be parsed again."""
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError as error:
            ours = isinstance(error.__context__, BadRequest)
            raise BadRequest(str(error.__context__) if ours else "Invalid HTTP.") from None
        except httptools.HttpParserUpgrade as upgrade:
            if self._request.websocket:
                return b""
            # Java and curl offer HTTP/2 in an Upgrade header, which makes the parser skip their
            # body. Decline the offer by reading the request again without it.
            kept = [header for header in self._headers if header[0] != b"upgrade"]
            if len(kept) == len(self._headers):
                raise BadRequest("Invalid HTTP.") from None
            self._headers = kept
            head = self._head()
            self._start_parser()
            return head + data[upgrade.args[0] :]
        return b""

    def _head(self) -> bytes:
        method, version = self._parser.get_method(), self._parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (method, self._url, version)]
        lines += [b"%s: %s" % header for header in self._headers]
        return b"\r\n".join(lines) + b"\r\n\r\n"

    # httptools calls these.

    def on_message_begin(self) -> None:
        self._url, self._headers = b"", []

    def on_url(self, url: bytes) -> None:
        self._url += url

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self._headers) >= limits.MAX_HEADERS:
            raise BadRequest(f"The request has over {limits.MAX_HEADERS} headers.")
        self._headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        self.head_bytes = 0
        size = len(self._url) + sum(len(name) + len(value) for name, value in self._headers)
        if size > limits.MAX_HEADER_BYTES:
            raise BadRequest(_HEADERS_TOO_LARGE)
        if self._parser.get_method() == b"CONNECT":
            raise BadRequest("This is not a proxy.")
        upgrade = self._parser.should_upgrade()
        if not upgrade or dict(self._headers).get(b"upgrade", b"").strip().lower() == b"websocket":
            self._request = RawRequest(self._head(), websocket=upgrade)
            self._headers = []
            self._on_request(self._request)

    def on_chunk_header(self) -> None:
        self._request.chunked = True

    def on_body(self, body: bytes) -> None:
        self.head_bytes = 0
        self._request.body += body

    def on_message_complete(self) -> None:
        self._request.complete = True
