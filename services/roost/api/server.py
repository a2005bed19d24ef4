"""Serving the API on a socket, alone or beside other services in one process."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Iterator

import structlog
import uvicorn

from roost.api.app import build_app
from roost.api.counts import Counts
from roost.api.explainer import Explainer
from roost.api.hub import Hub
from roost.api.tokens import Tokens
from roost.domain.errors import InputError
from roost.runtime.health import Readiness, cannot_listen
from roost.runtime.listening import host_and_port, is_loopback, listen
from roost.runtime.metrics_token import MetricsToken
from roost.runtime.retry import retry
from roost.store.database import Database
from roost.store.schema import check_schema

_PART = "api"
_CHECK_EVERY_S = 5
_SHUTDOWN_S = 2


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """The process has its own way to stop, which cancels the API's task."""
        yield


@contextlib.asynccontextmanager
async def serve_api(
    database: Database,
    host: str,
    port: int,
    tokens: Tokens | None,
    readiness: Readiness,
    metrics_token: MetricsToken | None = None,
) -> AsyncIterator[int]:
    """Serve while the block runs, and give the port. It takes the place of `serve_health`."""
    explainer = Explainer(database)
    hub = Hub(database, tokens, readiness, explainer, Counts(database, explainer), metrics_token)
    if tokens and tokens.has_teams and not metrics_token:
        structlog.get_logger().warning(
            "some tokens are limited to namespaces, but anyone may read /metrics, which is about "
            "all of them; add --metrics-token-file to every service"
        )
    with _listen(host, port, tokens) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            build_app(hub),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_SHUTDOWN_S,
        )
        server = _Server(config)
        readiness.export()
        readiness.waiting(_PART, "the database has not answered yet")
        serving = asyncio.create_task(server.serve([listener]))
        watching = asyncio.create_task(_watch_database(database, readiness))
        try:
            yield port
        finally:
            hub.stopping = server.should_exit = True
            watching.cancel()
            await hub.counts.close()
            await asyncio.wait([serving, watching])


def _listen(host: str, port: int, tokens: Tokens | None) -> socket.socket:
    if tokens is None and not is_loopback(host):
        raise InputError(
            f"the API would be open to anyone who can reach {host_and_port(host, port)}; "
            "give --tokens FILE, or --listen on 127.0.0.1"
        )
    try:
        return listen(host, port)
    except OSError as error:
        raise cannot_listen(host, port, error) from None


async def _watch_database(database: Database, readiness: Readiness) -> None:
    while True:
        await retry(_PART, lambda: check_schema(database), readiness)
        await asyncio.sleep(_CHECK_EVERY_S)
