"""`descent-lease demo`, through the links that it prints."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.server import ServerProcess
from tests.support.table import Table

UPSTAIRS = ["Player Mira", "Player Odo", "Player Tobin"]
DOWNSTAIRS = ["Player Brann", "Player Sylva", "Spectator Wren"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with ServerProcess(tmp_path_factory.mktemp("demo") / "data", command="demo") as server:
        yield server


def tokens(server):
    links = re.findall(r"^(.+): (http://\S+#\S+)$", server.log(), re.MULTILINE)
    return {label: parse_qs(urlsplit(link).fragment)["token"][0] for label, link in links}


async def first_sight(table, label):
    peer = await table.connect(tokens(table.server)[label])
    snapshot = await peer.take("WorldSnapshot")
    return snapshot.scene, {entity.name for entity in snapshot.entities}


async def test_the_party_starts_upstairs_and_sees_less_than_the_gm(demo):
    assert list(tokens(demo)) == ["GM", *UPSTAIRS, *DOWNSTAIRS]
    async with Table(demo, "demo") as table:
        _, everything = await first_sight(table, "GM")
        for label in UPSTAIRS:
            scene, names = await first_sight(table, label)
            assert scene == "main"
            assert {"Goblin", "Lost pilgrim"} <= names
            assert {"Lurker", "Bone ogre", "Doppelganger"} <= everything - names


async def test_each_sees_a_different_creature_in_the_dark(demo):
    async with Table(demo, "demo") as table:
        assert [await first_sight(table, label) for label in DOWNSTAIRS] == [
            ("cellar", {"Torch-bearer", "Elf", "Giant rat"}),
            ("cellar", {"Torch-bearer", "Elf", "Ghoul"}),
            ("cellar", {"Wisp", "Skeleton"}),
        ]


async def test_only_the_gm_is_sent_the_monsters_name_and_hit_points(demo):
    async with Table(demo, "demo") as table:
        entities = (await table.do("GET"))["entities"]
        (monster,) = [entity for entity in entities if entity["alias"]]
        sockets = {label: await table.open_socket(token) for label, token in tokens(demo).items()}
        traffic = {label: await socket.recv() for label, socket in sockets.items()}
        path = f"/entities/{monster['id']}"
        await table.do("PATCH", path, {"gm_data": {"hit_points": 45}, "x": monster["x"] + 1})
        for label, socket in sockets.items():
            # The second message may be from before the change, but the third cannot be.
            traffic[label] += await socket.recv() + await socket.recv()
            await socket.close()
            for route in "", "/scene", "/scenes", "/events", "/export", path:
                traffic[label] += (
                    await table.call("GET", route, token=tokens(demo)[label])
                ).content
    for label, heard in traffic.items():
        assert [b"Doppelganger" in heard, b"hit_points" in heard] == [label == "GM"] * 2
    assert all(traffic[label].count(b"Lost pilgrim") == 2 for label in UPSTAIRS)
