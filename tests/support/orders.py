"""Random calls to the HTTP API, as the plans that its routes submit."""

import json
from collections.abc import Callable
from typing import NamedTuple

from descent_lease.core.changes import doors, rulings, scenes, travel, walls
from descent_lease.core.state.entity import entity_from_json, entity_to_json
from descent_lease.core.state.wall import wall_to_json
from descent_lease.server.http.changes import Batch
from tests.support import dice as dungeon

GM = dungeon.GMS[0]


class Order(NamedTuple):
    kind: str
    plan: Callable
    actor: str = GM
    entities: tuple = ()  # It is aimed at these.
    # Given the room before and after its step, this says whether the step did as it was told.
    is_done: Callable = lambda before, after: True
    paths: dict | None = None  # An approval by id was made after seeing these.
    stop_at: tuple | None = None


def order(kind, plan, *arguments, **facts):
    return Order(kind, lambda transaction: plan(transaction, *arguments), **facts)


def batch(*changes, **conditions):
    def is_done(before, after):
        entities = {spec.id: entity_to_json(spec) for spec in before.entities()}
        settings = before.settings
        for change in changes:
            match change:
                case {"op": "put_entity", "id": id, "entity": fields}:
                    entities[id] = fields | {"id": id}
                case {"op": "update_entity", "id": id}:
                    entities[id] |= change.get("set") or change["merge"]
                case {"op": "delete_entity", "id": id}:
                    del entities[id]
                case {"op": "update_room", "set": fields}:
                    settings = settings._replace(**fields)
        expected = set(map(entity_from_json, entities.values()))
        return (expected, settings) == (set(after.entities()), after.settings)

    plan = Batch.model_validate({"changes": list(changes), **conditions}).plan
    named = tuple(change.get("id") for change in changes)
    return Order("batch", plan, entities=named, is_done=is_done)


def update(entity, **fields):
    return {"op": "update_entity", "id": entity, "set": fields}


def update_room(**fields):
    return {"op": "update_room", "set": fields}


def _target(dice, world):
    """Most orders are aimed at an entity that someone holds."""
    held = [lease.entity.spec.id for lease in world.leases.all()]
    return dice.choice(held if held and dice.random() < 0.6 else dungeon.ENTITIES)


def change(dice, world):
    room, id = world.state, _target(dice, world)
    scene, fields = dice.choice(list(room.scenes)), dungeon.entity_fields(dice, room.scenes)
    wall = dice.randrange(len(dungeon.WALLS))
    match dice.randrange(20):
        case 0 | 1 | 2:
            key, odds = dice.choice((("review", 0.6), ("paused", 0.25), ("shared_sight", 0.3)))
            return update_room(**{"paused": False, key: dice.random() < odds})
        case 3 | 4:
            return update_room(turn=dice.choice((None, None, dice.sample(dungeon.ENTITIES, 4))))
        case 5 | 6 | 7:
            missing = [each for each in dungeon.ENTITIES if room.entity(each) is None]
            return {"op": "put_entity", "id": dice.choice([id, *missing * 3]), "entity": fields}
        case 8:
            return {"op": "delete_entity", "id": id}
        case 9:
            spec = room.entity(id)
            x, y = (spec.x, spec.y) if spec and dice.random() < 0.3 else dungeon.point(dice)
            return update(id, x=x, y=y)
        case 10 | 11:
            door = {"door": dice.choice(("open", "closed", "locked"))}
            door |= dice.choice(({}, {}, {"secret": wall % 2 == 0}))
            return {"op": "update_wall", "id": wall, "scene": scene, "set": door}
        case 12:
            if room.scenes[scene].walls.index_of(dungeon.WALL_IDS[wall]) is not None:
                return {"op": "delete_wall", "id": dungeon.WALL_IDS[wall], "scene": scene}
            added = wall_to_json(dungeon.WALLS[wall]._replace(id=dungeon.WALL_IDS[wall]))
            return {"op": "add_wall", "scene": scene, "wall": added}
        case 13:
            setting = dice.choice(({"fog": True}, {"fog": False}, {"width": 3000}))
            return {"op": "update_scene", "id": scene, "set": setting}
        case _:
            key = dice.choice(list(fields))
            how = "set" if fields[key] is None else dice.choice(("set", "merge"))
            return {"op": "update_entity", "id": id, how: {key: fields[key]}}


def _count_of(room, id):
    spec = room.entity(id)
    return json.loads(spec.data) if spec and spec.data else 0


def count(dice, world):
    """Read a counter now, and add one to it later on condition that nobody else has."""
    room, id = world.state, dice.choice(dungeon.ENTITIES[:2])
    increment = update(id, data=_count_of(room, id) + 1)
    if dice.random() < 0.3:
        counted = batch(increment, if_seq=room.seq)
    else:
        counted = batch(increment | {"if_version": room.versions.get(id, 0)})
    return counted._replace(
        kind="count",
        is_done=lambda before, after: _count_of(after, id) == _count_of(before, id) + 1,
    )


def ruling(dice, lease):
    """A ruling on a move as `/leases` shows it now, which may have changed when it arrives."""
    entity, message = lease.entity.spec.id, dice.choice(("", "Roll for it"))
    id, end = dice.choice(((lease.drop.id, (None, None)),) * 2 + ((None, lease.path[-1]),))
    if dice.random() < 0.2:
        return order("refuse", rulings.refuse, entity, id, end, message, entities=(entity,))
    halfway = tuple((a + b) // 2 for a, b in zip(*lease.path[-2:], strict=True))
    stop_at = dice.choice((None, None, None, halfway, dice.choice(lease.trail())))
    paths = {each.entity.spec.id: list(each.path) for each in lease.drop.leases}
    facts = {"entities": (entity,), "paths": id and paths, "stop_at": stop_at}
    return order("approve", rulings.approve, entity, id, end, stop_at, message, **facts)


def random_order(dice, world):
    waiting = [lease for lease in world.leases.all() if lease.in_review]
    if waiting and dice.random() < 0.6:
        return ruling(dice, dice.choice(waiting))
    target, scene = _target(dice, world), dice.choice(dungeon.SCENES)
    match dice.randrange(30):
        case 0 | 1:
            return order("override", rulings.override, target, "", entities=(target,))
        case 2 | 3:
            id = dungeon.WALL_IDS[dice.choice((1, 2, 5))]
            door = id, {"door": dice.choice(("open", "closed"))}
            return order("door", doors.work_door, None, *door, actor=dice.choice(dungeon.PLAYERS))
        case 4 | 5 | 6:
            party = [target, *dice.sample(dungeon.ENTITIES, dice.randint(0, 2))]
            to = dice.choice(("main", scene))
            return order(
                *("send", travel.send_party, party, to, None),
                is_done=lambda _, after: all(after.entity(id).scene == to for id in party),
            )
        case 7:
            whole_scene = (
                order("put scene", scenes.put_scene, scene, dungeon.scene(dice)),
                order("delete scene", scenes.delete_scene, scene),
                order("replace walls", walls.replace_walls, scene, dungeon.walls(dice)),
                order("replace room", scenes.replace_room, dungeon.room(dice), (), True),
            )
            return dice.choice(whole_scene)
        case 8 | 9 | 10 | 11 | 12:
            return count(dice, world)
        case _:
            return batch(*(change(dice, world) for _ in range(dice.choice((1, 1, 2, 4)))))
