"""One connection to one broker. aiokafka's clients hide why a connection failed; this does not."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, OAuthAuthenticator

from roost.bus.kafka.config import Address, KafkaConfig, SaslMechanism
from roost.bus.kafka.requests import DescribeTopics
from roost.bus.kafka.tokens import NoTokenError
from roost.domain.errors import InputError, UnavailableError

CLIENT_ID = "roost"
REQUEST_TIMEOUT_MS = 15_000
_CONNECT_TIMEOUT_S = 5
_HEAD_START_S = 0.3
"""What each listed broker has before the next is tried as well."""
_LOGIN_REFUSED = errors.for_code(58)
_LOGINS: dict[SaslMechanism | None, str] = {
    SaslMechanism.OAUTHBEARER: "that the token is fresh, and its issuer and audience",
    SaslMechanism.AWS_MSK_IAM: "the role's kafka-cluster:Connect right, and --kafka-aws-region",
}
_BY_PASSWORD = "--kafka-username and --kafka-password-file"

_CURES: list[tuple[type[Exception], str]] = [
    (
        ssl.SSLCertVerificationError,
        "has a certificate that is not trusted for this address: check --kafka-ca-file",
    ),
    (ssl.SSLError, "failed the TLS handshake: check --kafka-tls and --kafka-cert-file"),
    (_LOGIN_REFUSED, "refused the login: check {login}"),
    (errors.UnsupportedSaslMechanismError, "lacks this SASL mechanism: set --kafka-sasl-mechanism"),
    (errors.IllegalSaslStateError, "does not use SASL: leave out the login's options"),
    (
        errors.TopicAuthorizationFailedError,
        "denies access to {subject}: grant the ACLs in docs/kafka.md",
    ),
    (
        errors.GroupAuthorizationFailedError,
        "denies access to {subject}: grant the ACLs in docs/kafka.md",
    ),
    (
        errors.UnknownTopicOrPartitionError,
        "has no topic {subject}: the cluster's watcher creates it",
    ),
    (errors.PolicyViolationError, "refuses roost's settings for {subject}: create it yourself"),
    (
        errors.InvalidConfigurationError,
        "refuses roost's settings for {subject}: create it yourself",
    ),
    (
        errors.ClusterAuthorizationFailedError,
        "denies idempotent writes: grant the rights in docs/kafka.md",
    ),
    (NotImplementedError, "is too old: roost needs Kafka 2.8 or later"),
]
_NO_ANSWER = "does not answer: check that it is up, and --kafka with its TLS and SASL options"


@contextlib.contextmanager
def explained(config: KafkaConfig, subject: str) -> Iterator[None]:
    """Turn any failure into one line, which stays the same for as long as its cause does."""
    try:
        yield
    except InputError as error:  # A secret's file may be missing while it is rotated.
        raise UnavailableError(str(error)) from None
    except NoTokenError as error:
        raise UnavailableError(error.args[0]) from None
    except (errors.KafkaError, OSError, NotImplementedError) as error:
        cure = _cure(error)
        if cure is None and isinstance(error, errors.BrokerResponseError):
            cure = f"answered {type(error).__name__} for {{subject}}: check the brokers"
        login = _LOGINS.get(config.mechanism, _BY_PASSWORD)
        cure = (cure or _NO_ANSWER).format(subject=subject, login=login)
        raise UnavailableError(f"Kafka at {config.servers} {cure}") from error


def _cure(error: BaseException) -> str | None:
    return next((cure for kind, cure in _CURES if isinstance(error, kind)), None)


def raise_for(code: int) -> None:
    if code:
        raise errors.for_code(code)()


@dataclass(frozen=True)
class Topic:
    id: str
    leader: Address | None
    """Of partition 0, the only one in use."""
    partitions: int
    replicas: int
    operations: int
    """A bit for each ACL operation that the caller may perform."""


class _TokenLogin(OAuthAuthenticator):
    """aiokafka takes a token's refusal for consent, and then only sees the broker hang up."""

    async def step(self, payload: bytes | None) -> Any:
        if payload:
            raise _LOGIN_REFUSED()
        return await super().step(payload)


class _Connection(AIOKafkaConnection):
    def authenticator_oauth(self) -> _TokenLogin:
        return _TokenLogin(sasl_oauth_token_provider=self._sasl_oauth_token_provider)


async def _connect(config: KafkaConfig, address: Address) -> _Connection:
    connection = _Connection(
        *address, client_id=CLIENT_ID, request_timeout_ms=REQUEST_TIMEOUT_MS, **config.security()
    )
    if config.tokens:
        await config.tokens.token()  # A slow token server is not the broker's silence.
    try:
        async with asyncio.timeout(_CONNECT_TIMEOUT_S):
            await connection.connect()
    except _LOGIN_REFUSED:
        if config.tokens:
            config.tokens.forget()
        raise
    return connection


class Link:
    def __init__(self, config: KafkaConfig, address: Address, connection: _Connection) -> None:
        self.address = address
        self._config, self._connection = config, connection
        self._closed = False

    @classmethod
    async def open(cls, config: KafkaConfig, addresses: list[Address]) -> "Link":
        """Connect to the first that answers. A silent one does not hold up the others."""

        async def attempt(turn: int, address: Address) -> Link:
            await asyncio.sleep(turn * _HEAD_START_S)
            return cls(config, address, await _connect(config, address))

        attempts = [asyncio.create_task(attempt(*each)) for each in enumerate(addresses)]
        link, failures = None, []
        try:
            for finished in asyncio.as_completed(attempts):
                try:
                    return (link := await finished)
                except NoTokenError:
                    raise
                except (errors.KafkaError, OSError) as error:
                    failures.append(error)
            raise max(failures, key=lambda error: _cure(error) is not None)
        finally:
            for task in attempts:
                spare = not (task.cancel() or task.cancelled() or task.exception())
                if spare and task.result() is not link:
                    task.result().close()

    @property
    def connected(self) -> bool:
        return bool(self._connection.connected())

    async def ask(self, request: Any) -> Any:
        """Every request of roost's may be repeated, which a broker's hanging up calls for.

        It does that when a token's time is up: aiokafka cannot log in again on a connection.
        """
        try:
            return await self._connection.send(request)
        except errors.KafkaConnectionError:
            if self._closed:
                raise
        self._connection.close()
        self._connection = await _connect(self._config, self.address)
        return await self._connection.send(request)

    async def controller(self) -> Address:
        """Under ZooKeeper no other broker creates topics. Under KRaft each names any broker."""
        answer = await self.ask(DescribeTopics())
        for node, host, port, _ in answer.brokers:
            if node == answer.controller:
                return host, port
        raise errors.NotControllerError()

    async def describe(self, name: str) -> Topic:
        answer = await self.ask(DescribeTopics(name))
        code, _, topic_id, _, partitions, operations = answer.topics[0]
        raise_for(code)
        _, _, leader, _, replicas, *_ = min(partitions, key=lambda partition: partition[1])
        brokers = {node: (host, port) for node, host, port, _ in answer.brokers}
        return Topic(topic_id, brokers.get(leader), len(partitions), len(replicas), operations)

    def close(self) -> None:
        self._closed = True
        self._connection.close()


@contextlib.asynccontextmanager
async def any_broker(config: KafkaConfig) -> AsyncIterator[Link]:
    with contextlib.closing(await Link.open(config, config.addresses())) as link:
        yield link


def client_options(config: KafkaConfig, broker: Address | None = None) -> dict[str, Any]:
    """What aiokafka's producer and consumer share.

    Name a `broker` that has just answered: they would wait out each silent one in turn.
    """
    host, port = broker or config.addresses()[0]
    return {
        "bootstrap_servers": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
        "client_id": CLIENT_ID,
        "request_timeout_ms": REQUEST_TIMEOUT_MS,
        "retry_backoff_ms": 250,
        **config.security(),
    }
