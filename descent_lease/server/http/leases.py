"""Routes for watching, overriding and approving leases."""

from fastapi import Response

from descent_lease.core import orders
from descent_lease.core.data import Json
from descent_lease.core.model import ACTIVE, IN_REVIEW, STATE_NAMES, Lease
from descent_lease.document.room import Id
from descent_lease.server.http import models, spec
from descent_lease.server.http.access import GmCall, json_response
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import read_model
from descent_lease.server.http.streaming import dump_list

router = spec.router("leases")


def _lease_to_json(lease: Lease, tick: int) -> Json:
    fields: Json = {
        "entity": lease.entity.spec.id,
        "holder": lease.connection.viewer,
        "holder_name": lease.connection.name,
        "state": STATE_NAMES[lease.state],
        "expires_at_tick": lease.expires_at,
        "ticks_left": lease.expires_at - tick if lease.state == ACTIVE else None,
        "x": lease.entity.x,
        "y": lease.entity.y,
    }
    if lease.state == IN_REVIEW:
        fields["trail"] = lease.trail[:]
    return fields


def _with_points(fields: Json) -> Json:
    if "trail" not in fields:
        return fields
    return fields | {"trail": list(zip(*[iter(fields["trail"])] * 2, strict=True))}


@router.get("/leases", response_model=list[models.LeaseView])
async def list_leases(call: GmCall) -> Response:
    await call.wait_to_download()
    leases = [_lease_to_json(lease, call.world.tick) for lease in call.world.leases.all()]
    return await json_stream(dump_list(leases, _with_points))


@router.delete("/leases/{entity}", response_model=models.Changed)
async def override_lease(
    call: GmCall, entity: Id, x: int | None = None, y: int | None = None
) -> Response:
    """End a lease or refuse a move. One being saved is waited for, and then there is none: 404.

    With `x` and `y`, only refuse a move under review that still ends there.
    """
    if x is None and y is None:
        return json_response(await call.order(orders.end_lease, entity))
    return json_response(await call.order(orders.refuse_move, entity, x, y))


@router.post(
    "/leases/{entity}/approve",
    response_model=models.Changed,
    openapi_extra=spec.json_body(models.Approval),
)
async def approve_move(call: GmCall, entity: Id) -> Response:
    """Commit a move under review, if it still ends at this position."""
    end = await read_model(call.request, models.Approval)
    return json_response(await call.order(orders.approve_move, entity, end.x, end.y))
