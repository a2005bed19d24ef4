"""Addresses as people type them, migrations, and what is said when either is wrong."""

import asyncio
from urllib.parse import urlsplit

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from roost.domain.errors import InputError, UnavailableError
from roost.store.address import locate
from roost.store.database import Database
from roost.store.folder import sole_writer
from roost.store.schema import check_schema, open_database, upgrade
from roost.store.tables import metadata
from tests.store.journals import execute


async def open_once(address):
    async with open_database(address, migrate=True) as database:
        await check_schema(database)


async def test_the_migrations_make_exactly_the_tables(database):
    async with database.read() as connection:
        drift = await connection.run_sync(
            lambda sync: compare_metadata(MigrationContext.configure(sync), metadata)
        )
    assert drift == []


async def test_of_several_upgrades_at_once_one_migrates(postgres_url, tmp_path):
    async def attempt():
        async with Database(locate(postgres_url, tmp_path)) as database:
            return await upgrade(database)

    found = await asyncio.gather(attempt(), attempt(), attempt())
    assert found.count(None) == 1


async def test_an_absent_or_newer_schema_is_named_with_its_cure(address):
    async with Database(address) as database:
        with pytest.raises(UnavailableError, match=r"no roost tables.*run `roost db upgrade`"):
            await check_schema(database)
        await upgrade(database)
        await execute(database, text("UPDATE alembic_version SET version_num = '9999'"))
        for step in (check_schema, upgrade):
            with pytest.raises(UnavailableError, match=r"schema 9999.*newer.*upgrade roost"):
                await step(database)


async def test_postgres_urls_work_as_typed(postgres_url, tmp_path):
    password = urlsplit(postgres_url).password
    await open_once(locate(postgres_url.replace("postgresql:", "postgres:"), tmp_path))
    await open_once(locate(f" {postgres_url}?sslmode=disable&connect_timeout=5\n", tmp_path))
    (file := tmp_path / "password").write_text(password)
    await open_once(locate(postgres_url.replace(f":{password}", ""), tmp_path, file))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda url: url.replace("@", "x@"), "password authentication failed"),
        (lambda url: url + "x", "does not exist"),
        (lambda url: url + "?sslmode=require", "does not support SSL"),
        (lambda url: url + "?sslmode=sometimes", "sslmode"),
        (lambda url: url + "?sslmode=verify-full&sslrootcert=/no/ca.pem", "No such file"),
    ],
)
async def test_a_refused_connection_is_one_line_without_the_password(
    postgres_url, tmp_path, spoil, cause
):
    address = locate(spoil(postgres_url), tmp_path)
    with pytest.raises(UnavailableError, match=cause) as caught:
        await open_once(address)
    assert "\n" not in str(caught.value)
    assert urlsplit(postgres_url).password not in f"{caught.value} {address} {address!r}"


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:hunter2@db/x",
        "u:hunter2@db",
        "postgresql://u:hunter2/x@db/x",
        "postgresql://u:12#hunter2@db/x",
        "postgresql://u:12?hunter2=@db/x",
        "postgresql://u:x@hunter2@db/x",
        "postgresql://u:hunter2@db:port/x",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url, tmp_path):
    with pytest.raises(InputError) as caught:
        locate(url, tmp_path)
    assert "hunter2" not in str(caught.value)


async def test_a_reader_does_not_create_a_database_and_a_foreign_file_is_named(tmp_path):
    address = locate(None, tmp_path)
    with pytest.raises(InputError, match="there is no database at"):
        async with open_database(address):
            pass
    address.path.write_text("my notes " * 100)
    with pytest.raises(UnavailableError, match="file is not a database"):
        await open_once(address)


def test_a_data_folder_has_one_rebalancer_at_a_time(tmp_path):
    address = locate(None, tmp_path / "new")
    with (
        sole_writer(address),
        pytest.raises(InputError, match="another roost is running"),
        sole_writer(address),
    ):
        pass
    with sole_writer(address):
        assert address.path.parent.is_dir()
