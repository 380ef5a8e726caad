"""Plans that add, change and remove entities."""

from descent_lease.core import limits
from descent_lease.core.changes.transaction import Transaction, find_entity
from descent_lease.core.codes import CAUSE_ENTITY_MOVED
from descent_lease.core.data import Json, merge_patch
from descent_lease.core.errors import Invalid, PreconditionFailed, TooLarge
from descent_lease.core.state.entity import (
    DATA_KEYS,
    EntitySpec,
    entity_from_json,
    entity_to_json,
    with_fields,
)
from descent_lease.core.state.events import EntityAdded, EntityChanged, EntityRemoved, Moved


def require_version(transaction: Transaction, id: str, version: int | None) -> None:
    """Raise unless the entity is at that version. Version 0 means that it must not exist.

    The caller read the version before this step, so the step's own earlier changes do not count.
    """
    current = transaction.world.state.versions.get(id, 0)
    if version is not None and version != current:
        cause = f"the entity is now at version {current}" if current else "there is no such entity"
        raise PreconditionFailed(cause, "if_version")


def put_entity(transaction: Transaction, spec: EntitySpec) -> None:
    room = transaction.state
    if spec.scene not in room.scenes:
        raise Invalid(f"no scene {spec.scene}", "scene")
    before = room.entity(spec.id)
    if before is None:
        if room.count_entities() >= limits.MAX_ENTITIES:
            raise TooLarge(f"a room holds at most {limits.MAX_ENTITIES} entities")
        transaction.add(EntityAdded(spec.id, spec))
        return
    changed = [key for key, old, new in zip(spec._fields, before, spec, strict=True) if old != new]
    if not changed:
        return
    if set(changed) <= {"x", "y"}:
        transaction.add(Moved(spec.id, before.x, before.y, spec.x, spec.y, spec.scene))
    else:
        old_fields = entity_to_json(before)
        transaction.add(EntityChanged(spec.id, spec, changed, {k: old_fields[k] for k in changed}))


def update_entity(transaction: Transaction, id: str, fields: Json) -> None:
    """Replace the keys that are given."""
    before = find_entity(transaction.state, id)
    _update(transaction, before, with_fields(before, fields), fields)


def merge_entity(transaction: Transaction, id: str, fields: Json) -> None:
    """Apply a JSON merge patch. A key that it removes goes back to its default."""
    before = find_entity(transaction.state, id)
    after = entity_from_json(merge_patch(entity_to_json(before), fields))
    for key in DATA_KEYS:
        if key in fields and len((getattr(after, key) or "").encode()) > limits.MAX_DATA_BYTES:
            raise Invalid(f"would be more than {limits.MAX_DATA_BYTES} bytes of JSON", key)
    _update(transaction, before, after, fields)


def _update(transaction: Transaction, before: EntitySpec, after: EntitySpec, given: Json) -> None:
    if after != before:
        put_entity(transaction, after)
    elif "x" in given or "y" in given:
        # Moving it to its anchor stores nothing, but the GM still wants it there.
        transaction.ended_leases[before.id] = CAUSE_ENTITY_MOVED


def delete_entity(transaction: Transaction, id: str) -> None:
    spec = find_entity(transaction.state, id)
    transaction.add(EntityRemoved(id, spec.name, spec))
