"""Routes for scenes."""

from fastapi import Response

from descent_lease.core import limits
from descent_lease.core.changes import scenes
from descent_lease.core.changes.transaction import Transaction, find_scene
from descent_lease.core.data import Json
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.events import GroundChanged
from descent_lease.core.state.scene import Scene, scene_settings
from descent_lease.core.views.projection import project_scene
from descent_lease.document.room import SceneDocument, SceneId
from descent_lease.server.http import requests, responses, routing, uploads
from descent_lease.server.http.access import GmCall, SceneChoice, ViewAs, ViewerCall
from descent_lease.server.http.answers import json_stream
from descent_lease.server.http.bodies import spooled
from descent_lease.server.http.pictures import describe_tiles
from descent_lease.server.http.streaming import dump_object, dump_with_members

router = routing.router("scenes")


@router.get("/scene", response_model=responses.SceneView)
async def view_scene(
    call: ViewerCall, scene: SceneChoice = None, viewer: ViewAs = None
) -> Response:
    """Any viewer. A scene as the caller may know it, without its entities."""
    player, id = call.onlooker(scene, viewer)
    shown = project_scene(call.state, id, gm=player is None)
    if player is None:
        walls = call.host.walls_json.get(id, call.state.scenes[id].walls.snapshot())
        everything = dict.fromkeys(("explored", "in_sight", "lit"))
        shown["tiles"] = await describe_tiles(call, shown["picture"], shown["picture"])
        return await json_stream(dump_object(shown | everything, walls=walls))
    known = await call.node.maps.get(call.host, player, id)
    if not call.is_gm:
        call.node.maps.shown(call.host, player, id, known)
    shown["picture"] = known.picture_tag()
    shown["tiles"] = await describe_tiles(call, known.picture, str(known.picture_count))
    return await json_stream(dump_with_members(shown, known.members))


@router.post("/explored", response_model=responses.Changed)
async def change_explored(
    call: GmCall, change: requests.Exploring, scene: SceneChoice = None
) -> Json:
    """Reveal ground, or cover it again. Revealing ground reveals no creature."""
    event = GroundChanged(scene or MAIN_SCENE, change.action, change.area, change.viewers)
    return await call.change(lambda transaction: scenes.change_ground(transaction, event))


def _summary(id: str, scene: Scene) -> Json:
    characters = [spec.id for spec in scene.entities.values() if spec.owners]
    counts = {"walls": len(scene.walls), "entities": len(scene.entities), "characters": characters}
    return {"id": id, "picture": scene.picture} | scene_settings(scene) | counts


@router.get("/scenes", response_model=responses.Scenes)
async def list_scenes(call: GmCall) -> Json:
    return {"scenes": [_summary(id, scene) for id, scene in call.state.scenes.items()]}


@router.get("/scenes/{id}", response_model=SceneDocument)
async def get_scene(call: GmCall, id: SceneId) -> Response:
    await call.wait_to_download()
    scene = find_scene(call.state, id, None)
    walls = call.host.walls_json.get(id, scene.walls.snapshot())
    return await json_stream(dump_object(scene_settings(scene), walls=walls))


@router.put(
    "/scenes/{id}",
    response_model=responses.Changed,
    responses=routing.CREATED,
    openapi_extra=routing.upload(routing.reference(SceneDocument)),
)
async def put_scene(call: GmCall, id: SceneId, response: Response) -> Json:
    """Add a scene, or replace its settings and walls. Its entities and picture stay."""
    await call.wait_to_upload()
    async with spooled(call.request, limits.MAX_DOCUMENT_BYTES) as (path, size):
        scene = await uploads.read_scene(call.node.reader, path, size, id)

    def plan(transaction: Transaction) -> None:
        transaction.answer["is_new"] = id not in transaction.state.scenes
        scenes.put_scene(transaction, id, scene)

    answer = await call.change(plan)
    response.status_code = 201 if answer["is_new"] else 200
    return answer


@router.patch("/scenes/{id}", response_model=responses.Changed)
async def change_scene(call: GmCall, id: SceneId, patch: requests.ScenePatch) -> Json:
    fields = patch.given()
    return await call.change(lambda transaction: scenes.update_scene(transaction, id, fields))


@router.delete("/scenes/{id}", response_model=responses.Changed)
async def delete_scene(call: GmCall, id: SceneId) -> Json:
    """Remove a scene with its entities, unless it is `main` or one of them has an owner."""
    return await call.change(lambda transaction: scenes.delete_scene(transaction, id))
