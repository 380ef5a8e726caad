"""Foundry's darkness and lights, and what it keeps from players."""

import pytest

from descent_lease.core import limits
from descent_lease.core.errors import TooLarge
from tests.maps.samples import converted, foundry, token
from tests.maps.test_foundry import only_entity


def light(**changes):
    return {"x": 1500, "y": 500} | changes


def daylight(level, **darkness):
    lit = {"enabled": True, "darkness": darkness}
    return {"environment": {"darknessLevel": level, "globalLight": lit}}


@pytest.mark.parametrize(
    ("changes", "dark"),
    [
        ({}, True),
        ({"globalLight": False, "darkness": 0}, True),
        ({"globalLight": True, "darkness": 1, "globalLightThreshold": None}, False),
        ({"globalLight": True, "darkness": 0.5, "globalLightThreshold": 0.5}, False),
        ({"globalLight": True, "darkness": 0.9, "globalLightThreshold": 0.5}, True),
        (daylight(1, min=0, max=1), False),
        (daylight(0.8, max=0.75), True),
        (daylight(0, min=0.2), True),
        ({"environment": {"globalLight": {"enabled": False}}, "globalLight": True}, True),
        ({"tokenVision": False}, False),
    ],
)
def test_a_scene_is_dark_without_global_light(changes, dark):
    result = converted(foundry(**changes))
    assert result.room.main.dark == dark
    assert any(line.startswith("The scene is dark") for line in result.imported) == dark


@pytest.mark.parametrize(
    "fields",
    [
        {"config": {"bright": 10, "dim": 20}},
        {"config": {"bright": 20, "dim": 0, "angle": 180}, "dim": 99},
        {"config": {"dim": 20, "darkness": {"min": 0.5, "max": 0.5}}},
        {"dim": 20, "bright": "", "angle": 0, "darknessThreshold": 0.5, "config": None},
    ],
)
def test_a_fixed_light(fields):
    scene = converted(foundry(darkness=0.5, lights=[light(**fields)])).room.main
    assert scene.lights == [{"x": 10240, "y": 2048, "radius": 4096}]


@pytest.mark.parametrize(
    "fields",
    [
        {"config": {"dim": 20}, "hidden": True},
        {"config": {"dim": 20, "negative": True}},
        {"config": {"dim": 20, "luminosity": -0.5}},
        {"dim": -20, "bright": 5},
        {"config": {"dim": 20, "angle": 60}},
        {"config": {"dim": 20, "darkness": {"min": 0.7}}},
        {"config": {"dim": 20, "darkness": {"max": 0.3}}},
        {"dim": 20, "darknessThreshold": 0.7},
        {"dim": 20, "darkness": {"min": 0.7}},
    ],
)
def test_a_light_that_shows_nothing_or_too_much_is_left_out(fields):
    result = converted(foundry(darkness=0.5, lights=[light(**fields)]))
    assert result.room.main.lights == []
    assert result.left_out[0].startswith("1 light: hidden")


@pytest.mark.parametrize(
    ("fields", "radius"),
    [
        ({"light": {"dim": 40, "bright": 20}}, 8704),
        ({"dimLight": 0, "brightLight": 20, "width": 2}, 5120),
        ({"light": {"dim": 0}, "dimLight": 40}, 0),
        ({"light": {"dim": 40, "negative": True}}, 0),
        ({"dimLight": -40}, 0),
        ({"dimLight": 40, "lightAngle": 53}, 0),
    ],
)
def test_a_token_s_light_starts_at_its_edge(fields, radius):
    assert only_entity(tokens=[token(**fields)]).light == radius


@pytest.mark.parametrize(
    ("fields", "hidden"),
    [
        ({"delta": {"effects": [{"statuses": ["invisible"], "disabled": False}]}}, True),
        ({"delta": {"effects": [{"statuses": ["invisible"], "disabled": True}]}}, False),
        ({"delta": {"effects": [{"name": "Greater Invisibility "}]}}, True),
        ({"delta": {"effects": [{"name": "See Invisibility", "statuses": ["prone"]}]}}, False),
        ({"delta": {"items": [{"type": "condition", "name": "Undetected"}]}}, True),
        ({"delta": {"items": [{"type": "spell", "name": "Invisibility"}]}}, False),
        ({"delta": {"effects": None, "items": None}}, False),
        ({"actorData": {"effects": [{"flags": {"core": {"statusId": "invisible"}}}]}}, True),
        ({"effects": ["icons/svg/invisible.svg"]}, True),
        ({"overlayEffect": "icons/svg/invisible.svg"}, True),
        ({"effects": ["icons/svg/skull.svg"], "alpha": 0.5}, False),
        ({"alpha": 0}, True),
    ],
)
def test_an_invisible_token_is_hidden(fields, hidden):
    result = converted(foundry(tokens=[token(**fields)]))
    assert [entity.hidden for entity in result.room.entities()] == [hidden]
    assert ("Hid 1 invisible token." in result.imported) == hidden


@pytest.mark.parametrize(
    ("shown", "disposition", "alias"),
    [
        *[(mode, 1, "") for mode in (None, 0, 10, 20, 40, 60)],
        *[(mode, -1, None) for mode in (30, 50, "50")],
        (50, -2, ""),
    ],
)
def test_a_name_that_foundry_withheld_is_withheld(shown, disposition, alias):
    result = converted(foundry(tokens=[token(displayName=shown, disposition=disposition)]))
    assert [(each.name, each.alias) for each in result.room.entities()] == [("Ghoul", alias)]
    assert any("Withheld the name of 1" in line for line in result.imported) == (alias == "")


def test_tokens_in_a_source_of_darkness_are_hidden():
    gloom = {"dim": 10, "negative": True}
    tokens = [
        token(name="In it", x=1500, y=500),
        token(name="Clear", x=1900, y=500),
        token(name="Caster", x=600, y=1000, light=gloom),
    ]
    lights = [light(config=gloom), light(x=1900, config=gloom, hidden=True)]
    result = converted(foundry(globalLight=True, tokens=tokens, lights=lights))
    assert [each.name for each in result.room.entities() if each.hidden] == ["In it", "Caster"]
    assert "Hid 2 tokens that stood in a source of darkness." in result.imported


def test_too_many_lights_are_refused():
    with pytest.raises(TooLarge, match="4,097 lights"):
        converted(foundry(lights=[light()] * (limits.MAX_LIGHTS + 1)))
