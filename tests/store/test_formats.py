"""Every format that was ever released still opens, and the migrations lead to today's."""

import contextlib
import gzip
import hashlib
import json
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from uuid import UUID

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from pydantic import TypeAdapter

from descent_lease.core.changes.transaction import Transaction
from descent_lease.core.changes.undo import undo_step
from descent_lease.core.claims import Claim
from descent_lease.core.counters import Counters
from descent_lease.core.errors import Unavailable
from descent_lease.core.explored.explorer import Explorer
from descent_lease.core.state.wall import Wall, Walls
from descent_lease.core.world import World
from descent_lease.server.http.responses import TimelineEvent
from descent_lease.store import explored, schema
from descent_lease.store.backup import restore
from descent_lease.store.connect import open_database
from descent_lease.store.ledger import Ledger
from descent_lease.store.sqlite import FILE_NAME
from descent_lease.wire.server_codec import FrameEncoder
from tests.store.helpers import (
    AWKWARD,
    GM,
    HERO,
    PLAYER,
    Table,
    move,
    open_room,
    read_picture,
    small_room,
)
from tests.store.sample import CELLAR, FORMATS, IMP, OGRE, PICTURE, WALL

EVERY_FORMAT = range(1, schema.FORMAT + 1)
KINDS = """created replaced entity_removed checked_out walls_replaced picture_changed entity_added
entity_changed wall_changed settings_changed viewer_invited moved moved moved viewer_revoked"""


async def check_sample(store, number):
    assert await store.list_rooms("campaign", 9) == [
        ("crypt", AWKWARD, 15, False),
        ("finished", "Crypt", 2, True),
    ]
    timeline = await store.events("crypt", 0, 99)
    assert [event["kind"] for event in timeline] == KINDS.split()
    assert all(event["step"] == event["seq"] for event in timeline)
    TypeAdapter(list[TimelineEvent]).validate_python(
        [e for e in timeline if e["seq"] not in (1, 10, 11)]
    )
    assert (await store.events("finished", 1, 9))[0]["kind"] == "archived"
    stored = await open_room(store, "crypt")
    state, scene = stored.state, stored.state.main
    assert (state.settings.name, state.settings.review, scene.width) == (AWKWARD, True, 8192)
    assert [wall._replace(id=None) for wall in scene.walls] == [
        Wall(0, 0, 1, 1, "limited", clear_within=2048),
        Wall(1, 1, 2, 2, door="open", secret=True),
    ]
    assert len({UUID(wall.id) for wall in scene.walls}) == 2
    assert list(scene.entities.values()) == [
        small_room().entity(HERO)._replace(x=1536, y=0),
        OGRE._replace(locked=True),
    ]
    assert state.versions == {HERO: 14, OGRE.id: 8}
    assert scene.picture == hashlib.sha256(PICTURE).hexdigest()
    assert await read_picture(store, "crypt", scene.picture) == PICTURE
    assert stored.viewers[PLAYER][:6] == (PLAYER, AWKWARD, "player", True, True, 1_800_000_000.25)
    assert UUID(stored.history)
    assert await store.state_at("crypt", 1) == small_room("First draft")
    assert (await store.state_at("crypt", 3)).main.entities == {}
    assert (await store.latest_moves("crypt", state))[0] == 12
    await check_undo(store)
    await Table(store, "crypt", stored).do(move(1))
    assert (await Table.new(store, "gone")).epoch > 2
    if number >= 2:
        await check_campaign(store)


async def check_undo(store):
    """Undoing an old event gives the room as it was before that event."""
    for seq in (3, 6, 7, 8, 9, 10):
        world = World(await store.state_at("crypt", seq), {}, 0, FrameEncoder(), Counters())
        undo_step(transaction := Transaction(world, GM), *await store.step("crypt", seq))
        assert transaction.state == await store.state_at("crypt", seq - 1), seq


async def check_campaign(store):
    stored = await store.read_room("campaign")
    state = stored.state
    cellar = replace(CELLAR, dark=True, walls=Walls([WALL]), entities={IMP.id: IMP})
    assert (list(state.scenes), state.scenes["cellar"]) == (["main", "cellar"], cellar)
    assert (len(state.main.walls), state.settings.turn, state.arrivals[IMP.id]) == (1, [HERO], 3)
    step, its_events = await store.step("campaign", 5)
    assert (step, len(its_events)) == (3, 5)
    assert stored.viewers[GM].gm_tokens_before == 7.5
    seq, memory = store.database.read(explored.find, "campaign", PLAYER)
    explorer = Explorer.from_json(PLAYER, state, json.loads(zlib.decompress(memory)))
    known = explorer.known_map("cellar")
    assert (seq, known.explored.to_bits().sum(), len(known.walls)) == (state.seq, 120, 1)
    assert (
        store.database.read(lambda c: c.scalar(sa.select(schema.receipts.c.answer))) == '{"seq":8}'
    )


@pytest.mark.parametrize("number", EVERY_FORMAT)
async def test_a_saved_database_opens(number, data, open_store):
    saved_database(number, data)
    store = open_store(None, data)
    await check_sample(store, number)
    assert Ledger(store.database).claims() == [Claim("crypt", "north", "pinned", 1.8e9, None)]


@pytest.mark.parametrize("number", EVERY_FORMAT)
async def test_a_saved_backup_restores(number, url, data, open_store):
    restore(url, data, FORMATS / f"{number}.backup")
    await check_sample(open_store(url, data), number)


def saved_database(number, data):
    data.mkdir()
    (data / FILE_NAME).write_bytes(gzip.decompress((FORMATS / f"{number}.sqlite3.gz").read_bytes()))
    return data / FILE_NAME


@pytest.mark.parametrize("number", EVERY_FORMAT)
async def test_a_postgresql_database_is_migrated_in_place(number, postgres_url, data, open_store):
    saved = sa.create_engine(f"sqlite:///{saved_database(number, data)}", poolclass=sa.NullPool)
    target = sa.create_engine(postgres_url.replace("://", "+psycopg://"), poolclass=sa.NullPool)
    with saved.connect() as source, target.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "descent_lease.store:migrations")
        command.upgrade(config, str(number))
        tables = sa.MetaData()
        tables.reflect(source, only=lambda name, _: name != schema.version.name)
        for table in tables.sorted_tables:
            if rows := source.execute(sa.select(table)).mappings().all():
                connection.execute(table.insert(), list(map(dict, rows)))
    await check_sample(open_store(postgres_url, data), number)


async def test_a_damaged_room_does_not_stop_the_others_from_migrating(data, open_store):
    with contextlib.closing(sqlite3.connect(saved_database(1, data))) as database, database:
        database.execute("UPDATE checkpoints SET scene = x'00' WHERE room = 'finished' OR seq = 1")
    store = open_store(None, data)
    assert (await store.read_room("crypt")).state.entity(HERO).x == 1536
    with pytest.raises(Unavailable, match="finished is damaged"):
        await store.read_room("finished")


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
