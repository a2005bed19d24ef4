"""`roost api`."""

import asyncio
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from roost.cli.db import DatabaseOptions
from roost.cli.options import option, with_groups
from roost.cli.service import ServiceOptions
from roost.runtime.health import Readiness
from roost.store.address import SqliteAddress

if TYPE_CHECKING:
    from roost.store.database import Database


@dataclass(frozen=True)
class ApiOptions:
    tokens: Annotated[
        Path | None, option("--tokens", "Who may call the API. Needed beyond loopback.")
    ] = None

    def serve(
        self, database: "Database", service: ServiceOptions, readiness: Readiness
    ) -> AbstractAsyncContextManager[str]:
        """The API, the dashboard, health and metrics on `--listen`, while the block runs."""
        from roost.api.server import serve_api
        from roost.api.tokens import Tokens

        tokens = None if self.tokens is None else Tokens(self.tokens)
        metrics_token = service.metrics_token()
        return service.listening(
            lambda host, port: serve_api(database, host, port, tokens, readiness, metrics_token)
        )


@with_groups
def command(where: DatabaseOptions, api: ApiOptions, service: ServiceOptions) -> None:
    """Serve the HTTP API and the dashboard from the database."""
    from roost.store.database import Database
    from roost.store.schema import open_database

    address = where.address()

    async def serve() -> None:
        # Postgres is waited for. A SQLite file must exist, since connecting would create it.
        opened = open_database(address) if isinstance(address, SqliteAddress) else Database(address)
        async with opened as database, api.serve(database, service, Readiness()):
            await asyncio.Event().wait()

    service.run_bare("api", serve)
