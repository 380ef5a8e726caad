import pytest

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.core.state.wall import Wall
from tests.maps.samples import PNG, converted, encoded, line, uvtt
from tests.support.pictures import encoded_as

JPEG, WEBP = encoded_as(".jpg"), encoded_as(".webp")


def test_outlines_then_objects_then_portals_are_placed_from_the_origin():
    scene = converted(uvtt()).room.main
    assert (scene.width, scene.height) == (10240, 7680)
    assert tuple(scene.walls) == (
        Wall(1024, 1024, 4096, 1024),
        Wall(4096, 1024, 4096, 3584),
        Wall(6144, 5120, 7168, 5120),
        Wall(4096, 3584, 4096, 4608, door="closed"),
        Wall(1024, 1024, 1024, 2048, door="closed", sight="none"),
    )


def test_only_the_size_is_required():
    result = converted({"resolution": {"map_size": {"x": 3, "y": 2}}, "portals": None})
    assert (result.room.main.width, len(result.room.main.walls), result.pictures) == (3072, 0, {})


def test_halves_round_up_and_walls_beyond_a_crop_are_kept():
    half = 0.5 / 1024
    scene = converted(
        uvtt(line_of_sight=[line((2 - half, 1 + half), (-5, 1 + 5 * half))])
    ).room.main
    assert scene.walls[0] == Wall(0, 1, -7168, 3)


def test_the_report_says_what_came_and_what_did_not():
    result = converted(uvtt(objects_line_of_sight=[line((8, 6), (8, 6))]))
    assert "4 walls, including 2 doors, 1 see-through wall." in result.imported
    assert result.left_out == ["1 light with no position or no range.", "1 wall of no length."]


@pytest.mark.parametrize(
    ("image", "picture"),
    [
        (encoded(WEBP), WEBP),
        ("data:image/jpeg;base64," + encoded(JPEG), JPEG),
        (encoded(PNG)[:20] + "\r\n" + encoded(PNG)[20:], PNG),
        ("", None),
    ],
    ids=["plain", "data URL", "wrapped", "empty"],
)
def test_the_embedded_picture_is_decoded(image, picture):
    assert converted(uvtt(image=image)).pictures.get("main") == picture


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": encoded(PNG)[:-3]}, "image: the picture is not valid base64"),
        ({"image": "é"}, "image: the picture is not valid base64"),
        ({"image": encoded(b"<svg/>")}, "image: the picture is not a PNG"),
        ({"image": 7}, "image: must be base64"),
        ({"resolution": {}}, "resolution.map_size: Field required"),
        ({"resolution": {"map_size": {"x": 0, "y": 1}}}, "resolution.map_size.x: "),
        ({"resolution": {"map_size": {"x": 1e9, "y": 1}}}, "resolution.map_size: reaches beyond"),
        ({"line_of_sight": [line((0, 0), (1e300, 0))]}, "line_of_sight[0]: reaches beyond"),
        ({"line_of_sight": [[{"x": 1}]]}, "line_of_sight[0][0].y: Field required"),
        ({"line_of_sight": [[{"x": "NaN", "y": 1}]]}, "line_of_sight[0][0].x: "),
        ({"portals": [{"bounds": line((1, 1))}]}, "portals[0].bounds[1]: "),
    ],
)
def test_what_cannot_be_read_is_refused_by_field(changes, message):
    with pytest.raises(Invalid) as refusal:
        converted(uvtt(**changes))
    assert str(refusal.value).startswith(message)


def test_lights_come_and_the_scene_stays_lit():
    result = converted(uvtt())
    assert result.room.main.lights == [{"x": 2048, "y": 2048, "radius": 4608}]
    assert not result.room.main.dark
    assert "The scene is lit throughout. It has 1 light." in result.imported


@pytest.mark.parametrize("path", ["maps/hall.jpg", "C:\\maps\\hall", "https://host.test/a?b"])
def test_a_picture_that_is_kept_elsewhere_is_left_out(path):
    result = converted(uvtt(image=path))
    assert (len(result.room.main.walls), result.pictures) == (5, {})
    assert f'The picture, which is in "{path}": upload it to the scene.' in result.left_out


def test_too_many_walls_are_refused():
    with pytest.raises(TooLarge, match="100,003 walls"):
        converted(uvtt(line_of_sight=[line((0, 0)) * (limits.MAX_WALLS + 1)]))
