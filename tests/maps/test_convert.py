import json
import os
import pickle
import re
import subprocess
import sys

import pytest

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.document.room import read_room
from descent_lease.maps.convert import convert
from tests.maps.samples import PNG, converted, encoded, foundry, line, room, uvtt
from tests.maps.test_floors import LEVELS


def run_convert(*arguments, **variables):
    command = [sys.executable, "-m", "descent_lease", "convert", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_a_room_file_comes_back_unwelded_with_its_picture():
    result = converted(room(picture=encoded(PNG)))
    assert result.room == read_room(json.dumps(room()).encode())
    assert result.pictures == {"main": PNG}


@pytest.mark.parametrize("stray", ["gridType", "resolution", "portals"])
def test_a_stray_key_does_not_turn_a_room_file_into_another_format(stray):
    with pytest.raises(Invalid, match=f"{stray}: unknown key"):
        converted(room(**{stray: 100}))


@pytest.mark.parametrize(
    "more", [{"entities": []}, {"picture": encoded(PNG)}, {"picture": encoded(PNG), "grid": "none"}]
)
def test_a_room_file_may_have_no_walls(more):
    assert converted({"width": 8192, "height": 4096} | more).room.main.width == 8192


def test_maps_are_welded():
    result = converted(uvtt(line_of_sight=[line((3, 5), (4, 5)), line((4.02, 5), (5, 5))]))
    assert result.room.main.walls[0][2:4] == result.room.main.walls[1][:2]
    assert "Closed 1 hairline gap between walls." in result.imported


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"7", "not a Universal VTT map, a Foundry scene or a room file"),
        (b'{"name": "Sword"}', "not a Universal VTT map"),
        (json.dumps([foundry()]).encode(), "export one scene"),
        (json.dumps({"scenes": [foundry()]}).encode(), "export one scene"),
        (json.dumps(uvtt()).encode()[:-30], "not valid JSON: Unterminated string"),
        (PNG, "a picture, not a map file"),
        (b"PK\x03\x04\xff", "unpack it"),
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "a PDF, not a map file; save the map in it"),
        (b"GIF89a\x01\0\x01\0\x80", "not a map file; choose a Universal VTT map"),
        (b'{"header": {}, "world": {"width": 35}}', "Dungeondraft's own .* Universal VTT"),
        (b'{"width": 800, "height": 600}', "a size, but no walls, entities or picture"),
        (b'{"width": 800, "height": 600, "walls": []}', "a size, but no walls"),
        (b"MANIFEST-000004\n", "LevelDB .* Export Data"),
        (b"\x56\xf9\xb8\xf8\x1c\0\x01\x01\x1aleveldb.BytewiseComparator", "LevelDB"),
        (b"\x9a\x11\x07\xc3\x40\0\x01" + bytes(12) + b"\x01\x18!scenes!a", "LevelDB"),
        (b"\xff" * 99 + (0xDB4775248B80FB57).to_bytes(8, "little"), "LevelDB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_with_the_cause(content, message):
    with pytest.raises(Invalid, match=message):
        convert(content)


def test_a_file_past_the_limit_is_refused():
    with pytest.raises(TooLarge, match="256 MiB"):
        convert(bytes(limits.MAX_FILE_BYTES + 1))


def test_the_result_can_come_from_another_process():
    result = converted(uvtt())
    assert pickle.loads(pickle.dumps(result)) == result


def test_the_command_prints_the_document_alone_and_reports_on_stderr(tmp_path):
    file = tmp_path / "no-extension"
    file.write_text(json.dumps(LEVELS))
    done = run_convert(file, "--level", "Loft")
    assert done.returncode == 0
    assert read_room(done.stdout.encode()) == converted(LEVELS, "Loft").room
    assert "Imported:\n  A Foundry scene of 20 by 10 squares." in done.stderr
    assert "Left out:" in done.stderr
    assert run_convert(file, DESCENT_LEASE_LEVEL="Loft").stdout == done.stdout


def test_the_command_prints_every_floor(tmp_path):
    (tmp_path / "floors.json").write_text(json.dumps(LEVELS))
    done = run_convert(tmp_path / "floors.json", "--all")
    assert read_room(done.stdout.encode()) == converted(LEVELS, every=True).room


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("floors.json", "level: the scene has 2 floors.* --level NAME or --all"),
        ("absent", "cannot read"),
        ("scenes", ".* LevelDB .* Export Data"),
    ],
)
def test_the_command_fails_with_one_line_and_no_document(tmp_path, name, message):
    (tmp_path / "floors.json").write_text(json.dumps(LEVELS))
    (tmp_path / "scenes").mkdir()
    (tmp_path / "scenes/CURRENT").write_text("MANIFEST-000004\n")
    done = run_convert(tmp_path / name)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.match(f"error: {message}", done.stderr) and done.stderr.count("\n") == 1
