"""The plan that sends a party to a spot, and finds each of them a place to stand there."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from descent_lease.core.changes.entities import put_entity
from descent_lease.core.changes.transaction import Transaction, find_entity, find_scene
from descent_lease.core.errors import Conflict, Invalid
from descent_lease.core.geometry.grid import Grid
from descent_lease.core.geometry.wall_grid import WallGrid
from descent_lease.core.leases.movement import Point
from descent_lease.core.limits import MAX_LANDING_CELLS, SQUARE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.scene import Scene


def send_party(transaction: Transaction, ids: Sequence[str], to: str, spot: Point | None) -> None:
    """With no spot, they join a character who is there already, or else gather in the middle."""
    scene = find_scene(transaction.state, to)
    party = {id: find_entity(transaction.state, id) for id in ids}
    others = [spec for spec in scene.entities.values() if spec.id not in party]
    if spot is None:
        characters = ((spec.x, spec.y) for spec in others if spec.owners)
        spot = next(characters, (scene.width // 2, scene.height // 2))
    elif not _is_inside(scene, *spot):
        raise Invalid(f"the spot is off the scene, which is {scene.width} by {scene.height}", "at")
    walls, grid = transaction.world.scene(to).grid, Grid(scene.grid, scene.grid_origin)
    places = list(islice(_places(scene, grid, walls, spot), MAX_LANDING_CELLS))
    placed: dict[str, Point] = {}
    # The largest go first, while there is still room for them.
    for spec in sorted(party.values(), key=lambda spec: -spec.size):
        # An entity of an even number of squares stands on a corner, not on a centre.
        shift = 0 if grid.is_hex or round(spec.size / SQUARE) % 2 else SQUARE // 2
        shift *= spec.size > SQUARE
        for x, y in places:
            landed = spec._replace(x=x + shift, y=y + shift, scene=to)
            if walls.can_walk(x, y, landed.x, landed.y) and _fits(landed, scene, walls, others):
                break
        else:
            raise Conflict(f"there is no free ground near that spot for entity {spec.id}")
        places.remove((x, y))
        others.append(landed)
        placed[spec.id] = landed.x, landed.y
        put_entity(transaction, landed)
    transaction.answer["placed"] = {id: list(placed[id]) for id in party}


def _places(scene: Scene, grid: Grid, walls: WallGrid, spot: Point) -> Iterator[Point]:
    """Yield the centres of the cells that can be walked to from the spot, nearest first."""
    first = grid.cell_at(spot)
    start = grid.centre(first)
    if scene.grid == "none" or not walls.can_walk(*spot, *start) or not _is_inside(scene, *start):
        start = spot
    reached, waiting = {first}, deque([(first, start)])
    while waiting:
        cell, point = waiting.popleft()
        yield point
        for neighbour in grid.neighbours(cell):
            x, y = grid.centre(neighbour)
            if (
                neighbour not in reached
                and _is_inside(scene, x, y)
                and walls.can_walk(*point, x, y)
            ):
                reached.add(neighbour)
                waiting.append((neighbour, (x, y)))


def _is_inside(scene: Scene, x: int, y: int) -> bool:
    return 0 <= x <= scene.width and 0 <= y <= scene.height


def _fits(spec: EntitySpec, scene: Scene, walls: WallGrid, others: list[EntitySpec]) -> bool:
    """Whether it overlaps no other entity, and no wall or edge cuts off any of its squares."""
    x, y, reach = spec.x, spec.y, max(0, spec.size - SQUARE) // 2
    for corner in ((x + dx, y + dy) for dx in (-reach, reach) for dy in (-reach, reach)):
        if not _is_inside(scene, *corner) or not walls.can_walk(x, y, *corner):
            return False
    for other in others:
        # Neighbouring hexes are a little under a square apart along either axis.
        apart = (spec.size + other.size) // 2 - SQUARE // 7
        if abs(other.x - x) < apart and abs(other.y - y) < apart:
            return False
    return True
