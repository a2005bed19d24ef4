"""/healthz and /metrics over HTTPS, in a pod that can write no file."""

import ssl
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import NamedTuple

from roost.domain.errors import InputError
from roost.executor.certificate import Identity, renewed
from roost.runtime.health import Readiness, serve_health
from roost.runtime.listening import EVERY_ADDRESS
from roost.runtime.metrics_token import MetricsToken
from roost.runtime.tls import load_identity

_OLDER_VERSIONS = ("", "VersionTLS10", "VersionTLS11", "VersionTLS12")
_EVERY_ADDRESS = ("", "0.0.0.0", "::")
"""To descheduler each of these means both families."""


class Https(NamedTuple):
    address: str
    port: int
    """0 is off."""
    metrics: bool = True
    cert_file: str = ""
    key_file: str = ""
    min_version: str = ""
    metrics_token: MetricsToken | None = None


@asynccontextmanager
async def serve_https(https: Https, readiness: Readiness) -> AsyncIterator[None]:
    host = EVERY_ADDRESS if https.address in _EVERY_ADDRESS else https.address
    async with AsyncExitStack() as stack:
        if port := https.port:
            server = serve_health(
                host,
                port,
                readiness,
                tls=_context(https),
                metrics=https.metrics,
                metrics_token=https.metrics_token,
            )
            try:
                await stack.enter_async_context(server)
            except InputError as error:
                flags = "--bind-address and --secure-port"
                raise InputError(str(error).replace("--listen", flags)) from None
        yield


def _context(https: Https) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if https.min_version == "VersionTLS13":
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    elif https.min_version not in _OLDER_VERSIONS:
        raise InputError("--tls-min-version is unknown; write VersionTLS12 or VersionTLS13")
    if https.cert_file or https.key_file:
        try:
            context.load_cert_chain(https.cert_file, https.key_file, "")
        except OSError as error:
            raise InputError(
                f"--tls-cert-file and --tls-private-key-file: {error.strerror}; "
                "give a PEM certificate and its unencrypted key"
            ) from None
        return context
    identity = renewed(Identity(), "localhost", time.time())
    load_identity(context, identity.certificate, identity.key)
    return context
