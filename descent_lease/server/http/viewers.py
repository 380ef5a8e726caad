"""Routes for inviting and revoking viewers."""

import time
from collections import Counter
from uuid import uuid4

from descent_lease.core.changes import access
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, Forbidden
from descent_lease.core.state.viewer import Viewer
from descent_lease.document.room import Id
from descent_lease.server.http import requests, responses, routing
from descent_lease.server.http.access import GmCall
from descent_lease.tokens import mint_token, room_link

router = routing.router("viewers")


@router.get("/viewers", response_model=responses.Viewers)
async def list_viewers(call: GmCall) -> Json:
    """Everyone who is invited, revoked or connected."""
    stored = sorted(call.world.viewers.values())
    viewers = {viewer.id: viewer for viewer in stored if viewer.invited or viewer.revoked}
    connected = call.world.connections.all()
    for each in connected:
        viewer = viewers.get(each.viewer)
        if viewer is None or not viewer.invited:
            viewer = Viewer(each.viewer, each.name, each.role)
        # A token issued since a revocation lets its viewer back in.
        viewers[each.viewer] = viewer._replace(revoked=False)
    counts = Counter(each.viewer for each in connected)
    return {
        "viewers": [each._asdict() | {"connections": counts[id]} for id, each in viewers.items()]
    }


@router.post("/viewers", status_code=201, response_model=responses.Invited)
async def invite_viewer(call: GmCall, invitation: requests.Invitation) -> Json:
    """Make a token and a link for someone. The server does not keep the token.

    Their tokens for a role that allows more stop working at once.
    """
    by_admin = call.identity.role == "admin"

    def plan(transaction: Transaction) -> None:
        id, answer = invitation.id or str(uuid4()), transaction.answer
        access.invite(transaction, id, invitation.name, invitation.role, by_admin, time.time())
        answer["ttl"] = invitation.ttl
        if answer["role"] == "gm" and not by_admin:
            # An admin's id cannot be revoked, so nobody could take this link back.
            if id != call.identity.viewer and id in call.node.operators:
                raise Forbidden("that id is an admin's or a monitor's; invite a new GM instead")
            # Otherwise a GM could outstay the token that the host gave them.
            answer["ttl"] = min(invitation.ttl, call.identity.expires_at - answer["issued_at"])

    answer = await call.change(plan)
    call.log_action("viewer invited", viewer=answer["id"], role=answer["role"])
    # The same claims give the same token, so a repeated request gets its first answer.
    claims = {key: answer[key] for key in ("role", "name", "ttl", "issued_at")}
    token = mint_token(call.node.secret, room=call.room_id, viewer=answer["id"], **claims)
    page = call.node.settings.public_url or str(call.request.base_url)
    return answer | {"token": token, "link": room_link(page, call.room_id, token)}


@router.delete("/viewers/{id}", response_model=responses.Changed)
async def revoke_viewer(call: GmCall, id: Id) -> Json:
    """Close their sockets, end their leases and refuse their tokens issued so far."""

    async def revoke() -> Json:
        if id in call.node.operators:
            raise Conflict(access.ADMINS_STAY)
        if not call.host.archived:
            return await call.submit(lambda each: access.revoke(each, id, time.time()))
        viewer, answer = access.revoked(call.world, id, time.time()), {"seq": call.state.seq}
        await call.node.store.revoke_in_archive(call.room_id, viewer, call.receipt(answer))
        return answer

    answer = await call.once(revoke)
    call.log_action("viewer revoked", viewer=id)
    return answer
