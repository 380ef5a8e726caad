"""HTTP calls, with retries of writes, and every failure turned into an exception that names it."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from ssl import PROTOCOL_TLS_CLIENT, SSLContext, create_default_context
from typing import IO, Any
from urllib.parse import urlencode
from uuid import UUID, uuid4

import httpx

from descent_lease.client import backoff
from descent_lease.client.errors import OutcomeUnknown, Unreachable
from descent_lease.client.identity import Token, server_url, token_text
from descent_lease.core import errors

_ERRORS: dict[int, type[errors.Refused]] = {
    400: errors.Invalid,
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    412: errors.PreconditionFailed,
    413: errors.TooLarge,
    422: errors.Invalid,
    429: errors.Overloaded,
}
_RETRIED_STATUSES = (502, 503, 504)
# A proxy answers with these when it may have passed the call on and lost the answer.
_LOST_STATUSES = (502, 504)
# These refuse an attempt without saying what became of an earlier one.
_INCONCLUSIVE = (errors.Unavailable, errors.Overloaded, errors.Unauthenticated)
_CONNECT_SECONDS = 5
# Shorter than servers keep an idle socket, so that a call never races them to closing it.
_IDLE_SECONDS = 2
_UPLOAD_BLOCK_BYTES = 256 * 1024


class Transport:
    def __init__(
        self, url: str, token: Token, timeout: float, ssl: SSLContext | None, retry_seconds: float
    ) -> None:
        self.url = server_url(url)
        self._token = token
        self._timeout = timeout
        self._retry_seconds = retry_seconds
        self._has_reached_server = False
        if ssl is None:
            # Loading the system's certificates is slow, and plain HTTP has no use for them.
            secure = self.url.startswith("https:")
            ssl = create_default_context() if secure else SSLContext(PROTOCOL_TLS_CLIENT)
        # Unlike httpx.Client, this keeps no cookies and takes no proxy from the environment.
        self._pool = httpx.HTTPTransport(ssl, limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS))

    def close(self) -> None:
        self._pool.close()

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        content: bytes | IO[bytes] | None = None,
        length: int | None = None,
        extra_seconds: float = 0,
    ) -> httpx.Response:
        """Send `body` as JSON, or `content` as it is. Query values of None are left out.

        A write that fails on the way is repeated with the same Idempotency-Key, by which the
        server knows not to make the change twice.
        """
        is_write = method != "GET"
        sent = httpx.Headers({"Idempotency-Key": str(uuid4())} if is_write else {})
        if body is not None:
            content = json.dumps(body, default=_uuid_text).encode()
            sent["Content-Type"] = "application/json"
        elif content is not None:
            sent["Content-Type"] = "application/octet-stream"
        if length is not None:
            sent["Content-Length"] = str(length)
        sent.update(headers)
        if given := without_none(query or {}):
            path += "?" + urlencode(given)

        in_doubt: errors.Refused | None = None  # the failure of an attempt that may have been kept
        for attempt in _attempts(content, self._retry_seconds if is_write else 0):
            try:
                response = self._send(method, path, sent, attempt, self._timeout + extra_seconds)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure: errors.Refused = self._unreachable(error)
                # An address that has never worked is more likely wrong than down.
                retry = self._has_reached_server or in_doubt is not None
            except httpx.RequestError as error:
                failure, retry = self._unreachable(error), True
                in_doubt = failure
            else:
                if response.is_success:
                    return response
                failure, retry = self._refusal(response), response.status_code in _RETRIED_STATUSES
                if response.status_code in _LOST_STATUSES:
                    in_doubt = failure
            if not retry:
                break
        if is_write and in_doubt is not None and isinstance(failure, _INCONCLUSIVE):
            raise OutcomeUnknown(f"{in_doubt.cause}; the change may have been kept") from failure
        raise failure

    def json(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        return self.read(self.request(method, path, body, **options))

    def read(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError:
            raise errors.Refused(f"{self.url} is not a Descent Lease server") from None

    def _send(
        self,
        method: str,
        path: str,
        headers: httpx.Headers,
        content: bytes | Iterable[bytes] | None,
        seconds: float,
    ) -> httpx.Response:
        headers["Authorization"] = f"Bearer {token_text(self._token)}"
        timeout = httpx.Timeout(seconds, connect=min(seconds, _CONNECT_SECONDS))
        try:
            request = httpx.Request(
                method,
                self.url + path,
                headers=headers,
                content=content,
                extensions={"timeout": timeout.as_dict()},
            )
            response = self._pool.handle_request(request)
        except (httpx.InvalidURL, UnicodeError):
            raise errors.Invalid(f"{self.url} is not a valid address", "url") from None
        except httpx.LocalProtocolError as error:
            raise errors.Invalid(f"the request cannot be sent: {error}") from None
        self._has_reached_server = True
        response.read()
        return response

    def _unreachable(self, error: httpx.RequestError) -> Unreachable:
        failure = Unreachable(f"no server answers at {self.url} ({error})")
        failure.__cause__ = error
        return failure

    def _refusal(self, response: httpx.Response) -> errors.Refused:
        other = errors.Unavailable if response.is_server_error else errors.Refused
        kind = _ERRORS.get(response.status_code, other)
        try:
            error = response.json()["error"]
            return kind(error["cause"], error["field"])
        except (ValueError, LookupError, TypeError):
            # A proxy's own page, or some other program on that port.
            return kind(f"{self.url} answered {response.status_code} {response.reason_phrase}")


def without_none(keys: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in keys.items() if value is not None}


def _attempts(
    content: bytes | IO[bytes] | None, retry_seconds: float
) -> Iterator[bytes | Iterable[bytes] | None]:
    """Yield the content for each attempt, once it is time to make that attempt."""
    if content is None or isinstance(content, bytes):
        for _ in backoff.paced(retry_seconds):
            yield content
        return
    # In blocks, because httpx would take a pipe's length to be 0.
    read_block = partial(content.read, _UPLOAD_BLOCK_BYTES)
    if not content.seekable():
        yield iter(read_block, b"")
        return
    start = content.tell()
    for _ in backoff.paced(retry_seconds):
        content.seek(start)
        yield iter(read_block, b"")


def _uuid_text(value: object) -> str:
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not JSON")
