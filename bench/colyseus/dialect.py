"""As much of Colyseus's wire as the peer uses, so that the same generator can drive it.

The SDK would decode every patch for hundreds of connections during the run, and that delay
would be counted against the server.
"""

import json
import struct
from collections.abc import Iterator
from typing import Any

from descent_lease.load.dialect import Answer, News, Place
from descent_lease.load.link import Link, masked

JOIN_ROOM, ROOM_DATA, ROOM_STATE, ROOM_STATE_PATCH, REQUEST, RESPONSE = 10, 13, 14, 15, 21, 22
SWITCH_STRUCTURE, ADD, DELETE = 255, 128, 64
ROOT, ENTITIES = 0, 1  # structure numbers; every other is an entity
X, Y, TEXT_FIELDS = 0, 1, (2, 4)  # as in src/state.ts; the rest are int32
GRANTED, FINALISED = 0, 1

# A prefix byte says how wide a number is. MessagePack is big-endian, and the schema's little.
_WIDTHS = {0xCC: "B", 0xCD: "H", 0xCE: "I"}
_INT32 = struct.Struct("<i")

# A map slot with its key and structure, or None if emptied; and each structure's new x and y.
Patch = tuple[list[tuple[int, tuple[bytes, int] | None]], list[tuple[int, int | None, int | None]]]


def _number(message: bytes, at: int, order: str = "<") -> tuple[int, int]:
    if message[at] < 0x80:
        return message[at], at + 1
    layout = order + _WIDTHS[message[at]]
    return struct.unpack_from(layout, message, at + 1)[0], at + 1 + struct.calcsize(layout)


def _text(message: bytes, at: int) -> tuple[bytes, int]:
    start, size = (at + 2, message[at + 1]) if message[at] == 0xD9 else (at + 1, message[at] & 31)
    return message[start : start + size], start + size


def _pack(value: bytes | int, order: str = ">") -> bytes:
    if isinstance(value, bytes):
        return bytes([0xA0 | len(value)] if len(value) < 32 else [0xD9, len(value)]) + value
    if value < 0x80:
        return bytes([value])
    prefix = 0xCD if value < 2**16 else 0xCE
    return bytes([prefix]) + struct.pack(order + _WIDTHS[prefix], value)


def _array(*values: bytes | int) -> bytes:
    return bytes([0x90 | len(values)]) + b"".join(map(_pack, values))


def _read_patch(message: bytes) -> Patch:
    slots: list[tuple[int, tuple[bytes, int] | None]] = []
    places: dict[int, list[Any]] = {}
    at, structure = 1, ROOT
    while at < len(message):
        operation, at = message[at], at + 1
        if operation == SWITCH_STRUCTURE:
            structure, at = _number(message, at)
        elif structure == ROOT:
            entities, at = _number(message, at)
            assert entities == ENTITIES
        elif structure == ENTITIES:
            slot, at = _number(message, at)
            if operation == DELETE:
                slots.append((slot, None))
            else:
                assert operation & ADD
                key, at = _text(message, at)
                entity, at = _number(message, at)
                slots.append((slot, (key, entity)))
        elif (field := operation & 63) in TEXT_FIELDS:
            _, at = _text(message, at)
        else:
            if field in (X, Y):
                place = places.setdefault(structure, [None, None])
                place[field] = _INT32.unpack_from(message, at)[0]
            at += 4
    return slots, [(entity, x, y) for entity, (x, y) in places.items()]


class ColyseusDialect:
    has_rules = True
    has_metrics = False

    def key(self, entity: str) -> bytes:
        return entity.encode()

    async def join(self, link: Link, room: str, token: str) -> None:
        path, kind = f"/matchmake/joinById/{room}", "Content-Type: application/json"
        seat = json.loads(await link.request("POST", path, token, kind, body="{}"))
        await link.upgrade(f"/{seat['processId']}/{room}?sessionId={seat['sessionId']}", token)
        link.write(masked(bytes([JOIN_ROOM])))
        await link.received(2)

    def command(self, verb: int, key: bytes, correlation: int) -> bytes:
        return bytes([REQUEST]) + _pack(correlation, "<") + _pack(b"lease") + _array(key, verb)

    def position(self, key: bytes, x: int, y: int) -> bytes:
        return bytes([ROOM_DATA]) + _pack(b"move") + _array(key, x, y)

    def answer(self, message: bytes) -> Answer | None:
        if message[0] != RESPONSE:
            return None
        correlation, at = _number(message, 1)
        assert message[at : at + 2] == b"\x00\x94", message  # OK, and an array of four
        status, at = _number(message, at + 2, ">")
        expires_at_tick, at = _number(message, at, ">")
        x, at = _number(message, at, ">")
        y, at = _number(message, at, ">")
        return Answer(correlation, status == GRANTED, status == FINALISED, expires_at_tick, x, y)

    def replay(self, messages: list[bytes], decoded: dict[bytes, Any]) -> Iterator[News]:
        in_slot: dict[int, int] = {}
        known: dict[int, Place] = {}
        for message in messages:
            places, gone = [], []
            if message[0] in (ROOM_STATE, ROOM_STATE_PATCH):
                if message not in decoded:
                    decoded[message] = _read_patch(message)
                slots, moves = decoded[message]
                for slot, added in slots:
                    if added:
                        key, in_slot[slot] = added
                        known.setdefault(in_slot[slot], (key, 0, 0))
                    elif slot in in_slot:
                        gone.append(known.pop(in_slot.pop(slot))[0])
                for entity, x, y in moves:
                    key, old_x, old_y = known[entity]
                    known[entity] = key, old_x if x is None else x, old_y if y is None else y
                    places.append(known[entity])
            yield places, gone
