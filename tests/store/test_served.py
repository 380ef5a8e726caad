"""The store under a real server process."""

import httpx

from tests.store.helpers import HERO, PLAYER, claims_cli, cli
from tests.support.server import ServerProcess

ROOM = {"width": 8192, "height": 8192}
ROOM["entities"] = [{"id": HERO, "x": 512, "y": 512, "owners": [PLAYER], "sight": 1024}]


def call(server, method, path="", body=None):
    headers = {"Authorization": f"Bearer {server.token('admin')}"}
    url = f"{server.url}/api/rooms/crypt{path}"
    return httpx.request(method, url, json=body, headers=headers, timeout=60).raise_for_status()


def test_a_move_survives_a_kill_and_a_change_of_store(server, postgres_url, tmp_path):
    call(server, "PUT", body=ROOM)
    call(server, "PATCH", f"/entities/{HERO}", {"x": 1536})
    assert claims_cli(None, server.data, "sweep") == (0, {"marked_expiring": [], "deleted": []})
    seen = call(server, "GET", f"/scene?viewer={PLAYER}").json()
    assert seen["explored"] != seen["in_sight"]
    file = tmp_path / "rooms.backup"
    assert cli(None, server.data, "backup", file).returncode == 0
    assert "stop it" in cli(None, server.data, "restore", file, "--replace").stderr
    call(server, "PATCH", f"/entities/{HERO}", {"x": 2560})
    server.kill()
    assert call(server.start(), "GET", f"/entities/{HERO}").json()["x"] == 2560

    assert cli(postgres_url, tmp_path, "restore", file).returncode == 0
    with ServerProcess(tmp_path / "node", "--store", postgres_url) as node:
        assert call(node, "GET", f"/entities/{HERO}").json()["x"] == 1536
        assert call(node, "GET", f"/scene?viewer={PLAYER}").json() == seen
        assert call(node, "PATCH", f"/entities/{HERO}", {"x": 3584}).json()["seq"] == 3
