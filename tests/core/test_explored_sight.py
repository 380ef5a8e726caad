"""The ground and the walls that a player is shown, held against the sight of creatures."""

import math
from collections import Counter
from random import Random

import pytest

from descent_lease.core.explored.stretches import SHORTEST
from descent_lease.core.geometry.wall_grid import side_of, within_distance
from descent_lease.core.limits import GROUND_CELL, MAX_COORDINATE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.eyes import is_in_range, sight_of
from descent_lease.core.views.light import light_of
from tests.core import random_rooms as rooms
from tests.core.mapped_room import ANA, HERO, SQUIRE, TORCH, MappedRoom, room_with

SIDE = 4608


def on_the_lattice(dice):
    """Eyes stand on walls and on their lines, and walls cross, overlap and share ends."""
    return [rooms.wall(dice) for _ in range(dice.randint(0, 12))], lambda: rooms.point(dice)


def among_the_centres(dice):
    """Walls pass through the centres of cells. Some have no length, and some are drawn twice."""
    walls, place = on_the_lattice(dice)
    walls += [Wall(*place() * 2), *walls[:2]]
    moved = [Wall(*(each + GROUND_CELL // 2 for each in wall[:4]), *wall[4:]) for wall in walls]
    return moved, lambda: tuple(each + GROUND_CELL // 2 for each in place())


def anywhere(dice, count=10, lengths=(20, 200)):
    """Eyes and walls may be off the scene."""

    def place():
        return dice.randint(-500, SIDE + 500), dice.randint(-500, SIDE + 500)

    def wall():
        (x, y), steps = place(), dice.randint(*lengths)
        dx, dy = dice.randint(-12, 12), dice.randint(1, 12)
        return Wall(x, y, x + dx * steps, y + dy * steps, **dice.choice(rooms.WALL_KINDS))

    return [wall() for _ in range(count)], place


def crowded(dice):
    """There are more walls and doors than the horizon takes in one go."""
    return anywhere(dice, 300, (8, 30))


def endless(dice):
    """Some walls run to the largest coordinates, and so may the eyes."""
    walls, place = anywhere(dice, 4)
    steps = MAX_COORDINATE // 13
    for _ in range(3):
        (x, y), dx, dy = place(), dice.randint(-12, 12), 12
        ends = x - dx * steps, y - dy * steps, x + dx * steps, y + dy * steps
        walls.append(Wall(*ends, **dice.choice(rooms.WALL_KINDS)))
    return walls, lambda: dice.choice((place(), place(), (-MAX_COORDINATE, MAX_COORDINATE)))


def random_room(dice, draw):
    walls, place = draw(dice)

    def eye(id):
        sight, darkvision = dice.choice((None, None, *rooms.RADII)), dice.choice((0, *rooms.RADII))
        return EntitySpec(id, *place(), owners=(ANA,), sight=sight, darkvision=darkvision)

    specs = [*map(eye, [HERO, SQUIRE][: dice.randint(1, 2)])]
    specs.append(EntitySpec(TORCH, *place(), light=2560, hidden=dice.random() < 0.2))
    lights = [dict(zip("xy", place(), strict=True), radius=each) for each in rooms.RADII]
    settings = {"dark": dice.random() < 0.5, "lights": dice.sample(lights, dice.randint(0, 3))}
    return MappedRoom(room_with(walls, *specs, side=SIDE, **settings))


class Rays:
    """What the server's ray test says of a room."""

    def __init__(self, room):
        self.scene, live = room.world.state.main, room.world.scene("main")
        self.grid, self.visibility = live.grid, live.visibility
        specs = self.scene.entities.values()
        self.eyes = [spec for spec in specs if spec.owners]
        self.lights = [(each["x"], each["y"], each["radius"]) for each in self.scene.lights]
        self.lights += filter(None, map(light_of, specs))

    def is_knife_edge(self, x, y):
        """Whether a point is on a wall, or on a line of no width where the two tests may differ.

        Those are the rays along a wall, through a limited wall's end, or through two that cross.
        """
        sources = [(eye.x, eye.y) for eye in self.eyes] + [light[:2] for light in self.lights]
        limited = [wall for wall in self.scene.walls if wall.sight == "limited"]
        for wall in self.scene.walls:
            if within_distance(wall, x, y, 0):
                return True
            for ray in (Wall(*source, x, y) for source in sources):
                on_it = [side_of(ray, *end) == 0 for end in (wall[:2], wall[2:4])]
                if all(on_it) or (wall.sight == "limited" and any(on_it)):
                    return True
                if wall in limited and any(_meet_on(ray, wall, other) for other in limited):
                    return True
        return False

    def reach(self, wall, x, y):
        """Whether they reach a point of a wall. One that is seen or lit end on does not count."""
        return any(
            side_of(wall, eye.x, eye.y)
            and is_in_range(sight_of(eye), x - eye.x, y - eye.y)
            and self.grid.can_see(eye.x, eye.y, x, y)
            and (
                not self.scene.dark
                or is_in_range(eye.darkvision, x - eye.x, y - eye.y)
                or any(self._lights_face(wall, x, y, eye, *light) for light in self.lights)
            )
            for eye in self.eyes
        )

    def _lights_face(self, wall, x, y, eye, light_x, light_y, radius):
        side = side_of(wall, light_x, light_y)
        if not side or not is_in_range(radius, x - light_x, y - light_y):
            return False
        # A light on the far side must come through, so its ray is carried on to the eye's side.
        beyond, steps, length = (x, y), 0, math.dist((x, y), (light_x, light_y))
        while side != side_of(wall, eye.x, eye.y) and side_of(wall, *beyond) != -side:
            steps += 2
            beyond = [round(a + steps * (a - b) / length) for a, b in ((x, light_x), (y, light_y))]
        return self.grid.can_see(light_x, light_y, *beyond)


def _meet_on(ray, wall, other):
    def cross(each):
        return [each.ay - each.by, each.bx - each.ax, each.ax * each.by - each.ay * each.bx]

    (a, b, c), (d, e, f), (g, h, i) = map(cross, (ray, wall, other))
    return d * h != e * g and a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g) == 0


def check_ground(room, cells, counts):
    rays, known = Rays(room), room.known()
    size, in_sight = known.in_sight.cells.size, known.in_sight.to_bits()
    assert known.explored.to_bytes() == known.in_sight.to_bytes()
    lit = known.lit and known.lit.to_bits()
    for column, row in cells:
        x, y = column * size + size // 2, row * size + size // 2
        is_seen = rays.visibility.sees_point(ANA, x, y)
        agrees = in_sight[row, column] == is_seen
        if rays.scene.dark:
            agrees &= lit[row, column] == (is_seen and rays.visibility._is_lit(x, y))
        assert agrees or rays.is_knife_edge(x, y), (x, y)
        counts["ground", is_seen if agrees else None] += 1


def points_of(wall, places):
    """Each place is a share of the way along. The points are exactly on the wall."""
    steps = math.gcd(wall.bx - wall.ax, wall.by - wall.ay)
    dx, dy = (wall.bx - wall.ax) // steps, (wall.by - wall.ay) // steps
    counts = (min(steps - 1, max(1, round(place * steps))) for place in places)
    return [(wall.ax + dx * count, wall.ay + dy * count) for count in counts]


def check_walls(room, dice, counts):
    rays, known, lit = Rays(room), room.known().walls, room.known().lit
    walls = [wall for wall in rays.scene.walls if wall[:2] != wall[2:4]]
    for wall in dice.sample(walls, min(len(walls), 40)):
        is_door = wall.door and not wall.secret
        alike = [each for each in known if each[4:6] == wall[4:6] and not each.door]
        along = [each for each in alike if _is_in_line(wall, each)]
        if is_door:  # To see any of it is to know all of it.
            along = [each for each in known if each.id == wall.id]
            if along and math.dist(wall[:2], wall[2:4]) < SIDE:
                points = points_of(wall, [n / 512 for n in range(513)])
                assert any(rays.reach(wall, *point) for point in points), wall
                continue
        spread = min(1, SIDE / math.dist(wall[:2], wall[2:4]))
        for point in points_of(wall, [0.5 + (dice.random() - 0.5) * spread for _ in range(12)]):
            is_known = any(within_distance(each, *point, 1) for each in along)
            agrees = is_known == rays.reach(wall, *point) or (is_door and is_known)
            if not agrees:
                ends = [end for each in along for end in (each[:2], each[2:4])]
                is_at_an_end = any(math.dist(point, end) <= 1.5 * SHORTEST for end in ends)
                # A light that falls on no cell in sight shows no wall either.
                is_a_glint = not is_known and lit and not _has(lit, *point)
                assert is_at_an_end or is_a_glint or _is_lone(rays, wall, point), (wall, point)
            counts["walls", is_known if agrees else None] += 1
    for each in known:
        ends = each[:2], each[2:4]
        assert all(any(within_distance(wall, *end, 1) for wall in walls) for end in ends), each


def _has(ground, x, y):
    size, columns, rows = ground.cells
    column, row = x // size, y // size
    return 0 <= column < columns and 0 <= row < rows and ground.to_bits()[row, column]


def _is_in_line(wall, other):
    (ax, ay, bx, by), ends = wall[:4], (other[:2], other[2:4])
    gaps = (abs((bx - ax) * (y - ay) - (by - ay) * (x - ax)) for x, y in ends)
    return max(gaps) <= math.hypot(bx - ax, by - ay)


def _is_lone(rays, wall, point):
    """Whether the rays say otherwise of a point right beside it."""
    share = math.dist(wall[:2], point) / (length := math.dist(wall[:2], wall[2:4]))
    beside = points_of(wall, [share - 12 / length, share + 12 / length])
    return any(rays.reach(wall, *each) != rays.reach(wall, *point) for each in beside)


def check_rooms(draw, seeds):
    counts, every = Counter(), range(SIDE // GROUND_CELL)
    for seed in seeds:
        dice = Random(seed)
        room = random_room(dice, draw)
        check_ground(room, dice.sample([(x, y) for x in every for y in every], 400), counts)
        check_walls(room, dice, counts)
    return counts


@pytest.mark.parametrize(
    ("draw", "count"),
    [(on_the_lattice, 40), (among_the_centres, 30), (anywhere, 40), (crowded, 8), (endless, 20)],
)
def test_what_is_shown_is_what_the_rays_reach(draw, count):
    counts = check_rooms(draw, range(count))
    for kind in ("ground", "walls"):
        assert min(counts[kind, True], counts[kind, False]) > 3 * counts[kind, None], counts


@pytest.mark.parametrize("side", [600_000, MAX_COORDINATE])
def test_a_scene_so_large_that_its_cells_grow(side):
    dice, scale = Random(side), side // 5000
    walls, place = anywhere(dice)
    walls = [Wall(*(each * scale // 2 for each in wall[:4]), *wall[4:]) for wall in walls]
    x, y = (each * scale // 2 for each in place())
    room = MappedRoom(room_with(walls, EntitySpec(HERO, x, y, owners=(ANA,)), side=side))
    size, columns, rows = room.known().explored.cells
    assert size > GROUND_CELL
    assert columns * size >= side
    counts = Counter()
    cells = [(dice.randrange(columns), dice.randrange(rows)) for _ in range(1000)]
    check_ground(room, cells, counts)
    assert counts["ground", True] > 0 < counts["ground", False]
