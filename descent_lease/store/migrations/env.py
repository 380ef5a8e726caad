"""Run by Alembic, inside the transaction and the lock that store/migrate.py holds."""

from alembic import context

from descent_lease.store.schema import version

# Alembic gives this module its own name; a plain import, as by a documentation tool, does nothing.
if __name__ == "env_py":
    context.configure(context.config.attributes["connection"], version_table=version.name)
    context.run_migrations()
