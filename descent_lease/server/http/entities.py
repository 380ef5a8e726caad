"""Routes for entities."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Header, Query, Request, Response

from descent_lease.core.changes import entities
from descent_lease.core.changes.transaction import Transaction, find_entity
from descent_lease.core.changes.travel import send_party
from descent_lease.core.data import Json
from descent_lease.core.errors import PreconditionFailed
from descent_lease.core.state.entity import entity_from_json, entity_to_json
from descent_lease.core.views.projection import EntityView
from descent_lease.document.reading import validate
from descent_lease.document.room import EntityDocument, Id
from descent_lease.server.http import requests, responses, routing
from descent_lease.server.http.access import Call, GmCall, SceneChoice
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import MERGE_PATCH, is_merge_patch
from descent_lease.server.http.changes import fields_for
from descent_lease.server.http.streaming import dump_list, dump_object

router = routing.router("entities")

IfMatch = Annotated[list[str] | None, Header(description="The `ETag` that the entity must have")]
IfNoneMatch = Annotated[list[str] | None, Header(description="`*`, to add but never replace")]


def _matches(header: list[str], version: int | None) -> bool:
    # A proxy that compresses an answer marks its tag as weak, but it is the same version.
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in ",".join(header).split(",")}
    return version is not None and not tags.isdisjoint(("*", str(version)))


async def _change_entity(
    call: Call,
    response: Response,
    id: str,
    plan: Callable[[Transaction], None],
    if_match: list[str] | None,
    if_none_match: list[str] | None = None,
) -> Json:
    def plan_if_current(transaction: Transaction) -> None:
        version = transaction.state.versions.get(id)
        cause = f"the entity is at version {version}" if version else "there is no such entity"
        if if_match is not None and not _matches(if_match, version):
            raise PreconditionFailed(cause, "If-Match")
        if if_none_match is not None and _matches(if_none_match, version):
            raise PreconditionFailed(cause, "If-None-Match")
        plan(transaction)
        transaction.answer |= {"is_new": not version, "version": transaction.state.versions.get(id)}

    answer = await call.change(plan_if_current)
    if answer["version"] is not None:
        response.headers["ETag"] = f'"{answer["version"]}"'
    response.status_code = 201 if answer["is_new"] else 200
    return answer


@router.get("/entities/{id}", response_model=EntityDocument)
async def get_entity(call: GmCall, id: Id, response: Response) -> Json:
    """The `ETag` is its version: the number of the last event that changed it."""
    spec = find_entity(call.state, id)
    response.headers["ETag"] = f'"{call.state.versions[id]}"'
    return entity_to_json(spec)


@router.put("/entities/{id}", response_model=responses.Changed, responses=routing.CREATED)
async def put_entity(
    call: GmCall,
    id: Id,
    entity: requests.EntityPut,
    response: Response,
    if_match: IfMatch = None,
    if_none_match: IfNoneMatch = None,
) -> Json:
    """Add an entity, or replace it whole."""
    spec = entity_from_json(fields_for(id, entity.given()))
    return await _change_entity(
        call, response, id, lambda each: entities.put_entity(each, spec), if_match, if_none_match
    )


@router.patch(
    "/entities/{id}",
    response_model=responses.Changed,
    openapi_extra=routing.upload(routing.reference(requests.EntityMerge), MERGE_PATCH),
)
async def change_entity(
    call: GmCall,
    id: Id,
    patch: requests.EntityMerge,
    request: Request,
    response: Response,
    if_match: IfMatch = None,
) -> Json:
    """Replace the keys given, or merge a merge patch. A null resets a key only in the latter.

    Moving or locking it ends its lease, as does taking it from its holder.
    """
    fields, change = fields_for(id, patch.given()), entities.merge_entity
    if not is_merge_patch(request):
        validate(requests.EntityPatch, fields)
        change = entities.update_entity
    return await _change_entity(call, response, id, lambda each: change(each, id, fields), if_match)


@router.delete("/entities/{id}", response_model=responses.Changed)
async def delete_entity(call: GmCall, id: Id, response: Response, if_match: IfMatch = None) -> Json:
    return await _change_entity(
        call, response, id, lambda each: entities.delete_entity(each, id), if_match
    )


@router.post("/send", response_model=responses.Sent)
async def send_entities(call: GmCall, travel: requests.Travel) -> Json:
    """Put entities on free ground around a spot, on its side of the walls, as one step."""
    spot = None if travel.at is None else (travel.at[0], travel.at[1])
    return await call.change(lambda each: send_party(each, travel.entities, travel.scene, spot))


@router.get("/view", response_model=responses.View)
async def view_as_player(
    call: GmCall, viewer: Annotated[Id, Query()], scene: SceneChoice = None
) -> Response:
    """What that player sees now, by the same projection as their socket."""
    await call.wait_to_download()
    world, (_, id) = call.world, call.onlooker(scene, viewer)
    roles = {each.role for each in world.connections.all() if each.viewer == viewer}
    if viewer in world.viewers:
        roles.add(world.viewers[viewer].role)
    seen = world.scene(id).seen_by(viewer, roles == {"spectator"}, world.tick)
    return await json_stream(
        dump_object({"scene": id}, entities=dump_list(seen, EntityView.to_json))
    )
