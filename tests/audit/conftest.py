"""A recorded journal in each database, and the command line to read it with."""

import asyncio
import json
import sqlite3
from contextlib import closing
from typing import NamedTuple

import asyncpg
import pytest

from roost.cli.main import build_app, run_reporting_errors
from roost.store.address import locate
from roost.store.schema import open_database
from tests.support.recording import record_homecoming


class Ran(NamedTuple):
    status: int
    out: str
    err: str


class Site:
    """One database, as a user reaches it."""

    def __init__(self, capsys, folder, url=None):
        self._capsys, self.folder, self.url = capsys, folder, url
        self.flags = ["--database", url] if url else ["--data-dir", str(folder)]

    def roost(self, *arguments):
        app = build_app(arguments[0])
        with pytest.raises(SystemExit) as ended:
            run_reporting_errors(lambda: app([*map(str, arguments), *self.flags]))
        return Ran(ended.value.code, *self._capsys.readouterr())

    def json(self, *arguments):
        ran = self.roost(*arguments, "-o", "json")
        assert ran.status == 0, ran.err
        return json.loads(ran.out)

    def run(self, work):
        async def opened():
            async with open_database(locate(self.url, self.folder), migrate=True) as database:
                return await work(database)

        return asyncio.run(opened())

    def sql(self, statement):
        async def on_postgres():
            connection = await asyncpg.connect(self.url)
            await connection.execute(statement)
            await connection.close()

        if self.url:
            asyncio.run(on_postgres())
            return
        with closing(sqlite3.connect(self.folder / "roost.db")) as connection, connection:
            connection.execute(statement)


@pytest.fixture
def empty(capsys, tmp_path):
    return Site(capsys, tmp_path / "empty")


@pytest.fixture
def site(capsys, tmp_path):
    """The homecoming, in SQLite."""
    site = Site(capsys, tmp_path / "data")
    site.run(record_homecoming)
    return site


@pytest.fixture(params=["sqlite", "postgres"])
def either(request, capsys, tmp_path):
    """The homecoming, in each database."""
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    site = Site(capsys, tmp_path / "either", url)
    site.run(record_homecoming)
    return site
