"""Keeps the steering webhook served, trusted and probed."""

import asyncio
import ssl
from base64 import b64decode, b64encode
from contextlib import suppress

from aiohttp import web

from roost.domain.errors import InputError, UnavailableError
from roost.executor import admission, claims
from roost.executor.certificate import Identity, renewed
from roost.executor.options import SteeringOptions
from roost.executor.port import ClusterPort
from roost.kube.client import KubeClient
from roost.kube.stored import Stored, version_of
from roost.kube.webhooks import TLS_SECRET, Registration, probe
from roost.runtime.health import Readiness
from roost.runtime.listening import host_and_port, start_site
from roost.runtime.retry import retry
from roost.runtime.tls import load_identity

_SECRET_KEYS = ("tls.crt", "tls.key", "previous.crt")
_REFRESH_S = 10
_MAX_CLAIMS = 8
"""A burst of new pods must not use up the connections that renew the Lease."""


class Steering:
    def __init__(
        self, client: KubeClient, port: ClusterPort, namespace: str, options: SteeringOptions
    ) -> None:
        self._client = client
        self._port = port
        self._namespace = namespace
        self._options = options
        self._url = options.url and options.url + admission.PATH
        self._secret = Stored(client, "v1", "Secret", namespace, TLS_SECRET)
        self._registration = Registration(client, namespace)
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._served = Identity()
        self._registers = False
        self._refreshing = asyncio.Lock()
        self._claims = asyncio.Semaphore(_MAX_CLAIMS)

    async def serve(self, readiness: Readiness) -> None:
        """Run in every replica. Being ready does not wait for a probe, which needs a ready pod."""
        runner = web.AppRunner(admission.webhook(self._claim), access_log=None, shutdown_timeout=2)
        await runner.setup()
        try:
            await self._listen(runner)
            while True:
                await retry("the steering certificate", self._refresh, readiness)
                await asyncio.sleep(_REFRESH_S)
        finally:
            await runner.cleanup()

    async def probe(self) -> None:
        """For the acting executor, which also owns the registration of a URL."""
        if not self._registers:
            self._registers = True
            await self._refresh()
        await probe(self._client, self._namespace)

    async def withdraw(self) -> None:
        """An address that has gone quiet would delay every new pod by the webhook's timeout."""
        self._registers = False
        if self._url:
            with suppress(UnavailableError, TimeoutError):
                async with asyncio.timeout(2), self._refreshing:
                    await self._registration.withdraw(self._url)

    async def _listen(self, runner: web.AppRunner) -> None:
        host, port = self._options.listen
        try:
            await start_site(runner, host, port, self._tls)
        except OSError as error:
            raise InputError(
                f"cannot serve the steering webhook on {host_and_port(host, port)} "
                f"({error.strerror}): choose another address with --steer-listen"
            ) from None

    async def _claim(self, namespace: str, controller_uid: str, name: str) -> bool:
        async with self._claims:
            return await claims.claim(self._port, namespace, controller_uid, name)

    async def _refresh(self) -> None:
        async with self._refreshing:
            identity = await self._shared_identity()
            # Trust comes first, so that a renewal drops no call.
            if self._url is None:
                await self._registration.trust(identity.bundle)
            elif self._registers:
                await self._registration.register(self._url, identity.bundle)
            if identity != self._served:
                load_identity(self._tls, identity.certificate, identity.key)
                self._served = identity

    async def _shared_identity(self) -> Identity:
        while True:
            found = await self._secret.read()
            data = (found or {}).get("data", {})
            stored = Identity(*(b64decode(data.get(key, "")) for key in _SECRET_KEYS))
            identity = renewed(stored, self._options.host(self._namespace), self._client.now())
            texts = (identity.certificate, identity.key, identity.previous)
            data = {
                k: b64encode(text).decode() for k, text in zip(_SECRET_KEYS, texts, strict=True)
            }
            if identity == stored or await self._secret.swap(version_of(found), {"data": data}):
                return identity
