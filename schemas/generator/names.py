"""What the Python code calls things, where that is not what the schemas call them."""

TABLES = {
    "LeaseCommand": "CommandFields",
    "LeasePositionsUpdate": "Positions",
    "LeaseResponse": "Response",
    "LeaseRevoked": "Revoked",
    "WorldDelta": "Delta",
    "WorldSnapshot": "Snapshot",
}
FIELDS = {
    "id": "key",
    "raw_x": "x",
    "raw_y": "y",
    "stale_anchor_raw_x": "anchor_x",
    "stale_anchor_raw_y": "anchor_y",
    "transform_tick": "tick",
}

# The field of every message that the codec writes and checks by itself.
VERSION_FIELD = "protocol_version"
# The struct that Python holds as its bytes, a key.
KEY_STRUCT = "Uuid"
# The message that only clients send. It is read through flatc's accessors.
COMMAND_TABLE = "LeaseCommand"
# Parallel vectors that Python holds as one list, `rows`, with each one's attribute of Position.
COLUMNS = {"LeasePositionsUpdate": {"entities": "key", "raw_x": "x", "raw_y": "y"}}
# Extra writers of a table that leave out all but the listed fields.
SHORT_FORMS = {"WorldDelta": {"empty_delta": [VERSION_FIELD, "transform_tick", "paused"]}}
