"""The HTTP API, for host applications. Calls block, and are safe to make from many threads."""

import copy
import os
import re
import stat
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from ssl import SSLContext
from typing import Any, Self, Unpack, cast

import httpx

from descent_lease.client import backoff, following, shapes
from descent_lease.client.identity import Id, Token, WallName, as_uuid, check_scene_id
from descent_lease.client.transport import Transport, without_none
from descent_lease.core import limits
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid, TooLarge, Unavailable
from descent_lease.tokens import check_room_id

Upload = bytes | str | os.PathLike[str]
Area = Iterable[Sequence[int]]

# On top of the timeout, for the server to read the largest map.
_UPLOAD_SECONDS = 300
_MERGE_PATCH = {"Content-Type": "application/merge-patch+json"}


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
    """One room. A change returns, once it is on disk, the room's latest event number.

    `history` names the timeline that the latest answer's event numbers belong to. It is None until
    there is an answer, and for a player. Without `scene`, a GM's call is about the main scene.
    """

    def __init__(self, http: Transport, room: str) -> None:
        self.id = check_room_id(room)
        self._http = http
        self._path = f"/api/rooms/{room}"
        self._write_headers: dict[str, str] = {}
        self.history: str | None = None

    def with_idempotency_key(self, key: Id) -> Self:
        """The same room, for one change that is made once however often it is asked for in a day.

        Calls retry by themselves with a key of their own. This is for your own retries.
        """
        if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", str(key)):
            raise Invalid("must be printable ASCII; stable_id() makes one from any text", "key")
        keyed = copy.copy(self)
        keyed._write_headers = {"Idempotency-Key": str(key)}
        return keyed

    def changes(
        self, changes: Iterable[Mapping[str, Any]], *, if_seq: int | None = None
    ) -> shapes.BatchDone:
        """Make a `Batch`, or a list of changes in the route's own form, all or none.

        With `if_seq`, it raises PreconditionFailed unless that is still the room's latest event.
        """
        body = without_none({"changes": [dict(each) for each in changes], "if_seq": if_seq})
        return cast(shapes.BatchDone, {"walls": []} | self._json("POST", "/changes", body))

    # The room

    def put(self, document: Mapping[str, Any]) -> int:
        """Create the room from a room document, or replace all its scenes."""
        return self._change("PUT", "", dict(document))

    def get(self) -> Json:
        return self.get_with_seq()[0]

    def get_with_seq(self) -> tuple[Json, int]:
        """Return the room document and the event that it is current to: follow from there."""
        response = self._request("GET", "")
        return self._http.read(response), int(response.headers["Descent-Seq"])

    def update(self, **settings: Unpack[shapes.Settings]) -> int:
        return self._change("PATCH", "", settings)

    def turn(self) -> list[str] | None:
        """Return the entities that players may move now, or None if turns are off."""
        return cast(list[str] | None, self.scene()["turn"])

    def set_turn(self, entities: Iterable[Id] | None) -> int:
        """Let players move only these entities. None turns that off."""
        return self.update(turn=None if entities is None else list(entities))

    def delete(self) -> None:
        """Erase the room with its timeline."""
        self._request("DELETE", "")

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

    # Scenes

    def scene(self, scene: str | None = None, *, viewer: Id | None = None) -> Json:
        """Return the settings, walls and ground, as the caller may know them.

        A player may call this. With `viewer`, a GM gets that player's answer.
        """
        return cast(Json, self._get("/scene", **_view_of(scene, viewer)))

    def scenes(self) -> list[shapes.SceneSummary]:
        return cast(list[shapes.SceneSummary], self._get("/scenes")["scenes"])

    def get_scene(self, scene: str) -> Json:
        """Return the scene's document, as `put_scene` takes it."""
        return cast(Json, self._get(_scene_path(scene)))

    def put_scene(self, scene: str, document: Mapping[str, Any]) -> int:
        """Add a scene, or replace its settings and walls. Its entities and picture stay."""
        return self._change("PUT", _scene_path(scene), dict(document))

    def update_scene(self, scene: str, /, **settings: Unpack[shapes.SceneFields]) -> int:
        return self._change("PATCH", _scene_path(scene), settings)

    def delete_scene(self, scene: str) -> int:
        """Remove a scene with its entities, unless one of them has an owner."""
        return self._change("DELETE", _scene_path(scene))

    def send(
        self, entities: Iterable[Id], scene: str, at: Sequence[int] | None = None
    ) -> shapes.Sent:
        """Put entities on free ground around `at`, or else beside a character or mid-scene."""
        body = without_none({"entities": list(entities), "scene": scene, "at": at})
        return cast(shapes.Sent, self._json("POST", "/send", body))

    def reveal(
        self,
        area: Area | None = None,
        viewers: Iterable[Id] | None = None,
        scene: str | None = None,
    ) -> int:
        """Make a polygon, or the whole scene, explored for these viewers, or for everyone."""
        return self._explore("reveal", area, viewers, scene)

    def cover(
        self,
        area: Area | None = None,
        viewers: Iterable[Id] | None = None,
        scene: str | None = None,
    ) -> int:
        """The reverse of `reveal`. Ground that is in sight stays explored."""
        return self._explore("cover", area, viewers, scene)

    def _explore(
        self, action: str, area: Area | None, viewers: Iterable[Id] | None, scene: str | None
    ) -> int:
        body = {
            "action": action,
            "area": None if area is None else list(area),
            "viewers": None if viewers is None else list(map(as_uuid, viewers)),
        }
        return self._change("POST", "/explored", without_none(body), query={"scene": scene})

    def picture(self, scene: str | None = None, *, viewer: Id | None = None) -> bytes:
        """Return the picture's file. For a player, all but the explored ground is blank."""
        return self._request("GET", "/picture", query=_view_of(scene, viewer)).content

    def tile(
        self, level: int, x: int, y: int, scene: str | None = None, *, viewer: Id | None = None
    ) -> bytes:
        """Return a 512-pixel tile of that picture. Level 0 is full size, and each halves it."""
        path = f"/tiles/{level:d}/{x:d}/{y:d}"
        return self._request("GET", path, query=_view_of(scene, viewer)).content

    def put_picture(self, file: Upload, scene: str | None = None) -> int:
        return int(self._upload("PUT", "/picture", file, scene=scene)["seq"])

    def delete_picture(self, scene: str | None = None) -> int:
        return self._change("DELETE", "/picture", query={"scene": scene})

    # Entities. With `if_version`, a change raises PreconditionFailed if the entity is at another.

    def entity(self, entity: Id) -> Json:
        return cast(Json, self._get(_entity_path(entity)))

    def entity_with_version(self, entity: Id) -> tuple[Json, int]:
        response = self._request("GET", _entity_path(entity))
        # A proxy that compresses an answer marks its tag as weak.
        version = response.headers["ETag"].removeprefix("W/").strip('"')
        return self._http.read(response), int(version)

    def put_entity(
        self, entity: Id, /, *, if_version: int | None = None, **fields: Unpack[shapes.EntityFields]
    ) -> int:
        """Add or replace an entity. `x` and `y` are required. Version 0 is one not yet added."""
        condition = {"If-None-Match": "*"} if if_version == 0 else _if_match(if_version)
        return self._change("PUT", _entity_path(entity), fields, headers=condition)

    def update_entity(
        self, entity: Id, /, *, if_version: int | None = None, **fields: Unpack[shapes.EntityFields]
    ) -> int:
        """Replace the keys that are given."""
        return self._change("PATCH", _entity_path(entity), fields, headers=_if_match(if_version))

    def merge_entity(self, entity: Id, /, *, if_version: int | None = None, **patch: Any) -> int:
        """Change keys inside the data keys too, as in `gm_data={"hp": 7}`. None removes a key."""
        headers = _MERGE_PATCH | _if_match(if_version)
        return self._change("PATCH", _entity_path(entity), patch, headers=headers)

    def modify_entity(
        self, entity: Id, change: Callable[[Json], Mapping[str, Any]], *, seconds: float = 30
    ) -> int:
        """Read the entity, and merge what `change` returns for it, losing nobody's update.

        If another writer got in between, it reads and calls `change` again, for up to `seconds`.
        """

        def attempt() -> int:
            current, version = self.entity_with_version(entity)
            return self.merge_entity(entity, if_version=version, **change(current))

        return backoff.retry_if_changed(attempt, seconds)

    def delete_entity(self, entity: Id, *, if_version: int | None = None) -> int:
        return self._change("DELETE", _entity_path(entity), headers=_if_match(if_version))

    # Walls. An id is looked for in every scene, unless `scene` is given.

    def put_walls(self, walls: Sequence[Mapping[str, Any]], scene: str | None = None) -> int:
        return self._change("PUT", "/walls", list(walls), query={"scene": scene})

    def add_wall(
        self, /, *, scene: str | None = None, **fields: Unpack[shapes.WallFields]
    ) -> shapes.WallAdded:
        """Add a wall after the others. `a` and `b` are required."""
        return cast(shapes.WallAdded, self._json("POST", "/walls", fields, query={"scene": scene}))

    def update_wall(
        self, wall: WallName, /, *, scene: str | None = None, **fields: Unpack[shapes.WallFields]
    ) -> int | None:
        """Change one wall. A player may work a door in reach, and is told no event number."""
        answer = self._json("PATCH", _wall_path(wall), fields, query={"scene": scene})
        return cast(int | None, answer.get("seq"))

    def delete_wall(self, wall: WallName, *, scene: str | None = None) -> int:
        return self._change("DELETE", _wall_path(wall), query={"scene": scene})

    # Viewers

    def view(self, viewer: Id, scene: str | None = None) -> list[Json]:
        """Return the entities that this player sees now, or would if they asked for `scene`."""
        return cast(list[Json], self._get("/view", **_view_of(scene, viewer))["entities"])

    def viewers(self) -> list[shapes.Viewer]:
        return cast(list[shapes.Viewer], self._get("/viewers")["viewers"])

    def invite(
        self,
        name: str | None = None,
        *,
        role: shapes.Role | None = None,
        viewer: Id | None = None,
        ttl: int | None = None,
    ) -> shapes.Invitation:
        """Get a link for a new player, or a new link for `viewer`. `ttl` is in seconds.

        A viewer keeps their name and role unless others are given.
        """
        fields = {"name": name, "role": role, "id": viewer and as_uuid(viewer), "ttl": ttl}
        return cast(shapes.Invitation, self._json("POST", "/viewers", without_none(fields)))

    def revoke(self, viewer: Id) -> int:
        return self._change("DELETE", f"/viewers/{as_uuid(viewer)}")

    # Leases

    def leases(self) -> list[shapes.LeaseInfo]:
        return cast(list[shapes.LeaseInfo], self._get("/leases"))

    def end_lease(self, entity: Id, *, message: str = "") -> int:
        """Override a lease, or refuse a move under review. `message` is for the holder."""
        query = {"message": message or None}
        return self._change("DELETE", f"/leases/{as_uuid(entity)}", query=query)

    def approve(
        self,
        entity: Id,
        x: int | None = None,
        y: int | None = None,
        *,
        id: Id | None = None,
        stop_at: Sequence[int] | None = None,
        message: str = "",
    ) -> int:
        """Commit the move under review that has this `id`, or ends at `x`, `y`, with its group.

        With `stop_at`, a point on its path or trail, it goes only that far.
        """
        body = _named_move(id, x, y) | {"stop_at": stop_at, "message": message or None}
        return self._change("POST", f"/leases/{as_uuid(entity)}/approve", without_none(body))

    def refuse(
        self,
        entity: Id,
        x: int | None = None,
        y: int | None = None,
        *,
        id: Id | None = None,
        message: str = "",
    ) -> int:
        """Refuse the move under review that has this `id`, or ends at `x`, `y`, with its group."""
        query = _named_move(id, x, y) | {"message": message or None}
        return self._change("DELETE", f"/leases/{as_uuid(entity)}", query=query)

    # The timeline

    def undo(self, seq: int | None = None) -> int:
        """Take back that event's whole step, or else the latest move that can be undone."""
        return self._change("POST", "/undo", without_none({"seq": seq}))

    def checkout(self, seq: int) -> int:
        return self._change("POST", "/checkout", {"seq": seq})

    def latest_seq(self) -> int:
        response = self._request("GET", "/events", query={"limit": 1})
        return int(response.headers["Descent-Seq"])

    def events(
        self,
        after: int = 0,
        *,
        limit: int = limits.MAX_PAGE,
        wait: float = 0,
        reviews: bool = True,
        history: str | None = None,
    ) -> shapes.EventPage:
        """Return one page, waiting up to `wait` seconds for an event or a move to review.

        It raises Conflict if `after` is past the end, or the room's history is not the one given.
        """
        query = {"after": after, "limit": limit, "wait": wait, "history": history}
        query["reviews"] = str(reviews).lower()
        response = self._request("GET", "/events", query=query, extra_seconds=wait)
        page = self._http.read(response) | {"history": response.headers["Descent-History"]}
        return cast(shapes.EventPage, page)

    def timeline(self, after: int = 0, page_size: int = limits.MAX_PAGE) -> Iterator[Json]:
        """Yield the events stored so far."""
        history = None
        while True:
            page = self.events(after, limit=page_size, history=history)
            yield from page["events"]
            if not page["more"]:
                return
            after, history = page["events"][-1]["seq"], page["history"]

    def follow(
        self,
        after: int = 0,
        *,
        history: str | None = None,
        review: following.Judge | None = None,
        stop: threading.Event | None = None,
        wait: float = 30,
    ) -> Iterator[Json]:
        """Yield each event once and in order as it is stored, riding out restarts of the server.

        It raises Conflict if `after` is past the end, or if the room has been created again or
        restored since `history`, which by default is that of this object's latest answer.

        `review` is asked about each move under review, after the events before it were yielded:
        true approves it, false refuses it, and a `Ruling` can say more. The stream ends with an
        `archived` event, or within `wait` seconds of `stop` being set.
        """
        history = history or (self.history if after else None)
        return following.follow(self, after, history, review, stop or threading.Event(), wait)

    def _request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        headers: Mapping[str, str] | None = None,
        **options: Any,
    ) -> httpx.Response:
        headers = {**({} if method == "GET" else self._write_headers), **(headers or {})}
        response = self._http.request(method, self._path + path, body, headers=headers, **options)
        self.history = response.headers.get("Descent-History", self.history)
        return response

    def _json(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        return self._http.read(self._request(method, path, body, **options))

    def _get(self, path: str, **query: object) -> Any:
        return self._json("GET", path, query=query)

    def _change(self, method: str, path: str, body: object = None, **options: Any) -> int:
        return int(self._json(method, path, body, **options)["seq"])

    def _upload(self, method: str, path: str, file: Upload, **query: object) -> Any:
        options = {"query": query, "extra_seconds": _UPLOAD_SECONDS}
        if isinstance(file, bytes):
            return self._json(method, path, content=file, **options)
        with open(file, "rb") as stream:
            status = os.fstat(stream.fileno())
            if status.st_size > limits.MAX_FILE_BYTES:
                raise TooLarge(f"{os.fspath(file)} is over {limits.MAX_FILE_BYTES >> 20} MiB")
            # A pipe has no length, and is sent in chunks.
            options["length"] = status.st_size if stat.S_ISREG(status.st_mode) else None
            return self._json(method, path, content=stream, **options)


def _entity_path(entity: Id) -> str:
    return f"/entities/{as_uuid(entity)}"


def _wall_path(wall: WallName) -> str:
    return f"/walls/{wall if isinstance(wall, int) else as_uuid(wall)}"


def _scene_path(scene: str) -> str:
    return f"/scenes/{check_scene_id(scene)}"


def _view_of(scene: str | None, viewer: Id | None) -> dict[str, object]:
    return {"scene": scene, "viewer": None if viewer is None else as_uuid(viewer)}


def _if_match(version: int | None) -> dict[str, str]:
    return {} if version is None else {"If-Match": f'"{version:d}"'}


def _named_move(id: Id | None, x: int | None, y: int | None) -> Json:
    if (x is None) != (y is None) or (id is None and x is None):
        raise Invalid("give the move's id, or both x and y")
    return {"id": id, "x": x, "y": y}
