"""Request bodies. They are read only after the token has been checked, and never past a limit."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from fastapi import Request

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge, Unavailable
from descent_lease.document.reading import Model, read_json, validate


async def read_chunks(request: Request, limit: int) -> AsyncIterator[bytes]:
    too_large = TooLarge(f"the body is over the limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    stream, size = request.stream(), 0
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
        yield chunk


async def read_model(request: Request, model: type[Model]) -> Model:
    """No body reads as an empty object."""
    content = b"".join([chunk async for chunk in read_chunks(request, limits.MAX_SMALL_BODY_BYTES)])
    return validate(model, read_json(content) if content else {})


@contextlib.asynccontextmanager
async def spooled(request: Request, limit: int) -> AsyncIterator[tuple[Path, int]]:
    """Save the body to a scratch file for the length of the block; give its path and size."""
    with contextlib.ExitStack() as cleanup:
        try:
            descriptor, name = tempfile.mkstemp(prefix="descent-lease-")
            path = Path(name)
            cleanup.callback(path.unlink, missing_ok=True)
            with open(descriptor, "wb") as file:  # noqa: ASYNC230
                async for chunk in read_chunks(request, limit):
                    await asyncio.to_thread(file.write, chunk)
                size = file.tell()
        except OSError as error:
            raise Unavailable(f"the server could not save the upload: {error.strerror}") from None
        yield path, size
        # Freeing a large file takes long enough to delay a tick.
        await asyncio.to_thread(cleanup.close)
