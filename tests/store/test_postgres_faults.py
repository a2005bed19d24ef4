"""A failover, a rotated password and a lost network, each with a pool that is already full."""

import asyncio

import pytest

from roost.cli.db import DatabaseOptions
from roost.domain.errors import UnavailableError
from roost.sandbox.postgres import Postgres
from roost.store import database as database_module
from roost.store import requests
from roost.store.address import locate
from roost.store.database import Database
from roost.store.history import load_state
from roost.store.ownership import Ownership
from roost.store.schema import open_database
from tests.store.journals import store, story
from tests.support.standby import catch_up, make_read_only, promote, standby_of
from tests.support.wire import BLACK_HOLE, RESET, Wire


async def fill_pool(database, count=5):
    together = asyncio.Barrier(count)

    async def hold():
        async with database.read():
            await together.wait()

    await asyncio.gather(*(hold() for _ in range(count)))


@pytest.mark.server
async def test_after_a_promotion_one_write_fails_and_the_next_reaches_the_new_primary():
    entries = story()
    with Postgres() as old, Wire(old.port) as name:
        url = old.create_database()
        new = standby_of(old)
        by_name = url.replace(f":{old.port}", f":{name.port}")
        listed = url.replace("@", f"@127.0.0.1:{new.port},")
        async with (
            open_database(locate(by_name, None), migrate=True) as one,
            open_database(locate(listed, None)) as other,
        ):
            hubs = {"by-name": one, "listed": other}
            for cluster, database in hubs.items():
                await store(await Ownership.claim(database, cluster), entries[:-3])
                await fill_pool(database)
            make_read_only(old)
            catch_up(new, old)
            promote(new)
            name.target = new.port
            for cluster, database in hubs.items():
                with pytest.raises(UnavailableError, match=r"read-only.*lead to the primary"):
                    await Ownership.claim(database, cluster)
                await store(await Ownership.claim(database, cluster), entries[-3:])
                assert (await load_state(database, cluster)).head.seq == len(entries)


async def test_a_rotated_password_is_read_for_the_next_connection(postgres, postgres_url, tmp_path):
    def rotate(password):
        postgres.sql(postgres_url, f"ALTER ROLE rotated PASSWORD '{password}'")
        ours = "FROM pg_stat_activity WHERE usename = 'rotated'"
        postgres.sql(postgres_url, f"SELECT pg_terminate_backend(pid, 9000) {ours}")

    postgres.sql(postgres_url, "CREATE ROLE rotated LOGIN SUPERUSER PASSWORD 'first'")
    file = tmp_path / "password"
    file.write_text("first\n")
    url = f"postgresql://rotated@{postgres_url.partition('@')[2]}"
    async with open_database(DatabaseOptions(url, file).address(), migrate=True) as database:
        rotate("second")
        for cause in "terminating connection|closed", "password authentication failed":
            with pytest.raises(UnavailableError, match=cause):
                await requests.latest_id(database)
        file.unlink()
        with pytest.raises(UnavailableError, match="cannot read --database-password-file"):
            await requests.latest_id(database)
        file.write_bytes(b"\xef\xbb\xbfsecond\r\n")
        assert await requests.latest_id(database) == 0


@pytest.mark.parametrize(("how", "cause"), [(BLACK_HOLE, "no answer in"), (RESET, "closed")])
async def test_one_lost_connection_is_enough_to_drop_them_all(
    postgres, postgres_url, monkeypatch, how, cause
):
    with Wire(postgres.port) as wire:
        address = locate(postgres_url.replace(f":{postgres.port}", f":{wire.port}"), None)
        async with open_database(address, migrate=True) as database:
            await fill_pool(database)
            with wire.cut(how), monkeypatch.context() as patch:
                patch.setattr(database_module, "BRIEF_S", 0.2)
                with pytest.raises(UnavailableError, match=cause):
                    await requests.latest_id(database)
            await fill_pool(database)
            assert await requests.latest_id(database) == 0


async def test_a_slow_question_is_not_taken_for_a_lost_connection(postgres_url, monkeypatch):
    monkeypatch.setattr(database_module, "BRIEF_S", 0.05)
    async with Database(locate(postgres_url, None)) as database, database.read() as connection:
        rows = await connection.exec_driver_sql("SELECT 1, pg_sleep(0.2)")
        assert rows.scalar() == 1


async def test_nothing_outlives_a_transaction_so_a_pooler_may_swap_the_server(postgres_url):
    async with open_database(locate(postgres_url, None), migrate=True) as database:
        owner = await Ownership.claim(database, "prod")
        for entry in story():
            await store(owner, [entry])
        async with database.write() as connection:
            left = await connection.exec_driver_sql(
                "SELECT name FROM pg_prepared_statements"
                " UNION SELECT name FROM pg_settings WHERE source = 'session'"
                " UNION SELECT 'a lock' FROM pg_locks"
                " WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
            )
            assert left.all() == []
