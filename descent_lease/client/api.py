"""The HTTP API, for host applications. Calls block, and are safe to make from many threads."""

import contextlib
import os
import stat
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from ssl import SSLContext
from typing import Any, Literal, Self, Unpack, cast

from descent_lease.client import backoff, shapes
from descent_lease.client.identity import Id, Token, as_uuid
from descent_lease.client.transport import Transport
from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, NotFound, Overloaded, TooLarge, Unavailable
from descent_lease.tokens import check_room_id

Upload = bytes | str | os.PathLike[str]
Judge = Callable[[shapes.LeaseInfo], bool]

# On top of the timeout, for the server to read the largest map.
_UPLOAD_SECONDS = 300


class Api:
    """A server. `timeout` is how many seconds of silence a call puts up with.

    A change that fails on the way is repeated for up to `retry_seconds`; 0 turns that off.
    """

    def __init__(
        self,
        url: str,
        token: Token,
        *,
        timeout: float = 30,
        ssl: SSLContext | None = None,
        retry_seconds: float = 10,
    ) -> None:
        self._http = Transport(url, token, timeout, ssl, retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def room(self, room: str) -> "RoomApi":
        """Name a room, which need not exist yet. Nothing is sent."""
        return RoomApi(self._http, room)

    def rooms(self, page_size: int = limits.MAX_PAGE) -> Iterator[shapes.RoomSummary]:
        after = None
        while True:
            page = self._http.json("GET", "/api/rooms", query={"after": after, "limit": page_size})
            yield from page["rooms"]
            if not page["more"]:
                return
            after = page["rooms"][-1]["id"]

    def metrics(self) -> str:
        return self._http.request("GET", "/metrics").text

    def healthy(self) -> bool:
        return self._answers("/healthz")

    def ready(self) -> bool:
        return self._answers("/readyz")

    def _answers(self, path: str) -> bool:
        try:
            self._http.request("GET", path)
        except Unavailable:
            return False
        return True


class RoomApi:
    """One room. A change returns, once it is on disk, the room's latest event number."""

    def __init__(self, http: Transport, room: str) -> None:
        self.id = check_room_id(room)
        self._http = http
        self._path = f"/api/rooms/{room}"

    # The room

    def put(self, document: Mapping[str, Any]) -> int:
        """Create the room from a room document, or replace its scene."""
        return self._change("PUT", "", dict(document))

    def get(self) -> Json:
        return self.get_with_seq()[0]

    def get_with_seq(self) -> tuple[Json, int]:
        """Return the room document and the event that it is current to: follow from there."""
        response = self._http.request("GET", self._path)
        return self._http.read(response), int(response.headers["Descent-Seq"])

    def update(self, **settings: Unpack[shapes.Settings]) -> int:
        return self._change("PATCH", "", settings)

    def delete(self) -> None:
        """Erase the room with its timeline."""
        self._http.request("DELETE", self._path)

    def archive(self) -> int:
        return self._change("POST", "/archive")

    def export(self) -> Json:
        """Return a room file, which holds the picture too and which `import_map` reads."""
        return cast(Json, self._get("/export"))

    def import_map(
        self,
        file: Upload,
        *,
        level: str | None = None,
        all_levels: bool = False,
        scene: str | None = None,
        add: bool = False,
    ) -> shapes.ImportReport:
        """Load a map file's bytes, or stream it from a path, creating the room if need be.

        It replaces `scene`, or else the main one. With `add`, it replaces nothing.
        """
        query = {"level": level, "all": all_levels or None, "scene": scene, "add": add or None}
        return cast(shapes.ImportReport, self._upload("POST", "/import", file, **query))

    def scene(self) -> Json:
        """Return the settings and walls. A player may call this."""
        return cast(Json, self._get("/scene"))

    def picture(self) -> bytes:
        return self._http.request("GET", self._path + "/picture").content

    def put_picture(self, file: Upload) -> int:
        return int(self._upload("PUT", "/picture", file)["seq"])

    def delete_picture(self) -> int:
        return self._change("DELETE", "/picture")

    # Entities and walls

    def entity(self, entity: Id) -> Json:
        return cast(Json, self._get(f"/entities/{as_uuid(entity)}"))

    def put_entity(self, entity: Id, /, **fields: Unpack[shapes.EntityFields]) -> int:
        """Add or replace an entity. `x` and `y` are required."""
        return self._change("PUT", f"/entities/{as_uuid(entity)}", fields)

    def update_entity(self, entity: Id, /, **fields: Unpack[shapes.EntityFields]) -> int:
        return self._change("PATCH", f"/entities/{as_uuid(entity)}", fields)

    def delete_entity(self, entity: Id) -> int:
        return self._change("DELETE", f"/entities/{as_uuid(entity)}")

    def put_walls(self, walls: Sequence[Mapping[str, Any]]) -> int:
        return self._change("PUT", "/walls", list(walls))

    def update_wall(self, index: int, /, **fields: Unpack[shapes.WallFields]) -> int | None:
        """Change one wall. A player may work a door in reach, and is told no event number."""
        answer = self._http.json("PATCH", f"{self._path}/walls/{index:d}", fields)
        return cast(int | None, answer.get("seq"))

    # Viewers

    def view(self, viewer: Id) -> list[Json]:
        """Return the entities that this player sees now."""
        return cast(list[Json], self._get("/view", viewer=as_uuid(viewer))["entities"])

    def viewers(self) -> list[shapes.Viewer]:
        return cast(list[shapes.Viewer], self._get("/viewers")["viewers"])

    def invite(
        self,
        name: str | None = None,
        *,
        role: Literal["gm", "player"] | None = None,
        viewer: Id | None = None,
        ttl: int | None = None,
    ) -> shapes.Invitation:
        """Get a link for a new player, or a new link for `viewer`. `ttl` is in seconds."""
        fields = {"name": name, "role": role, "id": viewer and as_uuid(viewer), "ttl": ttl}
        body = {key: value for key, value in fields.items() if value is not None}
        return cast(shapes.Invitation, self._http.json("POST", self._path + "/viewers", body))

    def revoke(self, viewer: Id) -> int:
        return self._change("DELETE", f"/viewers/{as_uuid(viewer)}")

    # Leases

    def leases(self) -> list[shapes.LeaseInfo]:
        return cast(list[shapes.LeaseInfo], self._get("/leases"))

    def end_lease(self, entity: Id) -> int:
        """Override a lease, or refuse a move under review."""
        return self._change("DELETE", f"/leases/{as_uuid(entity)}")

    def approve(self, entity: Id, x: int, y: int) -> int:
        """Commit the move under review, if it still ends there."""
        return self._change("POST", f"/leases/{as_uuid(entity)}/approve", {"x": x, "y": y})

    def refuse(self, entity: Id, x: int, y: int) -> int:
        """Refuse the move under review, if it still ends there."""
        return self._change("DELETE", f"/leases/{as_uuid(entity)}?x={x:d}&y={y:d}")

    # The timeline

    def undo(self, seq: int | None = None) -> int:
        """Take back that move, or the latest one not yet undone."""
        return self._change("POST", "/undo", {} if seq is None else {"seq": seq})

    def checkout(self, seq: int) -> int:
        return self._change("POST", "/checkout", {"seq": seq})

    def latest_seq(self) -> int:
        response = self._http.request("GET", self._path + "/events", query={"limit": 1})
        return int(response.headers["Descent-Seq"])

    def events(
        self, after: int = 0, *, limit: int = limits.MAX_PAGE, wait: float = 0, reviews: bool = True
    ) -> shapes.EventPage:
        """Return one page, waiting up to `wait` seconds for an event or a move to review."""
        query = {"after": after, "limit": limit, "wait": wait, "reviews": str(reviews).lower()}
        page = self._http.json("GET", self._path + "/events", query=query, extra_seconds=wait)
        return cast(shapes.EventPage, page)

    def timeline(self, after: int = 0, page_size: int = limits.MAX_PAGE) -> Iterator[Json]:
        """Yield the events stored so far."""
        while True:
            page = self.events(after, limit=page_size)
            yield from page["events"]
            if not page["more"]:
                return
            after = page["events"][-1]["seq"]

    def follow(
        self,
        after: int = 0,
        *,
        review: Judge | None = None,
        stop: threading.Event | None = None,
        wait: float = 30,
    ) -> Iterator[Json]:
        """Yield each event once and in order as it is stored, riding out restarts of the server.

        `review` is asked about each move under review, after the events before it were yielded:
        true approves it and false refuses it. The stream ends with an `archived` event, or
        within `wait` seconds of `stop` being set.
        """
        stop = stop or threading.Event()
        delays = backoff.delays()
        cursor = max(after - 1, 0)  # one early, in case that was the room's last event
        while not stop.is_set():
            try:
                page = self.events(cursor, wait=wait, reviews=review is not None)
                if review and page["reviews"] and not page["events"]:
                    self._settle_a_review(review)
            except (Unavailable, Overloaded):
                stop.wait(next(delays))
                continue
            delays = backoff.delays()
            for event in page["events"]:
                cursor = event["seq"]
                if cursor > after:
                    yield event
                if event["kind"] == "archived":
                    return

    def _settle_a_review(self, judge: Judge) -> None:
        # One at a time, so that the next is judged knowing where this one ended.
        move = next((lease for lease in self.leases() if lease["state"] == "review"), None)
        if move is None:
            return
        settle = self.approve if judge(move) else self.refuse
        # The player may have picked it up again meanwhile, or a GM may have settled it.
        with contextlib.suppress(Conflict, NotFound):
            settle(move["entity"], move["x"], move["y"])

    def _get(self, path: str, **query: object) -> Any:
        return self._http.json("GET", self._path + path, query=query)

    def _change(self, method: str, path: str, body: object = None) -> int:
        return int(self._http.json(method, self._path + path, body)["seq"])

    def _upload(self, method: str, path: str, file: Upload, **query: object) -> Any:
        options = {"query": query, "extra_seconds": _UPLOAD_SECONDS}
        if isinstance(file, bytes):
            return self._http.json(method, self._path + path, content=file, **options)
        with open(file, "rb") as stream:
            status = os.fstat(stream.fileno())
            if status.st_size > limits.MAX_FILE_BYTES:
                raise TooLarge(f"{os.fspath(file)} is over {limits.MAX_FILE_BYTES >> 20} MiB")
            # A pipe has no length, and is sent in chunks.
            options["length"] = status.st_size if stat.S_ISREG(status.st_mode) else None
            return self._http.json(method, self._path + path, content=stream, **options)
