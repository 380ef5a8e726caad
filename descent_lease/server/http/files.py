"""Routes for files: pictures, importing a map and exporting a room."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from descent_lease.core import limits
from descent_lease.core.changes import imports
from descent_lease.core.changes.scenes import change_picture
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.data import Json
from descent_lease.core.errors import NotFound, Refused
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.maps.picture import media_type
from descent_lease.server.http import responses, routing, uploads
from descent_lease.server.http.access import Call, CreatorCall, GmCall, SceneChoice, ViewerCall
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import spooled
from descent_lease.server.http.documents import dump_room
from descent_lease.server.http.rooms import create_or_change

router = routing.router("files")

_PICTURE_TYPES = ("image/png", "image/jpeg", "image/webp")


@contextlib.asynccontextmanager
async def _stored_picture(call: Call, path: Path) -> AsyncIterator[str]:
    """Store a picture and give its digest. It is taken out again if the block is refused."""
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
        200: {"content": dict.fromkeys(_PICTURE_TYPES, routing.BINARY)},
        304: {"description": "The ETag still holds"},
    },
)
async def get_picture(call: ViewerCall, scene: SceneChoice = None) -> Response:
    """Any viewer."""
    digest, store = call.state.scenes[call.scene_id(scene)].picture, call.node.store
    size = None if digest is None else await store.picture_size(call.room_id, digest)
    if digest is None or size is None:
        raise NotFound("the scene has no picture")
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
    "/picture",
    response_model=responses.Changed,
    openapi_extra=routing.upload(routing.BINARY["schema"], *_PICTURE_TYPES),
)
async def put_picture(call: GmCall, scene: SceneChoice = None) -> Json:
    """The picture is stretched over the scene, and whoever watches that can fetch all of it."""
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_FILE_BYTES) as (path, size):

        async def put() -> Json:
            id = call.scene_id(scene)
            await uploads.check_picture(call.node.reader, path, size)
            async with _stored_picture(call, path) as digest:
                return await call.submit(lambda each: change_picture(each, id, digest))

        return await call.once(put)


@router.delete("/picture", response_model=responses.Changed)
async def remove_picture(call: GmCall, scene: SceneChoice = None) -> Json:
    return await call.change(lambda each: change_picture(each, scene or MAIN_SCENE, None))


@router.post(
    "/import",
    response_model=responses.Imported,
    responses={201: {"model": responses.Imported, "description": "Created"}},
    openapi_extra=routing.upload(routing.BINARY["schema"], "application/octet-stream"),
)
async def import_map(
    call: CreatorCall,
    response: Response,
    scene: SceneChoice = None,
    add: Annotated[bool, Query(description="Replace nothing: number the id if taken")] = False,
    level: Annotated[
        str, Query(max_length=limits.MAX_NAME_LENGTH, description="A floor, or a pack's scene")
    ] = "",
    every: Annotated[bool, Query(alias="all", description="Every floor and scene")] = False,
) -> Json:
    """Load a Universal VTT map, a Foundry scene or pack, or a room file.

    An admin can create the room so.
    """
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_FILE_BYTES) as (path, size):

        async def load() -> Json:
            meant_for = MAIN_SCENE if add or scene is None else scene
            order = uploads.MapOrder(level, every, meant_for, adds=add and call.exists)
            file = await uploads.read_map(call.node.reader, path, size, order)
            report = {"imported": file.imported, "left_out": file.left_out}

            def plan(transaction: Transaction) -> None:
                ids = imports.import_file(transaction, file.room, file.stated, scene, add)
                transaction.answer |= report | {"scenes": ids}

            async with contextlib.AsyncExitStack() as stored:
                for id, picture in file.pictures.items():
                    digest = await stored.enter_async_context(_stored_picture(call, picture))
                    file.room.scenes[id].picture = digest
                new_room, ids = imports.as_new_room(file.room, None if add else scene)
                return await create_or_change(call, new_room, plan, report | {"scenes": ids})

        answer = await call.once(load)
    response.status_code = 201 if answer.get("is_new") else 200
    return answer


@router.get("/export", response_model=responses.RoomFile)
async def export_room(call: GmCall) -> Response:
    """The room document with every scene's picture, as a file that `import` reads."""
    await call.wait_to_download()
    response = await json_stream(dump_room(call, with_pictures=True))
    response.headers["Content-Disposition"] = f'attachment; filename="{call.room_id}.room.json"'
    return response
