"""`roost db`, and the options that name the database."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from platformdirs import user_data_path

from roost.cli.options import OnlyCluster, option, with_groups
from roost.runtime.secret_files import read_secret
from roost.runtime.terminal import progress, say
from roost.store.address import Address, locate
from roost.store.folder import sole_writer

if TYPE_CHECKING:
    from roost.store.database import Database

T = TypeVar("T")

app = typer.Typer(help="Migrate the database, or rebuild its tables.", no_args_is_help=True)


@dataclass(frozen=True)
class DatabaseOptions:
    database: Annotated[
        str | None, option("--database", "A postgresql:// URL. Without it, SQLite in --data-dir.")
    ] = None
    database_password_file: Annotated[
        Path | None, option("--database-password-file", "A file that holds Postgres's password.")
    ] = None
    data_dir: Annotated[
        Path | None, option("--data-dir", "SQLite's home. Defaults to the user's data folder.")
    ] = None

    def address(self) -> Address:
        file = self.database_password_file
        if file:
            read_secret(file, "--database-password-file")  # A bad one stops the start.
        return locate(self.database, self.data_dir or user_data_path("roost"), file)

    def run(self, work: Callable[["Database"], Awaitable[T]]) -> T:
        """Do one piece of work on a database that exists and has this release's schema."""
        from roost.store.schema import open_database

        async def opened() -> T:
            async with open_database(self.address()) as database:
                return await work(database)

        return asyncio.run(opened())


@app.command()
@with_groups
def upgrade(where: DatabaseOptions) -> None:
    """Create or migrate the schema. On Postgres, several may run at once."""
    from roost.store import schema
    from roost.store.database import Database

    address = where.address()

    async def migrate() -> str | None:
        async with Database(address) as database:
            return await schema.upgrade(database)

    with sole_writer(address):
        found = asyncio.run(migrate())
    latest = schema.latest_revision()
    say(f"{address} {'already has' if found == latest else 'now has'} schema {latest}.")


@app.command()
@with_groups
def rebuild(where: DatabaseOptions, cluster: OnlyCluster = None) -> None:
    """Fill the tables of nodes, pods, holds, moves, operations, proposals and orders anew."""
    from roost.store import upkeep
    from roost.store.queries import cluster_names

    async def rebuild_each(database: "Database") -> None:
        names = await cluster_names(database, cluster or None)
        for name in names:
            with progress(f"Rebuilding {name}"):
                entries = await upkeep.rebuild(database, name)
            say(f"Rebuilt {name} from {entries:,} journal entries.")
        if not names:
            say("There are no clusters to rebuild.")

    where.run(rebuild_each)
