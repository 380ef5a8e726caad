import json

import pytest

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.core.state.room import room_to_json
from descent_lease.document.room import read_room
from descent_lease.maps.convert import convert
from tests.maps.samples import foundry, pack, wall
from tests.maps.test_floors import LEVELS

UPPER, LOWER = foundry(_id="u1", name="Upper"), foundry(_id="l1", name="Lower Café")
TOWER = LEVELS | {"_id": "t1", "name": "Tower"}


def names(content, level=None, every=False):
    return {id: scene.name for id, scene in convert(content, level, every).room.scenes.items()}


@pytest.mark.parametrize("level", [None, "Attic"])
def test_without_a_choice_the_scenes_are_offered(level):
    with pytest.raises(Invalid) as refusal:
        convert(pack(UPPER, LOWER), level)
    assert refusal.value.field == "level"
    assert refusal.value.cause.endswith('"Upper" (id u1), "Lower Café" (id l1)')


@pytest.mark.parametrize("level", ["l1", "Lower Café", " lower cafe\u0301"])
def test_a_scene_is_chosen_by_id_or_name(level):
    assert names(pack(UPPER, LOWER), level) == {"main": "Lower Café"}
    assert names(pack(LOWER), level) == {"main": "Lower Café"}


def test_all_scenes_come_with_their_floors_and_tokens_of_their_own():
    content = pack(UPPER, LOWER, TOWER, LOWER | {"_id": "l2"})
    assert list(names(content, every=True)) == [
        "main",
        "lower-cafe",
        "hall",
        "loft",
        "lower-cafe-2",
    ]
    room = convert(content, every=True).room
    assert len({entity.id for entity in room.entities()}) == 5
    assert read_room(json.dumps(room_to_json(room)).encode()) == room


def test_a_floor_of_a_pack_s_scene_is_chosen_after_a_slash():
    content = pack(UPPER, TOWER)
    with pytest.raises(Invalid, match=r'in "Tower".*SCENE/FLOOR.* 2 floors'):
        convert(content, "Tower")
    assert [entity.name for entity in convert(content, "Tower/Loft").room.entities()] == ["Bat"]
    assert names(content, "Tower", every=True) == {"main": "Tower, Hall", "loft": "Tower, Loft"}


def test_the_last_line_for_a_scene_counts():
    content = pack(
        UPPER,
        LOWER,
        {"$$indexCreated": {"fieldName": "name"}},
        foundry(_id="f1", name="#[CF_tempEntity]"),
        UPPER | {"name": "Edited\u2028"},
        {"$$deleted": True, "_id": "l1"},
    )
    assert names(content) == {"main": "Edited\u2028"}
    assert list(names(content + pack(LOWER), every=True)) == ["main", "lower-cafe"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pack_that_windows_saved_is_read(encoding):
    content = pack(UPPER, LOWER).decode().replace("\n", "\r\n\r\n").encode(encoding)
    assert names(content, "l1") == {"main": "Lower Café"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pack(UPPER, LOWER)[:-20], "line 2 of the pack: not valid JSON"),
        (pack(UPPER, [7]), "line 2 of the pack is not a JSON object"),
        (pack({"_id": "a", "name": "Sword"}, {"_id": "b"}), "holds no scenes"),
        (pack(UPPER, {"$$deleted": True, "_id": "u1"}), "holds no scenes"),
        (pack(UPPER, LOWER | {"walls": [wall(door=3)]}), r'walls\[0\].door: in "Lower Café"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pack_is_refused_with_the_place(content, message):
    with pytest.raises(Invalid, match=message):
        convert(content, every=True)


def test_a_pack_past_the_limits_is_refused():
    with pytest.raises(TooLarge, match="64,000 lines"):
        convert(b"{}\n" * (limits.MAX_PACK_LINES + 1))
    with pytest.raises(TooLarge, match="256 scenes"):
        convert(pack(*(foundry(_id=str(number)) for number in range(257))), every=True)
