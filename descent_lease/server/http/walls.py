"""Routes for walls and doors."""

from fastapi import Response

from descent_lease.core import doors, limits, orders
from descent_lease.document.room import WallDocument
from descent_lease.server.http import models, spec
from descent_lease.server.http.access import GmCall, ViewerCall, json_response
from descent_lease.server.http.bodies import read_model, spooled
from descent_lease.server.http.uploads import WallList, read_walls

router = spec.router("walls")


@router.put(
    "/walls", response_model=models.Changed, openapi_extra=spec.json_body(WallList, WallDocument)
)
async def replace_walls(call: GmCall) -> Response:
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_DOCUMENT_BYTES) as (path, size):
        walls = await read_walls(call.node.reader, path, size)
    return json_response(await call.order(orders.replace_walls, walls))


@router.patch(
    "/walls/{index}", response_model=models.Changed, openapi_extra=spec.json_body(models.WallPatch)
)
async def change_wall(call: ViewerCall, index: int) -> Response:
    """A player may open or close an unlocked, non-secret door in reach and sight of their token."""
    changes = (await read_model(call.request, models.WallPatch)).model_dump(exclude_unset=True)
    power = orders.change_wall if call.is_gm else doors.work_door
    return json_response(await call.order(power, index, changes))
