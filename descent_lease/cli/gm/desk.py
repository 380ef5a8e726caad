"""What every `gm` command works with: the room, its names, and the way to answer."""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast
from uuid import UUID

import typer

from descent_lease.cli.remote import Access, find_access, printable, terminal_viewer
from descent_lease.core.errors import Invalid, NotFound, Refused
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.limits import SQUARE

if TYPE_CHECKING:
    from descent_lease.client import Api, RoomApi
    from descent_lease.client.shapes import Viewer

Named = Mapping[str, Any]  # an entity or a viewer: it has `id` and `name`
Rows = Iterable[Sequence[object]]

EntityName = Annotated[str, typer.Argument(metavar="ENTITY", help="A name, or an id or its start.")]
ViewerName = Annotated[str, typer.Argument(metavar="VIEWER", help="A name, or an id or its start.")]
Switch = Annotated[Literal["on", "off"], typer.Argument(metavar="on|off")]

SHORT_ID = 8
_SHORTEST_ID = 6  # any shorter, and a mistyped name such as "dead" might be read as one
_MOST_CANDIDATES = 20


class Desk:
    def __init__(
        self,
        url: str | None,
        token: str | None,
        data: Path,
        room: str | None,
        scene: str | None,
        as_json: bool,
        raw: bool,
    ) -> None:
        self.as_json = as_json
        self._where = url, token, data
        self._room = room
        self._scene = scene
        self._raw = raw

    # Nothing is looked up until it is needed, so that --help works with no server.

    @cached_property
    def access(self) -> Access:
        return find_access(*self._where)

    @cached_property
    def api(self) -> "Api":
        from descent_lease.client import Api

        return Api(self.access.url, self.access.token)

    @cached_property
    def room(self) -> "RoomApi":
        if room := self._room or self.access.room:
            return self.api.room(room)
        rooms = (room["id"] for room in self.api.rooms() if not room["archived"])
        some = list(itertools.islice(rooms, _MOST_CANDIDATES))
        if len(some) != 1:
            choice = f"such as {', '.join(some)}" if some else "but the server has no open room"
            raise Invalid(f"say which room, {choice}", "--room")
        return self.api.room(some[0])

    @cached_property
    def document(self) -> dict[str, Any]:
        return self.room.get()

    @cached_property
    def viewers(self) -> list["Viewer"]:
        return self.room.viewers()

    @cached_property
    def scenes(self) -> dict[str, Named]:
        """Each scene's document, by its id."""
        main = self.document | {"name": self.document.get("scene_name", "")}
        return {MAIN_SCENE: main, **self.document["scenes"]}

    @cached_property
    def chosen_scene(self) -> str | None:
        """The id of the scene that --scene names."""
        return self.find_scene(self._scene) if self._scene else None

    @property
    def scene(self) -> str:
        return self.chosen_scene or MAIN_SCENE

    @cached_property
    def entities(self) -> list[Named]:
        """Those in the chosen scene, or else all."""
        every = self.document["entities"]
        return [entity for entity in every if self.chosen_scene in (None, entity["scene"])]

    def commit(self, changes: Iterable[Mapping[str, Any]], if_seq: int | None = None) -> int:
        """Make the changes as one step. A refusal names the key as the user typed it."""
        try:
            return self.room.changes(changes, if_seq=if_seq)["seq"]
        except Refused as refusal:
            if refusal.field:
                prefix = r"^changes\[\d+]\.?((set|merge|entity)\.)?"
                refusal.field = re.sub(prefix, "", refusal.field) or None
            raise

    # Names

    def entity(self, text: str) -> Named:
        if found := self.match(text, self.entities, "entities"):
            return found
        kind = f"entity in {self.chosen_scene}" if self.chosen_scene else "entity"
        raise _not_found(text, self.entities, kind)

    def scenes_called(self, text: str) -> list[str]:
        folded = text.casefold()
        if folded in self.scenes:
            return [folded]
        return [
            id for id, each in self.scenes.items() if text and each["name"].casefold() == folded
        ]

    def find_scene(self, text: str) -> str:
        ids = self.scenes_called(text)
        if len(ids) > 1:
            raise Invalid(f"{text!r} could be any of these scenes; give an id: {', '.join(ids)}")
        if not ids:
            raise _not_found(text, [{"name": id} for id in self.scenes], "scene")
        return ids[0]

    def viewer(self, text: str) -> Named:
        if found := self.match(text, self.viewers, "viewers"):
            return found
        try:
            # A host application mints tokens for viewers whom the room has not met.
            return {"id": str(UUID(text)), "name": ""}
        except ValueError:
            raise _not_found(text, self.viewers, "viewer") from None

    def entity_name(self, id: str) -> str:
        return self._entity_names.get(id) or id[:SHORT_ID]

    def turn_in_words(self, turn: Sequence[str] | None) -> str:
        return "off" if turn is None else ", ".join(map(self.entity_name, turn)) or "nobody"

    def viewer_name(self, id: str) -> str:
        return self._viewer_names.get(id) or id[:SHORT_ID]

    @cached_property
    def _entity_names(self) -> dict[str, str]:
        return {entity["id"]: entity["name"] for entity in self.document["entities"]}

    @cached_property
    def _viewer_names(self) -> dict[str, str]:
        return {str(terminal_viewer()): "terminal"} | {v["id"]: v["name"] for v in self.viewers}

    def match(self, text: str, among: Sequence[Named], plural: str) -> Named | None:
        folded = text.casefold()
        matches = (
            [item for item in among if item["id"] == folded]
            or [item for item in among if text and item["name"].casefold() == folded]
            or [x for x in among if len(text) >= _SHORTEST_ID and x["id"].startswith(folded)]
        )
        if len(matches) > 1:
            lines = [
                f"  {item['id']}  {printable(item['name'])}"
                + (f"  at {self.place(item['x'], item['y'])}" if "x" in item else "")
                + (f" in {item['scene']}" if "scene" in item and len(self.scenes) > 1 else "")
                for item in matches[:_MOST_CANDIDATES]
            ]
            heading = f"{text!r} could be any of {len(matches)} {plural}; give an id:"
            raise Invalid("\n".join([heading, *lines]))
        return matches[0] if matches else None

    # Units

    def to_raw(self, length: float) -> int:
        raw = length if self._raw else length * SQUARE
        if not math.isfinite(raw):
            raise Invalid(f"{length} is not a usable number")
        return round(raw)

    def spot(self, x: float, y: float, scene: str | None = None) -> tuple[int, int]:
        """A position on the map. One off it is usually a mix-up of squares and raw units."""
        at = self.to_raw(x), self.to_raw(y)
        within = self.scenes[scene or self.scene]
        if not (0 <= at[0] <= within["width"] and 0 <= at[1] <= within["height"]):
            units = "raw units" if self._raw else "squares (--raw takes raw units)"
            raise Invalid(f"{x:g}, {y:g} is off the map, which is {self.size(within)} {units}")
        return at

    def size(self, scene: Named) -> str:
        return f"{self.length(scene['width'])} by {self.length(scene['height'])}"

    def length(self, raw: int) -> str:
        return str(raw) if self._raw else f"{raw / SQUARE:.2f}".rstrip("0").rstrip(".")

    def place(self, x: int, y: int) -> str:
        return f"{self.length(x)}, {self.length(y)}"

    def read_pairs(
        self, pairs: Iterable[str], text: Sequence[str] = (), lengths: Sequence[str] = ()
    ) -> dict[str, Any]:
        """Read KEY=VALUE words. A value is JSON if it can be, unless its key is in `text`."""
        fields: dict[str, Any] = {}
        for pair in pairs:
            key, equals, value = pair.partition("=")
            if not equals:
                raise Invalid(f"{pair!r} is not KEY=VALUE")
            fields[key] = value
            if key not in text:
                with contextlib.suppress(ValueError, RecursionError):
                    fields[key] = json.loads(value)
            if key in lengths and type(fields[key]) in (int, float):
                fields[key] = self.to_raw(float(value))
        return fields

    # Answers

    def done(self, seq: int | None, message: str, **facts: object) -> None:
        self.say({"seq": seq, **facts}, message)

    def say(self, value: object, *lines: str) -> None:
        print(json.dumps(value) if self.as_json else "\n".join(map(printable, lines)), flush=True)

    def table(self, value: object, headings: Sequence[str], rows: Rows, empty: str) -> None:
        """Print the value as JSON, or else the rows, which are worked out only then."""
        self.say(value, *([] if self.as_json else tabulate(headings, rows) or [empty]))


def desk_of(context: typer.Context) -> Desk:
    return cast(Desk, context.obj)


def label(item: Named) -> str:
    return str(item["name"] or item["id"])


def tabulate(headings: Sequence[str], rows: Rows) -> list[str]:
    """Plain aligned columns, never cut short or wrapped, so that ids can be copied and grepped."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    if not cells:
        return []
    cells.insert(0, [heading.upper() for heading in headings])
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    padded = ([c + " " * (w - cell_len(c)) for c, w in zip(r, widths, strict=True)] for r in cells)
    return ["  ".join(row).rstrip() for row in padded]


def _not_found(text: str, among: Sequence[Named], kind: str) -> NotFound:
    import difflib

    names = {item["name"].casefold(): item["name"] for item in among if item["name"]}
    folded = text.casefold()
    near = [name for name in names if folded in name] or difflib.get_close_matches(folded, names)
    hint = ", ".join(repr(names[name]) for name in near[:5])
    return NotFound(f"no {kind} is called {text!r}" + (f"; did you mean {hint}?" if hint else ""))
