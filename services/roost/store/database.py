"""Connections and transactions, alike on Postgres and SQLite."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import IntEnum
from typing import Any, Self

import asyncpg
from sqlalchemy import URL, Connection, event, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from roost.domain.errors import UnavailableError
from roost.store.address import Address, PostgresAddress, SqliteAddress

CONNECTIONS = 20
_STATEMENT_TIMEOUT_S = 120
# A frozen rebalancer must not keep its successor waiting on a row lock.
_ABANDON_WRITER = "SET LOCAL idle_in_transaction_session_timeout = '10s'"
_FAILURES = (
    DBAPIError,
    PoolTimeoutError,
    OSError,
    sqlite3.Error,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
)


class Lock(IntEnum):
    """Keys of Postgres advisory locks."""

    SCHEMA = 0x726F6F737401
    FLEET = 0x726F6F737402


class Database:
    """Any failure of the database leaves `read` and `write` as an `UnavailableError`."""

    def __init__(self, address: Address) -> None:
        self.address = address
        # The pool's own queue times out, which would turn a busy spell into an outage.
        self._queue = asyncio.Semaphore(CONNECTIONS)
        if isinstance(address, SqliteAddress):
            self._engine = _sqlite_engine(address)
            self._reader = self._engine
            self._writer = self._engine.execution_options(sqlite_begin="BEGIN IMMEDIATE")
        else:
            self._engine = self._writer = _postgres_engine(address)
            self._reader = self._engine.execution_options(isolation_level="REPEATABLE READ")

    @asynccontextmanager
    async def read(self) -> AsyncIterator[AsyncConnection]:
        """A transaction that sees the database as it was at one moment."""
        async with self._transaction(self._reader) as connection:
            yield connection

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        """A transaction that commits unless the block raises."""
        async with self._transaction(self._writer) as connection:
            yield connection

    @asynccontextmanager
    async def brief_write(self) -> AsyncIterator[AsyncConnection]:
        """Like `write`, but the server ends it if this process stalls."""
        async with self.write() as connection:
            if is_postgres(connection):
                await connection.exec_driver_sql(_ABANDON_WRITER)
            yield connection

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._engine.dispose()

    @asynccontextmanager
    async def _transaction(self, engine: AsyncEngine) -> AsyncIterator[AsyncConnection]:
        try:
            async with self._queue, engine.begin() as connection:
                yield connection
        except _FAILURES as error:
            raise UnavailableError(self._describe(error)) from None

    def _describe(self, error: BaseException) -> str:
        cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
        cause = cause.__cause__ or cause
        first_line = str(cause).partition("\n")[0] or type(cause).__name__
        cure = (
            "check the file, its folder's permissions and the free space"
            if isinstance(self.address, SqliteAddress)
            else "check that Postgres is up, and --database and its password"
        )
        return f"cannot use the database {self.address}: {first_line}; {cure}"


def is_postgres(connection: AsyncConnection) -> bool:
    return connection.dialect.name == "postgresql"


async def lock(connection: AsyncConnection, key: Lock) -> None:
    """Hold `key` until this write ends. SQLite has only one writer at a time anyway."""
    if is_postgres(connection):
        await connection.execute(select(func.pg_advisory_xact_lock(int(key))))


def _postgres_engine(address: PostgresAddress) -> AsyncEngine:
    async def connect() -> Any:
        # asyncpg reads libpq's URL options, such as sslmode, only from a whole URL.
        return await asyncpg.connect(
            address.dsn,
            password=address.password,
            timeout=address.connect_timeout_s,
            command_timeout=_STATEMENT_TIMEOUT_S,
        )

    return create_async_engine(
        "postgresql+asyncpg://",
        async_creator=connect,
        pool_size=CONNECTIONS,
        max_overflow=0,
        hide_parameters=True,
    )


def _sqlite_engine(address: SqliteAddress) -> AsyncEngine:
    engine = create_async_engine(
        URL.create("sqlite+aiosqlite", database=str(address.path)),
        connect_args={"timeout": 30, "isolation_level": None},
        hide_parameters=True,
    )

    @event.listens_for(engine.sync_engine, "connect")
    def let_readers_work_beside_the_writer(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL").close()

    @event.listens_for(engine.sync_engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql(connection.get_execution_options().get("sqlite_begin", "BEGIN"))

    return engine
