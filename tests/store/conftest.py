"""One contract: every test that takes `database` or `address` runs on SQLite and on Postgres."""

import pytest

from roost.store.address import locate
from roost.store.schema import open_database


@pytest.fixture(params=["sqlite", "postgres"])
def address(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    return locate(url, tmp_path)


@pytest.fixture
async def database(address):
    async with open_database(address, migrate=True) as opened:
        yield opened
