"""Fuzz the map readers and the welder. Any outcome but a valid room or a refusal is a fault.

    pip install atheris
    python -m bench.fuzz_maps TARGET CORPUS_FOLDER -max_total_time=180 -timeout=10

TARGET is `files` (any bytes), `edits` (sample maps with values changed) or `walls` (the welder).
"""

import contextlib
import json
import sys
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["descent_lease"]):
    from descent_lease.core.errors import Invalid, TooLarge
    from descent_lease.core.state.room import room_to_json
    from descent_lease.core.state.wall import Wall
    from descent_lease.document.room import read_room
    from descent_lease.maps.convert import convert

from tests.maps import samples
from tests.maps.oracle import checked_weld

HEIGHTS = [{"wall-height": {"bottom": bottom, "top": bottom + 10}} for bottom in (0, 10)]
WALL = samples.wall(sight=30, move=20, door=2, ds=1, dir=1, threshold={"sight": 10})
TOKEN = samples.token(width=2, height=1, elevation=0, sight={"enabled": True, "range": 30})
LIGHT = {"dim": 20, "bright": 5, "angle": 270, "negative": False, "darkness": {"min": 0, "max": 1}}
STALKER = samples.token(
    light=LIGHT | {"luminosity": -1},
    displayName=30,
    detectionModes=[{"id": "lightPerception", "enabled": True, "range": 30}],
    effects=["icons/svg/invisible.svg"],
    delta={"effects": [{"statuses": ["invisible"]}], "items": [{"type": "condition", "name": ""}]},
)
MAPS = [
    samples.foundry(_id="a", tokens=[STALKER], lights=[{"x": 1, "y": 2, "config": LIGHT}, LIGHT]),
    {"_id": "a", "$$deleted": True},
    samples.uvtt(),
    samples.room(picture=samples.encoded(samples.PNG)),
    samples.room(entities=[{"id": samples.GHOUL, "x": 1, "y": 1, "data": {"hp": [7]}}]),
    samples.foundry(walls=[WALL, samples.wall(c=[902, 400, 902, 700])], tokens=[TOKEN, TOKEN]),
    samples.foundry(grid=70, gridType=4, gridDistance=5, shiftX=3, walls=[samples.wall(sense=2)]),
    samples.foundry(grid={"type": 2, "size": 100}, flags={"core": {"legacyHex": False}}),
    samples.foundry(
        walls=[samples.wall(flags=flags) for flags in HEIGHTS],
        tokens=[TOKEN],
        flags={"levels": {"sceneLevels": [[0, 10, "Hall"], [10, 20, "Loft"]]}},
    ),
    samples.foundry(
        levels=[{"_id": "a", "name": "Hall", "elevation": {"bottom": 0, "top": 9}}, {"_id": "b"}],
        walls=[samples.wall(levels=["a"])],
        tokens=[samples.token(level="b")],
    ),
]
LEVELS = [None, None, None, "Hall", "b", "a/Hall", "10", "nan", "\x1b\ud800"]
VALUES = [None, True, False, 0, 1, 2, -1, 0.5, 40, 1e-320, 1e308, -1e308, 2**24, 10**400]
VALUES += ["", "1", "²", "Infinity", "nan", "\ud800", "\x1b[2J", "x" * 300, [], [[]], {}, [{}]]


def check_file(content: bytes, level: str | None, every: bool) -> None:
    try:
        result = convert(content, level, every)
    except (Invalid, TooLarge) as refusal:
        assert str(refusal).isprintable(), ascii(str(refusal))
        return
    assert all(line.isprintable() for line in result.imported + result.left_out)
    document = json.dumps(room_to_json(result.room), ensure_ascii=False).encode()
    assert read_room(document) == result.room


def slots(value: Any) -> list[tuple[Any, Any]]:
    """Every container and key at which a value could be changed."""
    if not isinstance(value, dict | list):
        return []
    keys = list(value) if isinstance(value, dict) else range(len(value))
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


def edited_map(source: Any) -> bytes:
    fields = json.loads(json.dumps(source.PickValueInList(MAPS)))
    for _ in range(source.ConsumeIntInRange(0, 6)):
        container, key = source.PickValueInList(slots(fields) or [({"": 0}, "")])
        match source.ConsumeIntInRange(0, 5):
            case 0:
                del container[key]
            case 1:
                container[key] = source.ConsumeRegularFloat()
            case 2:
                container[key] = source.ConsumeUnicode(8)
            case _:
                container[key] = json.loads(json.dumps(source.PickValueInList(VALUES)))
    return json.dumps(fields).encode()


def crowded_walls(data: bytes) -> list[Wall]:
    rows = [data[at : at + 5] for at in range(0, min(len(data), 100) - 4, 5)]
    walls = [Wall(*row[:4], door="closed" if row[4] % 4 == 0 else None) for row in rows]
    return [wall for wall in walls if wall[:2] != wall[2:4]]


def fuzz_files(data: bytes) -> None:
    check_file(data, None, every=True)
    with contextlib.suppress(Invalid):
        read_room(data)


def fuzz_edits(data: bytes) -> None:
    source = atheris.FuzzedDataProvider(data)
    level = source.PickValueInList(LEVELS)
    maps = [edited_map(source) for _ in range(source.PickValueInList([1, 1, 1, 2, 3]))]
    # Several maps, one on each line, make a pack.
    check_file(b"\n".join(maps), level, source.ConsumeBool())


def fuzz_walls(data: bytes) -> None:
    checked_weld(crowded_walls(data))


if __name__ == "__main__":
    target = {"files": fuzz_files, "edits": fuzz_edits, "walls": fuzz_walls}[sys.argv.pop(1)]
    corpus = Path(sys.argv[1])
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for number, sample in enumerate(MAPS):
            (corpus / f"sample-{number}").write_text(json.dumps(sample))
        (corpus / "pack").write_bytes(samples.pack(*MAPS))
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
