"""Messages built and read with flatc's code alone, as an outside client would."""

import importlib
import re
from types import SimpleNamespace
from uuid import UUID

import flatbuffers

from descent_lease.wire.generated import LeaseCommand, LeasePositionsUpdate
from descent_lease.wire.generated.Uuid import CreateUuid, Uuid

TABLES = {
    b"DVL1": "LeaseCommand",
    b"DVLP": "LeasePositionsUpdate",
    b"DVLR": "LeaseResponse",
    b"DVLX": "LeaseRevoked",
    b"DVS1": "WorldSnapshot",
    b"DVD1": "WorldDelta",
}
# Where the fields of a newer client start: far past any that the schemas have.
UNKNOWN_SLOT = 64


def put_uuid(builder, value):
    return CreateUuid(builder, *divmod(UUID(str(value)).int, 2**64))


def _finish(builder, steps, order, identifier, extra_fields):
    builder.StartObject(UNKNOWN_SLOT + extra_fields)
    for index in order or range(len(steps)):
        steps[index]()
    for slot in range(UNKNOWN_SLOT, UNKNOWN_SLOT + extra_fields):
        builder.PrependUint64Slot(slot, 2**63 + slot, 0)
    builder.Finish(builder.EndObject(), identifier)
    return bytes(builder.Output())


def build_command(
    verb,
    entity,
    correlation=None,
    force=False,
    *,
    version=1,
    order=None,
    extra=0,
    defaults=False,
    together=(),
):
    b = flatbuffers.Builder(0)
    b.ForceDefaults(defaults)
    if together:
        LeaseCommand.StartTogetherVector(b, len(together))
        for other in reversed(together):
            put_uuid(b, other)
        together = b.EndVector()
    steps = [
        lambda: LeaseCommand.AddProtocolVersion(b, version),
        lambda: entity and LeaseCommand.AddEntity(b, put_uuid(b, entity)),
        lambda: LeaseCommand.AddVerb(b, verb),
        lambda: correlation and LeaseCommand.AddCorrelation(b, put_uuid(b, correlation)),
        lambda: (
            LeaseCommand.AddForce(b, force),
            together and LeaseCommand.AddTogether(b, together),
        ),
    ]
    return _finish(b, steps, order, b"DVL1", extra)


def build_positions(entities, xs, ys, tick=0, *, version=1, order=None, extra=0):
    b = flatbuffers.Builder(0)
    vectors = []
    for values, size, put in (
        (entities, 16, lambda value: put_uuid(b, value)),
        (xs, 4, b.PrependInt32),
        (ys, 4, b.PrependInt32),
    ):
        b.StartVector(size, len(values), min(size, 8))
        for value in reversed(values):
            put(value)
        vectors.append(b.EndVector())
    steps = [
        lambda: LeasePositionsUpdate.AddProtocolVersion(b, version),
        lambda: LeasePositionsUpdate.AddTick(b, tick),
        lambda: LeasePositionsUpdate.AddEntities(b, vectors[0]),
        lambda: LeasePositionsUpdate.AddRawX(b, vectors[1]),
        lambda: LeasePositionsUpdate.AddRawY(b, vectors[2]),
    ]
    return _finish(b, steps, order, b"DVLP", extra)


def _plain(value):
    if isinstance(value, Uuid):
        return str(UUID(int=value.Hi() << 64 | value.Lo()))
    if isinstance(value, bytes):
        return value.decode()
    if not hasattr(value, "_tab"):
        return value
    fields = {}
    for name in vars(type(value)):
        if re.search(r"^(_|Init|GetRoot|SizeOf)|(Length|IsNone|AsNumpy|Identifier)$", name):
            continue
        read, length = getattr(value, name), getattr(value, name + "Length", None)
        key = re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
        fields[key] = [_plain(read(n)) for n in range(length())] if length else _plain(read())
    return SimpleNamespace(**fields)


def read_message(data):
    """Every field by its schema name, with UUIDs as text, plus `kind`, the table's name."""
    name = TABLES[data[4:8]]
    table = getattr(importlib.import_module(f"descent_lease.wire.generated.{name}"), name)
    message = _plain(table.GetRootAs(data))
    message.kind = name
    return message
