import json
import os
import socket
import subprocess
import sys
from urllib.parse import parse_qs

import jwt
import pytest

from descent_lease.client import Api
from tests.maps.samples import PNG, foundry, uvtt
from tests.maps.test_floors import LEVELS


@pytest.fixture
def run_import(shared_server, tmp_path):
    def run(content, *options, url=shared_server.url, name="map.dd2vtt", **variables):
        (tmp_path / name).write_text(json.dumps(content))
        command = [sys.executable, "-m", "descent_lease", "import", tmp_path / name]
        environment = os.environ | {"DESCENT_LEASE_SECRET": shared_server.secret} | variables
        command += ["--url", url, *options] if url else options
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture
def admin(shared_server):
    with Api(shared_server.url, shared_server.token("admin")) as api:
        yield api


def test_it_reports_and_prints_a_working_link(run_import, shared_server):
    first = run_import(uvtt(), "--room", "imported")
    assert "Imported:" in first.stdout and "Left out:" in first.stdout, first.stderr
    link = first.stdout.splitlines()[-1].removeprefix("GM link: ")
    page, _, fragment = link.partition("#")
    room = Api(page, parse_qs(fragment)["token"][0]).room("imported")
    assert (room.get()["width"], room.picture()) == (10240, PNG)

    room.update(name="Act 3", review=True, paused=True)
    again = run_import(
        uvtt(portals=[]), "--room", "imported", "--token", link, "--json", "--replace"
    )
    assert json.loads(again.stdout).keys() == {
        "room",
        "seq",
        "scenes",
        "imported",
        "left_out",
        "link",
    }
    assert not any(wall["door"] for wall in room.get()["walls"])
    assert [room.get()[key] for key in ("name", "review", "paused")] == ["Act 3", True, True]
    assert [viewer["role"] for viewer in room.viewers()] == ["gm"]


def test_importing_again_adds_scenes_and_destroys_nothing(run_import, admin):
    assert "Scene: main\n" in run_import(foundry(), "--room", "again").stdout
    before = admin.room("again").get()
    first, second = (run_import(uvtt(), "--room", "again", name="Old Café.uvtt") for _ in range(2))
    assert (
        "gm send TOKEN... old-cafe --room again" in first.stdout and "untouched" not in first.stdout
    )
    assert "Scene: old-cafe-2\nThe scene old-cafe is untouched" in second.stdout
    named = run_import(uvtt(), "--room", "again", "--scene", "main")
    assert "Scene: main-2\n" in named.stdout
    after = admin.room("again").get()
    assert list(after["scenes"]) == ["old-cafe", "old-cafe-2", "main-2"]
    assert after | {"scenes": {}} == before


def test_replacing_a_scene_leaves_the_others(run_import, admin):
    run_import(LEVELS, "--room", "tower", "--all")
    before = admin.room("tower").get()
    run_import(uvtt(), "--room", "tower", "--scene", "loft", "--replace")
    after = admin.room("tower").get()
    assert [each["scenes"]["loft"]["width"] for each in (before, after)] == [20480, 10240]
    assert (after["walls"], after["entities"]) == (before["walls"], before["entities"][:1])


def test_a_new_room_s_scene_can_be_named(run_import, admin):
    assert "Scene: crypt\n" in run_import(uvtt(), "--room", "named", "--scene", "crypt").stdout
    assert list(admin.room("named").get()["scenes"]) == ["crypt"]
    assert "try the-crypt" in run_import(uvtt(), "--room", "named", "--scene", "The Crypt").stderr


def test_a_gm_gets_a_link_for_themselves(run_import, admin):
    run_import(uvtt(), "--room", "two-gms")
    mira = admin.room("two-gms").invite("Mira", role="gm")
    result = run_import(uvtt(), "--room", "two-gms", "--token", mira["link"], "--json")
    token = parse_qs(json.loads(result.stdout)["link"].partition("#")[2])["token"][0]
    claims = jwt.decode(token, options={"verify_signature": False})
    assert (claims["sub"], claims["name"], claims["role"]) == (mira["id"], "Mira", "gm")


def test_floors_are_offered_with_the_options_that_choose_them(run_import):
    result = run_import(LEVELS, "--room", "undecided")
    assert result.returncode == 1
    assert '"Loft"' in result.stderr and "--level NAME or --all" in result.stderr


def test_it_finds_the_server_by_its_folder_or_its_port(run_import, shared_server, tmp_path):
    by_folder = run_import(uvtt(), "--room", "found", "--data", shared_server.data, url=None)
    variables = {"DESCENT_LEASE_PORT": str(shared_server.port), "DESCENT_LEASE_DATA": str(tmp_path)}
    by_port = run_import(uvtt(), "--room", "found", url=None, **variables)
    assert all(f"GM link: {shared_server.url}/#" in run.stdout for run in (by_folder, by_port))


def test_a_bad_file_is_refused_with_its_cause(run_import, shared_server):
    result = run_import(uvtt(resolution={}), "--room", "refused")
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("error: resolution")
    rooms = Api(shared_server.url, shared_server.token("admin")).rooms()
    assert "refused" not in [room["id"] for room in rooms]


def test_without_a_server_it_says_how_to_start_one(run_import):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}"
        result = run_import(uvtt(), "--room", "tomb", url=url)
    assert result.returncode == 1
    assert f"no server answers at {url}" in result.stderr
    assert "descent-lease serve" in result.stderr and "Traceback" not in result.stderr
