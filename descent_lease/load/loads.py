"""The loads, and how long and where one is run."""

from typing import NamedTuple

from descent_lease.core.errors import Invalid
from descent_lease.core.limits import PING_SECONDS
from descent_lease.core.state.scene import Scene


class Load(NamedTuple):
    name: str
    rooms: int
    viewers: int  # in each room: a GM, and players with a token each
    dragging: int = 0  # in each room, at any moment
    drag_ticks: int = 40
    seconds: float = 10  # measured, unless the settings say otherwise
    # Everyone asks for the same entity, again and again.
    contested: bool = False
    # Everyone drops and reconnects at once; that is what is timed.
    storm: bool = False
    # The scene is lit only by lamps and torches, and some of its creatures are large.
    dark: bool = False
    # The scene has a picture, and every player fetches their map as the table does.
    fetching: bool = False
    # Each room has this many times the usual creatures and lamps.
    density: int = 1

    def resized(
        self, rooms: int | None, viewers: int | None, dragging: int | None, density: int = 1
    ) -> "Load":
        """None keeps a figure as it is."""
        viewers = viewers or self.viewers
        if dragging is None:
            dragging = min(self.dragging, viewers)
        elif self.storm or self.contested:
            raise Invalid(f"the {self.name} load decides who drags", "dragging")
        elif dragging > viewers:
            raise Invalid(f"{dragging} is more than the room's {viewers} viewers", "dragging")
        rooms = rooms or self.rooms
        return self._replace(rooms=rooms, viewers=viewers, dragging=dragging, density=density)


LOADS = {
    load.name: load
    for load in (
        Load("tables", rooms=150, viewers=6, dragging=2),
        Load("crypt", rooms=150, viewers=6, dragging=2, dark=True),
        Load("explore", rooms=10, viewers=6, dragging=2, fetching=True),
        Load("arena", rooms=10, viewers=50, dragging=20),
        # Pings are much of an idle server's work, so it is measured over one whole round of them.
        Load("idle", rooms=200, viewers=50, seconds=PING_SECONDS),
        Load("contention", rooms=1, viewers=200, dragging=1, drag_ticks=5, contested=True),
        Load("storm", rooms=400, viewers=5, storm=True),
    )
}


class Settings(NamedTuple):
    seconds: float | None = None
    # Played but not measured, so that every lane is dragging and caches are warm.
    warmup: float = 3
    seed: int = 1
    # Its size and walls stand in for the generated dungeons.
    map: Scene | None = None
