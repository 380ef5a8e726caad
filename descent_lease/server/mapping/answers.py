"""What passes to and from the map process. The server's own process reads it without NumPy."""

import hashlib
from pathlib import Path
from typing import NamedTuple


class Source(NamedTuple):
    """Where a room's timeline is."""

    url: str | None
    data: Path
    room: str
    history: str
    epoch: int  # Between two loads of the room, another node may have stored more.


class Explored(NamedTuple):
    """Explored ground, as `core.explored.ground.Ground` packs it, compressed with zlib."""

    cell: int
    columns: int
    rows: int
    packed: bytes


class PlayerMap(NamedTuple):
    """A scene as one player may know it, as of event `seq`."""

    seq: int
    members: bytes  # These are the JSON members `walls`, `explored`, `in_sight` and `lit`.
    digest: bytes  # It is of those members.
    door_ids: dict[int, str]  # Each door's id is under its index in the player's own list.
    wall_count: int
    # The rest is for cutting the picture, and was all true at one moment.
    explored: Explored | None  # It is None on an open map.
    width: int
    height: int
    picture: str | None  # This is the file's digest, which a player must not be sent.
    picture_count: int

    def picture_tag(self) -> str | None:
        """A name for the picture as this player gets it. It changes whenever that may have."""
        if self.picture is None or self.explored is None:
            return self.picture
        return hashlib.sha256(b"%d " % self.picture_count + self.explored.packed).hexdigest()


class Progress(NamedTuple):
    is_done: bool
    map: PlayerMap | None  # It is None until the work is done, and if the scene has gone.
    to_store: tuple[int, bytes] | None  # This is an event's number, and the explorer as of then.
