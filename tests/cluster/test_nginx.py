"""docker/nginx.conf in a real nginx, before two nodes set up as the Compose file has them."""

import asyncio
import re
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.parse import parse_qs, urljoin

import httpx
import pytest

from descent_lease.client import Room
from tests.cluster.nodes import Cluster, Through, until
from tests.support.pictures import png
from tests.support.ports import reserve_port
from tests.support.table import ANA, HERO

DOCKER = Path(__file__).parents[2] / "docker"
AROUND = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log access.log;
    client_body_temp_path scratch;
    proxy_temp_path scratch;
    fastcgi_temp_path scratch;
    uwsgi_temp_path scratch;
    scgi_temp_path scratch;
    include site.conf;
}
"""


class Front:
    """Stands in for a server, at nginx's address."""

    def __init__(self, cluster, port, folder):
        self.cluster = cluster
        self.port = port
        self.folder = folder
        self.url = f"http://127.0.0.1:{port}/vtt"
        self.token = cluster["a"].token

    def socket_url(self, room):
        return f"ws://127.0.0.1:{self.port}/vtt/rooms/{room}/ws"

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture(scope="module")
def front(postgres, tmp_path_factory):
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    assert nginx, "these tests need nginx: apt install nginx"
    folder, port = tmp_path_factory.mktemp("nginx"), reserve_port()
    compose = (DOCKER / "compose.cluster.yaml").read_text()
    compose = compose.replace("${ORIGIN:-http://localhost:8080}", f"http://127.0.0.1:{port}")
    (public,) = re.findall(r"PUBLIC_URL: (\S+)", compose)
    site = (DOCKER / "nginx.conf").read_text().replace("listen 8080", f"listen 127.0.0.1:{port}")
    with postgres.database() as url, Cluster(url, folder) as cluster:
        for key, advertised in zip("ab", re.findall(r"ADVERTISE_URL: (\S+)", compose), strict=True):
            node = cluster.add(key, "--public-url", public, "--advertise-url", advertised)
            node.port = reserve_port()
            node.options += ["--internal-url", node.url]
            site = site.replace(f"node-{key}:8750", f"127.0.0.1:{node.port}")
        (folder / "site.conf").write_text(site)
        (folder / "nginx.conf").write_text(AROUND)
        cluster.start("a", "b")
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
            try:
                front = Front(cluster, port, folder)
                asyncio.run(until(front.is_up))
                yield front
            finally:
                process.kill()


@pytest.fixture
async def table(front):
    async with front.cluster.table_on("a") as direct, Through(front, direct) as table:
        await direct.join(ANA)
        yield table


@pytest.mark.parametrize("page", ["", "/", "/docs"])
def test_pages_find_their_parts_under_the_prefix(front, page):
    with httpx.Client(follow_redirects=True, verify=False) as http:
        answer = http.get(front.url + page).raise_for_status()
        links = re.findall(r"""(?:src=|href=|url: )["']([^"'#]+)""", answer.text)
        assert len(links) >= 2
        for link in links:
            assert urljoin(str(answer.url), link).startswith(f"{front.url}/")
            http.get(urljoin(str(answer.url), link)).raise_for_status()
        assert http.get(urljoin(front.url, "/healthz")).status_code == 404


async def test_a_socket_is_served_or_redirected_under_the_prefix(front, table):
    peers = [await table.connect(table.token(ANA)) for _ in range(4)]
    await until(lambda: all(peer.messages or peer.reader.done() for peer in peers))
    assert {(peer.socket.close_code, peer.socket.close_reason) for peer in peers} == {
        (None, None),
        (4307, f"ws://127.0.0.1:{front.port}/vtt/n/a/rooms/{table.room}/ws"),
    }


async def test_a_link_leads_to_a_drag_that_a_long_poll_hears(front, table):
    for _ in range(2):
        invited = await table.do("POST", "/viewers", {"id": ANA})
        page, _, fragment = invited["link"].partition("#")
        assert page == f"{front.url}/"
    poll = asyncio.create_task(table.do("GET", f"/events?after={invited['seq']}&wait=50"))
    (token,) = parse_qs(fragment)["token"]
    async with Room(page, table.room, token) as room, room.drag(HERO) as drag:
        await drag.move(1234, 2345)
    assert [event["x"] for event in (await poll)["events"]] == [1234]
    assert "eyJ" not in (front.folder / "access.log").read_text()


async def test_a_large_picture_goes_through_either_node(table):
    for _ in range(2):
        picture = png(5 * 1024 * 1024)
        await table.do("PUT", "/picture", content=picture)
        for _ in range(2):
            assert (await table.call("GET", "/picture")).content == picture


async def test_play_goes_on_when_a_node_stops(front, table):
    async with Room(front.url, table.room, table.token(ANA), patience=40) as room:
        assert await asyncio.to_thread(front.cluster["a"].stop) == 0
        try:
            async with room.drag(HERO) as drag:
                await drag.move(1234, 2345)
            assert [await table.stored(HERO) for _ in range(2)] == [(1234, 2345)] * 2
        finally:
            await asyncio.to_thread(front.cluster.start, "a")
