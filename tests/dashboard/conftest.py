"""One headless browser, and the real server over a database of each test's own."""

from contextlib import AsyncExitStack

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from roost.api.server import serve_api
from roost.runtime.health import Readiness
from roost.store.address import locate
from roost.store.schema import open_database
from tests.dashboard.chromium import QUIET_FLAGS, find_or_install


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    program = find_or_install()
    expect.set_options(timeout=60_000)
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program, args=QUIET_FLAGS) as browser,
    ):
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def database(tmp_path):
    async with open_database(locate(None, tmp_path), migrate=True) as database:
        yield database


@pytest.fixture
def failures():
    """Failed requests that a test brings about, by a part of the console's message."""
    return []


@pytest_asyncio.fixture(loop_scope="module")
async def visit(browser, database, failures):
    """Opens the dashboard. Any other console error, or a request elsewhere, fails the test."""
    errors, strays = [], []
    async with AsyncExitStack() as stack:

        async def start(address="", tokens=None):
            served = serve_api(database, "127.0.0.1", 0, tokens, Readiness())
            origin = f"http://127.0.0.1:{await stack.enter_async_context(served)}/"
            context = await browser.new_context(
                base_url=origin, viewport={"width": 1360, "height": 900}
            )
            page = await (await stack.enter_async_context(context)).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("console", lambda line: line.type == "error" and errors.append(line.text))
            page.on("request", lambda r: r.url.startswith(origin) or strays.append(r.url))
            await page.clock.install()
            await page.goto(f"/#/{address}")
            return page

        yield start
    assert strays == []
    assert [error for error in errors if not any(part in error for part in failures)] == []
