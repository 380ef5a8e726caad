"""Routes for files: importing a map and exporting a room."""

from typing import Annotated

from fastapi import Query, Response

from descent_lease.core import limits
from descent_lease.core.changes import imports
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.data import Json
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.server.http import responses, routing, uploads
from descent_lease.server.http.access import CreatorCall, GmCall, SceneChoice
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import spooled
from descent_lease.server.http.documents import dump_room
from descent_lease.server.http.pictures import stored_pictures
from descent_lease.server.http.rooms import create_or_change

router = routing.router("files")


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

            async with stored_pictures(call, file.pictures) as digests:
                for id, digest in digests.items():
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
