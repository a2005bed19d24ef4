"""The real server on a loopback port, over a recorded journal."""

from contextlib import AsyncExitStack

import httpx
import pytest

from roost.api.server import serve_api
from roost.runtime.health import Readiness
from roost.store.address import locate
from roost.store.schema import open_database
from tests.support.recording import record_homecoming


@pytest.fixture
def url(request):
    """SQLite, unless a test asks for "postgres" by indirect parametrisation."""
    wanted = getattr(request, "param", "sqlite")
    return request.getfixturevalue("postgres_url") if wanted == "postgres" else None


@pytest.fixture
async def database(url, tmp_path):
    async with open_database(locate(url, tmp_path), migrate=True) as database:
        yield database


@pytest.fixture
async def recorder(database):
    return await record_homecoming(database)


@pytest.fixture
async def serve(database):
    async with AsyncExitStack() as stack:

        async def start(tokens=None):
            served = serve_api(database, "127.0.0.1", 0, tokens, Readiness())
            port = await stack.enter_async_context(served)
            client = httpx.AsyncClient(
                base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False
            )
            return await stack.enter_async_context(client)

        yield start


@pytest.fixture
async def api(recorder, serve):
    return await serve()
