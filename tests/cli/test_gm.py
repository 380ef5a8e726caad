import asyncio
import contextlib
import json
import os
import shlex
import signal
import sys

import pytest
from typer.testing import CliRunner

from descent_lease import client
from descent_lease.cli.gm import command
from tests.client.table import (
    CART,
    CHEST,
    CLERIC,
    GHOUL,
    RANGER,
    VIEWERS,
    Table,
    at,
    drop,
    eventually,
)
from tests.maps.samples import PNG
from tests.support.proxy import Proxy


@pytest.fixture
def table(shared_server, monkeypatch):
    made = Table(shared_server)
    monkeypatch.setenv("DESCENT_LEASE_URL", shared_server.url)
    monkeypatch.setenv("DESCENT_LEASE_SECRET", shared_server.secret)
    monkeypatch.setenv("DESCENT_LEASE_ROOM", made.id)
    return made


def gm(line):
    result = CliRunner().invoke(command, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def gm_json(line):
    return json.loads(gm(line + " --json"))


@contextlib.asynccontextmanager
async def running(*words, stdout=asyncio.subprocess.PIPE):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "descent_lease", "gm", *words),
        stdout=stdout,
        stderr=asyncio.subprocess.PIPE,
        # A test run in the background would pass on an ignored Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def test_settings(table):
    for line in ("pause", "review on", "fog off", "title 'The Vault'"):
        gm(line)
    assert "paused: yes" in gm("status")
    gm("resume")
    wanted = {"name": "The Vault", "paused": False, "review": True, "fog": False, "entities": 5}
    assert gm_json("status").items() >= wanted.items()


def test_entities_by_name_or_id(table):
    gm("invite Scout")
    added = gm_json("add 'Giant Rat' 2.5 3.5 hidden=true size=0.5 owners=scout data='{\"hp\": 3}'")
    rat = table.room.entity(added["entity"])
    assert (rat["x"], rat["size"], rat["hidden"], rat["data"]) == (2560, 512, True, {"hp": 3})
    row = [rat["id"][:8], "Giant", "Rat", "2.5,", "3.5", "Scout", "hidden"]
    assert row in [line.split() for line in gm("entities").splitlines()]
    for line, wanted in (
        ("reveal 'giant rat'", {"hidden": False}),
        (f"lock {rat['id'][:8]} ghoul", {"locked": True}),
        (f"move {rat['id']} 100 200 --raw", {"x": 100, "y": 200}),
        ("assign 'Giant Rat'", {"owners": []}),
        (f"assign 'Giant Rat' {VIEWERS['Archer']}", {"owners": [str(VIEWERS["Archer"])]}),
        ("edit 'Giant Rat' name=7 sight=2", {"name": "7", "sight": 2048}),
        ("unlock 7", {"locked": False}),
        ("hide 7", {"hidden": True}),
    ):
        gm(line)
        assert table.room.entity(rat["id"]).items() >= wanted.items(), line
    gm("delete 7 Cart")
    assert len(gm_json("entities")) == 4


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("delete Ghoul Chest", f"(?s)any of 2 entities.*{CHEST}.*at 3.5, 3.5.*{CART}"),
        ("hide Ghoul Rangr", "did you mean 'Ranger'"),
        ("hide ''", "no entity"),
        ("move Ghoul 2048 2048", "off the map, which is 16 by 10 squares"),
        ("move Ghoul nan 1", "not a usable number"),
        ("edit Ghoul hiden=true", "hiden: unknown key"),
        ("edit Ghoul hidden", "not KEY=VALUE"),
        ("door 0 open", "not a door"),
        ("delete-wall 2", "no wall 2"),
        ("refuse Ghoul", "no move under review"),
        ("take Ghoul 1", "both X and Y"),
        ("revoke Nobody", "no viewer"),
        ("edit Ghoul size.big=1", "only data, owner_data, gm_data"),
        ("edit Ghoul data.a=1 data.a.b=2", "also given a value"),
        pytest.param(f"edit Ghoul size=2 data.x={'y' * 5000}", "^data: would be more", id="long"),
        ("edit Ghoul observers=Nobody", "no viewer"),
        ("wall 0 scene=main", "use --scene"),
        ("door 00000000 open", "no wall"),
        ("walls --scene mian", "did you mean 'main'"),
        ("scene attic fog=false", "Give width and height"),
        ("scene main grid_origin=1", "must be like"),
        ("scene main lights=[1]", "add-light"),
        ("delete-scene main", "cannot be deleted"),
        ("send main", "one or more entities"),
        ("send Ghoul attic 1 1", "no scene is called 'attic'"),
        ("send Ghoul main 99 1", "off the map"),
        ("turn Ranger Rangr", "no entity"),
        ("reveal-ground", "corners, each as X Y, or --all"),
        ("reveal-ground 1 1 2 2 --all", "corners, each as X Y, or --all"),
        ("cover-ground 1 1 2 2 3", "corners, each as X Y, or --all"),
        ("reveal-ground 1 1 2000 2000", "off the map"),
        ("reveal-ground --all --for Nobody", "no viewer"),
        ("scene main map=secret", "'explored' or 'open'"),
        ("remove-light 1 1", "no fixed light"),
        ("add-light 1 1 -- -2", "radius"),
        ("pause --token nonsense", "not a token"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(table, line, cause):
    seq = table.room.update_entity(CART, name="chest")
    with pytest.raises(client.Refused, match=cause):
        gm(line)
    assert table.room.latest_seq() == seq


def test_names_stay_text(table):
    table.room.update_entity(GHOUL, name="[red]\x1b[2J{0}\nGhoul")
    for line in ("entities", f"hide {GHOUL}", "timeline"):
        assert r"[red]\x1b[2J{0}\nGhoul" in gm(line)


def test_walls_and_doors(table):
    gm("door 1 locked")
    gm("add-wall 0 0 1 1.5 door=closed secret=true clear_within=2")
    gm("wall 2 sight=none")
    gm("delete-wall 0")
    assert [(door["index"], door["door"]) for door in gm_json("doors")] == [
        (0, "locked"),
        (1, "closed"),
    ]
    assert "1, 1.5  closed  sight=none secret=true clear_within=2" in gm("walls")


def test_walls_by_id(table):
    table.add_cellar()
    added = gm_json("add-wall 20 0 20 1 door=closed --scene cellar")
    assert added["id"][:8] in gm("doors --scene cellar") and added["id"][:8] not in gm("doors")
    assert gm(f"door {added['id'][:8]} open") == "Door 0 is open.\n"
    assert table.room.scene("cellar")["walls"][0]["door"] == "open"
    gm(f"delete-wall {added['id']}")
    assert (gm_json("walls --scene cellar"), len(gm_json("walls"))) == ([], 2)


async def test_sixteen_concurrent_add_walls_lose_nothing(table):
    async with contextlib.AsyncExitStack() as stack:
        commands = [
            await stack.enter_async_context(running("add-wall", str(x), "0", str(x), "1"))
            for x in range(16)
        ]
        await eventually(lambda: table.room.latest_seq() > 1)
        table.room.update_wall(1, door="open")
        assert [await each.wait() for each in commands] == [0] * 16
    walls = table.room.scene()["walls"]
    assert sorted(wall["a"][0] for wall in walls[2:]) == [x * 1024 for x in range(16)]
    assert walls[1]["door"] == "open"


async def gm_with_meddling(table, line, write, meddle):
    """Run a command, and call `meddle` after its reads but before its write reaches the server."""
    async with Proxy(table.server.port) as relay:
        meddled = relay.lose_next_request(write, then=meddle)
        await asyncio.to_thread(gm, f"{line} --url {relay.url}")
    assert meddled.is_set()


async def test_a_door_is_found_although_its_index_changed_meanwhile(table):
    await gm_with_meddling(table, "door 1 locked", b"PATCH ", lambda: table.room.delete_wall(0))
    assert [wall["door"] for wall in table.room.scene()["walls"]] == ["locked"]


async def test_lights_keep_a_concurrent_edit(table):
    other = {"x": 0, "y": 0, "radius": 1}
    await gm_with_meddling(
        table, "add-light 2 3 4", b"POST ", lambda: table.room.update(lights=[other])
    )
    assert gm_json("lights") == [other, {"x": 2048, "y": 3072, "radius": 4096}]
    assert "2, 3  4" in gm("lights")
    gm("remove-light 2 3")
    assert gm_json("lights") == [other]


def test_darkness_and_shared_sight(table):
    table.add_cellar()
    for line in ("dark on --scene cellar", "fog off --scene cellar", "shared-sight on"):
        gm(line)
    wanted = {"dark": True, "fog": False, "shared_sight": True, "width": 30720, "walls": 0}
    assert gm_json("status --scene 'the cellar'").items() >= wanted.items()
    assert gm_json("status").items() >= {"dark": False, "fog": True, "scenes": 2}.items()


def test_ground_is_revealed_and_covered(table):
    scout = gm_json("invite Scout")["id"]

    def explored(viewer):
        ground = client.Ground(table.room.scene(viewer=viewer)["explored"])
        return [at(*square) in ground for square in ((12, 7), (14, 7))]

    gm("reveal-ground 13 8 11 6 --for scout")
    assert (explored(scout), explored(VIEWERS["Archer"])) == ([True, False], [False, False])
    gm("reveal-ground --all")
    gm("cover-ground 10 6 14 6 12.5 9")
    assert explored(scout) == explored(VIEWERS["Archer"]) == [False, True]
    told = gm("timeline")
    assert "revealed the ground from 13, 8 for Scout" in told
    assert "revealed all the ground for everyone" in told
    gm("scene main map=open")
    assert "fog open" in gm("scenes")


def test_the_keys_of_sight_and_data(table):
    scout = gm_json("invite Scout")["id"]
    gm("edit Ghoul observers=scout visible_to=Scout light=2 darkvision=6 alias= gm_data.hp=7")
    gm("edit Ghoul gm_data.saves.dex=2 'owner_data={\"a\": 1}' owner_data.b=two")
    wanted = {"observers": [scout], "visible_to": [scout], "light": 2048, "darkvision": 6144}
    wanted |= {"gm_data": {"hp": 7, "saves": {"dex": 2}}, "owner_data": {"a": 1, "b": "two"}}
    assert table.room.entity(GHOUL).items() >= wanted.items()
    assert "light=2 darkvision=6 observers=Scout visible_to=Scout alias=''" in gm("entities")
    gm("edit Ghoul alias=null gm_data.saves=null")
    assert table.room.entity(GHOUL).items() >= {"alias": None, "gm_data": {"hp": 7}}.items()
    assert table.room.entity(gm_json("add Rat 1 1 gm_data.hp=2")["entity"])["gm_data"] == {"hp": 2}


def test_scenes_and_sending(table, tmp_path):
    gm("scene 2 width=30 height=8 name=Cellar")
    gm("scene cellar dark=true grid_origin=0,1")
    assert table.room.get_scene("2")["grid_origin"] == [0, 1024]
    assert "Ranger at 20.5, 2.5" in gm("send Ranger Cleric 2 20.5 2.5")
    assert "2     Cellar  30 by 8   square  2         fog dark  Ranger, Cleric" in gm("scenes")
    twin = gm_json("add Ghoul 25 1 --scene 2")["entity"]
    with pytest.raises(client.Invalid, match="at 25, 1 in 2"):
        gm("hide Ghoul")
    gm("move Ghoul 26 1 --scene 2")
    gm("take Ranger 28 1")
    assert (table.stored(twin), table.stored(RANGER)) == ((26624, 1024), (28672, 1024))
    assert (len(gm_json("entities --scene 2")), len(gm_json("entities"))) == (3, 6)
    (tmp_path / "map.png").write_bytes(PNG)
    gm(f"picture {tmp_path / 'map.png'} --scene 2")
    assert table.room.picture("2") == PNG
    gm("send Ranger Cleric main")
    gm("delete-scene Cellar")
    told = gm("timeline")
    for words in (
        "added scene 2 (0 walls, 0 entities)",
        "changed scene 2: grid_origin=0, 1 dark=true",
        "sent Ranger to 2 at 20.5, 2.5",
        "added Ghoul at 25, 1 in 2",
        "changed the picture in 2",
        "deleted scene 2",
    ):
        assert words in told


def test_turns(table):
    assert gm("turn") == "Turn: off.\n"
    gm("turn ranger Cleric")
    assert (gm("turn"), table.room.turn()) == (
        "Turn: Ranger, Cleric.\n",
        [str(RANGER), str(CLERIC)],
    )
    assert "turn=Ranger, Cleric" in gm("timeline")
    gm("turn nobody")
    assert gm_json("turn") == {"turn": []}
    gm("turn off")
    assert table.room.turn() is None


def test_several_entities_change_and_are_undone_as_one_step(table):
    seq = gm_json("delete Cart Chest")["seq"]
    assert "deleted Chest (with 2)" in gm("timeline")
    assert gm(f"undo {seq}").splitlines() == [
        "Undone: added Chest at 3.5, 3.5 (undoes 2).",
        "Undone: added Cart at 4.5, 3.5 (undoes 2).",
    ]


def test_the_timeline_words_changes_to_walls(table):
    for line in ("add-wall 0 0 1 1", "wall 1 secret=true", "delete-wall 1"):
        gm(line)
    table.room.put_walls([])
    table.room.archive()
    assert [line.split("  ")[-1] for line in gm("timeline").splitlines()[1:]] == [
        "created the room (2 walls, 5 entities)",
        "added wall 2 from 0, 0 to 1, 1",
        "changed wall 1",
        "deleted door 1 from 8, 9 to 8, 10",
        "replaced the walls with 0",
        "archived the room",
    ]


async def test_a_new_link_keeps_the_role(table):
    for role in ("spectator", "gm", "player"):
        id = gm_json(f"invite {role}-1 {role}")["id"]
        assert gm_json(f"link {id}").items() >= {"role": role, "name": f"{role}-1"}.items()
        minted = table.server.token(role, table.id, client.stable_id(role), f"{role}-2")
        async with client.Room(table.server.url, table.id, minted):
            assert gm_json(f"link {role}-2")["role"] == role


def test_the_timeline_undo_and_checkout(table):
    gm("move Ghoul 1 1")
    assert "Ghoul moved from 1, 1 to 12.5, 7.5 (undoes 2)" in gm("undo")
    for line in ("delete Cart", "add Bat 1 1", "door 1 open", "invite Scout", "revoke Scout"):
        gm(line)
    gm("pause")
    assert "`checkout 9` reverses this" in gm("checkout 2")
    assert (table.stored(GHOUL), table.stored(CART)) == ((1024, 1024), at(4, 3))
    assert [event["seq"] for event in gm_json("timeline --last 2")] == [9, 10]
    told = gm("timeline")
    for words in ("terminal", "deleted Cart", "door 1 is open", "revoked Scout", "paused=true"):
        assert words in told


def test_viewers(table):
    first = gm_json("invite Scout --days 1")
    with pytest.raises(client.Conflict):
        gm("invite scout")
    gm("assign Ranger Scout")
    assert "Chest" in gm("view Scout") and "Ghoul" not in gm("view Scout")
    gm("revoke Scout")
    assert "revoked" in gm("viewers")
    second = gm_json("link Scout")
    assert (second["id"], second["role"]) == (first["id"], "player")
    assert client.Api(table.server.url, second["token"]).room(table.id).scene()["name"] == "Crypt"


def test_picture_export_archive_and_erase(table, tmp_path):
    (tmp_path / "map.png").write_bytes(PNG)
    gm(f"picture {tmp_path / 'map.png'}")
    assert "picture" in json.loads(gm("export"))
    gm("remove-picture")
    assert table.room.scene()["picture"] is None
    gm(f"archive {table.id}")
    assert [table.id, "Crypt", "4", "archived"] in map(str.split, gm("rooms").splitlines())
    gm(f"erase {table.id}")
    assert table.id not in gm("rooms")


def test_a_link_alone_names_the_server_and_the_room(table, monkeypatch):
    for name in ("URL", "SECRET", "ROOM"):
        monkeypatch.delenv(f"DESCENT_LEASE_{name}")
    link = client.room_link(table.server.url, table.id, table.token("GM"))
    assert gm_json(f"--token {link} status")["room"] == table.id


def test_the_secret_is_read_from_the_data_folder_and_never_made(table, monkeypatch, tmp_path):
    monkeypatch.delenv("DESCENT_LEASE_SECRET")
    with pytest.raises(client.Invalid, match="no server has run from"):
        gm(f"status --data={tmp_path}")
    assert not any(tmp_path.iterdir())
    (tmp_path / "secret").write_text(table.server.secret)
    assert "Crypt" in gm(f"status --data={tmp_path}")


def test_the_room_is_not_guessed_among_several(table, monkeypatch):
    Table(table.server)
    monkeypatch.delenv("DESCENT_LEASE_ROOM")
    with pytest.raises(client.Invalid, match="say which room"):
        gm("pause")


@pytest.mark.parametrize(("line", "ends_at"), [("release", at(1, 6)), ("take", (2048, 3072))])
async def test_overriding_a_drag(table, line, ends_at):
    async with table.seat("Archer") as room:
        with pytest.raises(client.Forced):
            async with room.drag(RANGER) as drag:
                assert "Ranger  Archer  active" in await asyncio.to_thread(gm, "leases")
                await asyncio.to_thread(gm, f"{line} Ranger {'2 3' * (line == 'take')}")
                await drag.settled()
    assert (table.stored(RANGER), gm_json("leases")) == (ends_at, [])


async def test_review(table):
    gm("review on")
    async with table.seat("Archer") as room:
        drag = await drop(room, RANGER, at(4, 2), wait_for_review=False)
        assert "review  4.5, 2.5  5 from 1.5, 6.5" in gm("leases")
        gm("refuse Ranger")
        with pytest.raises(client.Vetoed):
            await drag.settled()
        await drop(room, RANGER, (2000, 2000), wait_for_review=False)
        with pytest.raises(client.Conflict, match=r"now ends at 1\.95, 1\.95"):
            gm("approve Ranger 4.5 2.5")
        gm("approve Ranger 1.95 1.95")
    assert table.moves() == [(2000, 2000)]


async def test_rulings_carry_a_stop_and_a_message(table):
    gm("review on")
    async with table.seat("Archer") as room:
        for line in ("refuse", "release"):
            drag = await drop(room, RANGER, at(5, 6), wait_for_review=False)
            gm(f"{line} Ranger --message 'Not yet'")
            with pytest.raises(client.Vetoed, match="Not yet"):
                await drag.settled()
        await drop(room, RANGER, at(5, 6), wait_for_review=False)
        drag = await drop(room, RANGER, at(1, 1), at(5, 6), wait_for_review=False)
        with pytest.raises(client.Conflict, match="approve it without X Y"):
            gm("approve Ranger 5.5 6.5")
        assert "is at 3.5, 6.5" in gm("approve Ranger --stop-at 3.5 6.5 --message Click")
        await drag.settled()
    assert (drag.saved, drag.message) == (at(3, 6), "Click")
    assert "to 3.5, 6.5, approved by terminal" in gm("timeline")


async def test_watch_streams_json_until_interrupted(table):
    async with running("watch", "--json") as watch, table.seat("Archer") as room:
        assert json.loads(await watch.stdout.readline())["leases"] == []
        async with room.drag(RANGER) as drag:
            await drag.move(7, 8)
            while (lease := json.loads(await watch.stdout.readline())["leases"][0])["x"] != 7:
                pass
            assert (lease["name"], lease["holder_name"], lease["y"]) == ("Ranger", "Archer", 8)
        watch.send_signal(signal.SIGINT)
        assert (await watch.wait(), await watch.stderr.read()) == (0, b"")


async def test_watch_redraws_on_a_terminal(table, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    drawn = b""
    async with running("watch", stdout=terminal), table.seat("Archer") as room, room.drag(RANGER):
        os.close(terminal)
        while b"Ranger  Archer  active" not in drawn:
            drawn += await asyncio.to_thread(os.read, screen, 4096)
    os.close(screen)
    assert b"\x1b[" in drawn


async def test_take_holds_until_interrupted(table):
    async with running("take", "Ghoul") as take:
        assert b"Holding Ghoul" in await take.stdout.readline()
        assert list(table.held()) == [str(GHOUL)]
        take.send_signal(signal.SIGINT)
        assert await take.wait() == 0
    await eventually(lambda: not table.held())
