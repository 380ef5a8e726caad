"""Following a room's timeline, and ruling on the moves that come under review meanwhile."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from descent_lease.client import backoff
from descent_lease.client.shapes import LeaseInfo
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, NotFound, Overloaded, Unavailable

if TYPE_CHECKING:
    from descent_lease.client.api import RoomApi

_NOW_BLOCKED = "The way is now blocked."


@dataclass(frozen=True, slots=True)
class Ruling:
    """What a `review` function may return in place of a bool. `message` is for the player."""

    approve: bool = True
    stop_at: Sequence[int] | None = None
    message: str = ""

    def __bool__(self) -> bool:
        return bool(self.approve)


Judge = Callable[[LeaseInfo], bool | Ruling]


def follow(
    room: "RoomApi",
    after: int,
    history: str | None,
    judge: Judge | None,
    stop: threading.Event,
    wait: float,
) -> Iterator[Json]:
    delays = backoff.delays()
    # The first page starts one event early, as that event may be the one that archived the room.
    cursor = max(after - 1, 0)
    # A move is judged only after a further page, so the judge has had every event before it.
    move: list[LeaseInfo] = []
    while not stop.is_set():
        try:
            seconds = 0 if move or cursor < after else wait
            page = room.events(cursor, wait=seconds, reviews=judge is not None, history=history)
            history = page["history"]
            if cursor < after and not page["events"]:
                raise Conflict(
                    f"the timeline ends at event {cursor}: read the room afresh", "after"
                )
            for event in page["events"]:
                cursor = event["seq"]
                if cursor > after:
                    yield event
                if event["kind"] == "archived":
                    return
            if judge and not page["more"]:
                judged, move = move, []
                if judged:
                    _settle(room, judged, judge)
                elif page["reviews"]:
                    move = _next_move(room)
            delays = backoff.delays()
        except (Unavailable, Overloaded):
            move = []
            stop.wait(next(delays))


def _next_move(room: "RoomApi") -> list[LeaseInfo]:
    """The leases of one drop. The next drop is then judged knowing where this one ended."""
    waiting = [lease for lease in room.leases() if lease["state"] == "review"]
    return [lease for lease in waiting if lease["id"] == waiting[0]["id"]]


def _settle(room: "RoomApi", move: list[LeaseInfo], judge: Judge) -> None:
    rulings = [(lease, _as_ruling(judge(lease))) for lease in move]
    lease, ruling = min(rulings, key=lambda pair: _precedence(*pair))
    entity, id, message = lease["entity"], lease["id"], ruling.message
    # The player may have picked it up again meanwhile, or a GM may have settled it.
    with contextlib.suppress(Conflict, NotFound):
        if ruling:
            with contextlib.suppress(Conflict):
                room.approve(entity, id=id, stop_at=ruling.stop_at, message=message)
                return
            # If it is still waiting, a wall has come in its way, and it would wait for ever.
            message = _NOW_BLOCKED
        room.refuse(entity, id=id, message=message)


def _as_ruling(verdict: bool | Ruling) -> Ruling:
    return verdict if isinstance(verdict, Ruling) else Ruling(bool(verdict))


def _precedence(lease: LeaseInfo, ruling: Ruling) -> tuple[int, float, bool]:
    """A group gets one ruling: a refusal, or else the earliest stop, or else an approval."""
    if not ruling:
        return 0, 0, not ruling.message
    if ruling.stop_at is None or list(ruling.stop_at) == lease["path"][-1]:
        return 2, 0, not ruling.message
    return 1, _distance_to(ruling.stop_at, lease), not ruling.message


def _distance_to(stop: Sequence[int], lease: LeaseInfo) -> float:
    # The wall geometry that this brings in is slow to import, and few hosts come here.
    from descent_lease.core.leases.movement import cut_at, length_of

    for points in (lease["path"], lease["trail"]):
        if walked := cut_at([(x, y) for x, y in points], (stop[0], stop[1])):
            return length_of(walked)
    return 0  # It is on neither, so it goes first, and the server says what is wrong.
