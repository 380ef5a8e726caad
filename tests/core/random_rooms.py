"""Random rooms for the tests of sight and secrecy. They are crowded, so that things collide."""

from uuid import UUID

from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls

WIDTH = 30_000
# Walls and entities share this lattice, so lines graze walls' ends and centres lie on walls.
LINES = range(0, 4097, 512)
DOORWAY = (2048, 1024, 2048, 3072)
RADII = (1024, 1500, 2560)
WALL_KINDS = (
    *[{}] * 3,
    *[{"sight": "limited"}] * 2,
    {"sight": "none"},
    {"move": False},
    {"one_way": "left"},
    {"one_way": "right"},
    {"clear_within": 1100},
    {"clear_beyond": 1100},
    {"door": "open"},
    {"door": "closed"},
    {"door": "locked"},
    {"door": "closed", "secret": True},
)


def make_ids(family, count):
    """Families sort in among each other, so an order that depended on another one would show."""
    return [str(UUID(int=(n * 5 + family) % 11 + 1 << 100 | family << 8 | n)) for n in range(count)]


def point(dice):
    return dice.choice(LINES), dice.choice(LINES)


def some(dice, choices, odds):
    return tuple(each for each in choices if dice.random() < odds)


def wall(dice):
    x, y = point(dice)
    dx, dy = dice.choice(((0, 1024), (1024, 0), (0, 2560), (2560, 0), (1024, 1024), (1536, -512)))
    return Wall(x, y, x + dx, y + dy, **dice.choice(WALL_KINDS))


def lights(dice):
    places = [point(dice) for _ in range(dice.randint(0, 2))]
    return [{"x": x, "y": y, "radius": dice.choice(RADII)} for x, y in places]


def scene(dice, name):
    """It has no entities yet. Its first wall is a door."""
    walls = [Wall(*DOORWAY, door=dice.choice(("open", "closed")))]
    walls += [wall(dice) for _ in range(dice.randint(1, 7))]
    settings = {"fog": dice.random() < 0.9, "dark": dice.random() < 0.6, "lights": lights(dice)}
    return Scene(WIDTH, WIDTH, walls=Walls(walls).with_ids(name), **settings)


def entity(dice, id, viewers):
    return EntitySpec(
        id,
        *point(dice),
        name=dice.choice(("", "Ghoul", "Élan")),
        size=dice.choice((512, 1024, 1024, 1024, 1536, 2048, 3072, 4096)),
        sight=dice.choice((None, None, None, 0, *RADII)),
        owners=some(dice, viewers, 0.2),
        shared=dice.random() < 0.5,
        hidden=dice.random() < 0.2,
        locked=dice.random() < 0.05,
        data=dice.choice((None, "1")),
        observers=some(dice, viewers, 0.1),
        visible_to=some(dice, viewers, 0.3),
        light=dice.choice((0, 0, 0, 0, 0, *RADII)),
        darkvision=dice.choice((0, 0, 0, *RADII)),
        alias=dice.choice((None, None, None, "", "Chest")),
        owner_data=dice.choice((None, "2", "3")),
        gm_data=dice.choice((None, "4", "5")),
    )
