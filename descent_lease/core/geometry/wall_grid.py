"""Whether a straight line passes the walls, decided exactly, in integers.

Each wall is filed under every grid cell that it touches. A line is tested against the walls
in the cells that it touches, so the cost follows the line's length and not the wall count.
The outermost cells reach to infinity, which covers whatever lies outside the scene.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i32, i64

from descent_lease.core.state.wall import Wall

# What a wall does now.
_STOPS_SIGHT: Final = 1
_STOPS_MOVES: Final = 2
_LIMITED: Final = 4
_CLEAR_FROM_LEFT: Final = 8
_CLEAR_FROM_RIGHT: Final = 16
_DEPENDS_ON_DISTANCE: Final = 32
_DIVIDES: Final = 64  # It stops sight for some eyes, if not for all.

# An entry is a wall's ax, ay, bx, by and index. Copying the ends keeps a cell's walls together,
# and 32 bits each keeps more of them in the processor's cache.
_ENTRY: Final = 5
NO_WALL: Final = -1


def _effect(wall: Wall) -> i64:
    if wall.door == "open":
        return 0
    effect: i64 = _STOPS_MOVES if wall.move else 0
    if wall.sight != "none":
        effect |= _STOPS_SIGHT | _DIVIDES
    if wall.sight == "limited":
        effect |= _LIMITED
    if wall.one_way is not None:
        effect |= _CLEAR_FROM_RIGHT if wall.one_way == "left" else _CLEAR_FROM_LEFT
    if wall.clear_within is not None or wall.clear_beyond is not None:
        effect |= _DEPENDS_ON_DISTANCE
    return effect


def _same_side(a: i64, b: i64) -> bool:
    """Whether both are above zero or both below, with no branch for the processor to mispredict."""
    return a ^ b >= 0 and a != 0 and b != 0


def _in_box(x: i64, y: i64, ax: i64, ay: i64, bx: i64, by: i64) -> bool:
    return min(ax, bx) <= x <= max(ax, bx) and min(ay, by) <= y <= max(ay, by)


def within_distance(wall: Wall, x: int, y: int, distance: int) -> bool:
    """Whether the point is at most that far from some part of the wall."""
    dx, dy = wall.bx - wall.ax, wall.by - wall.ay
    px, py = x - wall.ax, y - wall.ay
    along, length_squared = px * dx + py * dy, dx * dx + dy * dy
    if along <= 0:
        return px * px + py * py <= distance * distance
    if along >= length_squared:
        return (px - dx) * (px - dx) + (py - dy) * (py - dy) <= distance * distance
    across = px * dy - py * dx
    return across * across <= distance * distance * length_squared


def points_beside(wall: Wall, side: int, parts: int) -> list[tuple[int, int]]:
    """Points that divide a wall into parts, moved just off it to one side, which is 1 or -1.

    The wall, and any that lies on it, is then not in the way of looking at them from that side.
    Its ends are left out, as a line to those would touch whatever it is joined to.
    """
    dx, dy = wall.bx - wall.ax, wall.by - wall.ay
    x, y = wall.ax - 2 * side * _sign(dy), wall.ay + 2 * side * _sign(dx)
    return [(x + dx * n // parts, y + dy * n // parts) for n in range(1, parts)]


def side_of(wall: Wall, x: int, y: int) -> int:
    return _sign((wall.bx - wall.ax) * (y - wall.ay) - (wall.by - wall.ay) * (x - wall.ax))


def _sign(number: int) -> int:
    return int(number > 0) - int(number < 0)


def _clear_at_this_distance(wall: Wall, x: int, y: int) -> bool:
    if wall.clear_within is not None and within_distance(wall, x, y, wall.clear_within):
        return True
    return wall.clear_beyond is not None and not within_distance(wall, x, y, wall.clear_beyond)


class _LimitedContact:
    """The part of a line that every limited wall met so far shares, as fractions of the line.

    Walls that meet the line at one point, a joint, count once; when no point is common to them
    all, the line has crossed a second. The products here need more than 64 bits.
    """

    def __init__(self, x0: int, y0: int, x1: int, y1: int) -> None:
        self.x0, self.y0, self.dx, self.dy = x0, y0, x1 - x0, y1 - y0
        self.start, self.start_scale, self.end, self.end_scale = 0, 1, 1, 1

    def is_second(self, wall: Wall) -> bool:
        ax, ay, bx, by = wall.ax - self.x0, wall.ay - self.y0, wall.bx - self.x0, wall.by - self.y0
        scale = self.dx * (by - ay) - self.dy * (bx - ax)
        if scale:
            start = end = (ax * by - ay * bx) * (1 if scale > 0 else -1)
            scale = abs(scale)
        else:  # the wall lies along the line
            at_a, at_b = ax * self.dx + ay * self.dy, bx * self.dx + by * self.dy
            start, end = min(at_a, at_b), max(at_a, at_b)
            scale = max(1, self.dx * self.dx + self.dy * self.dy)
        if start * self.start_scale > self.start * scale:
            self.start, self.start_scale = start, scale
        if end * self.end_scale < self.end * scale:
            self.end, self.end_scale = end, scale
        return self.start * self.end_scale > self.end * self.start_scale


def _cell_shift(walls: list[Wall], width: int, height: int) -> int:
    """Choose the finest cells whose number, and whose entries, stay in step with the walls."""
    length = sum([abs(wall.bx - wall.ax) + abs(wall.by - wall.ay) for wall in walls])
    shift = 6
    while ((width >> shift) + 1) * ((height >> shift) + 1) > len(walls) + 1 or (
        length >> shift > 4 * len(walls)
    ):
        shift += 1
    return shift


@final
class WallGrid:
    def __init__(self, walls: list[Wall], width: int, height: int) -> None:
        self.walls = walls
        shift = _cell_shift(walls, width, height)
        self._shift: i64 = shift
        self._columns: i64 = (width >> shift) + 1
        self._rows: i64 = (height >> shift) + 1
        self._effects = vec[i64]([_effect(wall) for wall in walls])
        # Cell n's entries run from _starts[n] to _starts[n + 1]. Cells are numbered down each
        # column, so the part of a column that a line touches is one run.
        self._starts = vec[i32]([0] * (self._columns * self._rows + 1))
        self._entries = vec[i32]()
        self._file_walls()

    def _file_walls(self) -> None:
        starts = self._starts
        for wall in self.walls:
            for cell in self._cells(wall):
                starts[cell] += _ENTRY
        for cell in range(1, len(starts)):
            starts[cell] += starts[cell - 1]
        entries = self._entries = vec[i32]([0] * int(starts[len(starts) - 1]))
        for index, wall in enumerate(self.walls):
            for cell in self._cells(wall):
                at = int(starts[cell]) - _ENTRY
                starts[cell] = at
                entries[at] = wall.ax
                entries[at + 1] = wall.ay
                entries[at + 2] = wall.bx
                entries[at + 3] = wall.by
                entries[at + 4] = index

    def _cells(self, wall: Wall) -> list[int]:
        cells: list[int] = []
        first = self._band(min(wall.ax, wall.bx), self._columns)
        for column in range(first, self._band(max(wall.ax, wall.bx), self._columns) + 1):
            top, bottom = self._run(column, wall.ax, wall.ay, wall.bx, wall.by)
            for cell in range(top, bottom + 1):
                cells.append(cell)
        return cells

    def _band(self, coordinate: i64, count: i64) -> i64:
        """The column or row that holds a coordinate."""
        if coordinate < 0:
            return 0
        return min(coordinate >> self._shift, count - 1)

    def _run(self, column: i64, x0: i64, y0: i64, x1: i64, y1: i64) -> tuple[i64, i64]:
        """The first and last cell that a segment touches in one of its columns."""
        if x0 > x1:
            x0, y0, x1, y1 = x1, y1, x0, y0
        left, right = column << self._shift, (column + 1) << self._shift
        enters, leaves = y0, y1
        if column > 0 and x0 < left:
            enters = y0 + (y1 - y0) * (left - x0) // (x1 - x0)
        if column < self._columns - 1 and x1 > right:
            leaves = y0 + (y1 - y0) * (right - x0) // (x1 - x0)
        top = column * self._rows
        return (
            top + self._band(min(enters, leaves), self._rows),
            top + self._band(max(enters, leaves), self._rows),
        )

    def change_walls(self, walls: list[Wall], indexes: list[int]) -> None:
        """Take walls that differ in what some of them do, but not in where any of them is."""
        self.walls = walls
        for index in indexes:
            self._effects[index] = _effect(walls[index])

    def can_see(self, eye_x: i64, eye_y: i64, x: i64, y: i64) -> bool:
        """A wall that passes exactly through either end does not count."""
        return self._obstacle(eye_x, eye_y, x, y, _STOPS_SIGHT) == NO_WALL

    def is_cut_off(self, from_x: i64, from_y: i64, x: i64, y: i64) -> bool:
        """Whether the point is on or beyond a wall that could stop anyone's sight."""
        return self._obstacle(from_x, from_y, x, y, _DIVIDES) != NO_WALL

    def can_walk(self, from_x: i64, from_y: i64, x: i64, y: i64) -> bool:
        return self.wall_in_the_way(from_x, from_y, x, y) == NO_WALL

    def wall_in_the_way(self, from_x: i64, from_y: i64, x: i64, y: i64) -> i64:
        """The index of a wall that stops the step, or NO_WALL. One may always step off a wall."""
        return self._obstacle(from_x, from_y, x, y, _STOPS_MOVES)

    def walls_in_the_way(self, from_x: i64, from_y: i64, x: i64, y: i64) -> list[Wall]:
        """Every wall that stops the step, in no order, and some perhaps more than once."""
        met: list[Wall] = []
        self._obstacle(from_x, from_y, x, y, _STOPS_MOVES, met)
        return met

    def _obstacle(
        self, x0: i64, y0: i64, x1: i64, y1: i64, sense: i64, met: list[Wall] | None = None
    ) -> i64:
        starts, entries = self._starts, self._entries
        dx, dy = x1 - x0, y1 - y0
        left, right, top, bottom = min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1)
        limited: _LimitedContact | None = None
        for column in range(self._band(left, self._columns), self._band(right, self._columns) + 1):
            first, last = self._run(column, x0, y0, x1, y1)
            for at in range(i64(starts[first]), i64(starts[last + 1]), _ENTRY):
                ax, ay = i64(entries[at]), i64(entries[at + 1])
                bx, by = i64(entries[at + 2]), i64(entries[at + 3])
                # Segments touch when neither has both ends strictly to one side of the other,
                # and, for those on one line, their boxes overlap.
                side_a = dx * (ay - y0) - dy * (ax - x0)
                side_b = dx * (by - y0) - dy * (bx - x0)
                if _same_side(side_a, side_b):
                    continue
                side_0 = (bx - ax) * (y0 - ay) - (by - ay) * (x0 - ax)
                side_1 = (bx - ax) * (y1 - ay) - (by - ay) * (x1 - ax)
                if _same_side(side_0, side_1):
                    continue
                if max(ax, bx) < left or min(ax, bx) > right:
                    continue
                if max(ay, by) < top or min(ay, by) > bottom:
                    continue
                index = i64(entries[at + 4])
                effect = self._effects[index]
                if not effect & sense:
                    continue
                if side_0 == 0 and _in_box(x0, y0, ax, ay, bx, by):
                    continue
                if side_1 == 0 and sense == _STOPS_SIGHT and _in_box(x1, y1, ax, ay, bx, by):
                    continue
                if sense == _DIVIDES:
                    return index
                if effect & _CLEAR_FROM_LEFT and side_0 <= 0:
                    continue
                if effect & _CLEAR_FROM_RIGHT and side_0 >= 0:
                    continue
                if met is not None:
                    met.append(self.walls[index])
                    continue
                if sense == _STOPS_MOVES or not effect & (_LIMITED | _DEPENDS_ON_DISTANCE):
                    return index
                wall = self.walls[index]
                if _clear_at_this_distance(wall, x0, y0):
                    continue
                if not effect & _LIMITED:
                    return index
                if limited is None:
                    limited = _LimitedContact(x0, y0, x1, y1)
                if limited.is_second(wall):
                    return index
        return NO_WALL
