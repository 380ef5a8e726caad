"""An entity as stored, and its JSON form."""

import json
from typing import Final, NamedTuple

from descent_lease.core.data import Json, data_to_text
from descent_lease.core.ids import MAIN_SCENE


class EntitySpec(NamedTuple):
    """An entity at its committed position. Ids are canonical UUID text."""

    id: str
    x: int
    y: int
    name: str = ""
    size: int = 1024
    sight: int | None = None
    owners: tuple[str, ...] = ()
    shared: bool = False
    hidden: bool = False
    locked: bool = False
    data: str | None = None
    scene: str = MAIN_SCENE
    observers: tuple[str, ...] = ()
    visible_to: tuple[str, ...] = ()
    light: int = 0
    darkvision: int = 0
    alias: str | None = None
    owner_data: str | None = None
    gm_data: str | None = None


# A spec is immutable, so it keeps the host's own values as JSON text and its lists as tuples.
DATA_KEYS: Final = ("data", "owner_data", "gm_data")
_LIST_KEYS: Final = ("owners", "observers", "visible_to")


def entity_to_json(spec: EntitySpec) -> Json:
    fields = spec._asdict()
    for key in _LIST_KEYS:
        fields[key] = list(fields[key])
    for key in DATA_KEYS:
        if fields[key] is not None:
            fields[key] = json.loads(fields[key])
    return fields


def entity_from_json(fields: Json) -> EntitySpec:
    return EntitySpec(**_frozen(fields))


def with_fields(spec: EntitySpec, fields: Json) -> EntitySpec:
    """A copy of the entity with some keys of its JSON form replaced."""
    return spec._replace(**_frozen(fields))


def _frozen(fields: Json) -> Json:
    frozen = dict(fields)
    for key in _LIST_KEYS:
        if key in fields:
            frozen[key] = tuple(fields[key])
    for key in DATA_KEYS:
        if key in fields:
            frozen[key] = data_to_text(fields[key])
    return frozen
