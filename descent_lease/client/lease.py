"""One lease, from this side of the socket. Every transition is here, and none waits.

The caller sets what it wants (hold, drop or cancel), the server's messages set the state, and
`_advance` sends whatever brings the two together. So a caller that is cancelled at any moment
only has to say "cancel" and leave.

    OFFLINE -> ASKING -> HELD -> RELEASING -> ENDED
                 ^                   |          ^
                 +---- IN_REVIEW <---+          |
                           +--------------------+

A lost connection puts any state back to OFFLINE, and the next snapshot says how to go on.

Leases that are dropped together wait in HELD until all of them are, as after a reconnect each is
taken back separately. One Release then covers them all, and its answer goes to each. If one is
lost before that, the rest are cancelled.
"""

from collections.abc import Sequence
from enum import Enum, auto
from uuid import UUID

from descent_lease.client import errors
from descent_lease.client.errors import EndCause
from descent_lease.client.outbox import Outbox
from descent_lease.client.trail import Trail
from descent_lease.client.world import Point, World
from descent_lease.core import codes
from descent_lease.core.errors import Refused
from descent_lease.core.ids import key_of, uuid_of
from descent_lease.wire.client_codec import Response, Revoked


class State(Enum):
    OFFLINE = auto()
    ASKING = auto()
    HELD = auto()
    RELEASING = auto()
    IN_REVIEW = auto()
    ENDED = auto()


class Want(Enum):
    HOLD = auto()
    DROP = auto()
    CANCEL = auto()


_REFUSALS: dict[int, type[errors.LeaseError]] = {
    codes.UNKNOWN_ENTITY: errors.UnknownEntity,
    codes.FORBIDDEN: errors.NotAllowed,
    codes.PAUSED: errors.Paused,
    codes.LOCKED: errors.Locked,
    codes.TOO_MANY: errors.TooMany,
    codes.NOT_YOUR_TURN: errors.NotYourTurn,
}
_FAILED_DROPS: dict[int, type[errors.LeaseError]] = {
    codes.BLOCKED: errors.Blocked,
    codes.NOT_SAVED: errors.NotSaved,
}


class Lease:
    def __init__(self, entity: UUID, world: World, force: bool) -> None:
        self.entity = entity
        self.state = State.OFFLINE
        self.want = Want.HOLD
        self.granted = False
        self.left_for_review = False  # its block has ended, so another may take it up
        self.trail = Trail((0, 0))  # replaced by the grant
        self.saved: Point | None = None
        self.error: Refused | None = None
        self.end_cause = EndCause.UNKNOWN
        self.message = ""
        self._group: Sequence[Lease] = ()  # those that are dropped with it, itself included
        self._key = key_of(entity)
        self._world = world
        self._force = force
        self._outbox = Outbox()  # replaced by each connection's
        self._expires_at = 0
        self._anchor_is_known = False
        # The correlations of the Request or Release, and the Renew, that await an answer.
        self._command: bytes | None = None
        self._renewal: bytes | None = None
        self._released: Sequence[Lease] = ()  # those that its latest Release covered
        self._dropped = False  # a Release was sent, and the move may be stored without us
        self._reviewed = False
        self._verdict_goes_elsewhere = False  # to the connection that we had at the drop

    # The caller

    def move(self, point: Point) -> None:
        self.trail.extend(point)
        self._advance()

    def can_be_picked_up(self) -> bool:
        return self.state is State.IN_REVIEW and self.left_for_review

    def drop_with(self, group: Sequence["Lease"]) -> None:
        """Call this on every lease of the group."""
        self._group = group
        self.ask_to(Want.DROP)

    def ask_to(self, want: Want) -> None:
        self.want = want
        if want is Want.HOLD:
            self.granted = self.left_for_review = False
            self._withdraw_group()
        self._advance()

    def give_up(self, error: Refused) -> None:
        """End it here, because there is no connection to end it through."""
        if self._dropped:
            error = self._unknown(str(error))
        self._end(error)

    # The connection

    def disconnected(self) -> None:
        self.state = State.OFFLINE
        self._command = self._renewal = None
        self._verdict_goes_elsewhere = self._dropped
        self._advance()

    def connected(self, outbox: Outbox) -> None:
        """Carry on from the world as the new connection's snapshot has it."""
        self._outbox = outbox
        entity = self._world.entities.get(self.entity)
        ours = entity is not None and entity.holder == self._world.viewer
        if not self.granted:
            if not ours:
                self._dropped = self._reviewed = False  # a review that we were ending is over
            self._request()
        elif entity and ours and entity.in_review and self._dropped:
            self.state, self._reviewed = State.IN_REVIEW, True
            self._advance()
        elif entity and ours and entity.position in self.trail.sent:
            self._request()
        elif self._dropped:
            self._infer_outcome()
        elif entity and entity.holder is None and entity.position == self.trail.anchor:
            self._request()
        else:
            self._end(errors.LeaseLost(self.entity))

    # The server

    def on_scene_replaced(self) -> None:
        if self.state in (State.HELD, State.IN_REVIEW):
            self._end(errors.Forced(self.entity, end_cause=EndCause.SCENE))

    def on_tick(self) -> None:
        world = self._world
        if self.state is State.HELD:
            if self._renewal is None and 2 * (self._expires_at - world.tick) <= world.lease_ticks:
                self._renewal = self._outbox.command(codes.RENEW, self._key)
        elif self.state is State.IN_REVIEW and self._verdict_goes_elsewhere:
            entity = world.entities.get(self.entity)
            # An approved move is still ours, but no longer in review, while it is being saved.
            if entity is None or entity.holder != world.viewer:
                self._infer_outcome()

    def on_response(self, response: Response) -> None:
        if response.correlation == self._renewal:
            self._renewal = None
            if response.granted:
                self._expires_at = max(self._expires_at, response.expires_at_tick)
        elif response.correlation == self._command:
            self._command = None
            if self.state is State.RELEASING:
                for lease in self._released:
                    lease._on_release_answered(response)
            elif response.granted:
                self._on_granted(response)
            else:
                self._on_refused(response)

    def on_revoked(self, revoked: Revoked) -> None:
        self.end_cause, self.message = EndCause(revoked.cause), revoked.message or ""
        stored = revoked.reason == codes.FINALISED
        if not stored:
            self._world.note_anchor(self.entity, (revoked.anchor_x, revoked.anchor_y))
        elif self._dropped:
            self._save((revoked.x, revoked.y))
        if self.state is State.HELD:
            self._end(self._revocation())
        elif self.state is State.IN_REVIEW:
            if self.end_cause is EndCause.OTHER_CONNECTION:
                self._withdraw_group()
            self._end(None if stored else self._revocation(errors.Vetoed))
        elif self.state is not State.RELEASING and self._reviewed:
            # The verdict beat our Request, which will therefore start a new lease.
            self.granted = self._dropped = self._reviewed = False

    def _on_granted(self, response: Response) -> None:
        shown = response.x, response.y
        if not self.granted and not self._reviewed:
            self._start_at(shown)
        elif not self.trail.resume_at(shown):
            # Someone moved it between the snapshot and our Request: leave it where they put it.
            self.error = self._lost()
            self.want = Want.CANCEL
            self._start_at(shown)
        elif self._verdict_goes_elsewhere:
            self._anchor_is_known = False  # the drop may have been stored just before this grant
        self.state, self.granted = State.HELD, True
        self._expires_at = response.expires_at_tick
        self._reviewed = self._verdict_goes_elsewhere = False
        if self.want is Want.HOLD:
            self.end_cause, self.message = EndCause.UNKNOWN, ""
        if self.want is not Want.DROP:
            self._dropped = False
        self._advance()

    def _on_refused(self, response: Response) -> None:
        if self.granted:
            self._end(self._lost())
        elif response.rejection == codes.HELD:
            holder = None if response.holder is None else uuid_of(response.holder)
            self._end(errors.Held(self.entity, holder))
        else:
            self._end(_REFUSALS.get(response.rejection, errors.LeaseRefused)(self.entity))

    def _on_release_answered(self, response: Response) -> None:
        if response.granted:
            self.state, self._reviewed = State.IN_REVIEW, True
            self._advance()
        elif not response.finalised:
            self._end(self._revocation(_FAILED_DROPS.get(response.rejection)))
        else:
            # The rest of a group have been told their own positions by now.
            if response.entity == self._key and self._dropped:
                self.end_cause = EndCause.SAVED
                self._save((response.x, response.y))
            elif response.entity == self._key:
                self._world.note_drop(self.entity, (response.x, response.y))
            self._end(None)

    # Transitions

    def _advance(self) -> None:
        if self.state is State.HELD:
            self._advance_held()
        elif self.state is State.IN_REVIEW and self.want is not Want.DROP:
            self._request()  # which unpins it
        elif self.state is State.OFFLINE and self.want is Want.CANCEL and not self._reviewed:
            self._end(self._unknown("the connection closed") if self._dropped else None)

    def _advance_held(self) -> None:
        if self.want is Want.DROP and any(x.error or x.want is Want.CANCEL for x in self._group):
            self.error = errors.Forced(self.entity, end_cause=EndCause.GROUP)
            self.want, self._group = Want.CANCEL, ()
        if self.want is Want.CANCEL:
            if not self._anchor_is_known:
                # A Release would store a guess. Expiry returns it to the true anchor.
                return self._end(None)
            self.trail.turn_back()
        if self.trail.unsent:
            self._outbox.publish(self._key, self.trail)
        if self.want is Want.CANCEL:
            self._release([])
        elif self.want is Want.DROP:
            others = [x for x in self._group if x is not self and x.state is not State.ENDED]
            if all(x.state is State.HELD and x.want is Want.DROP for x in others):
                self._release(others)

    def _release(self, others: list["Lease"]) -> None:
        self._released = [self, *others]
        for lease in self._released:
            lease.state, lease._dropped = State.RELEASING, self.want is Want.DROP
        together = [lease._key for lease in others]
        self._command = self._outbox.command(codes.RELEASE, self._key, together=together)

    def _withdraw_group(self) -> None:
        """Picking up one entity takes its whole group out of review, so the others go back."""
        group, self._group = self._group, ()
        for lease in group:
            if lease is not self and lease.state is State.IN_REVIEW:
                lease.ask_to(Want.CANCEL)

    def _request(self) -> None:
        self.state = State.ASKING
        force = self._force and not self.granted
        self._command = self._outbox.command(codes.REQUEST, self._key, force)

    def _start_at(self, shown: Point) -> None:
        self.trail = Trail(shown)
        self._anchor_is_known = self._world.is_anchor(self.entity, shown)

    def _infer_outcome(self) -> None:
        """The answer to a drop went to a closed connection: see where the entity lies."""
        entity = self._world.entities.get(self.entity)
        lies_at = entity.position if entity and entity.holder is None else None
        if lies_at == self.trail.end:
            self.saved = lies_at
            self._end(None)
        elif lies_at == self.trail.anchor:
            self._end((errors.Vetoed if self._reviewed else errors.NotSaved)(self.entity))
        elif lies_at and self._reviewed and self.trail.passes(lies_at):
            self.saved, self.end_cause = lies_at, EndCause.STOPPED_SHORT
            self._end(None)
        else:
            self._end(self._lost())

    def _save(self, at: Point) -> None:
        self.saved = at
        self._world.note_drop(self.entity, at)

    def _revocation(self, kind: type[errors.LeaseError] | None = None) -> errors.LeaseError:
        kind = errors.Expired if self.end_cause is EndCause.EXPIRED else kind or errors.Forced
        return kind(self.entity, end_cause=self.end_cause, message=self.message)

    def _lost(self) -> Refused:
        if self._dropped:
            return self._unknown("it has changed hands, moved or gone from sight since")
        return errors.LeaseLost(self.entity)

    def _unknown(self, why: str) -> Refused:
        return errors.OutcomeUnknown(f"the move of {self.entity} may have been stored: {why}")

    def _end(self, error: Refused | None) -> None:
        self.state = State.ENDED
        self.error = self.error or error
        self._outbox.forget(self._key)
        for lease in self._group:
            if lease.state is State.HELD and lease.want is Want.DROP:
                lease._advance()  # It was waiting for this one.
