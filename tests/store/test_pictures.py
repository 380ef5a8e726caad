import asyncio
import hashlib
import random

import pytest

from descent_lease.core.errors import NotFound
from descent_lease.core.state.events import PictureChanged
from descent_lease.store import pictures
from tests.store.helpers import Table, create, eventually, read_picture, row_counts, small_room

CONTENT = random.Random(1).randbytes(2 * pictures.CHUNK_BYTES + 5)
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def path(tmp_path):
    (tmp_path / "map").write_bytes(CONTENT)
    return tmp_path / "map"


async def test_a_picture_belongs_to_one_room(store, path):
    assert await store.put_picture("crypt", path) == DIGEST
    assert await store.picture_size("crypt", DIGEST) == len(CONTENT)
    assert await read_picture(store, "crypt", DIGEST) == CONTENT
    assert await store.picture_size("other", DIGEST) is None
    with pytest.raises(NotFound):
        await read_picture(store, "other", DIGEST)


async def test_racing_uploads_keep_one_copy(store, path):
    digests = await asyncio.gather(*(store.put_picture("crypt", path) for _ in range(3)))
    assert digests == [DIGEST] * 3
    assert row_counts(store) == {"pictures": 1, "picture_chunks": 3}


async def test_a_cancelled_upload_is_never_served_and_leaves_nothing(store, path, monkeypatch):
    monkeypatch.setattr(pictures, "CHUNK_BYTES", 16)
    upload = asyncio.create_task(store.put_picture("crypt", path))
    await eventually(lambda: asyncio.to_thread(lambda: "picture_chunks" in row_counts(store)))
    assert await store.picture_size("crypt", DIGEST) is None
    upload.cancel()
    with pytest.raises(asyncio.CancelledError):
        await upload
    assert row_counts(store) == {}


async def test_what_a_crash_left_is_erased_once_stale(store, url, data, open_store, monkeypatch):
    store.database.write(pictures.begin, "upload", "crypt")
    store.database.write(pictures.add_chunk, "upload", 0, b"half")
    assert row_counts(open_store(url, data)) == {"pictures": 1, "picture_chunks": 1}
    monkeypatch.setattr(pictures, "UPLOAD_SECONDS", 0)
    assert row_counts(open_store(url, data)) == {}


async def test_only_a_picture_that_nothing_refers_to_is_discarded(store, path):
    rooms = ("in-checkpoint", "in-event", "unused")
    contents = small_room()
    contents.main.picture = DIGEST
    await create(store, "in-checkpoint", contents)
    table = await Table.new(store, "in-event")
    await table.do(*(PictureChanged("main", new, None) for new in (DIGEST, None)))
    for room in rooms:
        await store.put_picture(room, path)
        await store.discard_picture(room, DIGEST)
    sizes = [await store.picture_size(room, DIGEST) for room in rooms]
    assert sizes == [len(CONTENT), len(CONTENT), None]
    assert row_counts(store)["picture_chunks"] == 6
