"""`roost journal`."""

import asyncio
import os
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Annotated

import typer

from roost.bus.topics import check_cluster_name
from roost.cli.db import DatabaseOptions
from roost.cli.options import OnlyCluster, option, with_groups
from roost.cli.recorded import Period, one_cluster
from roost.domain.errors import InputError
from roost.runtime.terminal import progress, say

if TYPE_CHECKING:
    from roost.audit.archive import Contents
    from roost.store.database import Database

app = typer.Typer(help="Carry a range of a journal elsewhere as one file.", no_args_is_help=True)


@app.command()
@with_groups
def export(
    file: Annotated[Path, typer.Argument(help="A new file, such as incident.jsonl.gz.")],
    where: DatabaseOptions,
    period: Period,
    cluster: OnlyCluster = None,
) -> None:
    """Write a cluster's entries in a time range, with the state that they start from."""
    from roost.audit.archive import export_journal

    span = period.span()
    if os.path.lexists(file):
        raise InputError(f"{file} exists already; remove it or choose another name")
    try:
        # The name appears only once the file is whole.
        with NamedTemporaryFile(dir=file.parent, prefix=".roost-", delete=False) as partial:

            async def write(database: "Database") -> "Contents":
                name = await one_cluster(database, cluster)
                return await export_journal(database, name, span, partial)

            try:
                with progress("Exporting"):
                    contents = where.run(write)
                partial.close()
                Path(partial.name).rename(file)
            finally:
                Path(partial.name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}; choose another place") from None
    say(f"Exported {_describe(contents)} to {file}.")


@app.command("import")
@with_groups
def import_(
    file: Annotated[Path, typer.Argument(help="What `roost journal export` wrote.")],
    where: DatabaseOptions,
    cluster: Annotated[str | None, option("--cluster", "Store it under this name.")] = None,
) -> None:
    """Check an exported file and store it as a new, retired cluster."""
    from roost.audit.archive import check_archive, import_journal
    from roost.store.address import SqliteAddress
    from roost.store.schema import open_database

    address = where.address()
    with progress("Checking"):
        contents = check_archive(file)
    name = check_cluster_name(cluster or contents.cluster)
    new = isinstance(address, SqliteAddress) and not address.path.exists()

    async def store() -> None:
        async with open_database(address, migrate=new) as database:
            await import_journal(database, file, name)

    with progress("Importing"):
        asyncio.run(store())
    say(f"Imported {_describe(contents)} into {address} as {name}.")


def _describe(contents: "Contents") -> str:
    first, last = contents.base.seq + 1, contents.head.seq
    return f"entries {first:,} to {last:,} of {contents.cluster} (head {contents.head.hash})"
