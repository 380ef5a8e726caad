"""Building the list of changes that `RoomApi.changes` makes as one step."""

from collections.abc import Iterator, Mapping
from typing import Any, Self, Unpack

from descent_lease.client import shapes
from descent_lease.client.identity import Id, WallName
from descent_lease.client.transport import without_none
from descent_lease.core.data import Json


class Batch:
    """Each method adds what the `RoomApi` method of its name does, and returns the batch."""

    def __init__(self) -> None:
        self._changes: list[Json] = []

    def __iter__(self) -> Iterator[Json]:
        return iter(self._changes)

    def __len__(self) -> int:
        return len(self._changes)

    def put_entity(
        self, entity: Id, /, *, if_version: int | None = None, **fields: Unpack[shapes.EntityFields]
    ) -> Self:
        return self._add("put_entity", id=entity, entity=fields, if_version=if_version)

    def update_entity(
        self, entity: Id, /, *, if_version: int | None = None, **fields: Unpack[shapes.EntityFields]
    ) -> Self:
        return self._add("update_entity", id=entity, set=fields, if_version=if_version)

    def merge_entity(self, entity: Id, /, *, if_version: int | None = None, **patch: Any) -> Self:
        return self._add("update_entity", id=entity, merge=patch, if_version=if_version)

    def delete_entity(self, entity: Id, *, if_version: int | None = None) -> Self:
        return self._add("delete_entity", id=entity, if_version=if_version)

    def add_wall(self, *, scene: str | None = None, **fields: Unpack[shapes.WallFields]) -> Self:
        return self._add("add_wall", wall=fields, scene=scene)

    def update_wall(
        self, wall: WallName, /, *, scene: str | None = None, **fields: Unpack[shapes.WallFields]
    ) -> Self:
        return self._add("update_wall", id=wall, set=fields, scene=scene)

    def delete_wall(self, wall: WallName, *, scene: str | None = None) -> Self:
        return self._add("delete_wall", id=wall, scene=scene)

    def update(self, **settings: Unpack[shapes.Settings]) -> Self:
        return self._add("update_room", set=settings)

    def update_scene(self, scene: str, /, **settings: Unpack[shapes.SceneFields]) -> Self:
        return self._add("update_scene", id=scene, set=settings)

    def _add(self, op: str, **keys: Mapping[str, object] | WallName | None) -> Self:
        self._changes.append({"op": op, **without_none(keys)})
        return self
