"""A generated map of about 350 walls: chambers with pillars, doorways, doors and windows."""

from collections.abc import Iterator
from itertools import pairwise, product
from random import Random

from descent_lease.core.limits import SQUARE
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, Walls

COLUMNS, ROWS = 4, 3
CHAMBER_WIDTH, CHAMBER_HEIGHT = 12 * SQUARE, 9 * SQUARE
PIECES_A_SIDE = 5
PILLARS_A_CHAMBER = 4
PILLAR_WIDTH = SQUARE


def generate_dungeon(random: Random) -> Scene:
    width, height = COLUMNS * CHAMBER_WIDTH, ROWS * CHAMBER_HEIGHT
    walls: list[Wall] = []
    for x, y in product(range(0, width + 1, CHAMBER_WIDTH), range(0, height + 1, CHAMBER_HEIGHT)):
        if x < width:
            walls += _side(random, x, y, CHAMBER_WIDTH, 0, inner=0 < y < height)
        if y < height:
            walls += _side(random, x, y, 0, CHAMBER_HEIGHT, inner=0 < x < width)
        if x < width and y < height:
            for _ in range(PILLARS_A_CHAMBER):
                left = x + random.randrange(SQUARE, CHAMBER_WIDTH - 2 * SQUARE)
                top = y + random.randrange(SQUARE, CHAMBER_HEIGHT - 2 * SQUARE)
                walls += _pillar(left, top)
    return Scene(width, height, walls=Walls(walls))


def _side(random: Random, x: int, y: int, dx: int, dy: int, *, inner: bool) -> list[Wall]:
    ends = [
        (x + dx * n // PIECES_A_SIDE, y + dy * n // PIECES_A_SIDE) for n in range(PIECES_A_SIDE + 1)
    ]
    pieces = [Wall(*a, *b) for a, b in pairwise(ends)]
    if inner:
        door, window = random.sample(range(PIECES_A_SIDE), 2)
        pieces[door] = pieces[door]._replace(door=random.choice(["open", "open", "closed"]))
        if random.random() < 0.25:
            pieces[window] = pieces[window]._replace(sight="none")
    return pieces


def _pillar(left: int, top: int) -> Iterator[Wall]:
    right, bottom = left + PILLAR_WIDTH, top + PILLAR_WIDTH
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return (Wall(*a, *b) for a, b in pairwise(corners))
