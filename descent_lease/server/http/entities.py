"""Routes for entities."""

from typing import Annotated

from fastapi import Query, Response

from descent_lease.core import orders
from descent_lease.core.data import Json
from descent_lease.core.errors import Invalid
from descent_lease.core.state.entity import EntitySpec, entity_from_json, entity_to_json
from descent_lease.core.world import World
from descent_lease.core.writes import Draft
from descent_lease.document.room import EntityDocument, Id, Strict
from descent_lease.server.http import models, spec
from descent_lease.server.http.access import Call, GmCall, json_response
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import read_model
from descent_lease.server.http.rooms import CREATED
from descent_lease.server.http.streaming import dump_list, dump_object

router = spec.router("entities")


async def _read_fields(call: Call, model: type[Strict], entity_id: str) -> Json:
    fields = (await read_model(call.request, model)).model_dump(exclude_unset=True)
    if fields.setdefault("id", entity_id) != entity_id:
        raise Invalid("differs from the id in the path", "id")
    return fields


@router.get("/entities/{id}", response_model=EntityDocument)
async def get_entity(call: GmCall, id: Id) -> Response:
    return json_response(entity_to_json(orders.find_entity(call.world, id).spec))


@router.put(
    "/entities/{id}",
    response_model=models.Changed,
    responses=CREATED,
    openapi_extra=spec.json_body(models.EntityPut),
)
async def put_entity(call: GmCall, id: Id) -> Response:
    """Add an entity, or replace it whole."""
    entity = entity_from_json(await _read_fields(call, models.EntityPut, id))
    is_new = False

    def put(world: World, actor: str) -> Draft | None:
        nonlocal is_new
        is_new = id not in world.scene.entities
        return orders.put_entity(world, actor, entity)

    answer = await call.order(put)
    return json_response(answer, 201 if is_new else 200)


@router.patch(
    "/entities/{id}",
    response_model=models.Changed,
    openapi_extra=spec.json_body(models.EntityPatch),
)
async def change_entity(call: GmCall, id: Id) -> Response:
    """Moving or locking it ends its lease, as does taking it from its holder."""
    changes = await _read_fields(call, models.EntityPatch, id)
    return json_response(await call.order(orders.change_entity, id, changes))


@router.delete("/entities/{id}", response_model=models.Changed)
async def remove_entity(call: GmCall, id: Id) -> Response:
    return json_response(await call.order(orders.remove_entity, id))


def _seen_to_json(seen: tuple[EntitySpec, int, int, str | None]) -> Json:
    entity, x, y, holder = seen
    return entity_to_json(entity) | {"x": x, "y": y, "holder": holder}


@router.get("/view", response_model=models.View)
async def view_as_player(call: GmCall, viewer: Annotated[Id, Query()]) -> Response:
    """What that player sees now, by the same filter as their socket."""
    await call.wait_to_download()
    seen = [
        (entity.spec, entity.x, entity.y, entity.lease.connection.viewer if entity.lease else None)
        for entity in call.world.seen_by(viewer)
    ]
    return await json_stream(dump_object({}, entities=dump_list(seen, _seen_to_json)))
