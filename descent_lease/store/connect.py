"""Opens whichever database the options name."""

from pathlib import Path

from descent_lease.core.errors import Invalid, Unavailable
from descent_lease.store.database import Database
from descent_lease.store.migrate import migrate
from descent_lease.store.sqlite import SQLite


def open_database(url: str | None, data: Path) -> Database:
    """Connect and migrate. With no URL, the database is SQLite in the `data` folder."""
    database = _postgres(url) if url else SQLite(data)
    try:
        migrate(database)
    except BaseException:
        database.close()
        raise
    return database


def _postgres(url: str) -> Database:
    scheme, _, rest = url.partition("://")
    if scheme not in ("postgresql", "postgres", "postgresql+psycopg"):
        raise Invalid("give a postgresql:// URL, or leave it out to use SQLite", "store")
    try:
        from descent_lease.store.postgres import PostgreSQL
    except ImportError:
        raise Unavailable(
            "PostgreSQL needs its driver: pip install 'descent-lease[postgres]'"
        ) from None
    return PostgreSQL(f"postgresql://{rest}")
