"""Writing many rows at once, with text that both databases accept."""

from collections.abc import Iterable, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

from sqlalchemy import Column, Double, Table
from sqlalchemy.dialects import postgresql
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


async def append(
    connection: AsyncConnection, table: Table, rows: Sequence[tuple[Any, ...]]
) -> None:
    """Insert rows whose values are in the order of the table's columns."""
    await _write(connection, table, _insert(table, is_postgres(connection)), rows)


async def upsert(connection: AsyncConnection, table: Table, rows: Iterable[Row]) -> None:
    """No two rows may have the same key."""
    in_order = itemgetter(*table.columns.keys())
    sql = _upsert(table, is_postgres(connection))
    await _write(connection, table, sql, list(map(in_order, rows)))


async def remove(
    connection: AsyncConnection, table: Table, cluster: str, keys: Iterable[str]
) -> None:
    """Delete from a table whose primary key is the cluster and one more column."""
    if gone := list(keys):
        if is_postgres(connection):
            await connection.exec_driver_sql(_delete(table, "%s", "ANY(%b)"), (cluster, gone))
        else:
            await connection.exec_driver_sql(_delete(table, "?", "?"), [(cluster, k) for k in gone])


async def _write(
    connection: AsyncConnection, table: Table, sql: str, rows: Sequence[tuple[Any, ...]]
) -> None:
    """SQLAlchemy's own handling of parameters would cost more than the rest of an event."""
    if not rows:
        return
    if is_postgres(connection):
        arrays = map(_array, table.columns, zip(*rows, strict=True))
        await connection.exec_driver_sql(sql, tuple(arrays))
    else:
        await connection.exec_driver_sql(sql, rows)


def _array(column: Column[Any], values: Iterable[Any]) -> list[Any]:
    """The driver wants one type in an array, and a time may be an `int`."""
    if isinstance(column.type, Double):
        return [None if value is None else float(value) for value in values]
    return list(values)


@cache
def _insert(table: Table, postgres: bool) -> str:
    """Postgres takes each column as one array, which makes the batch a single statement."""
    into = f"INSERT INTO {table.name} ({_names(table.columns)})"
    if not postgres:
        return f"{into} VALUES ({', '.join('?' * len(table.columns))})"
    dialect = postgresql.dialect()  # type: ignore[no-untyped-call]
    arrays = (f"%b::{column.type.compile(dialect)}[]" for column in table.columns)
    return f"{into} SELECT * FROM unnest({', '.join(arrays)})"


@cache
def _delete(table: Table, *values: str) -> str:
    keys = zip(table.primary_key.columns.keys(), values, strict=True)
    return f"DELETE FROM {table.name} WHERE " + " AND ".join(f'"{k}" = {v}' for k, v in keys)


@cache
def _upsert(table: Table, postgres: bool) -> str:
    values = (f'"{c.name}" = excluded."{c.name}"' for c in table.columns if not c.primary_key)
    conflict = f"ON CONFLICT ({_names(table.primary_key.columns)}) DO UPDATE SET"
    return f"{_insert(table, postgres)} {conflict} {', '.join(values)}"


def _names(columns: Iterable[Column[Any]]) -> str:
    return ", ".join(f'"{column.name}"' for column in columns)
