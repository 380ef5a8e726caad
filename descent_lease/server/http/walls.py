"""Routes for walls and doors."""

from typing import Annotated
from uuid import uuid4

from fastapi import Path

from descent_lease.core import limits
from descent_lease.core.changes import walls
from descent_lease.core.changes.doors import DoorLocked, work_door
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.data import Json
from descent_lease.core.errors import NotFound
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.wall import wall_from_json
from descent_lease.document.room import Id, WallDocument
from descent_lease.server.http import requests, responses, routing, uploads
from descent_lease.server.http.access import Call, GmCall, PlayerCall, SceneChoice
from descent_lease.server.http.bodies import spooled

router = routing.router("walls")

# An id is tried first, because one that is written without hyphens may be all digits.
WallName = Annotated[Id | int, Path(description="A wall's id or index", union_mode="left_to_right")]
_LIST = {"type": "array", "items": routing.reference(WallDocument)}
_WRAPPED = {"type": "object", "properties": {"walls": _LIST}, "required": ["walls"]}


@router.put(
    "/walls",
    response_model=responses.Changed,
    openapi_extra=routing.upload({"anyOf": [_LIST, _WRAPPED]}),
)
async def replace_walls(call: GmCall, scene: SceneChoice = None) -> Json:
    id = scene or MAIN_SCENE
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_DOCUMENT_BYTES) as (path, size):
        given = await uploads.read_walls(call.node.reader, path, size, id)
    return await call.change(lambda transaction: walls.replace_walls(transaction, id, given))


@router.post("/walls", status_code=201, response_model=responses.WallAdded)
async def add_wall(call: GmCall, wall: WallDocument, scene: SceneChoice = None) -> Json:
    """Add a wall after the others."""

    def plan(transaction: Transaction) -> None:
        id, to = wall.id or str(uuid4()), scene or MAIN_SCENE
        walls.add_wall(transaction, to, wall_from_json(wall.model_dump() | {"id": id}))
        transaction.answer |= {"id": id, "index": len(transaction.state.scenes[to].walls) - 1}

    return await call.change(plan)


@router.patch("/walls/{index}", response_model=responses.Changed)
async def change_wall(
    call: PlayerCall,
    index: WallName,
    patch: requests.WallPatch,
    scene: SceneChoice = None,
) -> Json:
    """A player may open or close an unlocked, non-secret door in reach and sight of their token."""
    fields = patch.given()
    if not call.is_gm:
        return await call.once(lambda: _work_door(call, scene, index, fields))
    return await call.change(
        lambda each: walls.update_wall(each, *walls.find_wall(each.state, scene, index), fields)
    )


async def _work_door(call: Call, wanted: str | None, door: str | int, fields: Json) -> Json:
    player, maps = call.identity.viewer, call.node.maps
    id = door if isinstance(door, str) else None
    if isinstance(door, int):  # It counts in the player's own list of walls.
        known = await maps.get(call.host, player, call.scene_id(wanted))
        if not 0 <= door < known.wall_count:
            raise NotFound(f"no wall {door}")
        id = known.door_ids.get(door)
    try:
        return await call.submit(lambda transaction: work_door(transaction, wanted, id, fields))
    except DoorLocked as locked:
        known = await maps.get(call.host, player, locked.scene, locked.door)
        maps.shown(call.host, player, locked.scene, known)
        raise


@router.delete("/walls/{index}", response_model=responses.Changed)
async def delete_wall(call: GmCall, index: WallName, scene: SceneChoice = None) -> Json:
    """Remove a wall. The others keep their ids, and those after it move down one index."""
    return await call.change(
        lambda each: walls.delete_wall(each, *walls.find_wall(each.state, scene, index))
    )
