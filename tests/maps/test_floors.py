import pytest

from descent_lease.core.errors import Invalid, TooLarge
from tests.maps.samples import converted, foundry, room, token, uvtt, wall


def row(number, **fields):
    """A wall that can be told by its y, in squares."""
    return wall(c=[600, 300 + 100 * number, 900, 300 + 100 * number], **fields)


def heights(bottom, top):
    return {"wall-height": {"bottom": bottom, "top": top}}


def contents(fields, level):
    scene = converted(fields, level).room.main
    return [wall.ay // 1024 for wall in scene.walls], [e.name for e in scene.entities.values()]


LEVELS = foundry(
    levels=[
        {"_id": "ground", "name": "Hall", "elevation": {"bottom": 0, "top": 20}},
        {"_id": "upper", "name": "Loft", "elevation": {"bottom": 20, "top": None}},
    ],
    walls=[row(1, levels=["ground"]), row(2, levels=["upper"]), row(3, levels=[])],
    tokens=[token(name="Rat"), token(name="Bat", level="upper")],
)
HEIGHTS = foundry(
    walls=[
        row(1, flags=heights(0, 10)),
        row(2, flags=heights("10", "Infinity")),
        row(3, flags=heights(None, "")),
        row(4, flags={"wallHeight": {"wallHeightBottom": None, "wallHeightTop": -1}}),
        row(5, flags=heights(13, 20)),
    ],
    tokens=[token(name=n, elevation=e) for n, e in [("Worm", -30), ("Rat", 0), ("Bat", 10)]],
)
NAMED = HEIGHTS | {"flags": {"levels": {"sceneLevels": [["10", "19", "Loft"], [0, 9, ""]]}}}


@pytest.mark.parametrize(
    ("fields", "level", "expected"),
    [
        (LEVELS, "Hall", ([1, 3], ["Rat"])),
        (LEVELS, "loft", ([2, 3], ["Bat"])),
        (LEVELS, "upper", ([2, 3], ["Bat"])),
        (LEVELS, "20", ([2, 3], ["Bat"])),
        (LEVELS | {"levels": None}, "upper", ([2, 3], ["Bat"])),
        (HEIGHTS, "-10", ([3, 4], ["Worm"])),
        (HEIGHTS, "0", ([1, 3], ["Rat"])),
        (HEIGHTS, "15", ([2, 3, 5], ["Bat"])),
        (NAMED, "Loft", ([2, 3, 5], ["Bat"])),
        (NAMED, "0", ([1, 3], ["Worm", "Rat"])),
    ],
)
def test_a_floor_is_chosen_by_name_id_or_elevation(fields, level, expected):
    assert contents(fields, level) == expected


@pytest.mark.parametrize(
    ("fields", "floors"),
    [
        (LEVELS, '"Hall" (id ground, elevation 0), "Loft" (id upper, elevation 20)'),
        (HEIGHTS, '"-2", "0" (elevation 0), "10" (elevation 10)'),
    ],
)
@pytest.mark.parametrize("level", [None, "Attic"])
def test_without_a_floor_that_exists_the_refusal_lists_them(fields, floors, level):
    with pytest.raises(Invalid) as refusal:
        converted(fields, level)
    assert refusal.value.field == "level"
    assert refusal.value.cause.endswith(floors)


def test_two_floors_of_one_name_need_an_id():
    twins = LEVELS | {"levels": [{"_id": id, "name": "Level"} for id in ("ground", "upper")]}
    with pytest.raises(Invalid, match="several floors match"):
        converted(twins, "Level")


def test_low_and_high_walls_on_one_floor_need_no_choice():
    fields = foundry(walls=[row(1, flags=heights(0, 3)), row(2, flags=heights(0, 10)), row(3)])
    assert contents(fields, None) == ([1, 2, 3], ["Ghoul"])
    assert any("heights of 2 walls" in line for line in converted(fields).left_out)


@pytest.mark.parametrize("level", [None, "", "Hall"])
def test_a_scene_with_one_level_needs_no_choice(level):
    fields = foundry(levels=LEVELS["levels"][:1], walls=[row(1, levels=["ground"])])
    assert contents(fields, level) == ([1], ["Ghoul"])


def test_the_report_counts_what_the_other_floors_hold():
    assert converted(LEVELS, "Hall").left_out[0].startswith("1 wall and 1 token on other floors")


@pytest.mark.parametrize("fields", [uvtt(), room(), foundry()])
def test_a_level_is_never_silently_ignored(fields):
    with pytest.raises(Invalid, match="only one floor"):
        converted(fields, "Loft")


def test_every_floor_becomes_a_scene():
    result = converted(LEVELS, every=True)
    found = {
        id: (scene.name, len(scene.walls), [(e.name, e.scene) for e in scene.entities.values()])
        for id, scene in result.room.scenes.items()
    }
    assert found == {
        "main": ("Barrow, Hall", 2, [("Rat", "main")]),
        "loft": ("Barrow, Loft", 2, [("Bat", "loft")]),
    }
    assert '"Barrow, Loft": 2 walls.' in result.imported
    assert not any("other floors" in line for line in result.left_out)


@pytest.mark.parametrize("fields", [uvtt(), room(), foundry()])
def test_every_floor_of_a_map_with_one_is_that_map(fields):
    assert converted(fields, every=True) == converted(fields)


@pytest.mark.parametrize(
    ("fields", "upstairs"),
    [
        (LEVELS, {"levels": ["upper"]}),
        (LEVELS, {"elevation": 25}),
        (NAMED, {"flags": {"levels": {"rangeBottom": 10}}}),
    ],
)
def test_a_light_shines_only_on_its_floor(fields, upstairs):
    lights = [{"config": {"dim": 5}}, {"config": {"dim": 10}} | upstairs]
    scenes = converted(fields | {"lights": lights}, every=True).room.scenes.values()
    radii = {scene.name: [light["radius"] for light in scene.lights] for scene in scenes}
    assert radii.pop("Barrow, Loft") == [2048]
    assert list(radii.values()) == [[1024]]


def test_more_floors_than_a_room_holds_are_refused():
    levels = [{"_id": str(number)} for number in range(257)]
    with pytest.raises(TooLarge, match="257 floors; the limit is 256"):
        converted(foundry(levels=levels), every=True)
