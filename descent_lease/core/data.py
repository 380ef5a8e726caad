"""JSON values."""

import json
from typing import Any

Json = dict[str, Any]

_compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode


def data_to_text(data: object) -> str | None:
    return None if data is None else _compact(data)


def merge_patch(target: Any, patch: Any) -> Any:
    """Apply a JSON merge patch (RFC 7396). Neither argument is changed."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def differing(current: Json, wanted: Json) -> Json:
    """The items of `wanted` that `current` does not already have."""
    return {key: value for key, value in wanted.items() if current[key] != value}
