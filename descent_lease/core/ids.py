"""A running room knows a UUID by its key: the 16 bytes that carry it on the wire."""

from collections.abc import Container
from typing import Final
from uuid import UUID

KEY_BYTES: Final = 16
NO_KEY: Final = bytes(KEY_BYTES)
# The id of the scene that every room has.
MAIN_SCENE: Final = "main"


def unused_scene_id(wanted: str, taken: Container[str]) -> str:
    """`tomb` if that is free, or else `tomb-2`, and so on."""
    id, number = wanted, 2
    while id in taken:
        id, number = f"{wanted[:60]}-{number}", number + 1
    return id


def _swap_halves(raw: bytes) -> bytes:
    return raw[7::-1] + raw[:7:-1]


def key_of(uuid: UUID | str) -> bytes:
    return _swap_halves(bytes.fromhex(str(uuid).replace("-", "")))


def uuid_of(key: bytes) -> UUID:
    return UUID(bytes=_swap_halves(key))
