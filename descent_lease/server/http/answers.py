"""Answers that may be large."""

from fastapi import Response
from fastapi.responses import StreamingResponse

from descent_lease.server.http.streaming import Pieces, dump

_JSON = "application/json"
_WRITE_BYTES = 64 * 1024


def json_response(content: object, status: int = 200) -> Response:
    return Response(dump(content), status, media_type=_JSON)


async def _next_write(pieces: Pieces) -> bytes:
    gathered = bytearray()
    while len(gathered) < _WRITE_BYTES and (piece := await anext(pieces, None)) is not None:
        gathered += piece
    return bytes(gathered)


async def _writes(write: bytes, pieces: Pieces) -> Pieces:
    while write:
        yield write
        write = await _next_write(pieces)


async def json_stream(pieces: Pieces) -> Response:
    """A large answer is made only as fast as it is read."""
    first = await _next_write(pieces)
    if len(first) < _WRITE_BYTES:
        return Response(first, media_type=_JSON)
    return StreamingResponse(_writes(first, pieces), media_type=_JSON)
