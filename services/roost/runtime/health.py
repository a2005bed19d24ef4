"""Readiness, and the server for /healthz, /readyz and /metrics."""

import contextlib
import errno
import os
from collections.abc import AsyncIterator
from functools import cache
from typing import TYPE_CHECKING

from roost.domain.errors import InputError
from roost.runtime.listening import host_and_port, start_site
from roost.runtime.logs import redact
from roost.runtime.metrics_token import CHALLENGE, REFUSAL, MetricsToken

if TYPE_CHECKING:
    from ssl import SSLContext

    from prometheus_client import Gauge


class Readiness:
    """What a process is waiting for. It is ready when that is nothing."""

    def __init__(self) -> None:
        self.problems: dict[str, str] = {}

    @property
    def ready(self) -> bool:
        return not self.problems

    def waiting(self, part: str, why: str) -> None:
        self.problems[part] = redact(why)

    def ok(self, part: str) -> None:
        self.problems.pop(part, None)

    def export(self) -> None:
        """Make this the process's `roost_ready` metric."""
        _ready_gauge().set_function(lambda: self.ready)

    def report(self) -> str:
        """The body of /readyz."""
        return "".join(f"{part}: {why}\n" for part, why in sorted(self.problems.items())) or "ok\n"


@cache
def _ready_gauge() -> "Gauge":
    from prometheus_client import Gauge

    return Gauge("roost_ready", "1 while /readyz answers 200.")


class PortInUseError(InputError):
    pass


def cannot_listen(host: str, port: int, error: OSError) -> InputError:
    cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
    kind = PortInUseError if error.errno == errno.EADDRINUSE else InputError
    address = host_and_port(host, port)
    return kind(f"cannot listen on {address} ({cause}): choose another with --listen")


@contextlib.asynccontextmanager
async def serve_health(
    host: str,
    port: int,
    readiness: Readiness,
    *,
    tls: "SSLContext | None" = None,
    metrics: bool = True,
    metrics_token: MetricsToken | None = None,
) -> AsyncIterator[int]:
    """Serve while the block runs, and give the port. Metrics are the default registry's."""
    from aiohttp import web
    from prometheus_client.aiohttp import make_aiohttp_handler

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        return web.Response(text=readiness.report(), status=200 if readiness.ready else 503)

    expose = make_aiohttp_handler()

    async def scrape(request: web.Request) -> web.StreamResponse:
        if metrics_token and not metrics_token.admits(request.headers.get("Authorization")):
            return web.Response(text=f"{REFUSAL}\n", status=401, headers=CHALLENGE)
        return await expose(request)

    readiness.export()
    app = web.Application()
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
    if metrics:
        app.router.add_get("/metrics", scrape)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await start_site(runner, host, port, tls)
        except OSError as error:
            raise cannot_listen(host, port, error) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
