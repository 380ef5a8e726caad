"""Routes for watching, overriding and approving leases."""

from typing import Annotated

from fastapi import Query, Response

from descent_lease.core.changes import rulings
from descent_lease.core.data import Json
from descent_lease.core.leases.lease import Lease
from descent_lease.core.leases.rules import State
from descent_lease.document.room import Id
from descent_lease.server.http import requests, responses, routing
from descent_lease.server.http.access import GmCall
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.streaming import dump_list

router = routing.router("leases")


def _lease_to_json(lease: Lease, tick: int) -> Json:
    fields: Json = {
        "entity": lease.entity.spec.id,
        "scene": lease.scene.id,
        "holder": lease.holder.viewer,
        "holder_name": lease.holder.name,
        "state": "saving" if lease.is_being_saved() else lease.state.value,
        "expires_at_tick": lease.expires_at,
        "ticks_left": lease.expires_at - tick if lease.state is State.ACTIVE else None,
        "x": lease.entity.x,
        "y": lease.entity.y,
    }
    if lease.in_review and lease.drop is not None:
        together = [other.entity.spec.id for other in lease.drop.leases if other is not lease]
        fields |= {"id": lease.drop.id, "together": together, "path": lease.path}
        fields |= {"x": lease.path[-1][0], "y": lease.path[-1][1], "trail": lease.flat_trail()}
    return fields


def _with_points(fields: Json) -> Json:
    """A trail can be long, so it is copied flat at first and paired up only as it is sent."""
    if "trail" not in fields:
        return fields
    return fields | {"trail": list(zip(*[iter(fields["trail"])] * 2, strict=True))}


@router.get("/leases", response_model=list[responses.LeaseView])
async def list_leases(call: GmCall) -> Response:
    await call.wait_to_download()
    leases = [_lease_to_json(lease, call.world.tick) for lease in call.world.leases.all()]
    return await json_stream(dump_list(leases, _with_points))


@router.delete("/leases/{entity}", response_model=responses.Changed)
async def override_lease(
    call: GmCall,
    entity: Id,
    ruling: requests.Ruling | None = None,
    id: Annotated[Id | None, Query(description="The move that is meant")] = None,
    x: int | None = None,
    y: int | None = None,
    message: Annotated[requests.Message, Query()] = "",
) -> Json:
    """End a lease or refuse a move. One being saved is waited for, and then there is none: 404.

    With `id`, or with `x` and `y`, it only refuses that very move under review.
    """
    text = message or (ruling.message if ruling else "")
    if id is None and x is None and y is None:
        return await call.change(lambda each: rulings.override(each, entity, text))
    return await call.change(lambda each: rulings.refuse(each, entity, id, (x, y), text))


@router.post("/leases/{entity}/approve", response_model=responses.Changed)
async def approve_move(call: GmCall, entity: Id, approval: requests.Approval) -> Json:
    """Commit a move under review, with its group, if the walls still allow it."""
    end, stop = (approval.x, approval.y), approval.stop_at
    stop_at = None if stop is None else (stop[0], stop[1])
    return await call.change(
        lambda each: rulings.approve(each, entity, approval.id, end, stop_at, approval.message)
    )
