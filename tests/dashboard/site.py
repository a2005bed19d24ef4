"""The API's server and the browser's tabs on it, in either deployment."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

from roost.api.server import serve_api
from roost.runtime.health import Readiness
from roost.sandbox.processes import free_port
from tests.dashboard.proxy import tls_proxy

_UNREACHABLE = [
    *("ERR_CONNECTION_REFUSED", "ERR_CONNECTION_RESET", "ERR_EMPTY_RESPONSE", "status of 502"),
    *("ERR_INCOMPLETE_CHUNKED_ENCODING", "ERR_HTTP2_PROTOCOL_ERROR"),
]


class Site(AsyncExitStack):
    """`postgres` is the database's server in the split deployment, and otherwise None."""

    def __init__(self, browser, database, postgres, failures):
        super().__init__()
        self._browser, self._database, self._postgres = browser, database, postgres
        self._failures, self._errors, self._strays = failures, [], []
        self._serving, self._port, self._tokens = AsyncExitStack(), free_port(), None
        self._origin = None

    async def visit(self, address="", tokens=None, prefix=""):
        """A new tab. The first call starts the server, with `tokens` and under `prefix`."""
        if self._origin is None:
            await self._open(tokens, prefix)
        context = await self._browser.new_context(
            base_url=self._origin, viewport={"width": 1360, "height": 900}, ignore_https_errors=True
        )
        page = await (await self.enter_async_context(context)).new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: self._errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self._errors.append(line.text))
        page.on("request", self._note)
        await page.clock.install()
        await page.goto(f"{self._origin}#/{address}")
        return page

    async def start(self):
        served = serve_api(self._database, "127.0.0.1", self._port, self._tokens, Readiness())
        await self._serving.enter_async_context(served)

    async def stop(self):
        """The API stops. A proxy stays, and answers 502."""
        self._failures += _UNREACHABLE
        await self._serving.aclose()

    @asynccontextmanager
    async def database_outage(self):
        self._failures.append("status of 503")
        await asyncio.to_thread(self._postgres.process.stop)
        try:
            yield
        finally:
            await asyncio.to_thread(self._postgres.process.start)

    def check(self):
        assert self._strays == []
        assert [e for e in self._errors if not any(part in e for part in self._failures)] == []

    async def _open(self, tokens, prefix):
        self._tokens, self._origin = tokens, f"http://127.0.0.1:{self._port}/"
        self.push_async_callback(self._serving.aclose)
        await self.start()
        if self._postgres:
            port = self.enter_context(tls_proxy(self._port, prefix))
            self._origin = f"https://localhost:{port}/{prefix}"
            # So every test runs on services that have lost their database once.
            async with self.database_outage():
                pass

    def _note(self, request):
        if not request.url.removeprefix("blob:").startswith(self._origin):
            self._strays.append(request.url)
