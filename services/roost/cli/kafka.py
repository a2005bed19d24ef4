"""The --kafka options, and opening the two ends of the bus."""

from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from roost.bus.kafka.config import DEFAULT_GROUP, KafkaConfig, OAuthClient, SaslMechanism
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
    kafka_token_file: Annotated[
        Path | None, option("--kafka-token-file", "Log in with the bearer token in this file.")
    ] = None
    kafka_oauth_url: Annotated[
        str | None, option("--kafka-oauth-url", "Log in with tokens from this token endpoint.")
    ] = None
    kafka_oauth_client_id: Annotated[
        str | None, option("--kafka-oauth-client-id", "Who asks for the tokens.")
    ] = None
    kafka_oauth_secret_file: Annotated[
        Path | None, option("--kafka-oauth-secret-file", "Holds the OAuth client's secret.")
    ] = None
    kafka_oauth_scope: Annotated[
        str | None, option("--kafka-oauth-scope", "The scopes to ask for, with spaces between.")
    ] = None
    kafka_oauth_audience: Annotated[
        str | None, option("--kafka-oauth-audience", "The audience to ask for.")
    ] = None
    kafka_oauth_ca_file: Annotated[
        Path | None, option("--kafka-oauth-ca-file", "PEM authorities of the token endpoint.")
    ] = None
    kafka_oauth_extension: Annotated[
        list[str] | None,
        option("--kafka-oauth-extension", "KEY=VALUE sent with the token. May be repeated."),
    ] = None
    kafka_aws_region: Annotated[
        str | None,
        option("--kafka-aws-region", "MSK's region, where the brokers' names do not give it."),
    ] = None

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
            token_file=self.kafka_token_file,
            oauth=OAuthClient(
                url=self.kafka_oauth_url,
                id=self.kafka_oauth_client_id,
                secret_file=self.kafka_oauth_secret_file,
                scope=self.kafka_oauth_scope,
                audience=self.kafka_oauth_audience,
                ca_file=self.kafka_oauth_ca_file,
            ),
            extensions=tuple(self.kafka_oauth_extension or ()),
            aws_region=self.kafka_aws_region,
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
