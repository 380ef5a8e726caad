"""The four promises, judged from the bytes that one load of the room sends."""

from descent_lease.core import codes
from descent_lease.wire.client_codec import Delta, Positions, Response, Revoked, Snapshot
from tests.support.bench_room import id_of

ONE_HOLDER = "one holder at a time"
NOTHING_LOST = "no acknowledged move lost"
NOTHING_LEAKED = "nothing unseen leaked"
NOBODY_HURT = "one client cannot hurt another"


def require(condition, promise, *evidence):
    if not condition:
        raise AssertionError(f"broken promise, {promise}: " + " ".join(map(str, evidence)))


class Promises:
    def __init__(self, acknowledge):
        """`acknowledge(entity, x, y)` is called for each move that a client is told is kept."""
        self.sender = None  # the player whose message the room is handling
        self._acknowledge = acknowledge
        self._grants = {}  # (link, entity): the grant, for as long as the link believes in it
        self._unanswered = {}  # (link, correlation): the verb and the entity

    def asked(self, link, verb, entity, correlation):
        self._unanswered[link, correlation] = verb, entity

    def left(self, link):
        self._grants = {at: grant for at, grant in self._grants.items() if at[0] is not link}
        self._unanswered = {at: ask for at, ask in self._unanswered.items() if at[0] is not link}

    def check_sent(self, rules, link, messages):
        for message in messages:
            if isinstance(message, Response):
                self._check_answer(link, message)
            elif isinstance(message, Revoked):
                self._check_revoked(rules, link, message)
            elif not link.gm:
                self._check_seen(rules, link, message)
            if isinstance(message, Delta):
                self._check_deadlines(link, message.tick)

    def _check_answer(self, link, answer):
        entity = id_of(answer.entity)
        asked = self._unanswered.pop((link, answer.correlation), None)
        require(asked and asked[1] == entity, NOBODY_HURT, link, "did not ask for", answer)
        if answer.granted:
            self._grants[link, entity] = answer
        elif answer.finalised:
            del self._grants[link, entity]
            self._acknowledge(entity, answer.x, answer.y)

    def _check_revoked(self, rules, link, revoked):
        entity = id_of(revoked.entity)
        grant = self._grants.pop((link, entity))
        meddler = self.sender and self.sender.viewer != link.viewer
        require(not meddler, NOBODY_HURT, self.sender, "ended a lease of", link)
        if revoked.reason == codes.EXPIRED:
            require(grant.expires_at_tick == rules.tick, ONE_HOLDER, "expired off its tick", grant)
        elif revoked.reason == codes.FINALISED:
            self._acknowledge(entity, grant.x, grant.y)

    def _check_seen(self, rules, link, message):
        if isinstance(message, Snapshot) and rules.holds:
            return  # commands that waited behind it may have moved things since
        if isinstance(message, Positions):
            named = message.rows
        else:
            named = message.upserts if isinstance(message, Delta) else message.entities
        for each in named:
            require(rules.sees(link, id_of(each.key)), NOTHING_LEAKED, link, id_of(each.key))

    def check_holders(self):
        held = {entity for _, entity in self._grants}
        require(len(held) == len(self._grants), ONE_HOLDER, self._grants)

    def _check_deadlines(self, link, tick):
        for (holder, entity), grant in self._grants.items():
            if holder is link and grant.expires_at_tick <= tick:
                asks = (ask for at, ask in self._unanswered.items() if at[0] is link)
                require((codes.RELEASE, entity) in asks, ONE_HOLDER, "outlived its tick", grant)

    def check_all_answered(self):
        require(not self._unanswered, NOBODY_HURT, "no answer to", self._unanswered)
