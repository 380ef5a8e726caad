"""Who and what a host application's own records are to the server."""

import json
import re
from collections.abc import Callable
from uuid import UUID, uuid5

from descent_lease.core.errors import Invalid, Unauthenticated
from descent_lease.core.limits import ROOM_ID_PATTERN

Id = UUID | str
WallName = Id | int  # This is a wall's id or its index.
# A function is called for each request or connection, so that tokens can be short-lived.
Token = str | Callable[[], str]

# Changing this would detach every host's records from their rooms.
_NAMESPACE = UUID("6f0b5d0e-3c57-4b7e-9d52-8a41c7e2f913")


def stable_id(*key: str | int) -> UUID:
    """Map a key of yours, such as `("user", 42)`, to a UUID that is the same everywhere.

    Parts are compared as text, so 42 and "42" agree, while ("a", "bc") and ("ab", "c") do not.
    """
    return uuid5(_NAMESPACE, json.dumps([str(part) for part in key], separators=(",", ":")))


def as_uuid(value: Id) -> UUID:
    if isinstance(value, UUID):
        return value
    try:
        return UUID(value)
    except ValueError:
        raise Invalid(f"{value!r} is not a UUID; stable_id() makes one from any key") from None


def check_scene_id(scene: str) -> str:
    if not re.fullmatch(ROOM_ID_PATTERN, scene):
        rule = "1 to 64 of a-z, 0-9, _ and -, starting with a letter or digit"
        raise Invalid(f"a scene id is {rule}", "scene")
    return scene


def token_text(token: Token) -> str:
    text = (token() if callable(token) else token).strip()
    # Checked here because an HTTP library's complaint about a header would quote it.
    if not re.fullmatch(r"[\w.=-]+", text, re.ASCII):
        raise Unauthenticated("bad token: not a JWT")
    return text


def server_url(url: str) -> str:
    """Check a server's address, which may have a path prefix, and drop its last slash."""
    if not re.fullmatch(r"https?://[^/?#\s]+(/[^?#\s]*)?", url):
        raise Invalid("must be like http://127.0.0.1:8750 or https://example.com/vtt", "url")
    return url.rstrip("/")
