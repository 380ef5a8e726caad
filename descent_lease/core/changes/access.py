"""Plans that invite and revoke viewers. `now` is in seconds since 1970."""

from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.errors import Conflict, Forbidden
from descent_lease.core.state.events import ViewerInvited, ViewerRevoked
from descent_lease.core.state.viewer import Viewer
from descent_lease.core.world import World

ADMINS_STAY = "that is an admin or a monitor, whose token no room can revoke: change the secret"


def note_gm(transaction: Transaction, name: str) -> None:
    """Remember that the actor has used a GM's token, which a host may have minted by itself."""
    viewer = _viewer(transaction.world, transaction.actor)
    if viewer.role != "gm":
        transaction.viewers.append(viewer._replace(role="gm", name=viewer.name or name))


def invite(
    transaction: Transaction,
    id: str,
    name: str | None,
    role: str | None,
    by_admin: bool,
    now: float,
) -> None:
    """Invite a viewer, who keeps their name and role unless new ones are given.

    The answer has the claims that their new token must carry.
    """
    before = _viewer(transaction.world, id)
    role = role or before.role
    if role == before.role == "gm" and not by_admin and id != transaction.actor:
        raise Forbidden("only an admin can make a link for another GM; invite a new GM instead")
    after = before._replace(name=before.name if name is None else name, role=role)
    after = after._replace(invited=True, revoked=False)
    # Any token that would let them do more than the new role allows is refused from now on.
    latest = _latest_issue(transaction.world, before, now)
    if role == "spectator":
        after = after._replace(player_tokens_before=latest)
    elif role == "player":
        after = after._replace(gm_tokens_before=latest)
    transaction.viewers.append(after)
    transaction.add(ViewerInvited(id, after.name, role))
    issued_at = max(now, after.refuses_up_to(role) + 0.001)
    transaction.answer |= {"id": id, "name": after.name, "role": role, "issued_at": issued_at}


def revoke(transaction: Transaction, id: str, now: float) -> None:
    viewer = revoked(transaction.world, id, now)
    transaction.viewers.append(viewer)
    transaction.add(ViewerRevoked(id, viewer.tokens_before))


def revoked(world: World, id: str, now: float) -> Viewer:
    """The viewer, with every token issued to them so far refused."""
    if any(each.viewer == id and each.role == "admin" for each in world.connections.all()):
        raise Conflict(ADMINS_STAY)
    viewer = _viewer(world, id)
    return viewer._replace(revoked=True, tokens_before=_latest_issue(world, viewer, now))


def _viewer(world: World, id: str) -> Viewer:
    return world.viewers.get(id) or Viewer(id)


def _latest_issue(world: World, viewer: Viewer, now: float) -> float:
    """A time that is no earlier than any token that the viewer is known to have."""
    # A host's clock may run ahead of ours, and an open socket shows by how much.
    issued = [each.issued_at for each in world.connections.all() if each.viewer == viewer.id]
    return max(now, viewer.refuses_up_to("gm") + 0.001, *issued)
