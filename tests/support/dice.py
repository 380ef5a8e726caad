"""Random rooms and gestures in one small dungeon, crowded so that everything collides."""

from typing import NamedTuple
from uuid import UUID

from descent_lease.core.codes import RELEASE, RENEW, REQUEST
from descent_lease.core.state.entity import entity_from_json
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls


def _ids(family, count):
    return [str(UUID(int=(n * 5 % 11 + 1) << 100 | family << 8 | n)) for n in range(count)]


GMS = _ids(0xA0, 2)
PLAYERS = _ids(0xB0, 3)
ENTITIES = _ids(0xE0, 7)
WALL_IDS = _ids(0xD0, 6)
SCENES = ("main", "cellar", "attic")
SIDE = 4096
# On a lattice that the walls share, so rays graze their ends. The last two are off the map.
LINES = (0, 512, 1024, 1536, 2048, 2560, 3072, 3584, 4096, -512, 5000)
WALLS = (
    Wall(2048, 0, 2048, 1024),
    Wall(2048, 1024, 2048, 2048, door="closed"),
    Wall(2048, 2048, 2048, 3072, door="closed", secret=True),
    Wall(3072, 2048, 4096, 2048, sight="none"),
    Wall(0, 3072, 1024, 2560, move=False),
    Wall(2560, 3072, 3584, 3584, door="open"),
)


def point(dice):
    return dice.choice(LINES), dice.choice(LINES)


def entity_fields(dice, scenes=SCENES):
    x, y = point(dice)
    return {
        "x": x,
        "y": y,
        "scene": dice.choice(("main", "main", "main", *scenes)),
        "name": dice.choice(("", "Ghoul", "Élan")),
        "sight": dice.choice((None, None, 0, 1024, 2560)),
        "owners": dice.sample(PLAYERS, dice.choice((0, 1, 1, 1, 2))),
        "observers": dice.sample(PLAYERS, dice.random() < 0.15),
        "visible_to": dice.sample(PLAYERS, dice.random() < 0.3),
        "shared": dice.random() < 0.7,
        "hidden": dice.random() < 0.15,
        "locked": dice.random() < 0.07,
    }


def walls(dice):
    named = (wall._replace(id=id) for wall, id in zip(WALLS, WALL_IDS, strict=True))
    return Walls(wall for wall in named if dice.random() < 0.8)


def scene(dice):
    fog, map = dice.random() < 0.8, dice.choice(("explored", "explored", "explored", "open"))
    return Scene(dice.choice((SIDE, 3000)), SIDE, fog=fog, map=map, walls=walls(dice))


def room(dice):
    scenes = {id: scene(dice) for id in SCENES[: dice.randint(1, 3)]}
    for id in ENTITIES:
        spec = entity_from_json(entity_fields(dice, scenes) | {"id": id})
        scenes[spec.scene].entities[id] = spec
    return RoomState(scenes, Settings(review=dice.random() < 0.5, shared_sight=dice.random() < 0.2))


def viewer(dice):
    """A viewer, their role and the scene that they ask for. The last player has two roles."""
    id = dice.choice(PLAYERS * 2 + GMS)
    roles = ["player"] * 8 + ["spectator"] + ["gm"] * (id == PLAYERS[-1])
    return id, "gm" if id in GMS else dice.choice(roles), dice.choice((None, None, *SCENES))


class Ask(NamedTuple):
    verb: int
    entity: str
    force: bool = False
    together: tuple = ()


def _looks_free(state, mirror, gm):
    may_move = gm or state.shared or mirror.viewer in state.owners
    return may_move and not (state.holder or state.locked or state.out_of_turn)


def gesture(dice, mirror, gm):
    """What a client that mostly plays fair sends next: each is an Ask, or a list of rows."""
    held, seen = list(mirror.leases), list(mirror.entities) or ENTITIES
    some = dice.sample(held, len(held)) if dice.random() < 0.5 else held[-1:]

    def ask(verb, entities, force=False):
        return [Ask(verb, entity, force) for entity in entities]

    def drag(entities):
        # Many drags go by way of the gap at the foot of the dividing wall.
        gap = [[(entity, x, SIDE) for entity in entities] for x in dice.sample((1536, 2560), 2)]
        return gap * (dice.random() < 0.4) + [[(entity, *point(dice)) for entity in entities]]

    def drop(entities):
        if dice.random() < 0.3:
            return ask(RELEASE, entities)
        first, *rest = dice.sample(entities, len(entities))
        return [Ask(RELEASE, first, together=tuple(rest))]

    roll = dice.random()
    if roll < 0.06:
        any_two = dice.sample(ENTITIES, 2)
        odd = ask(dice.choice((REQUEST, RENEW)), any_two[:1], dice.random() < 0.3)
        return dice.choice((odd, drop(any_two))) + drag(any_two)
    if roll < 0.2 or not held:
        free = [id for id, state in mirror.entities.items() if _looks_free(state, mirror, gm)]
        wanted = free if free and dice.random() < 0.85 else seen
        selection = dice.sample(wanted, min(len(wanted), dice.choice((1, 2, 2, 3))))
        return ask(REQUEST, selection, gm and dice.random() < 0.3)
    if roll < 0.55:
        return drag(some)
    if roll < 0.62:
        return ask(RENEW, some)
    if roll < 0.66:
        return [[(id, mirror.leases[id].x, mirror.leases[id].y) for id in some], *drop(some)]
    if roll < 0.86:
        return drag(some) + drop(some)
    # These grab again, perhaps with one more entity, and do not wait for the first drop's answer.
    again = list(dict.fromkeys(some + dice.sample(seen, dice.randint(0, 1))))
    ending = dice.choice((ask(RENEW, again), drop(again), drop(again) + drag(again)))
    return drop(some) + ask(REQUEST, again) + drag(again) + ending
