import asyncio
import gzip
import time

import filelock
import pytest

from descent_lease.core.errors import Conflict, Invalid, Unavailable
from descent_lease.core.state.writes import Outcome
from descent_lease.store import backup, pictures, rooms
from descent_lease.store.backup import back_up, restore
from descent_lease.store.sqlite import FILE_NAME, SERVE_LOCK
from tests.store import sample
from tests.store.helpers import (
    PLAYER,
    Table,
    cli,
    create,
    everything,
    invite,
    move,
    open_room,
    revoke,
    row_counts,
)

SAVED = sample.FORMATS / "1.backup"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "rooms.backup"


async def test_rooms_go_to_postgresql_and_back(postgres_url, tmp_path, open_store):
    first, url, last = tmp_path / "first", postgres_url, tmp_path / "last"
    original = open_store(None, first)
    await sample.fill(original, tmp_path)
    for store, data, verb, name in (
        (None, first, "backup", "one"),
        (url, first, "restore", "one"),
        (url, first, "backup", "two"),
        (None, last, "restore", "two"),
    ):
        result = cli(store, data, verb, tmp_path / name)
        assert result.stdout.endswith(" 3 rooms, 26 events, 1 picture.\n"), result.stderr
    expected = await everything(original)
    assert await everything(open_store(url, first)) == expected
    assert await everything(open_store(None, last)) == expected


async def test_a_backup_of_a_busy_store_is_one_moment(store, url, data, file, open_store):
    tables = [await Table.new(store, room) for room in "ab"]
    saving = asyncio.create_task(asyncio.to_thread(back_up, url, data, file))
    while not saving.done():
        for table in tables:
            await table.do(move(table.seq + 1))
    restore(None, data.with_name("copy"), file)
    copy = open_store(None, data.with_name("copy"))
    a, b = [(await copy.read_room(room)).state for room in "ab"]
    assert a.seq - b.seq in (0, 1)
    assert a.seq + b.seq == (await saving).events


async def test_half_erased_and_half_uploaded_things_are_left_out(
    store, url, data, file, open_store
):
    await create(store)
    await create(store, "going")
    store.database.write(rooms.delete, "going", None)
    store.database.write(pictures.begin, "upload", "crypt")
    store.database.write(pictures.add_chunk, "upload", 0, b"half")
    back_up(url, data, file)
    restore(None, data.with_name("copy"), file)
    copy = open_store(None, data.with_name("copy"))
    assert row_counts(copy) == {"rooms": 2, "events": 1, "checkpoints": 1}


async def test_a_restore_replaces_rooms_only_when_told_to(store, url, data, file):
    await create(store, "another")
    table = await Table.new(store)
    await table.do(move(1), invite(PLAYER))
    back_up(url, data, file)
    await store.delete_room("another")
    await table.do(move(1), revoke(PLAYER, 9.0))
    await create(store, "newer")
    before = await everything(store)
    with pytest.raises(Conflict, match=r"crypt .* --replace"):
        restore(url, data, file)
    assert await everything(store) == before

    history = (await store.read_room("crypt")).history
    restore(url, data, file, replace=True)
    assert (await store.read_room("crypt")).history != history
    listed = [(info.id, info.seq) for info in await store.list_rooms("", 9)]
    assert listed == [("another", 1), ("crypt", 2), ("newer", 1)]
    assert (await store.viewers("crypt"))[PLAYER].tokens_before == 9.0
    assert (await store.read_room("another")).tokens_before > 0
    table.seq = 2
    assert await table.send(move(2)) is Outcome.FENCED


async def test_epochs_rise_past_the_loads_since_a_backup(
    store, url, data, file, open_store, monkeypatch
):
    await create(store)
    back_up(url, data, file)
    monkeypatch.setattr(backup, "SPARE_EPOCHS", 0)
    for _ in range(30):
        latest = (await open_room(store, "crypt")).epoch
    restore(url, data, file, replace=True)
    assert (await open_room(store, "crypt")).epoch > latest

    for name, age, least in (("hour", 3600, latest), ("aeon", 1e10, 10**6)):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda then=time.time() + age: then)  # noqa: B008
            restore(None, data.with_name(name), file)
        epoch = (await open_room(open_store(None, data.with_name(name)), "crypt")).epoch
        assert least < epoch < backup.LAST_EPOCH


async def test_a_backup_overwrites_nothing_unasked(data, file, open_store):
    with pytest.raises(Invalid, match="no database"):
        back_up(None, data, file)
    await create(open_store(None, data))
    file.write_text("precious")
    with pytest.raises(Conflict, match="--overwrite"):
        back_up(None, data, file)
    assert file.read_text() == "precious"
    with pytest.raises(Invalid, match="own files"):
        back_up(None, data, data / FILE_NAME, overwrite=True)
    with pytest.raises(Unavailable, match="cannot write"):
        back_up(None, data, data / "no-folder" / "backup")
    assert back_up(None, data, file, overwrite=True).rooms == 1
    assert {path.name for path in file.parent.iterdir()} == {data.name, file.name}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda good: b"",
        lambda good: b"not a backup",
        lambda good: good[:-1],
        lambda good: good[:500] + bytes([good[500] ^ 1]) + good[501:],
        lambda good: gzip.compress(b"something else"),
        lambda good: (sample.FORMATS / "1.sqlite3.gz").read_bytes(),
    ],
)
def test_a_bad_backup_restores_nothing(data, file, spoil):
    file.write_bytes(spoil(SAVED.read_bytes()))
    with pytest.raises(Invalid, match="not a Descent Lease backup"):
        restore(None, data, file)
    assert not (data / FILE_NAME).exists()


def test_a_restore_is_refused_under_a_running_sqlite_server(data):
    data.mkdir()
    with filelock.FileLock(data / SERVE_LOCK), pytest.raises(Conflict, match="stop it"):
        restore(None, data, SAVED)
