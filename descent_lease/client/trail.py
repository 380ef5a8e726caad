"""The path of one drag. The server checks it against the walls, so its corners matter."""

import heapq
import math

from descent_lease.client.world import Point
from descent_lease.core import limits
from descent_lease.core.leases.movement import cut_at

# Raw units by which rounding can push a point off the straight line that it was taken from.
_ROUNDING = 1.5
# So few points in one batch are no burden, and even a slight bend among them is sent.
_FEW = 4


class Trail:
    def __init__(self, anchor: Point) -> None:
        self.sent = [anchor]
        self.unsent: list[Point] = []

    @property
    def anchor(self) -> Point:
        return self.sent[0]

    @property
    def end(self) -> Point:
        return (self.unsent or self.sent)[-1]

    def extend(self, point: Point) -> None:
        if point != self.end:
            self.unsent.append(point)
        if len(self.unsent) > limits.MAX_TRAIL_POINTS:  # the connection is down
            self.unsent = simplify(self.sent[-1], self.unsent, limits.MAX_TRAIL_POINTS // 2)

    def turn_back(self) -> None:
        self.unsent = []
        self.extend(self.anchor)

    def take(self, most: int) -> list[Point]:
        """Return at most `most` points to send now, the last of them being the trail's end."""
        # The server keeps only so many, so the fuller its trail, the less of it a batch may use.
        room = (limits.MAX_TRAIL_POINTS - len(self.sent)) // 2
        points = simplify(self.sent[-1], self.unsent, max(1, min(most, room)))
        self.unsent = []
        if points:
            del self.sent[limits.MAX_TRAIL_POINTS :]
            self.sent += points
        return points

    def passes(self, point: Point) -> bool:
        """Whether the point is on what was sent, or on the straight line between its ends."""
        return any(cut_at(path, point) for path in ([self.anchor, self.end], self.sent))

    def resume_at(self, shown: Point) -> bool:
        """Queue again all that came after the point which the server has, if it is ours."""
        for index in reversed(range(len(self.sent))):
            if self.sent[index] == shown:
                self.unsent[:0] = self.sent[index + 1 :]
                del self.sent[index + 1 :]
                return True
        return False


def simplify(start: Point, points: list[Point], most: int) -> list[Point]:
    """Drop the points that bend the path least: all that do not, then any beyond `most`."""
    path = [start, *points]
    last = len(points)
    before, after = list(range(-1, last)), list(range(1, last + 2))
    bends = {i: _distance(path[i], path[i - 1], path[i + 1]) for i in range(1, last)}
    slightest = [(bend, index) for index, bend in bends.items()]
    heapq.heapify(slightest)
    while slightest:
        bend, index = heapq.heappop(slightest)
        if bends.get(index) != bend:
            continue
        count = len(bends) + 1
        if count <= most and bend > (_ROUNDING if count > _FEW else 0):
            break
        del bends[index]
        left, right = before[index], after[index]
        after[left], before[right] = right, left
        for i in (left, right):
            if i in bends:
                bends[i] = _distance(path[i], path[before[i]], path[after[i]])
                heapq.heappush(slightest, (bends[i], i))
    return [path[index] for index in bends] + points[-1:]


def _distance(point: Point, a: Point, b: Point) -> float:
    """From the point to the segment; exactly zero if it lies on it."""
    dx, dy, px, py = b[0] - a[0], b[1] - a[1], point[0] - a[0], point[1] - a[1]
    if 0 < px * dx + py * dy < dx * dx + dy * dy:
        return abs(px * dy - py * dx) / math.hypot(dx, dy)
    return min(math.dist(point, a), math.dist(point, b))
