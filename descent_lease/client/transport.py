"""One HTTP exchange, with every failure turned into an exception that names its cause."""

import json
from collections.abc import Mapping
from ssl import SSLContext
from typing import IO, Any
from urllib.parse import urlencode
from uuid import UUID

import urllib3

from descent_lease.client.errors import OutcomeUnknown, Unreachable
from descent_lease.client.identity import Token, server_url, token_text
from descent_lease.core import errors

_ERRORS: dict[int, type[errors.Refused]] = {
    400: errors.Invalid,
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    422: errors.Invalid,
    429: errors.Overloaded,
}
_CONNECT_SECONDS = 5
_KEPT_CONNECTIONS = 16
_UPLOAD_BLOCK_BYTES = 256 * 1024


class Transport:
    def __init__(self, url: str, token: Token, timeout: float, ssl: SSLContext | None) -> None:
        self.url = server_url(url)
        self._token = token
        self._timeout = timeout
        self._pool = urllib3.PoolManager(
            maxsize=_KEPT_CONNECTIONS, blocksize=_UPLOAD_BLOCK_BYTES, ssl_context=ssl
        )

    def close(self) -> None:
        self._pool.clear()

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, object] | None = None,
        content: bytes | IO[bytes] | None = None,
        length: int | None = None,
        extra_seconds: float = 0,
    ) -> urllib3.BaseHTTPResponse:
        """Send `body` as JSON, or `content` as it is. Query values of None are left out."""
        headers = {"Authorization": f"Bearer {token_text(self._token)}"}
        if body is not None:
            content = json.dumps(body, default=_uuid_text).encode()
            headers["Content-Type"] = "application/json"
        elif content is not None:
            headers["Content-Type"] = "application/octet-stream"
        if length is not None:
            headers["Content-Length"] = str(length)
        if given := {key: value for key, value in (query or {}).items() if value is not None}:
            path += "?" + urlencode(given)
        seconds = self._timeout + extra_seconds
        # urllib3 sends a body under its connect timeout, which a large one may outlast.
        connect = seconds if content else min(seconds, _CONNECT_SECONDS)
        try:
            response = self._pool.request(
                method,
                self.url + path,
                body=content,
                headers=headers,
                timeout=urllib3.Timeout(connect=connect, read=seconds),
                retries=False,
            )
        except urllib3.exceptions.LocationValueError:
            raise errors.Invalid(f"{self.url} is not a valid address", "url") from None
        except urllib3.exceptions.HTTPError as error:
            detail = error.__cause__ or error.args[-1]
            if method == "GET" or isinstance(error, urllib3.exceptions.ConnectTimeoutError):
                raise Unreachable(f"no server answers at {self.url} ({detail})") from error
            lost = f"{self.url} did not answer ({detail}); the change may have been kept"
            raise OutcomeUnknown(lost) from error
        if response.status >= 300:
            raise self._refusal(response)
        return response

    def json(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        return self.read(self.request(method, path, body, **options))

    def read(self, response: urllib3.BaseHTTPResponse) -> Any:
        try:
            return response.json()
        except ValueError:
            raise errors.Refused(f"{self.url} is not a Descent Lease server") from None

    def _refusal(self, response: urllib3.BaseHTTPResponse) -> errors.Refused:
        other = errors.Unavailable if response.status >= 500 else errors.Refused
        kind = _ERRORS.get(response.status, other)
        try:
            error = response.json()["error"]
            return kind(error["cause"], error["field"])
        except (ValueError, LookupError, TypeError):
            # A proxy's own page, or some other program on that port.
            return kind(f"{self.url} answered {response.status} {response.reason}")


def _uuid_text(value: object) -> str:
    if isinstance(value, UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not JSON")
