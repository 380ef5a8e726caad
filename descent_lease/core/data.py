"""JSON values."""

import json
from typing import Any

Json = dict[str, Any]


def data_to_text(data: object) -> str | None:
    if data is None:
        return None
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
