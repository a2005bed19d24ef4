"""/healthz and /metrics over HTTPS, in a pod that can write no file."""

import os
import ssl
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

from roost.cli.descheduler.flags import Serving, is_on
from roost.domain.errors import InputError
from roost.executor.certificate import Identity, renewed
from roost.runtime.health import Readiness, serve_health

_OLDER_VERSIONS = ("", "VersionTLS10", "VersionTLS11", "VersionTLS12")
_EVERY_ADDRESS = ("0.0.0.0", "::")
"""To descheduler either one means both families, which is the empty host to asyncio."""


@asynccontextmanager
async def serve_https(serving: Serving, readiness: Readiness) -> AsyncIterator[None]:
    metrics = not is_on("--disable-metrics", serving.disable_metrics)
    host = "" if serving.bind_address in _EVERY_ADDRESS else serving.bind_address
    async with AsyncExitStack() as stack:
        if port := serving.secure_port:
            server = serve_health(host, port, readiness, tls=_context(serving), metrics=metrics)
            try:
                await stack.enter_async_context(server)
            except InputError as error:
                flags = "--bind-address and --secure-port"
                raise InputError(str(error).replace("--listen", flags)) from None
        yield


def _context(serving: Serving) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if serving.tls_min_version == "VersionTLS13":
        context.minimum_version = ssl.TLSVersion.TLSv1_3
    elif serving.tls_min_version not in _OLDER_VERSIONS:
        raise InputError("--tls-min-version is unknown; write VersionTLS12 or VersionTLS13")
    if serving.tls_cert_file or serving.tls_private_key_file:
        try:
            context.load_cert_chain(serving.tls_cert_file, serving.tls_private_key_file, "")
        except OSError as error:
            raise InputError(
                f"--tls-cert-file and --tls-private-key-file: {error.strerror}; "
                "give a PEM certificate and its unencrypted key"
            ) from None
        return context
    identity = renewed(Identity(), "localhost", time.time())
    with _piped(identity.certificate) as certificate, _piped(identity.key) as key:
        context.load_cert_chain(certificate, key)
    return context


@contextmanager
def _piped(text: bytes) -> Iterator[str]:
    """`ssl` reads keys only from paths."""
    reading, writing = os.pipe()
    os.write(writing, text)
    os.close(writing)
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
