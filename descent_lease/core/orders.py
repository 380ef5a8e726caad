"""The GM's powers. Each checks the room when its turn comes, and says what to store."""

import math
from dataclasses import replace

from descent_lease.core import limits
from descent_lease.core.codes import FORCED
from descent_lease.core.data import Json
from descent_lease.core.errors import Conflict, NotFound, TooLarge
from descent_lease.core.model import IN_REVIEW, Entity, Lease
from descent_lease.core.state.entity import EntitySpec, entity_from_json, entity_to_json
from descent_lease.core.state.events import Event
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Wall, wall_from_json, wall_to_json
from descent_lease.core.world import World
from descent_lease.core.writes import Draft, move_detail


def scene_event(kind: str, actor: str, scene: Scene) -> Event:
    counts = {"walls": len(scene.walls), "entities": len(scene.entities)}
    return Event(kind, actor, {"name": scene.name, **counts})


def replace_scene(world: World, actor: str, scene: Scene, kept: tuple[str, ...]) -> Draft:
    """`kept` names the fields of the scene that stay as they are."""
    scene = replace(scene, **{name: getattr(world.scene, name) for name in kept})
    return Draft(scene_event("replaced", actor, scene), scene)


def check_out(world: World, actor: str, seq: int, scene: Scene) -> Draft:
    return Draft(Event("checked_out", actor, {"to_seq": seq}), scene)


def change_settings(world: World, actor: str, settings: Json) -> Draft | None:
    changes = {key: value for key, value in settings.items() if getattr(world.scene, key) != value}
    return Draft(Event("settings_changed", actor, {"changes": changes})) if changes else None


def change_picture(world: World, actor: str, picture: str | None) -> Draft | None:
    if picture == world.scene.picture:
        return None
    return Draft(Event("picture_changed", actor, {"picture": picture}))


# Entities


def find_entity(world: World, entity_id: str) -> Entity:
    entity = world.entity(entity_id)
    if entity is None:
        raise NotFound(f"no entity {entity_id}")
    return entity


def _moved(actor: str, spec: EntitySpec, x: int, y: int, **more: int) -> Draft:
    detail = {"entity": spec.id, "from_x": spec.x, "from_y": spec.y, "x": x, "y": y}
    return Draft(Event("moved", actor, detail | more))


def put_entity(world: World, actor: str, spec: EntitySpec) -> Draft | None:
    before = world.scene.entities.get(spec.id)
    detail: Json = {"entity": spec.id, "state": entity_to_json(spec)}
    if before is None:
        if len(world.scene.entities) >= limits.MAX_ENTITIES:
            raise TooLarge(f"a room holds at most {limits.MAX_ENTITIES} entities")
        return Draft(Event("entity_added", actor, detail))
    changed = [key for key in spec._fields if getattr(spec, key) != getattr(before, key)]
    if not changed:
        return None
    if set(changed) <= {"x", "y"}:
        return _moved(actor, before, spec.x, spec.y)
    return Draft(Event("entity_changed", actor, detail | {"changed": changed}))


def change_entity(world: World, actor: str, entity_id: str, changes: Json) -> Draft | None:
    entity = find_entity(world, entity_id)
    draft = put_entity(world, actor, entity_from_json(entity_to_json(entity.spec) | changes))
    if draft is None and entity.lease is not None and changes.keys() & {"x", "y"}:
        # Moving it to its anchor stores nothing, but the GM still wants it there.
        world.leases.revoke(entity.lease, FORCED)
    return draft


def remove_entity(world: World, actor: str, entity_id: str) -> Draft:
    name = find_entity(world, entity_id).spec.name
    return Draft(Event("entity_removed", actor, {"entity": entity_id, "name": name}))


def undo_move(world: World, actor: str, move: Json) -> Draft:
    spec = world.scene.entities.get(move["entity"])
    if spec is None or (spec.x, spec.y) != (move["x"], move["y"]):
        raise Conflict(f"the entity is no longer where move {move['seq']} left it", "seq")
    return _moved(actor, spec, move["from_x"], move["from_y"], undoes=move["seq"])


# Walls


def replace_walls(world: World, actor: str, walls: tuple[Wall, ...]) -> Draft | None:
    if walls == world.scene.walls:
        return None
    scene = replace(world.scene.copy(), walls=walls)
    return Draft(Event("walls_replaced", actor, {"walls": len(walls)}), scene)


def find_wall(world: World, index: int) -> Wall:
    if not 0 <= index < len(world.scene.walls):
        raise NotFound(f"no wall {index}")
    return world.scene.walls[index]


def change_wall(world: World, actor: str, index: int, changes: Json) -> Draft | None:
    before = find_wall(world, index)
    after = wall_from_json(wall_to_json(before) | changes)
    if after == before:
        return None
    return Draft(Event("wall_changed", actor, {"index": index, "wall": wall_to_json(after)}))


# Leases


def _find_lease(world: World, entity_id: str) -> Lease:
    lease = find_entity(world, entity_id).lease
    if lease is None:
        raise NotFound(f"nobody holds {entity_id}")
    return lease


def end_lease(world: World, actor: str, entity_id: str) -> None:
    world.leases.revoke(_find_lease(world, entity_id), FORCED)


def _find_move_under_review(world: World, entity_id: str, x: int | None, y: int | None) -> Lease:
    entity = find_entity(world, entity_id)
    lease = entity.lease
    if lease is None or lease.state != IN_REVIEW:
        raise Conflict("no move of that entity is under review")
    if (entity.x, entity.y) != (x, y):
        raise Conflict(f"the move under review now ends at {entity.x}, {entity.y}")
    return lease


def refuse_move(world: World, actor: str, entity_id: str, x: int | None, y: int | None) -> None:
    world.leases.revoke(_find_move_under_review(world, entity_id, x, y), FORCED)


def approve_move(world: World, actor: str, entity_id: str, x: int, y: int) -> Draft:
    lease = _find_move_under_review(world, entity_id, x, y)
    detail = move_detail(lease) | {"approved_by": actor}
    return Draft(Event("moved", lease.connection.viewer, detail), approved=lease)


# Viewers


def invite_viewer(world: World, actor: str, viewer: str, name: str, role: str) -> Draft:
    return Draft(Event("viewer_invited", actor, {"invited": viewer, "name": name, "role": role}))


def revoke_viewer(world: World, actor: str, viewer: str, now: float) -> Draft:
    # A host's clock may run ahead of ours, and an open socket shows by how much.
    issued = [
        connection.issued_at
        for connection in world.connections.all()
        if connection.viewer == viewer
    ]
    tokens_before = max([now, world.revoked.get(viewer, now), *filter(math.isfinite, issued)])
    detail = {"revoked": viewer, "tokens_before": tokens_before}
    return Draft(Event("viewer_revoked", actor, detail))
