"""One headless browser, and the real services over a database of each test's own.

Every test runs on either deployment. `single` is SQLite and the in-process bus. `split` is
Postgres, which goes down once before the first page opens, Kafka, and nginx ending TLS. Choose it
for a run with DASHBOARD_DEPLOYMENT=split, or for one test with `tests.dashboard.pages.on_split`.

A scene comes from `hub`, the real rebalancer, or is recorded straight into `database` where it
needs a past (see fleets.py).
"""

import os

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from roost.store.address import locate
from roost.store.schema import open_database
from tests.dashboard.chromium import QUIET_FLAGS, find_or_install
from tests.dashboard.hub import Hub
from tests.dashboard.site import Site


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    program = find_or_install()
    expect.set_options(timeout=60_000)
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS) as browser,
    ):
        yield browser


@pytest.fixture
def split(request):
    deployment = getattr(request, "param", os.environ.get("DASHBOARD_DEPLOYMENT", "single"))
    return {"single": False, "split": True}[deployment]


@pytest.fixture
def _servers(request, split):
    names = ("postgres", "postgres_url", "kafka")
    return {name: request.getfixturevalue(name) if split else None for name in names}


@pytest_asyncio.fixture(loop_scope="module")
async def database(_servers, tmp_path):
    async with open_database(locate(_servers["postgres_url"], tmp_path), migrate=True) as database:
        yield database


@pytest_asyncio.fixture(loop_scope="module")
async def hub(_servers, database):
    async with Hub(database, _servers["kafka"]) as hub:
        yield hub


@pytest.fixture
def failures():
    """Failed requests that a test brings about, by a part of the console's message."""
    return []


@pytest_asyncio.fixture(loop_scope="module")
async def site(_servers, browser, database, failures):
    """Any other console error, or a request elsewhere, fails the test."""
    async with Site(browser, database, _servers["postgres"], failures) as site:
        yield site
    site.check()


@pytest.fixture
def visit(site):
    return site.visit
