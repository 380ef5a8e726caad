"""Routes for files: the picture, importing a map and exporting a room."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from descent_lease.core import limits, orders
from descent_lease.core.errors import NotFound, Refused
from descent_lease.maps.picture import media_type
from descent_lease.server.http import models, spec
from descent_lease.server.http.access import Call, CreatorCall, GmCall, ViewerCall, json_response
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import spooled
from descent_lease.server.http.rooms import create_or_replace, dump_document
from descent_lease.server.http.streaming import Pieces
from descent_lease.server.http.uploads import read_map

router = spec.router("files")

_PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp")


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(16)


@contextlib.asynccontextmanager
async def _stored_picture(call: Call, path: Path) -> AsyncIterator[str | None]:
    """Store a picture, if the file is not empty, and take it out again if the block fails."""
    if not await asyncio.to_thread(_head, path):
        yield None
        return
    digest = await call.node.store.put_picture(call.room_id, path)
    try:
        yield digest
    except Refused:
        with contextlib.suppress(Refused):
            await call.node.store.discard_picture(call.room_id, digest)
        raise


@router.get(
    "/picture",
    response_class=Response,
    responses={
        200: {"content": dict.fromkeys(_PICTURE_TYPES, spec.BINARY)},
        304: {"description": "The ETag still holds"},
    },
)
async def get_picture(call: ViewerCall) -> Response:
    """Any viewer."""
    digest, store = call.world.scene.picture, call.node.store
    size = None if digest is None else await store.picture_size(call.room_id, digest)
    if digest is None or size is None:
        raise NotFound("the room has no picture")
    headers = {"ETag": f'"{digest}"', "Cache-Control": "private, no-cache"}
    if digest in call.request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    await call.wait_to_download()
    chunks = store.picture_chunks(call.room_id, digest)
    first = await anext(chunks)

    async def content() -> AsyncIterator[bytes]:
        yield first
        async for chunk in chunks:
            yield chunk

    headers["Content-Length"] = str(size)
    return StreamingResponse(content(), headers=headers, media_type=media_type(first))


@router.put(
    "/picture", response_model=models.Changed, openapi_extra=spec.file_body(*_PICTURE_TYPES)
)
async def put_picture(call: GmCall) -> Response:
    """The picture is stretched over the scene, and every viewer can fetch all of it."""
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_FILE_BYTES) as (path, _):
        media_type(await asyncio.to_thread(_head, path))
        async with _stored_picture(call, path) as digest:
            return json_response(await call.order(orders.change_picture, digest))


@router.delete("/picture", response_model=models.Changed)
async def remove_picture(call: GmCall) -> Response:
    return json_response(await call.order(orders.change_picture, None))


@router.post(
    "/import",
    response_model=models.Imported,
    responses={201: {"model": models.Imported, "description": "Created"}},
    openapi_extra=spec.file_body("application/octet-stream"),
)
async def import_map(
    call: CreatorCall,
    level: Annotated[str, Query(max_length=limits.MAX_NAME_LENGTH, description="A floor")] = "",
) -> Response:
    """Create (admin) or replace a room from a Universal VTT map, Foundry scene or room file."""
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_FILE_BYTES) as (path, size):
        scene, unstated, imported, left_out = await read_map(call.node.reader, path, size, level)
        async with _stored_picture(call, path) as scene.picture:
            answer, status = await create_or_replace(call, scene, kept=unstated)
    return json_response(answer | {"imported": imported, "left_out": left_out}, status)


async def _dump_base64(chunks: AsyncIterator[bytes]) -> Pieces:
    yield b'"'
    rest = b""
    async for chunk in chunks:
        # Base64 pieces join up only if each holds a multiple of three bytes.
        rest += chunk
        whole = len(rest) // 3 * 3
        yield base64.b64encode(rest[:whole])
        rest = rest[whole:]
    yield base64.b64encode(rest) + b'"'


@router.get("/export", response_model=models.RoomFile)
async def export_room(call: GmCall) -> Response:
    """The room document with its picture, as a file that `import` reads."""
    await call.wait_to_download()
    more = {}
    if digest := call.world.scene.picture:
        more["picture"] = _dump_base64(call.node.store.picture_chunks(call.room_id, digest))
    response = await json_stream(dump_document(call, **more))
    response.headers["Content-Disposition"] = f'attachment; filename="{call.room_id}.room.json"'
    return response
