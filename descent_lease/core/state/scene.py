"""A scene: one map or floor, with the walls and entities that are on it."""

from dataclasses import dataclass, field, replace
from typing import Final

from descent_lease.core.data import Json
from descent_lease.core.state.entity import EntitySpec
from descent_lease.core.state.wall import Walls


@dataclass(slots=True)
class Scene:
    width: int
    height: int
    name: str = ""  # Only GMs are told it.
    fog: bool = True
    grid: str = "square"
    grid_origin: list[int] = field(default_factory=lambda: [0, 0])
    map: str = "explored"
    dark: bool = False
    lights: list[Json] = field(default_factory=list)  # Each has `x`, `y` and `radius`.
    walls: Walls = field(default_factory=Walls)
    entities: dict[str, EntitySpec] = field(default_factory=dict)
    # This is the SHA-256 of the map picture. It is not part of the room document.
    picture: str | None = None

    @property
    def map_is_secret(self) -> bool:
        return self.fog and self.map == "explored"

    def copy(self) -> "Scene":
        return replace(self, walls=self.walls.copy(), entities=dict(self.entities))


_SETTINGS: Final = [
    key for key in Scene.__match_args__ if key not in ("walls", "entities", "picture")
]


def scene_settings(scene: Scene) -> Json:
    """The scene's keys in the room document, apart from its walls."""
    return {key: getattr(scene, key) for key in _SETTINGS}
