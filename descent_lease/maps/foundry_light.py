"""What is lit in a Foundry scene, and how far its tokens see."""

from descent_lease.maps.foundry_schema import FoundryScene, FoundryToken, LightSource
from descent_lease.maps.source import to_range

_USUAL_GRID_DISTANCE = 5
# A room's lights shine all round. A lamp on a wall loses nothing by that, but a beam narrower
# than this many degrees would show far more than it did.
_NARROWEST_BEAM = 180


def reach(scene: FoundryScene, distance: float, token: FoundryToken | None = None) -> int:
    """Turn the scene's units, such as feet, into raw ones. A token's ranges start at its edge."""
    if distance <= 0:
        return 0
    per_cell = scene.grid_distance or 0
    squares = distance / (per_cell if per_cell > 0 else _USUAL_GRID_DISTANCE)
    return to_range(squares + (max(token.width, token.height) / 2 if token else 0))


def is_dark(scene: FoundryScene) -> bool:
    """The darkness level only tints a scene and switches lights. Global light is what shows it."""
    has_daylight = scene.global_light and _is_at(scene, scene.light_starts_at, scene.light_fails_at)
    return scene.token_vision and not has_daylight


def _is_at(scene: FoundryScene, least: float | None, most: float | None) -> bool:
    return (least or 0) <= (scene.darkness or 0) <= (1 if most is None else most)


def _is_on(scene: FoundryScene, source: LightSource) -> bool:
    return _is_at(scene, source.least_darkness, source.most_darkness)


def light_radius(scene: FoundryScene, source: LightSource, token: FoundryToken | None) -> int:
    is_beam = 0 < (source.angle or 0) < _NARROWEST_BEAM
    gives_light = _is_on(scene, source) and not source.is_darkness and not is_beam
    return reach(scene, source.radius, token) if gives_light else 0


def darkness_radius(scene: FoundryScene, source: LightSource, token: FoundryToken | None) -> int:
    gives_darkness = _is_on(scene, source) and source.is_darkness
    return reach(scene, source.radius, token) if gives_darkness else 0


def darkvision(scene: FoundryScene, token: FoundryToken) -> int:
    """Foundry's vision range is for the dark. A detection mode can override it."""
    distance = max(token.sight_range or 0, token.bright_range or 0)
    if mode := token.modes.get("basicSight"):
        distance = (distance if mode.range is None else mode.range) if mode.enabled else 0
    return reach(scene, distance, token)


def sight(scene: FoundryScene, token: FoundryToken) -> int | None:
    """A token sees lit ground at any distance, unless a detection mode limits that."""
    if token.sees is False:
        return 0
    mode = token.modes.get("lightPerception")
    if mode is None or (mode.enabled and mode.range is None):
        return None
    in_light = reach(scene, mode.range or 0, token) if mode.enabled else 0
    return max(in_light, darkvision(scene, token))
