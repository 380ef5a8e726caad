"""An entity as stored, and its JSON form."""

import json
from typing import NamedTuple

from descent_lease.core.data import Json, data_to_text


class EntitySpec(NamedTuple):
    """An entity as stored, at its committed position. Ids are canonical UUID text."""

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
    data: str | None = None  # JSON text


def entity_to_json(spec: EntitySpec) -> Json:
    data = None if spec.data is None else json.loads(spec.data)
    return spec._asdict() | {"owners": list(spec.owners), "data": data}


def entity_from_json(fields: Json) -> EntitySpec:
    frozen: Json = {"owners": tuple(fields.get("owners", ()))}
    frozen["data"] = data_to_text(fields.get("data"))
    return EntitySpec(**fields | frozen)
