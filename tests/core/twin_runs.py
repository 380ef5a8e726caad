"""One random game, played twice: once with things that Ana may not know of, and once without.

Ana, Ben and the GM play the open game. The strangers and the keeper touch only secret things,
because whatever they did in Ana's sight would rightly show in her bytes.
"""

from dataclasses import replace
from itertools import count
from random import Random

from descent_lease.core.changes import doors, entities, imports, rulings, scenes, walls
from descent_lease.core.codes import RELEASE, RENEW, REQUEST
from descent_lease.core.errors import Refused
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import entity_to_json
from descent_lease.core.state.room import RoomState, Settings, room_of
from descent_lease.core.state.wall import Wall, Walls, make_wall_ids
from descent_lease.core.views.projection import project_scene, project_wall
from descent_lease.core.views.watching import choose_scene
from tests.core import random_rooms as rooms
from tests.support.bench_room import BenchRoom, Link

DEPENDS = "what Ana is told depends on a secret"
ROLES = ("owner", "plain player", "observer", "spectator")
# What keeps the secret entities that are not hidden out of Ana's sight.
COVERS = ("hiding", "walls", "range", "darkness")

GM, KEEPER, ANA, BEN, *STRANGERS = rooms.make_ids(1, 6)
OPEN = rooms.make_ids(2, 7)
HERS, PROPS, MONSTERS, MIMIC = OPEN[:2], OPEN[2:4], OPEN[4:6], OPEN[6]
SECRETS = rooms.make_ids(3, 6)
HIDDEN, ELSEWHERE = SECRETS[:2], SECRETS[4:]
# The attic may be part of the open game. The cellar never is.
WANTED = (None, MAIN_SCENE, "attic", "cellar")

# No drag of the open game enters the vault, because it is off that game's lattice.
CORNERS = [(2600, 2600), (2990, 2600), (2990, 2990), (2600, 2990)]
VAULT = list(Walls(Wall(*CORNERS[n - 1], *CORNERS[n]) for n in range(4)).with_ids("vault"))
(DOOR,) = make_wall_ids(MAIN_SCENE, [rooms.DOORWAY], set())
VAULT_POINTS = [(x, y) for x in (2700, 2800, 2900) for y in (2700, 2800, 2900)]
FAR_POINTS = [(x, y) for x in (20_000, 21_000) for y in (0, 2048, 4096)]


class Stage:
    """One run of a script."""

    def __init__(self, with_secrets):
        self.with_secrets = with_secrets
        self.links = {}
        self.answers = []  # These are what Ana would get over HTTP.

    def play(self, script):
        for step in script:
            if step[self.with_secrets] is not None:
                method, *arguments = step[self.with_secrets]
                getattr(self, method)(*arguments)
        hers = [link for link in self.links.values() if link.viewer == ANA]
        return [(link.unread, link.close_code) for link in hers], self.answers

    def open(self, contents):
        self.bench = BenchRoom(contents)

    def join(self, number, viewer, role, wanted):
        self.links[number] = Link(viewer, role, scene=wanted)
        self.bench.join(self.links[number])

    def leave(self, number):
        self.bench.leave(self.links[number])

    def command(self, number, *arguments):
        self.bench.command(self.links[number], *arguments)

    def publish(self, number, rows):
        self.bench.publish(self.links[number], rows)

    def change(self, stored, plan, *arguments):
        self.bench.change(plan, GM, *arguments)
        self.settle(stored)

    def settle(self, stored):
        while self.bench.write is not None:
            self.bench.end_write(stored)

    def wait(self, ticks):
        for _ in range(ticks):
            self.bench.tick()

    def work_door(self, wanted, door, state):
        self.bench.change(doors.work_door, ANA, wanted, door, {"door": state})
        self.settle(True)
        outcome = self.bench.outcomes[-1]
        self.answers.append(repr(outcome) if isinstance(outcome, Refused) else "worked")

    def look(self, wanted, is_spectator):
        world = self.bench.world
        id = choose_scene(world.state, ANA, False, wanted)
        shown = [project_wall(wall, False) for wall in world.state.scenes[id].walls]
        seen = [view.to_json() for view in world.scene(id).seen_by(ANA, is_spectator, world.tick)]
        self.answers.append((project_scene(world.state, id, False), shown, seen))


def _edit(transaction, spec):
    """Change all but its place, so that a lease on it may go on."""
    fields = entity_to_json(spec)
    del fields["x"], fields["y"], fields["scene"]
    entities.update_entity(transaction, spec.id, fields)


def _take_away(transaction, id, how, settings):
    scenes.update_room(transaction, settings)
    nobody = {"owners": [], "observers": [], "visible_to": []}
    if how == "delete":
        entities.delete_entity(transaction, id)
    elif how == "send" and "cellar" in transaction.state.scenes:
        entities.update_entity(transaction, id, nobody | {"scene": "cellar"})
    else:
        entities.update_entity(transaction, id, nobody | {"hidden": True})


class Playwright:
    """Writes a script. Each step is a pair: a call on the plain Stage, and one on its twin."""

    def __init__(self, seed, role, shared_sight, cover):
        self.dice = dice = Random(f"{seed} {role} {shared_sight} {cover}")
        self.role, self.shared_sight, self.cover = role, shared_sight, cover
        self.anas_role = "spectator" if role == "spectator" else "player"
        self.scenes = [MAIN_SCENE, *rooms.some(dice, ["attic"], 0.5)]
        self.script = []
        self._numbers = count(1)
        self._viewers = {}  # These are the connections that have not left.
        plain, twin = self._rooms()
        self.script.append((("open", plain), ("open", twin)))
        self.gm, self.keeper, self.ana = map(self._join, (GM, KEEPER, ANA))
        for viewer in (BEN, *STRANGERS, KEEPER):
            self._join(viewer)
        self._recent, self._recent_secret = (self.gm, OPEN[0]), (self.keeper, SECRETS[0])

    def _both(self, *call):
        self.script.append((call, call))

    def _secretly(self, *call):
        self.script.append((None, call))

    def _change(self, plain, twin):
        """How long a write takes is no secret, so a change never waits in line with a drop."""
        stored = self.dice.random() < 0.95
        self._both("settle", True)
        self.script.append((plain and ("change", stored, *plain), ("change", stored, *twin)))

    def _join(self, viewer):
        number, is_first = next(self._numbers), viewer not in self._viewers.values()
        self._viewers[number] = viewer
        role = {GM: "gm", KEEPER: "gm", ANA: self.anas_role}.get(viewer, "player")
        wanted = None if is_first and role == "gm" else self.dice.choice(WANTED)
        # A stranger's connection takes a bit in only one run, which changes the bits of the rest.
        add = self._secretly if viewer in STRANGERS else self._both
        add("join", number, viewer, role, wanted)
        return number

    # The open game, and the fields of it that are withheld

    def _open_entity(self, id):
        dice = self.dice
        spec = rooms.entity(dice, id, [BEN, *STRANGERS])
        spec = spec._replace(scene=self.scenes[-1] if dice.random() < 0.15 else MAIN_SCENE)
        spec = spec._replace(visible_to=spec.visible_to + rooms.some(dice, [ANA], 0.3))
        if self.cover == "range" and spec.sight is None:
            spec = spec._replace(sight=8000)
        if id in self._out_of_play():
            spec = spec._replace(shared=False, owners=rooms.some(dice, STRANGERS, 0.3))
        if id == MIMIC:
            spec = spec._replace(alias=dice.choice(("", "Chest")))
        if id in HERS and self.role != "plain player":
            ties = {"owner": ["owners"], "observer": ["observers"]}
            tie = dice.choice(ties.get(self.role, ["owners", "observers"]))
            spec = spec._replace(**{tie: (*getattr(spec, tie), ANA)})
        return spec

    def _out_of_play(self):
        """The open entities that neither Ana nor Ben may ever move."""
        return [*MONSTERS, MIMIC, *(HERS if self.role == "spectator" else [])]

    def _with_other_secrets(self, spec, dice):
        other = rooms.entity(dice, spec.id, STRANGERS)
        spec = spec._replace(gm_data=other.gm_data)
        if ANA in spec.owners:
            return spec
        is_disguised = spec.alias is not None
        is_party = self.shared_sight and spec.owners and not is_disguised
        is_an_eye = is_party or {ANA, BEN} & {*spec.owners, *spec.observers}
        names = ["owner_data"] + ["name"] * is_disguised
        names += [] if is_an_eye else ["darkvision"] + ["sight"] * is_disguised
        fields = {name: getattr(other, name) for name in names}
        for name in ["observers", "visible_to"] + ["owners"] * is_disguised:
            kept = tuple(viewer for viewer in getattr(spec, name) if viewer not in STRANGERS)
            fields[name] = getattr(other, name) + kept
        return spec._replace(**fields)

    def _change_secret_fields(self, transaction, id, seed):
        if spec := transaction.state.entity(id):
            entities.put_entity(transaction, self._with_other_secrets(spec, Random(seed)))

    def _with_other_turns(self, turn):
        """No list at all looks the same as one that has everything that the players may move."""
        free = self._out_of_play()
        kept = [id for id in (OPEN if turn is None else turn) if id not in free]
        turn = kept + list(rooms.some(self.dice, free + SECRETS, 0.5))
        return self.dice.sample(turn, len(turn))

    def _change_secret_turns(self, transaction, others):
        turn, free = transaction.state.settings.turn, self._out_of_play() + SECRETS
        kept = [id for id in (OPEN if turn is None else turn) if id not in free]
        scenes.update_room(transaction, {"turn": [id for id in others if id in free] + kept})

    def _main_scenes(self):
        """In the twin it has a name, a secret door to the vault and a lamp in there."""
        plain = rooms.scene(self.dice, MAIN_SCENE)
        plain.fog |= self.cover != "hiding"
        plain.dark |= self.cover == "darkness"
        plain.walls = Walls([*plain.walls, *VAULT])
        secret_door = VAULT[-1]._replace(door="closed", secret=True)
        walls = Walls([*list(plain.walls)[:-1], secret_door])
        lights = [{"x": 2800, "y": 2800, "radius": 3000}, *plain.lights]
        return plain, replace(plain, name="Lair", walls=walls, lights=lights, entities={})

    def _rooms(self):
        dice = self.dice
        settings = Settings(review=dice.random() < 0.2, shared_sight=self.shared_sight)
        plain, twin = (RoomState({MAIN_SCENE: each}, settings) for each in self._main_scenes())
        for id in self.scenes[1:]:
            plain.scenes[id] = rooms.scene(dice, id)
            twin.scenes[id] = replace(plain.scenes[id], name="Loft", entities={})
        twin.scenes["cellar"] = rooms.scene(dice, "cellar")
        for id in dice.sample(OPEN + SECRETS, len(OPEN + SECRETS)):
            if id in OPEN:
                spec = self._open_entity(id)
                plain.scenes[spec.scene].entities[id] = spec
                spec = self._with_other_secrets(spec, dice)
            else:
                spec = self._secret_entity(id)
            twin.scenes[spec.scene].entities[id] = spec
        return plain, twin

    def _open_change(self):
        dice = self.dice
        id = dice.choice((self._recent[1], dice.choice(OPEN)))
        spec = self._open_entity(id)
        twin = None
        match dice.randrange(14):
            case 0 | 1 | 2 | 3:
                plan = dice.choice((_edit, entities.put_entity))
                plain, twin = (plan, spec), (plan, self._with_other_secrets(spec, dice))
            case 4:
                plain = entities.update_entity, id, {"x": spec.x, "y": spec.y}
            case 5:
                door = {"door": dice.choice(("open", "closed", "locked"))}
                plain = walls.update_wall, MAIN_SCENE, dice.choice((0, 0, 1)), door
            case 6:
                plain = rulings.override, id, "Wait."
            case 7:
                plain = scenes.update_room, {"paused": False, "review": dice.random() < 0.3}
            case 8 | 9:
                turn = dice.choice((None, list(rooms.some(dice, OPEN, 0.6))))
                plain = scenes.update_room, {"turn": turn}
                twin = scenes.update_room, {"turn": self._with_other_turns(turn)}
            case 10:
                plain, twin = (
                    (scenes.update_scene, MAIN_SCENE, {"dark": each.dark, "lights": each.lights})
                    for each in self._main_scenes()
                )
            case 11 if dice.random() < 0.5:
                plain, twin = ((scenes.put_scene, MAIN_SCENE, e) for e in self._main_scenes())
            case 11:
                plain, twin = ((scenes.replace_room, e, ["paused"], False) for e in self._rooms())
            case _:
                self._vanish(id)
                return
        self._change(plain, twin or plain)

    def _vanish(self, id):
        """In one run the entity is deleted. In the other it is only hidden, or sent away."""
        dice = self.dice
        self._both("command", self.ana, REQUEST, id)
        settings = dice.choice(({}, {}, {"paused": True}, {"review": False}))
        self._both("settle", True)
        hows = "delete", dice.choice(("hide", "hide", "send"))
        self.script.append([("change", True, _take_away, id, how, settings) for how in hows])
        self._both("wait", dice.randint(0, 2))
        self._gesture(self._both, self.ana, id, rooms.point(dice))
        self._secretly("change", True, entities.delete_entity, id)
        self._both("change", True, scenes.update_room, {"paused": False})

    # The secret game

    def _secret_point(self, id):
        if id in HIDDEN + ELSEWHERE or self.cover == "hiding":
            return rooms.point(self.dice)
        return self.dice.choice(VAULT_POINTS if self.cover == "walls" else FAR_POINTS)

    def _secret_entity(self, id):
        dice = self.dice
        x, y = self._secret_point(id)
        spec = rooms.entity(dice, id, STRANGERS)._replace(x=x, y=y)
        if self.shared_sight and spec.owners and not spec.hidden:
            spec = spec._replace(alias="Stranger")
        if id in ELSEWHERE:
            return spec._replace(scene="cellar", visible_to=rooms.some(dice, [ANA], 0.5))
        if id in HIDDEN or self.cover == "hiding":
            return spec._replace(hidden=True, light=dice.choice(rooms.RADII))
        light = 0 if self.cover == "darkness" else spec.light
        return spec._replace(
            light=light, visible_to=rooms.some(dice, [ANA], 0.5) * (not spec.hidden)
        )

    def _secret_change(self, id):
        dice = self.dice
        x, y = self._secret_point(id)
        cellar = rooms.scene(dice, "cellar")
        cellar.entities = {each: self._secret_entity(each) for each in ELSEWHERE}
        cellar.name = "Cellar"
        vault_door = VAULT[-1].id, {"door": dice.choice(("closed", "locked"))}
        changes = [
            *[(entities.put_entity, self._secret_entity(id))] * 3,
            *[(self._change_secret_fields, dice.choice(OPEN), dice.random())] * 4,
            *[(self._change_secret_turns, rooms.some(dice, OPEN + SECRETS, 0.5))] * 2,
            (entities.update_entity, id, {"x": x, "y": y}),
            (entities.update_entity, dice.choice(HIDDEN), {"scene": dice.choice(WANTED[1:])}),
            (entities.delete_entity, id),
            (rulings.override, id, ""),
            (rulings.approve, id, None, (x, y), None, ""),
            (_change_wall, *vault_door),
            (scenes.update_scene, dice.choice(WANTED[1:]), {"name": dice.choice(("Pit", "Den"))}),
            (scenes.update_scene, "cellar", {"dark": cellar.dark, "width": 9000}),
            (scenes.change_picture, "cellar", "0" * 64),
            (scenes.put_scene, "cellar", cellar),
            (scenes.delete_scene, "cellar"),
            (imports.import_file, room_of(cellar), None, "cellar", dice.random() < 0.3),
        ]
        self._change(None, dice.choice(changes))

    # Playing

    def _gesture(self, add, number, id, point):
        dice = self.dice
        gestures = ["grab", "grab drag", "drag", "drag", "drag drop", "grab drag drop", "renew"]
        for part in dice.choice(gestures).split():
            if part == "drag":
                add("publish", number, [(id, *point)])
            else:
                verb = {"grab": REQUEST, "renew": RENEW, "drop": RELEASE}[part]
                correlation, force = next(self._numbers).to_bytes(16), dice.random() < 0.1
                together = rooms.some(dice, SECRETS, 0.03) if number == self.ana else ()
                add("command", number, verb, id, correlation, force, together)

    def _by_another_holder(self, method, number, *arguments):
        self.script.append(((method, number, *arguments), (method, self.keeper, *arguments)))

    def _pick(self, recent, viewers, ids):
        numbers = [number for number, viewer in self._viewers.items() if viewer in viewers]
        if recent[0] in numbers and self.dice.random() < 0.5:
            return recent
        return self.dice.choice(numbers), self.dice.choice(ids)

    def step(self):
        dice = self.dice
        match dice.randrange(24):
            case 0:
                self._join(dice.choice((ANA, ANA, BEN, KEEPER, *STRANGERS)))
            case 1 if len(self._viewers) > 3:  # The first three stay.
                number = dice.choice(list(self._viewers)[3:])
                is_stranger = self._viewers.pop(number) in STRANGERS
                (self._secretly if is_stranger else self._both)("leave", number)
            case 2 | 3 | 4:
                self._open_change()
            case 5:
                self._both("settle", dice.random() < 0.9)
            case 6 | 7 | 8 | 9:
                self._both("wait", dice.choice((1, 1, 1, 1, 1, 2, 39)))
            case 10:  # Ana guesses an id.
                self._gesture(self._both, self.ana, dice.choice(SECRETS), rooms.point(dice))
            case 11:
                self._both("look", dice.choice(WANTED), self.role == "spectator")
            case 12 | 13 if self.role != "spectator":
                door = dice.choice((DOOR, DOOR, DOOR, None, VAULT[-1].id))
                self._both("settle", True)
                self._both("work_door", dice.choice(WANTED), door, dice.choice(("open", "closed")))
            case 14 | 15 | 16:
                self._secret_change(self._recent_secret[1])
            case 17 | 18:
                recent = self._pick(self._recent_secret, [KEEPER, *STRANGERS], SECRETS)
                self._recent_secret = number, id = recent
                self._both("settle", True)
                self._gesture(self._secretly, number, id, self._secret_point(id))
                self._secretly("settle", dice.random() < 0.9)
            case _:
                self._recent = number, id = self._pick(self._recent, [GM, ANA, BEN], OPEN)
                add = self._by_another_holder if (number, id) == (self.gm, MIMIC) else self._both
                self._gesture(add, number, id, rooms.point(dice))


def _change_wall(transaction, id, fields):
    walls.update_wall(transaction, *walls.find_wall(transaction.state, MAIN_SCENE, id), fields)


def check_twins(seeds, roles=ROLES, shared_sights=(False, True), steps=200):
    for seed in seeds:
        for role in roles:
            for shared_sight in shared_sights:
                cover = COVERS[seed % len(COVERS)]
                playwright = Playwright(seed, role, shared_sight, cover)
                for _ in range(steps):
                    playwright.step()
                plain, twin, gm = Stage(False), Stage(True), playwright.gm
                is_same = plain.play(playwright.script) == twin.play(playwright.script)
                assert is_same, f"{DEPENDS}: seed {seed}, {role}, {cover}, {shared_sight=}"
                assert plain.links[gm].unread != twin.links[gm].unread
