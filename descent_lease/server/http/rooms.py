"""Routes for a room as a whole."""

from typing import Annotated

from fastapi import Query, Response

from descent_lease.core import codes, limits, orders
from descent_lease.core.data import Json
from descent_lease.core.state.entity import entity_to_json
from descent_lease.core.state.scene import Scene, settings_to_json
from descent_lease.document.room import RoomDocument
from descent_lease.server.http import models, spec, uploads
from descent_lease.server.http.access import (
    AdminCall,
    AdminNode,
    Call,
    CreatorCall,
    GmCall,
    ViewerCall,
    json_response,
)
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import read_model, spooled
from descent_lease.server.http.streaming import Pieces, dump_list, dump_object

router = spec.router("rooms", "/api/rooms")

CREATED: dict[int | str, Json] = {201: {"model": models.Changed, "description": "Created"}}


async def create_or_replace(call: Call, scene: Scene, kept: tuple[str, ...]) -> tuple[Json, int]:
    """Return the answer and its status."""
    if not call.exists:
        if await call.node.create_room(call.room_id, call.identity.viewer, scene):
            return call.report_seq(1), 201
        await call.enter()
    return await call.order(orders.replace_scene, scene, kept), 200


def dump_document(call: Call, **more: Pieces) -> Pieces:
    """The room as it is now, however long the answer takes to send."""
    scene = call.world.scene
    walls = call.host.walls_json.get(scene.walls, gm=True)
    entities = dump_list(list(scene.entities.values()), entity_to_json)
    return dump_object(settings_to_json(scene), walls=walls, entities=entities, **more)


@router.get("", response_model=models.RoomPage)
async def list_rooms(
    node: AdminNode,
    after: Annotated[str, Query(pattern=r"^[a-z0-9_-]{0,64}$")] = "",
    limit: Annotated[int, Query(ge=1, le=limits.MAX_PAGE)] = limits.MAX_PAGE,
) -> Response:
    """Admin. The rooms whose ids sort after `after`."""
    found = await node.store.list_rooms(after, limit + 1)
    rooms = [{"id": r.id, "name": r.name, "seq": r.seq, "archived": r.archived} for r in found]
    return json_response({"rooms": rooms[:limit], "more": len(rooms) > limit})


@router.put(
    "/{room}",
    response_model=models.Changed,
    responses=CREATED,
    openapi_extra=spec.json_body(RoomDocument),
)
async def put_room(call: CreatorCall) -> Response:
    """Create a room (admin), or replace its scene and end all leases. The picture stays."""
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_DOCUMENT_BYTES) as (path, size):
        scene = await uploads.read_scene(call.node.reader, path, size)
    return json_response(*await create_or_replace(call, scene, kept=("picture",)))


@router.get("/{room}", response_model=RoomDocument)
async def get_room(call: GmCall) -> Response:
    """The room document, with committed positions."""
    await call.wait_to_download()
    return await json_stream(dump_document(call))


@router.patch(
    "/{room}", response_model=models.Changed, openapi_extra=spec.json_body(models.SettingsPatch)
)
async def change_settings(call: GmCall) -> Response:
    """Pausing ends every lease; turning review off refuses the moves that await it."""
    changes = (await read_model(call.request, models.SettingsPatch)).model_dump(exclude_unset=True)
    return json_response(await call.order(orders.change_settings, changes))


@router.delete("/{room}", status_code=204)
async def delete_room(call: AdminCall) -> Response:
    """Admin. Erase the room with its timeline and pictures, and refuse its tokens so far."""
    async with call.node.rooms.closed(call.room_id, codes.CLOSE_NO_ROOM, "the room was deleted"):
        await call.node.store.delete_room(call.room_id)
    return Response(status_code=204)


@router.post("/{room}/archive", response_model=models.Changed)
async def archive_room(call: AdminCall) -> Response:
    """Admin. Close the room for good. It stays readable."""
    async with call.node.rooms.closed(call.room_id, codes.CLOSE_NO_ROOM, "the room is archived"):
        seq = await call.node.store.archive_room(call.room_id, call.identity.viewer)
    return json_response(call.report_seq(seq))


@router.get("/{room}/scene", response_model=models.SceneView)
async def get_scene(call: ViewerCall) -> Response:
    """Any viewer. The room without its entities, and for a player without its secret doors."""
    scene = call.world.scene
    settings = settings_to_json(scene) | {"picture": scene.picture}
    walls = call.host.walls_json.get(scene.walls, call.is_gm)
    return await json_stream(dump_object(settings, walls=walls))
