import math

import pytest

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.core.geometry.grid import Grid
from descent_lease.core.state.wall import Wall
from tests.maps.samples import converted, foundry, token, wall

PLAIN = Wall(1024, 1024, 4096, 1024)
OLD_GRID = {"grid": 100, "gridType": 1, "gridDistance": 5}


def only_entity(**changes):
    [entity] = converted(foundry(**changes)).room.main.entities.values()
    return entity


def test_a_scene_is_measured_from_its_picture():
    scene = converted(foundry()).room.main
    assert (scene.name, scene.width, scene.height, scene.fog) == ("Barrow", 20480, 10240, True)
    assert list(scene.walls) == [PLAIN]


@pytest.mark.parametrize(
    ("changes", "start"),
    [
        ({"padding": None}, (1024, 1024)),
        ({"padding": 0}, (6144, 4096)),
        ({"grid": {"type": 0, "size": 100}}, (1024, 1024)),
        ({"background": {"offsetX": 50, "offsetY": -25}, "shiftX": 99}, (1536, 768)),
        (OLD_GRID | {"shiftX": 50, "shiftY": -25}, (1536, 768)),
        ({"levels": [{"_id": "a"}], "shiftX": 50, "shiftY": -25}, (1536, 768)),
        ({"background": None, "shiftX": 50, "shiftY": -25}, (1536, 768)),
        # 1050 / 150 is 7, but 1050 * (1 / 150) is just over: the margin is 8 squares.
        ({"width": 4200, "grid": {"size": 150}}, (-4096, 683)),
    ],
)
def test_padding_and_each_version_s_offset_are_taken_off(changes, start):
    assert converted(foundry(**changes)).room.main.walls[0][:2] == start


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"sense": 0, "move": 1}, {"sight": "none"}),
        ({"sense": 1, "move": 0}, {"move": False}),
        ({"sense": 2}, {"sight": "limited"}),
        ({"sense": "2", "door": "1"}, {"sight": "limited", "door": "closed"}),
        ({"sight": 10, "move": 20}, {"sight": "limited"}),
        ({"sight": 20, "sense": 0}, {}),
        ({"sight": 0, "sense": 1}, {"sight": "none"}),
        ({"door": 1, "ds": 1}, {"door": "open"}),
        ({"door": 2, "ds": 2}, {"door": "locked", "secret": True}),
        ({"door": 0, "ds": 1}, {}),
        ({"dir": 1}, {"one_way": "left"}),
        ({"dir": 2}, {"one_way": "right"}),
        ({"dir": None, "flags": None, "threshold": None}, {}),
        ({"sight": 30, "threshold": {"sight": 10}}, {"clear_within": 2048}),
        ({"sight": 40, "threshold": {"sight": 2.5}}, {"clear_beyond": 512}),
        ({"sight": 30, "threshold": {"sight": 1e300}}, {"clear_within": 4 * 2**24}),
        ({"sight": 30, "threshold": {"sight": None, "light": 10}}, {}),
        ({"sight": 40, "threshold": {"sight": 0}}, {}),
        ({"sight": 20, "threshold": {"sight": 10}}, {}),
    ],
)
def test_every_kind_of_wall(fields, expected):
    walls = converted(foundry(walls=[wall(**fields)])).room.main.walls
    assert list(walls) == [PLAIN._replace(**expected)]


def test_a_token_is_placed_by_its_centre_and_keeps_its_flags():
    entity = only_entity(tokens=[token(width=2, height=3, hidden=True, locked=True)])
    assert (entity.name, entity.x, entity.y, entity.size) == ("Ghoul", 3072, 3584, 3072)
    assert (entity.hidden, entity.locked, entity.shared, entity.owners) == (True, True, False, ())


@pytest.mark.parametrize(
    ("fields", "scene", "sight", "darkvision"),
    [
        ({"vision": True, "dimSight": 60, "brightSight": 30}, OLD_GRID, None, 12800),
        ({"vision": True, "dimSight": 0, "brightSight": 30}, OLD_GRID, None, 6656),
        ({"vision": True, "dimSight": 0, "brightSight": ""}, OLD_GRID, None, 0),
        ({"vision": False, "dimSight": 60}, OLD_GRID, 0, 12800),
        ({"sight": {"range": 3}}, {"grid": {"size": 100, "distance": 1.5}}, None, 2560),
        ({"sight": {"enabled": True, "range": None}, "vision": False, "dimSight": 5}, {}, None, 0),
        ({"sight": {"enabled": False, "range": 60}}, {}, 0, 12800),
        ({"sight": {"range": 60}, "width": 2, "height": 3}, {}, None, 13824),
        ({"detectionModes": [{"id": "basicSight", "range": 30}]}, {}, None, 6656),
        ({"dimSight": 60, "detectionModes": {"basicSight": {"enabled": False}}}, {}, None, 0),
        ({"detectionModes": {"lightPerception": {"range": 30}}}, {}, 6656, 0),
        ({"detectionModes": {"lightPerception": {"range": None}}}, {}, None, 0),
        ({"dimSight": 5, "detectionModes": {"lightPerception": {"enabled": 0}}}, {}, 1536, 1536),
    ],
)
def test_a_token_s_sight(fields, scene, sight, darkvision):
    entity = only_entity(tokens=[token(**fields)], **scene)
    assert (entity.sight, entity.darkvision) == (sight, darkvision)


def test_a_token_keeps_its_id_when_the_scene_is_edited():
    edited = foundry(name="Renamed", tokens=[token(_id="new"), token(x=900)])
    assert list(converted(edited).room.main.entities)[1] == only_entity().id


def test_tokens_with_no_id_or_the_same_one_are_all_kept():
    scene = foundry(tokens=[token(), token(), token(_id=None), token(_id=None)])
    ids = list(converted(scene).room.main.entities)
    assert len(ids) == 4
    assert ids == list(converted(scene).room.main.entities)


def test_names_are_cut_to_what_a_room_holds():
    name = only_entity(tokens=[token(name="\ud83d" + "x" * 999)]).name
    assert name == "?" + "x" * (limits.MAX_NAME_LENGTH - 1)


def test_the_report_warns_of_what_a_gm_would_trip_over():
    result = converted(foundry(tokenVision=False, tokens=[token(x=0, vision=False)], tiles=[{}]))
    report = " ".join(result.imported + result.left_out)
    assert not result.room.main.fog
    for phrase in ("Fog is off", "Vision is off for 1 token", "off the map", "1 tile", "picture"):
        assert phrase in report


@pytest.mark.parametrize(
    ("changes", "origin", "cell", "box"),
    [
        # Rows of hexes are 86.6 apart. An even number of them pads a height of 1200...
        ({"grid": {"type": 2, "size": 100}, "height": 1200}, (500, 346.41), 100, (100, 115.47)),
        # ...and an odd number one of 1000, which sets the picture off by half a hex.
        ({"grid": {"type": 3, "size": 100}}, (550, 259.81), 100, (100, 115.47)),
        ({"grid": {"type": 4, "size": 100}}, (519.62, 300), 100, (115.47, 100)),
        ({"grid": {"type": 5, "size": 100}, "width": 1600}, (433.01, 350), 100, (115.47, 100)),
        ({"grid": {"type": 4, "size": 100}, "padding": 0}, (0, 0), 100, (115.47, 100)),
        ({"grid": 100, "gridType": 4}, (500, 300), 86.6025, (100, 86.6025)),
        (
            {"grid": {"type": 2, "size": 100}, "flags": {"core": {"legacyHex": True}}},
            (500, 300),
            86.6025,
            (86.6025, 100),
        ),
    ],
)
def test_hex_grids(changes, origin, cell, box):
    def raw(x, y):
        return pytest.approx([(x - origin[0]) / cell * 1024, (y - origin[1]) / cell * 1024], abs=1)

    scene = converted(foundry(**changes)).room.main
    [entity] = scene.entities.values()
    assert list(scene.walls[0][:2]) == raw(600, 400)
    assert [entity.x, entity.y] == raw(700 + box[0] / 2, 500 + box[1] / 2)


@pytest.mark.parametrize(
    ("changes", "kind", "origin"),
    [
        ({}, "square", [0, 0]),
        ({"background": {"offsetX": 25, "offsetY": -25}}, "square", [256, 768]),
        ({"grid": {"type": 0, "size": 100}, "shiftX": 25, "background": None}, "none", [0, 0]),
    ],
)
def test_the_grid_is_kept(changes, kind, origin):
    scene = converted(foundry(**changes)).room.main
    assert (scene.grid, scene.grid_origin) == (kind, origin)


@pytest.mark.parametrize("padding", [0, 0.1, 0.25, 0.3])
@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    ("number", "kind"), [(2, "hex-odd-r"), (3, "hex-even-r"), (4, "hex-odd-q"), (5, "hex-even-q")]
)
def test_tokens_sit_on_the_centres_of_hexes(number, kind, is_old, padding):
    size = 100 * math.sqrt(3) / 2 if is_old else 100

    def in_hex(line, place):
        """Foundry's top left for a token. Lines that are not shifted start half a hex outside."""
        is_shifted = (line % 2 == 1) == ("odd" in kind)
        corner = (place - (0 if is_shifted else 0.5)) * size, line * size * math.sqrt(3) / 2
        return token(**dict(zip("xy" if kind.endswith("r") else "yx", corner, strict=True)))

    fields = (
        {"grid": 100, "gridType": number} if is_old else {"grid": {"type": number, "size": 100}}
    )
    tokens = [in_hex(line, place) for line in (7, 8, 9, 14) for place in (8, 11)]
    shift = {"background": None, "shiftX": 13, "shiftY": -31}
    scene = converted(foundry(**fields, **shift, padding=padding, tokens=tokens)).room.main
    assert (scene.grid, len(scene.entities)) == (kind, 8)
    grid = Grid(scene.grid, scene.grid_origin)
    for entity in scene.entities.values():
        at = entity.x, entity.y
        assert math.dist(at, grid.centre(grid.cell_at(at))) < 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"width": None}, "width: Field required"),
        ({"width": 1e308, "padding": 1}, "width: "),
        ({"grid": None}, "grid.size: Field required"),
        ({"grid": 0}, "grid: "),
        ({"grid": {"type": 6, "size": 100}}, "grid.type: "),
        ({"walls": [wall(c=[1, 2, 3])]}, "walls[0].c[3]: "),
        ({"walls": [wall(c=[1, 2, 3, 1e12])]}, "walls[0].c: reaches beyond"),
        ({"walls": [wall(), wall(sight=25)]}, "walls[1].sight: "),
        ({"walls": [wall(door=3)]}, "walls[0].door: "),
        ({"walls": ["wall000000000001"]}, "walls: holds only ids"),
        ({"tokens": [token(hidden="perhaps")]}, "tokens[0].hidden: "),
        ({"tokens": [token(width=1e308, x=-1e308)]}, "tokens[0]: reaches beyond"),
    ],
)
def test_what_cannot_be_read_is_refused_by_field(changes, message):
    with pytest.raises(Invalid) as refusal:
        converted(foundry(**changes))
    assert str(refusal.value).startswith(message)


def test_too_many_tokens_are_refused():
    with pytest.raises(TooLarge, match="10,001 tokens"):
        converted(foundry(tokens=[token()] * (limits.MAX_ENTITIES + 1)))
