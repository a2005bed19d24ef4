"""Connections and transactions, alike on Postgres and SQLite."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from enum import IntEnum
from typing import Any, Self

from sqlalchemy import URL, Connection, event, func, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from roost.domain.errors import UnavailableError
from roost.store.address import Address, SqliteAddress
from roost.store.disk import disk_of

CONNECTIONS = 20
PATIENT_S = 120.0
BRIEF_S = 15.0
"""How long Postgres may take over one statement of the work that keeps a cluster going."""
# A frozen rebalancer must not keep its successor waiting on a row lock, and a writer that has hung
# up must not go on waiting for one.
_ABANDON_WRITER = (
    "SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL lock_timeout = '13s'"
)
_LOG_BYTES = 4 << 20
_KEPT_BUFFER_BYTES = 1 << 19
_FAILURES = (DBAPIError, PoolTimeoutError, OSError, sqlite3.Error)
READ_ONLY, _DISK_FULL = "25006", "53100"


class DiskFullError(UnavailableError):
    """Nothing more can be stored, so nothing more is done."""

    def __init__(self, address: Address) -> None:
        super().__init__(
            f"the disk of the database {address} is full; give it more room, and set "
            "--journal-size below what it has"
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
            self._reader = self._glancer = self._engine
            self._writer = self._engine.execution_options(sqlite_begin="BEGIN IMMEDIATE")
        else:
            from roost.store.postgres import postgres_engine

            self._engine = self._writer = postgres_engine(address)
            self._reader = self._engine.execution_options(isolation_level="REPEATABLE READ")
            self._glancer = self._engine.execution_options(isolation_level="AUTOCOMMIT")

    @asynccontextmanager
    async def read(self) -> AsyncIterator[AsyncConnection]:
        """A transaction that sees the database as it was at one moment."""
        async with self._transaction(self._reader, PATIENT_S) as connection:
            yield connection

    @asynccontextmanager
    async def brief_read(self) -> AsyncIterator[AsyncConnection]:
        """Like `read`, for quick statements: a lost connection is noticed sooner."""
        async with self._transaction(self._reader, BRIEF_S) as connection:
            yield connection

    @asynccontextmanager
    async def glance(self) -> AsyncIterator[AsyncConnection]:
        """Like `brief_read`, for one statement. Postgres is spared a transaction around it."""
        async with self._transaction(self._glancer, BRIEF_S) as connection:
            yield connection

    @asynccontextmanager
    async def write(self) -> AsyncIterator[AsyncConnection]:
        """A transaction that commits unless the block raises."""
        async with self._transaction(self._writer, PATIENT_S) as connection:
            yield connection

    @asynccontextmanager
    async def brief_write(self, *, patient: bool = False) -> AsyncIterator[AsyncConnection]:
        """Like `write`, but the server ends it if this process stalls."""
        async with self._transaction(self._writer, PATIENT_S if patient else BRIEF_S) as connection:
            if is_postgres(connection):
                await connection.exec_driver_sql(_ABANDON_WRITER)
            yield connection

    async def has_room(self, connection: AsyncConnection) -> bool:
        """Whether the journal may grow. What was pruned is room too, as SQLite reuses it."""
        disk = disk_of(self.address)
        if disk is None or disk.free >= disk.reserve:
            return True
        return disk.free + await sqlite_bytes(connection, "freelist_count") >= disk.reserve

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._engine.dispose()

    @asynccontextmanager
    async def _transaction(
        self, engine: AsyncEngine, patience_s: float
    ) -> AsyncIterator[AsyncConnection]:
        try:
            async with self._queue, engine.begin() as connection:
                if is_postgres(connection):
                    driver: Any = (await connection.get_raw_connection()).driver_connection
                    driver.patience_s = patience_s
                yield connection
        except _FAILURES as error:
            raise self._explain(error) from None

    def _explain(self, error: BaseException) -> UnavailableError:
        cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
        cause = cause.__cause__ or cause
        code = getattr(cause, "sqlstate", None) or getattr(cause, "sqlite_errorname", None)
        if code in (_DISK_FULL, "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):
            return DiskFullError(self.address)
        lines = str(cause).splitlines() or [type(cause).__name__]
        # With several hosts, each has a line of its own.
        each_host = dict.fromkeys(line[2:] for line in lines if line.startswith("- host: "))
        said = " ".join(("; ".join(each_host) or lines[0]).split())
        if isinstance(self.address, SqliteAddress):
            cure = "check the file, its folder's permissions and the free space"
        elif code == READ_ONLY:
            cure = "--database must lead to the primary, or list every host"
        else:
            cure = "check that Postgres is up, and --database and its password"
        return UnavailableError(f"cannot use the database {self.address}: {said}; {cure}")


def is_postgres(connection: AsyncConnection) -> bool:
    return connection.dialect.name == "postgresql"


async def drop_after_sending(connection: AsyncConnection, size: int) -> None:
    """libpq never shrinks its buffer, so each pooled connection might come to hold a large one."""
    if size > _KEPT_BUFFER_BYTES and is_postgres(connection):
        await connection.run_sync(Connection.detach)


async def sqlite_bytes(connection: AsyncConnection, pragma: str) -> int:
    """One of SQLite's counts of pages."""
    query = f"SELECT {pragma} * page_size FROM pragma_{pragma}, pragma_page_size"
    return int((await connection.exec_driver_sql(query)).scalar_one())


async def lock(connection: AsyncConnection, key: Lock) -> None:
    """Hold `key` until this write ends. SQLite has only one writer at a time anyway."""
    if is_postgres(connection):
        await connection.execute(select(func.pg_advisory_xact_lock(int(key))))


def _sqlite_engine(address: SqliteAddress) -> AsyncEngine:
    engine = create_async_engine(
        URL.create("sqlite+aiosqlite", database=str(address.path)),
        connect_args={"timeout": 30, "isolation_level": None},
        hide_parameters=True,
    )

    @event.listens_for(engine.sync_engine, "connect")
    def let_readers_work_beside_the_writer(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL").close()

    @event.listens_for(engine.sync_engine, "connect")
    def keep_the_log_small(connection: Any, _: object) -> None:
        connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}").close()
        # Some builds would write zeros over all that is pruned, through the log.
        connection.execute("PRAGMA secure_delete = FAST").close()

    @event.listens_for(engine.sync_engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql(connection.get_execution_options().get("sqlite_begin", "BEGIN"))

    return engine
