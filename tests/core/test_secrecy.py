"""A player's bytes are the same whether or not the things hidden from them exist."""

from dataclasses import replace
from itertools import count
from uuid import UUID

from hypothesis import given, settings
from hypothesis import strategies as st

from descent_lease.core.codes import RELEASE, RENEW, REQUEST
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.wall import Wall
from tests.support import dice as dungeon
from tests.support.bench_room import BenchRoom, Link
from tests.support.rulebook import Rulebook

GM = dungeon.GMS[0]
ANA, *OTHERS = dungeon.PLAYERS
# Their ids sort in among the others', so an order that depended on them would show.
SECRETS = [str(UUID(int=n << 100 | 0x5EC)) for n in (0, 3, 6, 12)]
HIDDEN = SECRETS[:2]  # the other two are not, and keep out of sight

# A vault that no drag of the open game enters: its points are off that game's lattice.
VAULT_POINTS = [(x, y) for x in (2700, 2800, 2900) for y in (2700, 2800, 2900)]
CORNERS = [(2600, 2600), (2990, 2600), (2990, 2990), (2600, 2990)]
VAULT = tuple(Wall(*CORNERS[n - 1], *CORNERS[n]) for n in range(4))
FAR_POINTS = [(x, y) for x in (20_000, 21_000) for y in (0, 2048, 4096)]


class Stage:
    """One run of a script. Steps are rolled once, so both runs get the same open game."""

    def __init__(self, with_secrets):
        self.with_secrets = with_secrets
        self.links = []

    def play(self, script):
        for is_secret, method, *arguments in script:
            if self.with_secrets or not is_secret:
                getattr(self, method)(*arguments)
        return [(link.unread, link.close_code) for link in self.links if link.viewer == ANA]

    def _scene(self, scenes):
        return scenes[self.with_secrets]

    def open(self, scenes):
        self.bench = BenchRoom(self._scene(scenes))

    def replace(self, scenes):
        self.bench.order("replace_scene", GM, self._scene(scenes), ())

    def rewall(self, scenes):
        self.bench.order("replace_walls", GM, self._scene(scenes).walls)
        self.settle(True)  # it may change only the secret door, and so be a secret write

    def join(self, viewer):
        self.links.append(link := Link(viewer, viewer == GM))
        self.bench.join(link)

    def leave(self, number):
        self.bench.leave(self.links[number])

    def command(self, number, *arguments):
        self.bench.command(self.links[number], *arguments)

    def publish(self, number, rows):
        self.bench.publish(self.links[number], rows)

    def order(self, *arguments):
        self.bench.order(*arguments)

    def end_write(self, stored):
        if self.bench.write is not None:
            self.bench.end_write(stored)

    def settle(self, stored):
        while self.bench.write is not None:
            self.bench.end_write(stored)

    def wait(self, ticks):
        for _ in range(ticks):
            self.bench.tick()


class Playwright:
    """Writes a script: steps of (whether it is secret, a method of Stage, its arguments)."""

    def __init__(self, dice, cover):
        self.dice = dice
        self.cover = cover
        self.script = []
        self.viewers = []  # of every connection so far
        self.connected = []
        self._numbers = count(1)
        self._recent = (0, dungeon.ENTITIES[0])
        self._recent_secret = (0, SECRETS[0])
        self._add("open", self._scenes())
        for viewer in (GM, ANA, *OTHERS):
            self._join(viewer)

    def _add(self, *step, secret=False):
        self.script.append((secret, *step))

    def _open_spec(self, spec):
        is_too_sharp = self.cover == "range" and spec.sight is None
        return spec._replace(sight=8000) if is_too_sharp else spec

    def _secret_point(self, entity):
        if entity in HIDDEN or self.cover == "hiding":
            return dungeon.point(self.dice)
        return self.dice.choice(VAULT_POINTS if self.cover == "walls" else FAR_POINTS)

    def _secret_spec(self, entity):
        dice = self.dice
        owners = tuple(dice.sample(OTHERS, dice.randint(0, 2)))
        hidden = entity in HIDDEN or self.cover == "hiding" or dice.random() < 0.2
        # Blind, or its owners could take things that they otherwise could not, in Ana's sight.
        fields = {"sight": 0, "owners": owners, "hidden": hidden, "shared": dice.random() < 0.5}
        return EntitySpec(entity, *self._secret_point(entity), **fields)

    def _scenes(self):
        """Without secrets and with them. One wall of the vault is a secret door in the second."""
        scene = dungeon.scene(self.dice)
        specs = [self._open_spec(spec) for spec in scene.entities.values()]
        plain = replace(scene, walls=VAULT + scene.walls, entities={s.id: s for s in specs})
        if self.cover != "hiding":
            plain = replace(plain, fog=True, width=30_000)
        for entity in SECRETS:
            specs.insert(self.dice.randint(0, len(specs)), self._secret_spec(entity))
        walls = (VAULT[0]._replace(door="closed", secret=True), *plain.walls[1:])
        return plain, replace(plain, walls=walls, entities={spec.id: spec for spec in specs})

    def _join(self, viewer):
        self.connected.append(len(self.viewers))
        self.viewers.append(viewer)
        self._add("join", viewer)

    def _gesture(self, number, entity, point, secret=False):
        dice = self.dice
        gestures = ["grab", "grab drag", "drag", "drag", "drag drop", "grab drag drop", "renew"]
        for part in dice.choice(gestures).split():
            if part == "drag":
                self._add("publish", number, [(entity, *point)], secret=secret)
            else:
                verb = {"grab": REQUEST, "renew": RENEW, "drop": RELEASE}[part]
                correlation, force = next(self._numbers).to_bytes(16), dice.random() < 0.15
                self._add("command", number, verb, entity, correlation, force, secret=secret)

    def _pick(self, recent, numbers, entities):
        if recent[0] in numbers and self.dice.random() < 0.5:
            return recent
        return self.dice.choice(numbers), self.dice.choice(entities)

    def _open_order(self):
        name, actor, *arguments = dungeon.order(self.dice, Rulebook(self.script[0][2][0], 0))
        if name in ("replace_scene", "replace_walls"):
            self._add("replace" if name == "replace_scene" else "rewall", self._scenes())
            return
        if name == "put_entity":
            arguments[0] = self._open_spec(arguments[0])
        elif name == "change_wall":
            arguments[0] += len(VAULT)
        elif name == "work_door":
            arguments[0] += self.dice.choice((len(VAULT), -arguments[0]))
        elif name == "change_entity" and "sight" in arguments[1]:
            arguments[1] = {"sight": self.dice.choice((0, 1024, 8000))}
        elif name == "change_settings" and self.cover != "hiding":
            arguments[0].pop("fog", None)
        self._add("order", name, actor, *arguments)

    def _secret_step(self):
        dice = self.dice
        # How long a write takes is no secret, so a secret one is never ahead of an open one.
        self._add("settle", True)
        numbers = [number for number in self.connected if self.viewers[number] != ANA]
        number, entity = self._recent_secret = self._pick(self._recent_secret, numbers, SECRETS)
        x, y = self._secret_point(entity)
        orders = [
            ("put_entity", GM, self._secret_spec(entity)),
            ("change_entity", GM, entity, {"x": x, "y": y}),
            ("change_entity", GM, entity, {"name": "Lich", "locked": dice.random() < 0.3}),
            ("change_wall", GM, 0, {"door": dice.choice(("closed", "locked"))}),
            ("remove_entity", GM, entity),
            ("end_lease", GM, entity),
            ("approve_move", GM, entity, x, y),
        ]
        if dice.random() < 0.7:
            self._gesture(number, entity, (x, y), secret=True)
        else:
            self._add("order", *dice.choice(orders), secret=True)
        self._add("settle", dice.random() < 0.9, secret=True)

    def step(self):
        dice = self.dice
        match dice.randrange(20):
            case 0:
                self._join(dice.choice((ANA, ANA, GM, *OTHERS)))
            case 1 if len(self.connected) > 2:  # the first GM and Ana's first stay
                self._add("leave", self.connected.pop(dice.randrange(2, len(self.connected))))
            case 2 | 3:
                self._open_order()
            case 4 | 5:
                self._add("end_write", dice.random() < 0.9)
            case 6 | 7 | 8 | 9:
                self._add("wait", dice.choice((1, 1, 1, 1, 2, 39)))
            case 10:  # Ana guesses an id
                self._gesture(1, dice.choice(SECRETS), dungeon.point(dice))
            case 11 | 12 | 13 | 14:
                self._secret_step()
            case _:
                self._recent = self._pick(self._recent, self.connected, dungeon.ENTITIES)
                self._gesture(*self._recent, dungeon.point(dice))


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.sampled_from(("hiding", "walls", "range")))
def test_a_players_bytes_do_not_depend_on_what_they_cannot_see(dice, cover):
    playwright = Playwright(dice, cover)
    for _ in range(200):
        playwright.step()
    with_secrets, without = Stage(True), Stage(False)
    assert with_secrets.play(playwright.script) == without.play(playwright.script)
    # The GM, who is the first to join, must have been told otherwise.
    assert with_secrets.links[0].unread != without.links[0].unread
