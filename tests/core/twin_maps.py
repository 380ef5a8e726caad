"""One random game on two maps, which differ only in what Ana may not know.

She starts in a cell, and is then brought to a sealed hall, where the game is played. All else is
the wilds, which she never sees. The whole map may be turned, so that its walls slant.
"""

from itertools import count, pairwise
from random import Random

from descent_lease.core.changes import entities, scenes, walls
from descent_lease.core.errors import Refused
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.events import GroundChanged
from descent_lease.core.state.wall import Wall
from descent_lease.wire.client_codec import Delta, Snapshot
from tests.core import random_rooms as rooms
from tests.core.mapped_room import ANA, HERO, SQUIRE, TORCH, MappedRoom, hero, room_with
from tests.core.twin_runs import DEPENDS
from tests.support.bench_room import Link

NOT_TOLD = "Ana's map changed, and she was not told"
# Places are in steps of a lattice. The hall is from 0, 0 to 10, 10.
CELL = (13, 6, 17, 10)
# Each is where one step to the right leads.
TURNS = ((512, 0), (496, 128), (368, -368))
INNER_DOORS, CELL_DOOR, FAR_DOOR, WILD_DOORS = ("a", "b"), "cell", "far", ("x", "y", "z")


class Stage:
    """One run of a script. A forgetful one stores and loads its explorer before every call."""

    def __init__(self, with_secrets, is_forgetful=False):
        self.with_secrets, self.is_forgetful = with_secrets, is_forgetful
        self.told = []
        self.room = self.link = self.fetched = None

    def play(self, script):
        for step in script:
            if step[self.with_secrets] is not None:
                if self.is_forgetful and self.room:
                    self.room.store_and_load()
                method, *arguments = step[self.with_secrets]
                getattr(self, method)(*arguments)
        return self.told

    def open(self, contents):
        self.room = MappedRoom(contents)

    def join(self):
        self.link = Link(ANA)
        self.room.join(self.link)

    def leave(self):
        self.room.leave(self.link)

    def change(self, *plans):
        def do_all(transaction):
            for plan, *arguments in plans:
                plan(transaction, *arguments)

        assert not isinstance(self.room.do(do_all), Refused)

    def walk(self, entity, *trail):
        self.room.walk(self.link, entity, *trail)

    def work_door(self, id, state):
        outcome = self.room.work_door(id, state)
        self.told.append(repr(outcome) if isinstance(outcome, Refused) else "worked")
        self.fetch()

    def fetch(self):
        self.fetched = self.room.fetch()
        self.told.append(self.fetched)

    def tick(self):
        self.room.tick()
        self.told.append(bytes(self.link.unread))
        for message in self.link.read():
            if isinstance(message, Snapshot) or (
                isinstance(message, Delta) and message.scene_changed
            ):
                self.fetched = None
        assert self.fetched in (None, self.room.map_bytes()), NOT_TOLD


def _set_door(transaction, id, state, only_if=None):
    scene, index = walls.find_wall(transaction.state, MAIN_SCENE, id)
    door = transaction.state.main.walls[index]
    if only_if in (None, door.door):
        walls.put_wall(transaction, scene, index, door._replace(door=state))


def _remove_wall(transaction, id):
    walls.delete_wall(transaction, *walls.find_wall(transaction.state, MAIN_SCENE, id))


def _reversed(wall):
    one_way = {"left": "right", "right": "left"}.get(wall.one_way)
    return Wall(*wall[2:4], *wall[:2], *wall[4:])._replace(one_way=one_way)


class Playwright:
    """Writes a script. Each step is a pair: a call on the plain Stage, and one on its twin."""

    def __init__(self, seed):
        self.dice = dice = Random(seed)
        self.turn = TURNS[seed % 3]
        self.map = "open" if seed % 4 == 3 else "explored"
        self.script = []
        self._ids = map(str, count())
        self._inner = [self._inner_wall() for _ in range(dice.randint(2, 6))]
        specs = [
            hero(*self._at(15, 8), sight=dice.choice((None, None, 2560)), darkvision=1500),
            EntitySpec(SQUIRE, *self._place(), owners=(ANA,), sight=dice.choice((0, 1500))),
            EntitySpec(TORCH, *self._place(), light=2560),
        ]
        settings = {"side": 16_384, "map": self.map, "dark": dice.random() < 0.4}
        self.script.append([("open", room_with(w, *specs, **settings)) for w in self._walls()])
        self._both("join")
        self._both("fetch")
        self._both("change", self._put(HERO))

    def _both(self, *call):
        self.script.append((call, call))

    def _secretly(self, *plans):
        self.script.append((None, ("change", *plans)))

    def _at(self, x, y):
        across, down = self.turn
        return round(3072 + x * across - y * down), round(7168 + x * down + y * across)

    def _wall(self, ax, ay, bx, by, **kind):
        return Wall(*self._at(ax, ay), *self._at(bx, by), **{"id": next(self._ids)} | kind)

    def _place(self):
        return self._at(self.dice.randint(2, 18) / 2, self.dice.randint(2, 18) / 2)

    def _put(self, id):
        return entities.update_entity, id, dict(zip("xy", self._place(), strict=True))

    def _inner_wall(self):
        dice = self.dice
        x, y = dice.randint(1, 6), dice.randint(1, 6)
        dx, dy = dice.choice(((0, 3), (3, 0), (2, 2), (3, 1)))
        return self._wall(x, y, x + dx, y + dy, **dice.choice(rooms.WALL_KINDS))

    def _wild_wall(self, **kind):
        """Some meet the hall's east wall from behind. Rounding may push their tips through."""
        dice = self.dice
        start = dice.choice((10, 10, 11, 12)), dice.uniform(1, 5)
        end = dice.randint(13, 17), dice.randint(1, 5)
        return self._wall(*start, *end, **kind or dice.choice(rooms.WALL_KINDS))

    def _walls(self):
        wall, dice = self._wall, self.dice
        left, top, right, bottom = CELL
        both = [
            wall(0, 0, 0, 10),
            wall(0, 10, 10, 10),
            wall(10, 0, 10, 10),
            wall(5, 2, 5, 5, door="closed", id=INNER_DOORS[0]),
            wall(3, 7, 6, 8, door="locked", id=INNER_DOORS[1]),
            *self._inner,
            wall(left, top, right, top),
            wall(right, top, right, bottom),
            wall(right, bottom, left, bottom),
            wall(left, bottom, left, top, door="closed", id=CELL_DOOR),
        ]
        # The hall's north wall carries on out of sight, and in the twin it has two secret doors.
        # On a slant, their ends are rounded off its line.
        joints = [0, 2.31, 4.77, 11.13, 12.9, 17]
        north = [wall(a, 0, b, 0) for a, b in pairwise(joints)]
        north[1] = north[1]._replace(door=dice.choice(("closed", "locked")), secret=True)
        north[3] = north[3]._replace(door="closed", secret=True, id=FAR_DOOR)
        wilds = [self._wild_wall(door="closed", id=id) for id in WILD_DOORS]
        if self.map == "open":
            plain = [*both, wall(0, 0, 17, 0), *wilds]
        else:
            plain = [*both, wall(0, 0, 10, 0), *(self._wild_wall() for _ in range(3))]
            wilds += [wall(0, 10, 0, 12), wall(0, 10, -2, 11), self._wild_wall()]
        wilds[0] = wilds[0]._replace(door="locked")
        twin = [
            _reversed(each) if not each.door and dice.random() < 0.5 else each
            for each in both + north + wilds
        ]
        return plain, dice.sample(twin, len(twin))

    def _open_change(self):
        dice = self.dice
        match dice.randrange(9):
            case 0 | 1 | 2:
                return _set_door, dice.choice(INNER_DOORS), self._door_state()
            case 3:
                return self._put(dice.choice((HERO, TORCH, TORCH)))
            case 4 if self._inner:
                return _remove_wall, self._inner.pop().id
            case 4 | 5:
                self._inner.append(self._inner_wall())
                return walls.add_wall, MAIN_SCENE, self._inner[-1]
            case 6:
                return scenes.update_scene, MAIN_SCENE, {"dark": dice.random() < 0.5}
            case 7:
                return entities.update_entity, TORCH, {"hidden": dice.random() < 0.5}
        action = dice.choice(("reveal", "cover"))
        area = [self._place() for _ in range(dice.randint(3, 6))]
        return scenes.change_ground, GroundChanged(MAIN_SCENE, action, area, None)

    def _secret_change(self):
        dice = self.dice
        if self.map == "explored" and dice.random() < 0.4:
            return walls.add_wall, MAIN_SCENE, self._wild_wall()
        return _set_door, dice.choice((CELL_DOOR, FAR_DOOR, *WILD_DOORS)), self._door_state()

    def _door_state(self):
        return self.dice.choice(("open", "open", "closed", "locked"))

    def step(self):
        dice = self.dice
        match dice.randrange(12):
            case 0 | 1:
                trail = [self._place() for _ in range(dice.randint(1, 2))]
                beyond = [self._at(14, dice.randint(1, 9))] * (dice.random() < 0.3)
                self._both("walk", dice.choice((HERO, HERO, SQUIRE)), *trail, *beyond)
            case 2 | 3:
                self._both("change", self._open_change())
            case 4 | 5:
                change = self._open_change()
                self.script.append((("change", change), ("change", self._secret_change(), change)))
            case 6 | 7:
                self._secretly(self._secret_change())
            case 8:
                door = dice.choice((*INNER_DOORS * 3, CELL_DOOR, FAR_DOOR, *WILD_DOORS, None))
                self._both("work_door", door, dice.choice(("open", "closed")))
            case 9:  # A door is locked for a while, and she does not try it.
                door = dice.choice(INNER_DOORS)
                self._both("change", (_set_door, door, "closed", "locked"))
                self._secretly((_set_door, door, "locked", "closed"))
                self._both("tick")
                self._both("fetch")
                self._secretly((_set_door, door, "closed", "locked"))
            case 10:
                self._both("leave")
                self._both("change", self._open_change())
                self._both("join")
                self._secretly(self._secret_change())
        self._both("tick")
        if dice.random() < 0.6:
            self._both("fetch")


def script_for(seed, steps=30):
    playwright = Playwright(seed)
    for _ in range(steps):
        playwright.step()
    return playwright.script


def check_twin_maps(seeds):
    for seed in seeds:
        script = script_for(seed)
        is_same = Stage(False).play(script) == Stage(True).play(script)
        assert is_same, f"{DEPENDS}: seed {seed}"
