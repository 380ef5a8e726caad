"""Brings a database to today's format. Alembic is imported only if there is a step to run."""

import sqlalchemy as sa

from descent_lease.core.errors import Unavailable
from descent_lease.store import schema
from descent_lease.store.database import Database


def migrate(database: Database) -> None:
    if database.read(_stored_format, database.name) == schema.FORMAT:
        return
    with database.long_transaction(writing=True) as connection:
        database.lock_schema(connection)
        # Read again: another node may have done it while this one waited for the lock.
        found = _stored_format(connection, database.name)
        if found is None and database.one_writer:
            raise Unavailable(f"{database.name} is not a Descent Lease database")
        if found is None:
            create_tables(connection)
        elif found < schema.FORMAT:
            _upgrade(connection)


def create_tables(connection: sa.Connection) -> None:
    # A table of the same name that is already there is someone else's: fail, do not adopt it.
    schema.metadata.create_all(connection, checkfirst=False)
    connection.execute(schema.version.insert().values(version_num=str(schema.FORMAT)))


def _stored_format(connection: sa.Connection, name: str) -> int | None:
    if not sa.inspect(connection).has_table(schema.version.name):
        return None
    found = connection.scalar(sa.select(schema.version.c.version_num)) or "0"
    if not found.isdecimal() or int(found) > schema.FORMAT:
        raise Unavailable(
            f"{name} has format {found}, which is newer than this version's {schema.FORMAT}:"
            " upgrade descent-lease"
        )
    return int(found)


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "descent_lease.store:migrations")
    command.upgrade(config, "head")
