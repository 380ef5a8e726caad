import json
import os
import socket
import subprocess
import sys
from urllib.parse import parse_qs

import pytest

from descent_lease.client import Api
from tests.maps.samples import PNG, uvtt


@pytest.fixture
def run_import(shared_server, tmp_path):
    def run(content, *options, url=shared_server.url, **variables):
        (tmp_path / "map.dd2vtt").write_text(json.dumps(content))
        command = [sys.executable, "-m", "descent_lease", "import", tmp_path / "map.dd2vtt"]
        environment = os.environ | {"DESCENT_LEASE_SECRET": shared_server.secret} | variables
        command += ["--url", url, *options] if url else options
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


def test_it_reports_and_prints_a_working_link(run_import, shared_server):
    first = run_import(uvtt(), "--room", "imported")
    assert "Imported:" in first.stdout and "Left out:" in first.stdout, first.stderr
    link = first.stdout.splitlines()[-1].removeprefix("GM link: ")
    page, _, fragment = link.partition("#")
    room = Api(page, parse_qs(fragment)["token"][0]).room("imported")
    assert (room.get()["width"], room.picture()) == (10240, PNG)

    room.update(name="Act 3", review=True, paused=True)
    again = run_import(uvtt(portals=[]), "--room", "imported", "--token", link, "--json")
    assert json.loads(again.stdout).keys() == {"room", "seq", "imported", "left_out", "link"}
    assert not any(wall["door"] for wall in room.get()["walls"])
    assert [room.get()[key] for key in ("name", "review", "paused")] == ["Act 3", True, True]
    assert [viewer["role"] for viewer in room.viewers()] == ["gm"]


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
