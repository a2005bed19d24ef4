"""The --kafka options, and opening the two ends of the bus."""

from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from roost.bus.kafka.config import DEFAULT_GROUP, KafkaConfig, SaslMechanism
from roost.bus.ports import EdgeBus, HubBus
from roost.cli.options import option
from roost.domain.errors import InputError
from roost.runtime.health import Readiness


@dataclass(frozen=True)
class KafkaOptions:
    kafka: Annotated[str | None, option("--kafka", "Brokers: HOST:PORT[,HOST:PORT].")] = None
    kafka_tls: Annotated[
        bool, option("--kafka-tls", "Use TLS. A CA or certificate file implies it.")
    ] = False
    kafka_ca_file: Annotated[
        Path | None, option("--kafka-ca-file", "PEM authorities to trust instead of the system's.")
    ] = None
    kafka_cert_file: Annotated[
        Path | None, option("--kafka-cert-file", "A PEM client certificate.")
    ] = None
    kafka_key_file: Annotated[
        Path | None, option("--kafka-key-file", "The client certificate's PEM key.")
    ] = None
    kafka_username: Annotated[str | None, option("--kafka-username", "Log in with SASL.")] = None
    kafka_password_file: Annotated[
        Path | None, option("--kafka-password-file", "Holds the SASL password.")
    ] = None
    kafka_sasl_mechanism: Annotated[
        SaslMechanism, option("--kafka-sasl-mechanism", "How to log in.", case_sensitive=False)
    ] = SaslMechanism.SCRAM_SHA_512
    kafka_group: Annotated[
        str, option("--kafka-group", "The consumer group that the rebalancers share.")
    ] = DEFAULT_GROUP

    def config(self) -> KafkaConfig:
        """A service calls this before it starts, so that a bad option is all that it says."""
        if not self.kafka:
            raise InputError("no broker is given: add --kafka HOST:PORT")
        config = KafkaConfig(
            servers=self.kafka,
            tls=self.kafka_tls,
            ca_file=self.kafka_ca_file,
            cert_file=self.kafka_cert_file,
            key_file=self.kafka_key_file,
            sasl_mechanism=self.kafka_sasl_mechanism,
            username=self.kafka_username,
            password_file=self.kafka_password_file,
            group=self.kafka_group or DEFAULT_GROUP,
        )
        config.check()
        return config


def open_edge(
    options: KafkaOptions, cluster: str, readiness: Readiness
) -> AbstractAsyncContextManager[EdgeBus]:
    from roost.bus.kafka.edge import KafkaEdge

    return aclosing(KafkaEdge(options.config(), cluster, readiness))


def open_hub(options: KafkaOptions, readiness: Readiness) -> AbstractAsyncContextManager[HubBus]:
    from roost.bus.kafka.hub import KafkaHub

    return aclosing(KafkaHub(options.config(), readiness))
