"""A bench room in which Ana's map is worked out and checked as server/mapping/ does it."""

import json

from descent_lease.core.changes import doors
from descent_lease.core.changes.scenes import creation
from descent_lease.core.codes import RELEASE, REQUEST
from descent_lease.core.explored.explorer import Explorer
from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.events import BulkEvent
from descent_lease.core.state.room import RoomState, room_of
from descent_lease.core.state.scene import Scene
from descent_lease.core.state.wall import Walls, wall_to_json
from tests.core.random_rooms import make_ids
from tests.support.bench_room import BenchRoom

GM, ANA = make_ids(1, 2)
HERO, SQUIRE, TORCH = make_ids(2, 3)


def hero(x, y, **fields):
    return EntitySpec(HERO, x, y, owners=(ANA,), **fields)


def room_with(walls, *specs, side=8192, **settings):
    entities = {spec.id: spec for spec in specs}
    return room_of(Scene(side, side, walls=Walls(walls), entities=entities, **settings))


class MappedRoom(BenchRoom):
    def __init__(self, contents):
        super().__init__(contents)
        self.explorer = Explorer(ANA, RoomState({}))
        list(self.explorer.follow([creation(contents)], self.world.state.copy()))

    def end_write(self, stored=True):
        write, checked = self.write, self.world.map_seq_of(ANA)
        super().end_write(stored)
        for step in write.steps if stored else ():
            is_bulk = any(isinstance(event, BulkEvent) for event in step.events)
            list(self.explorer.follow(step.events, write.checkpoint.copy() if is_bulk else None))
        if self.world.map_seq_of(ANA) != checked:
            self._check_map()

    def join(self, link):
        super().join(link)
        self._check_map()

    def _check_map(self):
        for scene, viewer in self.world.maps_on_show():
            scene.map_is(viewer, self.map_bytes())

    def settle(self):
        while self.write is not None:
            self.end_write()

    def do(self, plan, *arguments, actor=GM):
        self.change(plan, actor, *arguments)
        self.settle()
        return self.outcomes[-1]

    def walk(self, link, entity, *trail):
        self.command(link, REQUEST, entity)
        for point in trail:
            self.publish(link, [(entity, *point)])
        self.command(link, RELEASE, entity)
        self.settle()

    def work_door(self, id, state):
        outcome = self.do(doors.work_door, None, id, {"door": state}, actor=ANA)
        if isinstance(outcome, doors.DoorLocked):
            self.explorer.found_locked(outcome.scene, outcome.door)
            self.fetch()
        return outcome

    def known(self):
        list(self.explorer.look_around(MAIN_SCENE))
        return self.explorer.known_map(MAIN_SCENE)

    def map_bytes(self):
        known = self.known()
        grounds = [each and each.to_json() for each in (known.explored, known.in_sight, known.lit)]
        return json.dumps([list(map(wall_to_json, known.walls)), grounds]).encode()

    def fetch(self):
        shown = self.map_bytes()
        self.world.scene(MAIN_SCENE).map_is(ANA, shown)
        return shown

    def store_and_load(self):
        fields = json.loads(json.dumps(self.explorer.to_json()))
        self.explorer = Explorer.from_json(ANA, self.explorer.state.copy(), fields)
