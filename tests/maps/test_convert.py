import json
import os
import pickle
import subprocess
import sys

import pytest

from descent_lease.core import limits
from descent_lease.core.errors import Invalid, TooLarge
from descent_lease.document.room import read_scene
from descent_lease.maps.convert import convert
from tests.maps.samples import PNG, converted, encoded, foundry, line, room, uvtt
from tests.maps.test_floors import LEVELS


def run_convert(*arguments, **variables):
    command = [sys.executable, "-m", "descent_lease", "convert", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def test_a_room_file_comes_back_unwelded_with_its_picture():
    result = converted(room(picture=encoded(PNG)))
    assert result.scene == read_scene(json.dumps(room()).encode())
    assert result.picture == PNG


@pytest.mark.parametrize("stray", ["grid", "resolution", "scenes"])
def test_a_stray_key_does_not_turn_a_room_file_into_another_format(stray):
    with pytest.raises(Invalid, match=f"{stray}: unknown key"):
        converted(room(**{stray: 100}))


def test_maps_are_welded():
    result = converted(uvtt(line_of_sight=[line((3, 5), (4, 5)), line((4.02, 5), (5, 5))]))
    assert result.scene.walls[0][2:4] == result.scene.walls[1][:2]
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
    assert read_scene(done.stdout.encode()) == converted(LEVELS, "Loft").scene
    assert "Imported:\n  A Foundry scene of 20 by 10 squares." in done.stderr
    assert "Left out:" in done.stderr
    assert run_convert(file, DESCENT_LEASE_LEVEL="Loft").stdout == done.stdout


@pytest.mark.parametrize(
    ("name", "message"), [("floors.json", "error: level: "), ("absent", "error: cannot read")]
)
def test_the_command_fails_with_one_line_and_no_document(tmp_path, name, message):
    (tmp_path / "floors.json").write_text(json.dumps(LEVELS))
    done = run_convert(tmp_path / name)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(message) and done.stderr.count("\n") == 1
