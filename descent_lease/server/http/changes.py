"""The route that makes several changes as one step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, Self
from uuid import uuid4

from pydantic import Field, model_validator

from descent_lease.core import limits
from descent_lease.core.changes import entities, scenes, walls
from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid, NotFound, PreconditionFailed, Refused
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import entity_from_json
from descent_lease.core.state.wall import wall_from_json
from descent_lease.document.room import Id, SceneId, Strict, WallDocument
from descent_lease.server.http import requests, responses, routing
from descent_lease.server.http.access import GmCall

WallName = Annotated[Id | int, Field(description="A wall's id or index")]


@contextmanager
def _about(key: str, given: Json) -> Iterator[None]:
    """Put `key` in front of a refusal's field, if that field is one of those given under it."""
    try:
        yield
    except Refused as refusal:
        if refusal.field in given:
            refusal.field = f"{key}.{refusal.field}"
        raise


def fields_for(id: str, fields: Json) -> Json:
    if fields.get("id", id) != id:
        raise Invalid("differs from the id of the entity", "id")
    return fields | {"id": id}


class _EntityChange(Strict):
    id: Id
    if_version: requests.Version | None = None


class PutEntity(_EntityChange):
    op: Literal["put_entity"]
    entity: requests.EntityPut

    def plan(self, transaction: Transaction) -> None:
        entities.require_version(transaction, self.id, self.if_version)
        given = self.entity.given()
        with _about("entity", given):
            entities.put_entity(transaction, entity_from_json(fields_for(self.id, given)))


class UpdateEntity(_EntityChange):
    op: Literal["update_entity"]
    set: requests.EntityPatch | None = None
    merge: requests.EntityMerge | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.set is None) == (self.merge is None):
            raise ValueError("give either set or merge")
        return self

    def plan(self, transaction: Transaction) -> None:
        entities.require_version(transaction, self.id, self.if_version)
        key = "merge" if self.set is None else "set"
        change = entities.merge_entity if self.set is None else entities.update_entity
        given = getattr(self, key).given()
        with _about(key, given):
            change(transaction, self.id, fields_for(self.id, given))


class DeleteEntity(_EntityChange):
    op: Literal["delete_entity"]

    def plan(self, transaction: Transaction) -> None:
        entities.require_version(transaction, self.id, self.if_version)
        entities.delete_entity(transaction, self.id)


class AddWall(Strict):
    op: Literal["add_wall"]
    wall: WallDocument
    scene: SceneId = MAIN_SCENE

    def plan(self, transaction: Transaction) -> None:
        given = self.wall.model_dump() | {"id": self.wall.id or str(uuid4())}
        with _about("wall", given):
            walls.add_wall(transaction, self.scene, wall_from_json(given))
        transaction.answer.setdefault("walls", []).append(given["id"])


class _WallChange(Strict):
    id: WallName
    scene: SceneId | None = Field(None, description="Needed only with an index, if not `main`")


class UpdateWall(_WallChange):
    op: Literal["update_wall"]
    set: requests.WallPatch

    def plan(self, transaction: Transaction) -> None:
        scene, index = walls.find_wall(transaction.state, self.scene, self.id)
        given = self.set.given()
        with _about("set", given):
            walls.update_wall(transaction, scene, index, given)


class DeleteWall(_WallChange):
    op: Literal["delete_wall"]

    def plan(self, transaction: Transaction) -> None:
        walls.delete_wall(transaction, *walls.find_wall(transaction.state, self.scene, self.id))


class UpdateRoom(Strict):
    op: Literal["update_room"]
    set: requests.RoomPatch

    def plan(self, transaction: Transaction) -> None:
        scenes.update_room(transaction, self.set.given())


class UpdateScene(Strict):
    op: Literal["update_scene"]
    id: SceneId
    set: requests.ScenePatch

    def plan(self, transaction: Transaction) -> None:
        scenes.update_scene(transaction, self.id, self.set.given())


AnyChange = Annotated[
    PutEntity
    | UpdateEntity
    | DeleteEntity
    | AddWall
    | UpdateWall
    | DeleteWall
    | UpdateRoom
    | UpdateScene,
    Field(discriminator="op"),
]


class Batch(Strict):
    changes: list[AnyChange] = Field(max_length=limits.MAX_BATCH_CHANGES, fail_fast=True)
    if_seq: int | None = Field(None, ge=0, description="The event that must be the room's latest")

    def plan(self, transaction: Transaction) -> None:
        if self.if_seq not in (None, transaction.state.seq):
            raise PreconditionFailed(f"the latest event is {transaction.state.seq}", "if_seq")
        for index, change in enumerate(self.changes):
            try:
                change.plan(transaction)
            except Refused as refusal:
                field = refusal.field or ("id" if isinstance(refusal, NotFound) else None)
                refusal.field = f"changes[{index}]" + (f".{field}" if field else "")
                raise


class _BatchRoute(routing.ApiRoute):
    body_limit = limits.MAX_BATCH_BYTES


router = routing.router("changes", route_class=_BatchRoute)


@router.post("/changes", response_model=responses.BatchDone)
async def make_changes(call: GmCall, batch: Batch) -> Json:
    """Make the changes in order, as one step. If any is refused, none has any effect."""
    return await call.change(batch.plan)
