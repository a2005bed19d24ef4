"""Bearer tokens for SASL OAUTHBEARER: from a file, an OAuth server or AWS's signer."""

import asyncio
import base64
import math
import re
import ssl
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_plus

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaError

from roost.bus.kafka.config import KafkaConfig, OAuthClient, SaslMechanism, read_token
from roost.domain.errors import InputError
from roost.runtime.secret_files import read_secret

_TIMEOUT_S = 8
_RENEW_AT = 0.8
"""Of a token's life, as Kafka's own client does."""
_UNSTATED_LIFE_S = 60.0
_LONGEST_ANSWER = 1 << 20
_ERROR_CODE = re.compile(r"[a-z_]{1,40}")


class NoTokenError(KafkaError):
    """A `KafkaError`, as any other kind would end aiokafka's own tasks."""


class _Token(NamedTuple):
    text: str
    life_s: float


class _Answer(msgspec.Struct):
    access_token: str = ""
    expires_in: float | None = None
    error: object = None


class Tokens(AbstractTokenProvider):
    """All of one end's connections share a token, which is renewed before it expires."""

    def __init__(self, config: KafkaConfig, clock: Callable[[], float] = time.monotonic) -> None:
        self._fetch, self._extensions = _source(config), config.sasl_extensions()
        self._clock = clock
        self._turn = asyncio.Lock()
        self.forget()

    def forget(self) -> None:
        """For a token that a broker has refused."""
        self._text, self._renew_at, self._expires_at = "", -math.inf, -math.inf

    def extensions(self) -> dict[str, str]:
        return self._extensions

    async def token(self) -> str:
        async with self._turn:
            if self._clock() >= self._renew_at:
                await self._renew()
            return self._text

    async def _renew(self) -> None:
        asked = self._clock()
        try:
            self._text, life_s = await self._fetch()
        except (NoTokenError, InputError) as error:
            if self._clock() >= self._expires_at:
                raise NoTokenError(error.args[0]) from None
            # The old one still serves.
            self._renew_at = min(self._clock() + _TIMEOUT_S, self._expires_at)
        else:
            self._renew_at, self._expires_at = asked + _RENEW_AT * life_s, asked + life_s


def _source(config: KafkaConfig) -> Callable[[], Awaitable[_Token]]:
    if config.mechanism is SaslMechanism.AWS_MSK_IAM:
        return partial(_from_aws, config.region())
    if config.token_file:
        return partial(_from_file, config.token_file)
    return partial(_from_server, config.oauth)


async def _from_file(file: Path) -> _Token:
    """Whoever writes the file renews it, so it is read each time."""
    return _Token(read_token(file), 0)


async def _from_server(client: OAuthClient) -> _Token:
    """The client credentials grant of RFC 6749."""
    assert client.url and client.id and client.secret_file
    secret = read_secret(client.secret_file, "--kafka-oauth-secret-file")
    login = base64.b64encode(f"{quote_plus(client.id)}:{quote_plus(secret)}".encode()).decode()
    form = {"grant_type": "client_credentials", "scope": client.scope, "audience": client.audience}
    timeout = aiohttp.ClientTimeout(total=_TIMEOUT_S)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
            session.post(
                client.url,
                data={name: value for name, value in form.items() if value},
                headers={"Authorization": f"Basic {login}", "Accept": "application/json"},
                ssl=client.tls_context() or True,
                allow_redirects=False,
            ) as response,
        ):
            body = b""
            while len(body) < _LONGEST_ANSWER and (more := await response.content.readany()):
                body += more
    except ssl.SSLCertVerificationError:
        raise NoTokenError(
            "--kafka-oauth-url has a certificate that is not trusted: check --kafka-oauth-ca-file"
        ) from None
    except (aiohttp.ClientError, OSError, ValueError):
        raise NoTokenError("--kafka-oauth-url does not answer: check that it is up") from None
    return _granted(response.status, body)


def _granted(status: int, body: bytes) -> _Token:
    """Of a refusal only its code is repeated: the rest may quote the secret."""
    try:
        answer = msgspec.json.decode(body, type=_Answer, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        answer = _Answer()
    if status == 200 and re.fullmatch(r"[!-~]+", answer.access_token):
        life_s = answer.expires_in or 0
        return _Token(answer.access_token, life_s if life_s > 0 else _UNSTATED_LIFE_S)
    code = f" ({answer.error})" if _ERROR_CODE.fullmatch(str(answer.error or "")) else ""
    raise NoTokenError(
        f"--kafka-oauth-url answered {status}{code} with no token: check that it is the token "
        "endpoint, and --kafka-oauth-client-id with its secret and scope"
    )


async def _from_aws(region: str) -> _Token:
    try:
        async with asyncio.timeout(_TIMEOUT_S):
            text, expires_ms = await asyncio.to_thread(_sign, region)
    except Exception as error:  # With no credentials at all, the signer raises AttributeError.
        kind = "" if isinstance(error, AttributeError) else f" ({type(error).__name__})"
        raise NoTokenError(
            f"AWS gives no credentials for MSK{kind}: give the pod a role, or set AWS_PROFILE"
        ) from None
    return _Token(text, expires_ms / 1000 - time.time())


def _sign(region: str) -> tuple[str, int]:
    from aws_msk_iam_sasl_signer import MSKAuthTokenProvider

    text, expires_ms = MSKAuthTokenProvider.generate_auth_token(region)
    return text, expires_ms
