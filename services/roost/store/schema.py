"""Opening a database: checking its schema version, and migrating it."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import cache, partial
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

import roost
from roost.domain.errors import InputError, UnavailableError
from roost.runtime.health import Readiness
from roost.runtime.retry import retry
from roost.store.address import Address, SqliteAddress
from roost.store.database import Database, Lock, lock
from roost.store.folder import make_folder, sole_writer

_MIGRATIONS = Path(roost.__file__).parent / "migrations"


class SchemaError(UnavailableError):
    """A service waits for the migration, which may be running beside it."""


@asynccontextmanager
async def open_database(address: Address, *, migrate: bool = False) -> AsyncIterator[Database]:
    """A database with this release's schema. Only `migrate` creates or changes one."""
    if isinstance(address, SqliteAddress):
        if migrate:
            make_folder(address.path.parent)
        elif not address.path.exists():
            raise InputError(
                f"there is no database at {address}; name the --data-dir of `roost run`, "
                "or a --database"
            )
    async with Database(address) as database:
        await (upgrade(database) if migrate else check_schema(database))
        yield database


@asynccontextmanager
async def serve_database(
    address: Address,
    readiness: Readiness,
    *,
    migrate: bool = False,
    beside: Callable[[Database], AbstractAsyncContextManager[object]] = nullcontext,
) -> AsyncIterator[Database]:
    """The database of a process that runs a rebalancer. It waits for Postgres and its schema.

    SQLite belongs to this process alone, so it is always migrated. `beside` starts before the
    wait, so that a server of /healthz answers during it.
    """
    readiness.waiting("database", "connecting")
    with sole_writer(address):
        async with Database(address) as database:
            if isinstance(address, SqliteAddress):
                await upgrade(database)
            prepare = upgrade if migrate else check_schema
            async with beside(database):
                await retry("database", partial(prepare, database), readiness)
                yield database


async def check_schema(database: Database) -> None:
    async with database.brief_read() as connection:
        found = await connection.run_sync(_revision)
    _refuse_newer(database, found)
    if found != latest_revision():
        has = f"schema {found}" if found else "no roost tables"
        raise SchemaError(
            f"the database {database.address} has {has} and this release needs schema "
            f"{latest_revision()}; run `roost db upgrade`"
        )


async def upgrade(database: Database) -> str | None:
    """Migrate to the latest revision, and return the revision that was found."""
    async with database.write() as connection:
        await lock(connection, Lock.SCHEMA)
        found = await connection.run_sync(_revision)
        _refuse_newer(database, found)
        if found != latest_revision():
            await connection.run_sync(_migrate)
    return found


def latest_revision() -> str:
    return _revisions()[0]


@cache
def _revisions() -> list[str]:
    return [script.revision for script in ScriptDirectory(_MIGRATIONS).walk_revisions()]


def _refuse_newer(database: Database, found: str | None) -> None:
    if found is not None and found not in _revisions():
        raise SchemaError(
            f"the database {database.address} has schema {found}, which is newer than this "
            f"release's {latest_revision()}; upgrade roost"
        )


def _revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
