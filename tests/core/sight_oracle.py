"""Who sees what, and what they are told of it, worked out with shapely from the rules alone.

It shares no code with core/views/ or core/geometry/, and keeps nothing from one scene to the next.
"""

from functools import lru_cache
from itertools import combinations, product

from shapely import LineString, Point

SQUARE = 1024


@lru_cache(maxsize=10_000)
def shape(x0, y0, x1, y1):
    return Point(x0, y0) if (x0, y0) == (x1, y1) else LineString([(x0, y0), (x1, y1)])


@lru_cache(maxsize=100_000)
def touches(ends, start, end):
    return shape(*ends).intersects(shape(*start, *end))


def crossed(walls, start, end):
    """The walls that a line touches, apart from those through its start."""
    return [w for w in walls if touches(w[:4], start, end) and not touches(w[:4], start, start)]


def _opaque(walls):
    return [wall for wall in walls if wall.door != "open" and wall.sight != "none"]


def _faces(wall, x, y):
    """Whether it works against a line that starts at that point."""
    if wall.one_way is None:
        return True
    # The y axis points down, so this is positive on the right of someone who walks from a to b.
    side = (wall.bx - wall.ax) * (y - wall.ay) - (wall.by - wall.ay) * (x - wall.ax)
    return side > 0 if wall.one_way == "right" else side < 0


def _is_clear_for(wall, eye):
    if wall.clear_within is None and wall.clear_beyond is None:
        return False
    distance = shape(*wall[:4]).distance(Point(eye))
    is_near = wall.clear_within is not None and distance <= wall.clear_within
    return is_near or (wall.clear_beyond is not None and distance > wall.clear_beyond)


def has_line(walls, eye, point):
    between = [w for w in crossed(_opaque(walls), eye, point) if not touches(w[:4], point, point)]
    between = [wall for wall in between if _faces(wall, *eye) and not _is_clear_for(wall, eye)]
    if any(wall.sight == "block" for wall in between):
        return False
    contacts = [shape(*eye, *point).intersection(shape(*wall[:4])) for wall in between]
    return not any(a.distance(b) > 1e-6 for a, b in combinations(contacts, 2))


def can_walk(walls, start, end):
    solid = [wall for wall in walls if wall.move and wall.door != "open"]
    return not any(_faces(wall, *start) for wall in crossed(solid, start, end))


def _is_within(radius, a, b):
    return radius > 0 and (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 <= radius**2


def is_lit(scene, point):
    lights = [((light["x"], light["y"]), light["radius"]) for light in scene.lights]
    lights += [((e.x, e.y), e.light) for e in scene.entities.values() if not e.hidden]
    return any(_is_within(r, at, point) and has_line(scene.walls, at, point) for at, r in lights)


def parts(walls, size, centre):
    """Its centre, and the middles of the squares along its edge that no wall cuts off."""
    if size <= SQUARE:
        return [centre]
    reach, squares = (size - SQUARE) // 2, -(-size // SQUARE)
    offsets = [-reach + 2 * reach * n // (squares - 1) for n in range(squares)]
    edge = [(dx, dy) for dx, dy in product(offsets, offsets) if reach in (abs(dx), abs(dy))]
    middles = [(centre[0] + dx, centre[1] + dy) for dx, dy in edge]
    return [centre] + [each for each in middles if not crossed(_opaque(walls), centre, each)]


def observes(room, viewer, spec):
    is_shared = room.settings.shared_sight and spec.owners and not spec.hidden
    return viewer in spec.owners + spec.observers or bool(is_shared and spec.alias is None)


def sees(room, viewer, spec, shown_at, holds):
    """Whether a player who watches the entity's scene sees it."""
    scene = room.scenes[spec.scene]
    if observes(room, viewer, spec):
        return True
    if spec.hidden and viewer not in spec.visible_to:
        return False
    if holds or not scene.fog:
        return True
    eyes = [each for each in scene.entities.values() if observes(room, viewer, each)]
    for eye, part in product(eyes, parts(scene.walls, spec.size, shown_at) if eyes else []):
        at = eye.x, eye.y
        if eye.sight is not None and not _is_within(eye.sight, at, part):
            continue
        needs_light = scene.dark and not spec.light and not _is_within(eye.darkvision, at, part)
        if has_line(scene.walls, at, part) and (not needs_light or is_lit(scene, part)):
            return True
    return False


def told(room, viewer, role, spec, holder, holds):
    """The fields that depend on who is told them. `holder` is the viewer who has the lease."""
    is_gm, owns = role == "gm", viewer in spec.owners
    is_insider = is_gm or owns
    is_disguised = spec.alias is not None and not is_insider
    is_open = owns or (spec.shared and (not spec.hidden or viewer in spec.visible_to))
    may_move = role == "player" and is_open and not spec.locked
    turn = room.settings.turn
    return {
        "name": spec.alias if is_disguised else spec.name,
        "owners": () if is_disguised else spec.owners,
        "sight": None if is_disguised else spec.sight,
        "holder": None if is_disguised and not holds else holder,
        "alias": spec.alias if is_insider else None,
        "observers": spec.observers if is_insider else (),
        "visible_to": spec.visible_to if is_insider else (),
        "darkvision": spec.darkvision if is_insider else 0,
        "owner_data": spec.owner_data if is_insider else None,
        "gm_data": spec.gm_data if is_gm else None,
        "observed": not is_insider and observes(room, viewer, spec),
        "out_of_turn": may_move and turn is not None and spec.id not in turn,
        "size": spec.size,
        "light": spec.light,
        "data": spec.data,
    }
