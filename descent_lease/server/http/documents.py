"""The room document and the room file, made as fast as they are read."""

import base64
from collections.abc import AsyncIterator

from descent_lease.core.ids import MAIN_SCENE
from descent_lease.core.state.entity import entity_to_json
from descent_lease.core.state.room import room_settings
from descent_lease.core.state.scene import Scene, scene_settings
from descent_lease.core.state.wall import wall_to_json
from descent_lease.server.http.access import Call
from descent_lease.server.http.streaming import Pieces, dump_list, dump_object


def dump_room(call: Call, with_pictures: bool) -> Pieces:
    """The room as it is now, however long the answer takes to send."""

    def picture_of(scene: Scene) -> dict[str, Pieces]:
        if not with_pictures or scene.picture is None:
            return {}
        return {
            "picture": _dump_base64(call.node.store.picture_chunks(call.room_id, scene.picture))
        }

    def dump_scene(scene: Scene) -> Pieces:
        # These walls are not cached, as all of a campaign's would take too much memory.
        walls = dump_list(scene.walls.snapshot(), wall_to_json, at_a_time=256)
        return dump_object(scene_settings(scene), walls=walls, **picture_of(scene))

    room = call.state
    others = {id: dump_scene(scene) for id, scene in room.scenes.items() if id != MAIN_SCENE}
    return dump_object(
        room_settings(room),
        walls=call.host.walls_json.get(MAIN_SCENE, room.main.walls.snapshot()),
        entities=dump_list(list(room.entities()), entity_to_json),
        scenes=dump_object({}, **others),
        **picture_of(room.main),
    )


async def _dump_base64(chunks: AsyncIterator[bytes]) -> Pieces:
    yield b'"'
    rest = b""
    async for chunk in chunks:
        # Base64 pieces join up only if each holds a multiple of three bytes.
        rest += chunk
        whole = len(rest) // 3 * 3
        yield base64.b64encode(rest[:whole])
        rest = rest[whole:]
    yield base64.b64encode(rest) + b'"'
