"""What every long-running command has: logs, traces, a health server and a clean stop."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import structlog

from roost.cli.options import DEFAULT_LISTEN, Listen, option
from roost.domain.errors import InputError
from roost.runtime.health import PortInUseError, Readiness, serve_health
from roost.runtime.listening import EVERY_ADDRESS, host_and_port, reachable
from roost.runtime.logs import LogFormat, LogLevel, configure_logging
from roost.runtime.metrics_token import MetricsToken
from roost.runtime.supervise import run_until_stopped
from roost.runtime.tracing import tracing

Server = Callable[[str, int], AbstractAsyncContextManager[int]]
"""Serves on a host and a port while its block runs, and gives the port that it got."""
MetricsTokenFile = Annotated[
    Path | None, option("--metrics-token-file", "A file with the token that /metrics asks for.")
]


@dataclass(frozen=True)
class ServiceOptions:
    listen: Listen = DEFAULT_LISTEN
    log_level: Annotated[
        LogLevel, option("--log-level", "The least that is logged.", case_sensitive=False)
    ] = LogLevel.INFO
    log_format: Annotated[
        LogFormat,
        option("--log-format", "auto is text on a terminal, else JSON.", case_sensitive=False),
    ] = LogFormat.AUTO
    otlp_endpoint: Annotated[
        str | None, option("--otlp-endpoint", "Send traces of moves to this OTLP/HTTP collector.")
    ] = None
    metrics_token_file: MetricsTokenFile = None

    def metrics_token(self) -> MetricsToken | None:
        return MetricsToken(self.metrics_token_file) if self.metrics_token_file else None

    def host_and_port(self) -> tuple[str, int]:
        try:
            parts = urlsplit(f"//{self.listen}")
            if parts.port is not None and parts.netloc == self.listen:
                return parts.hostname or EVERY_ADDRESS, parts.port
        except ValueError:
            pass
        raise InputError(
            f"--listen {self.listen[:80]!r} is not HOST:PORT, such as {DEFAULT_LISTEN}"
        )

    @asynccontextmanager
    async def listening(self, server: Server) -> AsyncIterator[str]:
        """Gives its URL. Services on one machine share the default port, so all but the first
        take another."""
        host, port = self.host_and_port()
        async with AsyncExitStack() as stack:
            try:
                port = await stack.enter_async_context(server(host, port))
            except PortInUseError:
                if self.listen != DEFAULT_LISTEN:
                    raise
                port = await stack.enter_async_context(server(host, 0))
            structlog.get_logger().info("listening", url=f"http://{host_and_port(host, port)}")
            yield f"http://{host_and_port(reachable(host), port)}"

    def serve_health(self, readiness: Readiness) -> AbstractAsyncContextManager[str]:
        token = self.metrics_token()
        return self.listening(
            lambda host, port: serve_health(host, port, readiness, metrics_token=token)
        )

    def run(self, name: str, service: Callable[[Readiness], Awaitable[object]]) -> None:
        """Run `service` beside /healthz, /readyz and /metrics until SIGTERM or SIGINT."""

        async def served() -> None:
            readiness = Readiness()
            async with self.serve_health(readiness):
                await service(readiness)

        self.run_bare(name, served)

    def run_bare(self, name: str, main: Callable[[], Coroutine[None, None, None]]) -> None:
        """The same for a command that brings its own server."""
        self.host_and_port()
        configure_logging(self.log_level, self.log_format)
        with tracing(name, self.otlp_endpoint):
            run_until_stopped(main())
