"""Every format that was ever released still opens, and the migrations lead to today's."""

import gzip
import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from descent_lease.core.claims import Claim
from descent_lease.core.errors import Unavailable
from descent_lease.core.state.wall import Wall
from descent_lease.store import schema
from descent_lease.store.backup import restore
from descent_lease.store.connect import open_database
from descent_lease.store.ledger import Ledger
from descent_lease.store.sqlite import FILE_NAME
from tests.store.helpers import (
    AWKWARD,
    HERO,
    PLAYER,
    Table,
    move,
    open_room,
    read_picture,
    small_scene,
)
from tests.store.sample import FORMATS, OGRE, PICTURE

EVERY_FORMAT = range(1, schema.FORMAT + 1)
KINDS = """created replaced entity_removed checked_out walls_replaced picture_changed entity_added
entity_changed wall_changed settings_changed viewer_invited moved moved moved viewer_revoked"""


async def check_sample(store):
    assert await store.list_rooms("", 9) == [
        ("crypt", AWKWARD, 15, False),
        ("finished", "Crypt", 2, True),
    ]
    assert [event["kind"] for event in await store.events("crypt", 0, 99)] == KINDS.split()
    assert (await store.events("finished", 1, 9))[0]["kind"] == "archived"
    stored = await open_room(store, "crypt")
    scene = stored.scene
    assert (scene.name, scene.review, scene.width) == (AWKWARD, True, 8192)
    assert scene.walls == (
        Wall(0, 0, 1, 1, "limited", clear_within=2048),
        Wall(1, 1, 2, 2, door="open", secret=True),
    )
    assert list(scene.entities.values()) == [
        small_scene().entities[HERO]._replace(x=1536, y=0),
        OGRE._replace(locked=True),
    ]
    assert scene.picture == hashlib.sha256(PICTURE).hexdigest()
    assert await read_picture(store, "crypt", scene.picture) == PICTURE
    assert stored.revoked == {PLAYER: 1_800_000_000.25}
    assert await store.viewers("crypt") == [
        {"id": PLAYER, "name": AWKWARD, "role": "player", "invited": True, "revoked": True}
    ]
    assert await store.scene_at("crypt", 1) == small_scene("First draft")
    assert (await store.scene_at("crypt", 3)).entities == {}
    assert (await store.last_move("crypt"))["seq"] == 12
    await Table(store, "crypt", stored).do(move(1))
    assert (await Table.new(store, "gone")).epoch > 2


@pytest.mark.parametrize("number", EVERY_FORMAT)
async def test_a_saved_database_opens(number, data, open_store):
    data.mkdir()
    (data / FILE_NAME).write_bytes(gzip.decompress((FORMATS / f"{number}.sqlite3.gz").read_bytes()))
    store = open_store(None, data)
    await check_sample(store)
    assert Ledger(store.database).claims() == [Claim("crypt", "north", "pinned", 1.8e9, None)]


@pytest.mark.parametrize("number", EVERY_FORMAT)
async def test_a_saved_backup_restores(number, url, data, open_store):
    restore(url, data, FORMATS / f"{number}.backup")
    await check_sample(open_store(url, data))


async def test_the_migrations_build_the_same_tables_as_a_new_database(store, url, data, open_store):
    def empty(connection):
        schema.metadata.drop_all(connection)
        schema.version.create(connection)

    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": "none"})
        return compare_metadata(context, schema.metadata)

    store.database.write(empty)
    migrated = open_store(url, data)
    assert migrated.database.read(differences) == []
    assert migrated.database.read(lambda c: c.scalar(sa.select(schema.version))) == str(
        schema.FORMAT
    )
    await (await Table.new(migrated)).do(move(1))


def test_nodes_may_start_together(url, data):
    with ThreadPoolExecutor(8) as threads:
        databases = list(threads.map(lambda _: open_database(url, data), range(8)))
    versions = databases[0].read(lambda c: c.scalars(sa.select(schema.version)).all())
    for database in databases:
        database.close()
    assert versions == [str(schema.FORMAT)]


def test_a_newer_format_is_refused(store, url, data):
    newer = schema.version.update().values(version_num=str(schema.FORMAT + 1))
    store.database.write(lambda connection: connection.execute(newer))
    with pytest.raises(Unavailable, match=r"newer .* upgrade descent-lease"):
        open_database(url, data)
