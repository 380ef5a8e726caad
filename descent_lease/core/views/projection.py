"""What a viewer is told of a thing that they can see.

Every byte that describes an entity, a wall or a scene to a viewer, on the socket or over HTTP, is
made from what these functions return. Whether an entity is seen at all is decided in sight.py.
To withhold a field, blank it here. Changes are found by comparing projections, so editing that
field then sends nothing to those who may not know it.
"""

from typing import Final, final

from descent_lease.core.connections import Connection
from descent_lease.core.data import Json
from descent_lease.core.leases.rules import is_open_to
from descent_lease.core.state.entity import EntitySpec, entity_to_json
from descent_lease.core.state.room import RoomState, Settings
from descent_lease.core.state.scene import scene_settings
from descent_lease.core.state.wall import Wall
from descent_lease.core.views.entity import Entity

# A viewer's relation to an entity is a sum of these, and 0 for a player with no tie to it.
# Viewers with the same relation are told the same things.
GM: Final = 1
OWNER: Final = 2
SPECTATOR: Final = 4
OBSERVER: Final = 8  # They see from it, but do not own it.
REVEALED: Final = 16  # They are in its `visible_to`.
HOLDER: Final = 32


@final
class EntityView:
    def __init__(self, spec: EntitySpec, x: int, y: int) -> None:
        self.spec = spec  # Its own x and y are not sent, as they may be out of the viewer's sight.
        self.x = x
        self.y = y
        self.holder: Connection | None = None
        self.expires_at = 0
        self.in_review = False
        self.out_of_turn = False
        self.observed = False

    def says_the_same_as(self, other: "EntityView") -> bool:
        """The shown position and the deadline do not count, as they change without an upsert."""
        ours, theirs = self.holder, other.holder
        if ours is not theirs:
            if ours is None or theirs is None:
                return False
            if ours.key != theirs.key or ours.name != theirs.name:
                return False
        if self.in_review != other.in_review or self.out_of_turn != other.out_of_turn:
            return False
        return self.observed == other.observed and (
            self.spec is other.spec or self.spec == other.spec
        )

    def to_json(self) -> Json:
        holder = None if self.holder is None else self.holder.viewer
        shown = {"x": self.x, "y": self.y, "holder": holder, "out_of_turn": self.out_of_turn}
        return entity_to_json(self.spec) | shown | {"observed": self.observed}


def project_entity(entity: Entity, relation: int, settings: Settings, tick: int) -> EntityView:
    spec, hold = entity.spec, entity.hold
    view = EntityView(_known_fields(spec, relation), entity.x, entity.y)
    view.observed = relation & OBSERVER != 0
    if hold is not None:
        view.expires_at = hold.expiry_for_others(tick)
        # Whoever drags a disguised entity would give away whose it is.
        if spec.alias is None or relation & (GM | OWNER | HOLDER):
            view.holder = hold.holder
            view.in_review = hold.shown_in_review
    # A player learns of the turn only through the entities that they could otherwise move.
    turn = settings.turn
    if turn is not None and not relation & (GM | SPECTATOR):
        may_move = is_open_to(spec, relation & OWNER != 0, relation & REVEALED != 0)
        view.out_of_turn = may_move and not spec.locked and spec.id not in turn
    return view


def _known_fields(spec: EntitySpec, relation: int) -> EntitySpec:
    """A field that is withheld has its default, so it cannot be told from one that is unset."""
    if relation & GM:
        return spec
    if relation & OWNER:
        return spec if spec.gm_data is None else spec._replace(gm_data=None)
    if spec.alias is not None:
        spec = spec._replace(name=spec.alias, alias=None, owners=(), sight=None)
    has_data = spec.gm_data is not None or spec.owner_data is not None
    if has_data or spec.observers or spec.visible_to or spec.darkvision:
        return spec._replace(
            gm_data=None, owner_data=None, observers=(), visible_to=(), darkvision=0
        )
    return spec


def project_wall(wall: Wall, gm: bool) -> Wall:
    """To a player, a secret door is a plain wall until it opens, and only a door has an id.

    A locked door looks closed. core/explored/ keeps these as each player last saw them.
    """
    if gm:
        return wall
    if wall.door is None or (wall.secret and wall.door != "open"):
        return wall._replace(door=None, secret=False, id=None)
    return wall._replace(door="open" if wall.door == "open" else "closed", secret=False)


def project_scene(room: RoomState, id: str, gm: bool) -> Json:
    """A scene without its walls and entities, together with the room's settings."""
    scene, settings = room.scenes[id], room.settings
    shown = scene_settings(scene) | {"scene": id, "picture": scene.picture}
    shown |= settings._asdict()
    if gm:
        return shown | {"scene_name": scene.name}
    del shown["turn"], shown["lights"]
    return shown
