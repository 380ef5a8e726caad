"""Random scenes and GM orders in one small dungeon, crowded so that everything collides."""

from uuid import UUID

from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall


def _ids(family, count):
    return [str(UUID(int=(n * 5 % 11 + 1) << 100 | family << 8 | n)) for n in range(count)]


GMS = _ids(0xA0, 2)
PLAYERS = _ids(0xB0, 3)
ENTITIES = _ids(0xE0, 7)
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


def entity_fields(dice):
    x, y = point(dice)
    return {
        "x": x,
        "y": y,
        "name": dice.choice(("", "Ghoul", "Élan")),
        "sight": dice.choice((None, None, 0, 1024, 2560)),
        "owners": tuple(dice.sample(PLAYERS, dice.choice((0, 0, 1, 1, 2)))),
        "shared": dice.random() < 0.6,
        "hidden": dice.random() < 0.15,
        "locked": dice.random() < 0.1,
        "data": dice.choice((None, "7")),
    }


def entity(dice, entity_id):
    return EntitySpec(entity_id, **entity_fields(dice))


def walls(dice):
    return tuple(wall for wall in WALLS if dice.random() < 0.8)


def scene(dice):
    specs = {each: entity(dice, each) for each in ENTITIES if dice.random() < 0.9}
    settings = {"fog": dice.random() < 0.85, "review": dice.random() < 0.3}
    return Scene(dice.choice((SIDE, 3000)), SIDE, walls=walls(dice), entities=specs, **settings)


def order(dice, rules):
    """The arguments for a room's `order`. Most are aimed at an entity that someone holds."""
    gm, index = GMS[0], dice.randrange(len(WALLS))
    target = dice.choice(list(rules.holds) if rules.holds and dice.random() < 0.7 else ENTITIES)
    hold = rules.holds.get(target)
    x, y = dice.choice([*hold.trail[-1:] * 3, hold.trail[0], point(dice)]) if hold else point(dice)
    match dice.randrange(20):
        case 0 | 1:
            setting, odds = dice.choice((("fog", 0.8), ("review", 0.4), ("paused", 0.3)))
            settings = {"paused": False, setting: dice.random() < odds}
            return "change_settings", gm, settings
        case 2 | 3:
            return "put_entity", gm, entity(dice, dice.choice((target, *ENTITIES)))
        case 4 | 5 | 6:
            name = dice.choice(("name", "sight", "owners", "shared", "hidden", "locked"))
            return "change_entity", gm, target, {name: entity_fields(dice)[name]}
        case 7:
            return "change_entity", gm, target, {"x": x, "y": y}
        case 8:
            return "remove_entity", gm, target
        case 9 | 10:
            door = {"door": dice.choice(("open", "closed", "locked"))}
            return (
                "change_wall",
                gm,
                index,
                door | dice.choice(({}, {}, {"secret": index % 2 == 0})),
            )
        case 11 | 12:
            door = {"door": dice.choice(("open", "closed"))}
            return "work_door", dice.choice(PLAYERS), index, door
        case 13:
            return "end_lease", gm, target
        case 14:
            return "replace_walls", gm, walls(dice)
        case 15 if dice.random() < 0.3:
            return "replace_scene", gm, scene(dice), ()
        case _:
            return "approve_move", gm, target, x, y
