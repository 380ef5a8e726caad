"""Routes for inviting and revoking viewers."""

import time
from uuid import uuid4

from fastapi import Response

from descent_lease.core import orders
from descent_lease.document.room import Id
from descent_lease.server.http import models, spec
from descent_lease.server.http.access import GmCall, json_response
from descent_lease.server.http.bodies import read_model
from descent_lease.tokens import mint_token, room_link

router = spec.router("viewers")


@router.get("/viewers", response_model=models.Viewers)
async def list_viewers(call: GmCall) -> Response:
    """Everyone who is invited, revoked or connected."""
    stored = await call.node.store.viewers(call.room_id)
    viewers = {viewer["id"]: viewer | {"connections": 0} for viewer in stored}
    for socket in call.host.sockets:
        if socket.closed:
            continue
        who = socket.identity
        viewer = viewers.setdefault(who.viewer, {"id": who.viewer, "invited": False})
        # A token issued since a revocation lets its viewer back in.
        viewer |= {"revoked": False, "connections": viewer.get("connections", 0) + 1}
        if not viewer["invited"]:
            viewer |= {"name": who.name, "role": who.role}
    return json_response({"viewers": list(viewers.values())})


@router.post(
    "/viewers",
    status_code=201,
    response_model=models.Invited,
    openapi_extra=spec.json_body(models.Invitation),
)
async def invite_viewer(call: GmCall) -> Response:
    """Make a token and a link for someone. The server does not keep the token."""
    invitation = await read_model(call.request, models.Invitation)
    if invitation.id:
        stored = await call.node.store.viewers(call.room_id)
        before = next((v for v in stored if v["id"] == invitation.id and v["invited"]), {})
        kept = {"name", "role"} & before.keys() - invitation.model_fields_set
        invitation = invitation.model_copy(update={key: before[key] for key in kept})
    viewer, name, role = invitation.id or str(uuid4()), invitation.name, invitation.role
    ttl: float = invitation.ttl
    if role == "gm" and call.identity.role != "admin":
        # Or a GM could outstay the token that the host gave them.
        ttl = min(ttl, call.identity.expires_at - time.time())
    answer = await call.order(orders.invite_viewer, viewer, name, role)
    token = mint_token(
        call.node.secret,
        role=role,
        room=call.room_id,
        viewer=viewer,
        name=name,
        ttl=ttl,
        issued_at=max(time.time(), call.world.revoked.get(viewer, 0) + 0.001),
    )
    link = room_link(
        call.node.settings.public_url or str(call.request.base_url), call.room_id, token
    )
    answer |= {"id": viewer, "name": name, "role": role, "token": token, "link": link}
    return json_response(answer, 201)


@router.delete("/viewers/{id}", response_model=models.Changed)
async def revoke_viewer(call: GmCall, id: Id) -> Response:
    """Close their sockets, end their leases and refuse their tokens issued so far."""
    return json_response(
        await call.order(lambda world, actor: orders.revoke_viewer(world, actor, id, time.time()))
    )
