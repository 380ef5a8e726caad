"""A wall, and its JSON form."""

from typing import NamedTuple

from descent_lease.core.data import Json


class Wall(NamedTuple):
    ax: int
    ay: int
    bx: int
    by: int
    sight: str = "block"  # block, limited or none
    move: bool = True
    door: str | None = None  # open, closed or locked
    secret: bool = False
    # Blocks only from this side, left or right on screen when walking from a to b.
    one_way: str | None = None
    # An eye within, or beyond, this distance of the wall sees through it.
    clear_within: int | None = None
    clear_beyond: int | None = None


def wall_for_players(wall: Wall) -> Wall:
    """Disguise a secret door: a plain wall while it is shut, a plain door while it is open."""
    if not wall.secret:
        return wall
    return wall._replace(secret=False, door="open" if wall.door == "open" else None)


def wall_to_json(wall: Wall) -> Json:
    fields: Json = {
        "a": [wall.ax, wall.ay],
        "b": [wall.bx, wall.by],
        "sight": wall.sight,
        "move": wall.move,
        "door": wall.door,
        "secret": wall.secret,
    }
    if wall.one_way is not None:
        fields["one_way"] = wall.one_way
    if wall.clear_within is not None:
        fields["clear_within"] = wall.clear_within
    if wall.clear_beyond is not None:
        fields["clear_beyond"] = wall.clear_beyond
    return fields


def wall_from_json(fields: Json) -> Wall:
    rest = dict(fields)
    return Wall(*rest.pop("a"), *rest.pop("b"), **rest)
