"""Writing many rows at once, with text that both databases accept."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Executable, Table, bindparam, delete
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

from roost.store.database import is_postgres

Row = dict[str, Any]

_NAME_LENGTH = 600
"""Above any Kubernetes name, and within what Postgres can index even at four bytes a letter."""


def text(value: str) -> str:
    """Postgres refuses NUL, and a row that it refuses would block its cluster for good."""
    return value.replace("\0", "\ufffd")


def name(value: str) -> str:
    return text(value[:_NAME_LENGTH])


def maybe_name(value: str | None) -> str | None:
    return None if value is None else name(value)


async def upsert(connection: AsyncConnection, table: Table, rows: Sequence[Row]) -> None:
    if rows:
        await connection.execute(_upsert(table, is_postgres(connection)), rows)


async def remove(
    connection: AsyncConnection, table: Table, cluster: str, keys: Iterable[str]
) -> None:
    """Delete from a table whose primary key is the cluster and one more column."""
    owner, key = table.primary_key.columns
    if rows := [{"gone": value} for value in keys]:
        statement = delete(table).where(owner == cluster, key == bindparam("gone"))
        await connection.execute(statement, rows)


@cache
def _upsert(table: Table, postgres: bool) -> Executable:
    statement = postgresql.insert(table) if postgres else sqlite.insert(table)
    values = {c.name: statement.excluded[c.name] for c in table.columns if not c.primary_key}
    return statement.on_conflict_do_update(index_elements=table.primary_key.columns, set_=values)
