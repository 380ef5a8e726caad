"""Request bodies. They are read only after the token has been checked, and never past a limit."""

import asyncio
import contextlib
import hashlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Self

from fastapi import Request
from starlette.datastructures import Headers

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge, Unavailable
from descent_lease.document.reading import read_json

MERGE_PATCH = "application/merge-patch+json"


async def read_chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = TooLarge(f"the body is over the limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    stream, size = request.stream(), 0
    digest = request.state.body_hash = hashlib.sha256()
    while True:
        try:
            async with asyncio.timeout(limits.BODY_SECONDS):
                chunk = await anext(stream)
        except TimeoutError:
            raise Invalid(f"the body stalled for {limits.BODY_SECONDS} seconds") from None
        if not chunk:
            return
        size += len(chunk)
        if size > limit:
            raise too_large
        digest.update(chunk)
        yield chunk


def body_digest(request: Request) -> str:
    """A digest of what has been read of the body."""
    return str(getattr(request.state, "body_hash", hashlib.sha256()).hexdigest())


def is_merge_patch(request: Request) -> bool:
    media_type = Headers(scope=request.scope).get("content-type", "").partition(";")[0]
    return media_type.strip().lower() == MERGE_PATCH


class JsonRequest(Request):
    """A request whose body has been read as JSON. No body reads as an empty object."""

    _content = b""
    _value: Any = None

    @classmethod
    async def read(cls, request: Request, limit: int) -> Self:
        self = cls(request.scope, request.receive)
        self._content = b"".join([chunk async for chunk in read_chunks(request, limit)]) or b"{}"
        self._value = read_json(self._content)
        return self

    @property
    def headers(self) -> Headers:
        """The body is JSON whatever it is labelled, as `curl -d` labels it a form."""
        others = [each for each in self.scope["headers"] if each[0] != b"content-type"]
        return Headers(raw=[*others, (b"content-type", b"application/json")])

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._value


@contextlib.asynccontextmanager
async def spooled(request: Request, limit: int) -> AsyncIterator[tuple[Path, int]]:
    """Save the body in a scratch folder for the length of the block, and give its path and size."""
    with contextlib.ExitStack() as cleanup:
        try:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="descent-lease-"))
            path = Path(folder, "body")
            with open(path, "wb") as file:  # noqa: ASYNC230
                async for chunk in read_chunks(request, limit):
                    await asyncio.to_thread(file.write, chunk)
                size = file.tell()
        except OSError as error:
            # With no file descriptor to spare, even removing the empty folder can fail.
            with contextlib.suppress(OSError):
                cleanup.close()
            raise Unavailable(f"the server could not save the upload: {error.strerror}") from None
        yield path, size
        # Freeing a large file takes long enough to delay a tick.
        await asyncio.to_thread(cleanup.close)
