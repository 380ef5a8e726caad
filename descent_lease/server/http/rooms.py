"""Routes for a room as a whole."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Query, Response

from descent_lease.core import codes, limits
from descent_lease.core.changes import scenes
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.data import Json
from descent_lease.core.state.room import RoomState
from descent_lease.document.room import RoomDocument
from descent_lease.server.http import requests, responses, routing, uploads
from descent_lease.server.http.access import AdminCall, AdminNode, Call, CreatorCall, GmCall
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import spooled
from descent_lease.server.http.documents import dump_room

router = routing.router("rooms", "/api/rooms")


async def create_or_change(
    call: Call, contents: RoomState, plan: Callable[[Transaction], None], facts: Json
) -> Json:
    """Create the room from `contents`, or run the plan if it exists. Call it within `once`.

    The answer has `is_new`, and for a new room the `facts` too.
    """
    if not call.exists:
        answer = facts | {"seq": 1, "is_new": True}
        actor, receipt = call.identity.viewer, call.receipt(answer)
        if history := await call.node.create_room(call.room_id, actor, contents, receipt):
            call.log_action("room created")
            call.report_position(1, history)
            return answer
        await call.enter()
    return await call.submit(plan)


@router.get("", response_model=responses.RoomPage)
async def list_rooms(
    node: AdminNode,
    after: Annotated[str, Query(pattern=r"^[a-z0-9_-]{0,64}$")] = "",
    limit: Annotated[int, Query(ge=1, le=limits.MAX_PAGE)] = limits.MAX_PAGE,
) -> Json:
    """Admin. The rooms whose ids sort after `after`."""
    found = await node.store.list_rooms(after, limit + 1)
    return {"rooms": [room._asdict() for room in found[:limit]], "more": len(found) > limit}


@router.put(
    "/{room}",
    response_model=responses.Changed,
    responses=routing.CREATED,
    openapi_extra=routing.upload(routing.reference(RoomDocument)),
)
async def put_room(call: CreatorCall, response: Response) -> Json:
    """Create a room (admin), or replace all its scenes and end all leases.

    Pictures stay, and so do `paused`, `review` and `turn` unless they are given.
    """
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_DOCUMENT_BYTES) as (path, size):
        contents, stated = await uploads.read_room(call.node.reader, path, size)

    def plan(transaction: Transaction) -> None:
        scenes.replace_room(transaction, contents, stated, keep_pictures=True)

    answer = await call.once(lambda: create_or_change(call, contents, plan, {}))
    response.status_code = 201 if answer.get("is_new") else 200
    return answer


@router.get("/{room}", response_model=RoomDocument)
async def get_room(call: GmCall) -> Response:
    """The room document, with committed positions."""
    await call.wait_to_download()
    return await json_stream(dump_room(call, with_pictures=False))


@router.patch("/{room}", response_model=responses.Changed)
async def change_settings(call: GmCall, patch: requests.RoomPatch) -> Json:
    """Pausing ends every lease, and turning review off refuses the moves that await it."""
    fields = patch.given()
    return await call.change(lambda transaction: scenes.update_room(transaction, fields))


@router.delete("/{room}", status_code=204)
async def delete_room(call: AdminCall) -> None:
    """Admin. Erase the room with its timeline and pictures, and refuse its tokens so far."""

    async def delete() -> Json:
        async with call.node.rooms.closed(
            call.room_id, codes.CLOSE_NO_ROOM, "the room was deleted"
        ):
            await call.node.store.delete_room(call.room_id, call.request_key)
        await call.node.tiles.erase_room(call.room_id)
        call.log_action("room deleted")
        return {}

    await call.once(delete)


@router.post("/{room}/archive", response_model=responses.Changed)
async def archive_room(call: AdminCall) -> Json:
    """Admin. Close the room for good. It stays readable."""

    async def archive() -> Json:
        node, room = call.node, call.room_id
        async with node.rooms.closed(room, codes.CLOSE_NO_ROOM, "the room is archived"):
            answer = await node.store.archive_room(room, call.identity.viewer, call.request_key)
        call.log_action("room archived")
        call.report_position(answer["seq"], answer["history"])
        return answer

    return await call.once(archive)
