"""One connection to one broker. aiokafka's clients hide why a connection failed; this does not."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any

from aiokafka import errors
from aiokafka.conn import create_conn

from roost.bus.kafka.config import Address, KafkaConfig
from roost.bus.kafka.requests import DescribeTopics
from roost.domain.errors import InputError, UnavailableError

CLIENT_ID = "roost"
REQUEST_TIMEOUT_MS = 15_000
_CONNECT_TIMEOUT_S = 5

_CURES: list[tuple[type[Exception], str]] = [
    (
        ssl.SSLCertVerificationError,
        "has a certificate that is not trusted for this address: check --kafka-ca-file",
    ),
    (ssl.SSLError, "failed the TLS handshake: check --kafka-tls and --kafka-cert-file"),
    (errors.for_code(58), "refused the login: check --kafka-username and --kafka-password-file"),
    (errors.UnsupportedSaslMechanismError, "lacks this SASL mechanism: set --kafka-sasl-mechanism"),
    (errors.IllegalSaslStateError, "does not use SASL: leave out --kafka-username"),
    (
        errors.TopicAuthorizationFailedError,
        "denies access to {subject}: grant the ACLs in docs/messages.md",
    ),
    (
        errors.GroupAuthorizationFailedError,
        "denies access to {subject}: grant the ACLs in docs/messages.md",
    ),
    (
        errors.UnknownTopicOrPartitionError,
        "has no topic {subject}: the cluster's watcher creates it",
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
    except (errors.KafkaError, OSError, NotImplementedError) as error:
        cure = next((cure for kind, cure in _CURES if isinstance(error, kind)), None)
        if cure is None and isinstance(error, errors.BrokerResponseError):
            cure = f"answered {type(error).__name__} for {{subject}}: check the brokers"
        cure = (cure or _NO_ANSWER).format(subject=subject)
        raise UnavailableError(f"Kafka at {config.servers} {cure}") from error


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


class Link:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    @classmethod
    async def open(cls, config: KafkaConfig, addresses: list[Address]) -> "Link":
        """Connect to the first that answers."""
        for host, port in addresses[:-1]:
            with contextlib.suppress(errors.KafkaError, OSError):
                return await cls.open(config, [(host, port)])
        async with asyncio.timeout(_CONNECT_TIMEOUT_S):
            return cls(
                await create_conn(
                    *addresses[-1],
                    client_id=CLIENT_ID,
                    request_timeout_ms=REQUEST_TIMEOUT_MS,
                    **config.security(),
                )
            )

    @property
    def connected(self) -> bool:
        return bool(self._connection.connected())

    async def ask(self, request: Any) -> Any:
        return await self._connection.send(request)

    async def describe(self, name: str) -> Topic:
        answer = await self.ask(DescribeTopics(name))
        code, _, topic_id, _, partitions, operations = answer.topics[0]
        raise_for(code)
        _, _, leader, _, replicas, *_ = min(partitions, key=lambda partition: partition[1])
        brokers = {node: (host, port) for node, host, port, _ in answer.brokers}
        return Topic(topic_id, brokers.get(leader), len(partitions), len(replicas), operations)

    def close(self) -> None:
        self._connection.close()


@contextlib.asynccontextmanager
async def any_broker(config: KafkaConfig) -> AsyncIterator[Link]:
    with contextlib.closing(await Link.open(config, config.addresses())) as link:
        yield link


def client_options(config: KafkaConfig) -> dict[str, Any]:
    """What aiokafka's producer and consumer share."""
    return {
        "bootstrap_servers": [server.strip() for server in config.servers.split(",")],
        "client_id": CLIENT_ID,
        "request_timeout_ms": REQUEST_TIMEOUT_MS,
        "retry_backoff_ms": 250,
        **config.security(),
    }
