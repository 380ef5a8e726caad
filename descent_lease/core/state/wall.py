"""A wall, its JSON form, and the list of them that a scene has."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Final, NamedTuple

from descent_lease.core.data import Json

# After this many insertions and removals, it is quicker to index the ids afresh.
_MOST_DRIFT: Final = 256


class Wall(NamedTuple):
    ax: int
    ay: int
    bx: int
    by: int
    sight: str = "block"  # This is block, limited or none.
    move: bool = True
    door: str | None = None  # A door is open, closed or locked.
    secret: bool = False
    # It blocks only from this side, left or right on screen when walking from a to b.
    one_way: str | None = None
    # An eye within, or beyond, this distance of the wall sees through it.
    clear_within: int | None = None
    clear_beyond: int | None = None
    # Every wall in a room has one. It is None in a file that gave none, and in a player's view.
    id: str | None = None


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
    if wall.id is not None:
        fields["id"] = wall.id
    return fields


def wall_from_json(fields: Json) -> Wall:
    rest = dict(fields)
    return Wall(*rest.pop("a"), *rest.pop("b"), **rest)


def make_wall_ids(scene: str, ends: Iterable[Sequence[int]], taken: set[str]) -> Iterator[str]:
    """Derive an id for each wall from its four coordinates, passing over the ids in `taken`.

    Loading the same walls twice therefore gives the same ids, and an id says nothing of the walls
    that stand elsewhere.
    """
    attempts: dict[str, int] = {}
    for ax, ay, bx, by in ends:
        place, made = f"{scene} {ax} {ay} {bx} {by}", None
        while made is None or made in taken:
            attempts[place] = attempt = attempts.get(place, 0) + 1
            h = blake2b(f"{place} {attempt}".encode(), digest_size=16).hexdigest()
            # The fixed digits mark it as a version 8 UUID, the kind that an application derives.
            made = f"{h[:8]}-{h[8:12]}-8{h[13:16]}-8{h[17:20]}-{h[20:]}"
        yield made


class Walls:
    """A scene's walls, in order. Copies share one list until either of them changes."""

    def __init__(self, walls: Iterable[Wall] = ()) -> None:
        self._walls = list(walls)
        self._is_shared = False
        # Each wall is within `_drift` places of where `_places` says. Both of these indexes are
        # built on first use.
        self._places: dict[str | None, int] | None = None
        self._drift = 0
        self._doors: list[int] | None = None

    def __len__(self) -> int:
        return len(self._walls)

    def __iter__(self) -> Iterator[Wall]:
        return iter(self._walls)

    def __getitem__(self, index: int) -> Wall:
        return self._walls[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Walls) and self._walls == other._walls

    def __repr__(self) -> str:
        return f"Walls({self._walls})"

    def copy(self) -> "Walls":
        copy = Walls()
        copy._walls, copy._is_shared = self.snapshot(), True
        copy._places, copy._drift, copy._doors = self._places, self._drift, self._doors
        return copy

    def snapshot(self) -> list[Wall]:
        """The walls as they are now. It is the same list until they change; do not alter it."""
        self._is_shared = True
        return self._walls

    def with_ids(self, scene: str) -> "Walls":
        """The same walls, each of which has an id."""
        taken = {wall.id for wall in self._walls if wall.id is not None}
        ids = make_wall_ids(scene, (wall[:4] for wall in self._walls if not wall.id), taken)
        return Walls(wall if wall.id else Wall._make((*wall[:-1], next(ids))) for wall in self)

    def index_of(self, id: str) -> int | None:
        if self._places is None or self._drift > _MOST_DRIFT:
            self._places = {wall.id: index for index, wall in enumerate(self._walls)}
            self._drift = 0
        if (place := self._places.get(id)) is None:
            return None
        nearby = range(max(0, place - self._drift), min(len(self), place + self._drift + 1))
        return next((index for index in nearby if self._walls[index].id == id), None)

    def doors(self) -> list[int]:
        """The indexes of the doors."""
        if self._doors is None:
            self._doors = [index for index, wall in enumerate(self._walls) if wall.door]
        return self._doors

    def replace(self, index: int, wall: Wall) -> None:
        """Put a changed wall, with the same id, in place of the old one."""
        self._unshare()
        if (wall.door is None) != (self._walls[index].door is None):
            self._doors = None
        self._walls[index] = wall

    def insert(self, index: int, wall: Wall) -> None:
        self._unshare()
        self._drift += index < len(self._walls)
        self._doors = None
        self._walls.insert(index, wall)
        if self._places is not None:
            self._places[wall.id] = index

    def remove(self, index: int) -> None:
        self._unshare()
        self._drift += 1
        self._doors = None
        del self._walls[index]

    def _unshare(self) -> None:
        if self._is_shared:
            self._walls = list(self._walls)
            self._places = None if self._places is None else dict(self._places)
            self._is_shared = False
