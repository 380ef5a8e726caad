"""A full disk, a read-only folder and a damaged database, under a real server."""

import contextlib
import ctypes
import os
import resource
import sqlite3

import pytest

from descent_lease.core import codes
from descent_lease.store.sqlite import FILE_NAME
from tests.support.pictures import png
from tests.support.server import ServerProcess
from tests.support.table import ANA, BEN, HERO, Table, document

PICTURE = png(20_000)


@contextlib.contextmanager
def full_disk(server):
    """The database's log cannot grow, though smaller files can."""
    size = (server.data / f"{FILE_NAME}-wal").stat().st_size
    pid = server.process.pid
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, before[1]))
    yield size
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


async def test_a_full_disk_refuses_changes_and_loses_nothing(own_table):
    table, server = own_table, own_table.server
    ana, ben = await table.join(ANA), await table.join(BEN)
    assert (await ana.drop(HERO, (1, 1))).finalised
    async with Table(server) as unloaded, Table(server) as new:
        await unloaded.create()
        with full_disk(server) as size:
            assert (await ana.drop(HERO, (2, 2))).rejection == codes.NOT_SAVED
            assert (await ana.take("LeaseRevoked")).reason == codes.FORCED
            await ben.until(lambda: ben.at(HERO) == (1, 1) and not ben.world[HERO].holder)
            for answer in [
                await table.call("PATCH", "", {"paused": True}),
                await table.call("PUT", "", document(name="replaced")),
                await table.call("PUT", "/picture", content=PICTURE),
                await table.call("PUT", "/picture", content=png(20_000 + size)),
                await new.call("PUT", "", document()),
            ]:
                assert answer.status_code == 503, answer.text
                assert "may" not in answer.json()["error"]["cause"]
            assert (await (await unloaded.connect(unloaded.token(ANA))).closed())[0] == 1012
            assert await table.stored(HERO) == (1, 1)
        assert (await ana.drop(HERO, (3, 3))).finalised
        await unloaded.join(ANA)
        assert (await new.call("GET")).status_code == 404
    server.kill()
    server.start()
    assert [event.get("x") for event in await table.events()] == [None, 1, 3]
    assert "Traceback" not in server.log()


def obey_permissions():
    """Root may write anywhere, unless it starts without CAP_DAC_OVERRIDE."""
    pr_capbset_drop, cap_dac_override = 24, 1
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(pr_capbset_drop, cap_dac_override, 0, 0, 0):
        raise OSError("could not drop CAP_DAC_OVERRIDE")


def refusal(data):
    """What a server says on this folder, where it must not start."""
    server = ServerProcess(data, preexec_fn=obey_permissions)
    with pytest.raises(RuntimeError, match="did not start"), server:
        pass
    assert server.process.returncode == 1
    assert server.log().startswith("error: ")
    assert str(data) in server.log()
    return server.log()


async def test_a_read_only_folder_is_refused_by_name(own_table):
    server = own_table.server
    assert (await (await own_table.join(ANA)).drop(HERO, (1, 1))).finalised
    server.kill()
    for path in (server.data / FILE_NAME, server.data):
        mode = path.stat().st_mode
        path.chmod(0o500)
        assert "permission" in refusal(server.data).lower()
        path.chmod(mode)
    server.start()
    assert await own_table.stored(HERO) == (1, 1)


async def test_a_damaged_database_is_refused_and_never_reset(own_table):
    own_table.server.stop()
    file = own_table.server.data / FILE_NAME
    whole = file.read_bytes()
    for damaged in (b"", whole[:4096] + b"\xff" * (len(whole) - 4096)):
        file.write_bytes(damaged)
        assert "restore a backup" in refusal(file.parent)
        assert file.read_bytes() == damaged


async def test_one_damaged_room_is_refused_and_the_rest_are_served(own_table):
    server = own_table.server
    async with Table(server) as damaged:
        await damaged.create()
        with contextlib.closing(sqlite3.connect(server.data / FILE_NAME)) as database, database:
            database.execute("UPDATE checkpoints SET state = x'00' WHERE room = ?", [damaged.room])
        answer = await damaged.call("GET")
        assert (answer.status_code, "damaged" in answer.text) == (503, True)
        assert (await (await damaged.connect(damaged.token(ANA))).closed())[0] == 1012
        assert (await (await own_table.join(ANA)).drop(HERO, (1, 1))).finalised
        assert (await damaged.call("DELETE")).status_code == 204
        await (await damaged.create()).join(ANA)
