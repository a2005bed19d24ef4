"""A broker with every kind of login."""

from roost.bus.kafka.config import KafkaConfig
from roost.sandbox.kafka import Kafka
from tests.support.oauth import AUDIENCE


def secure_broker(users, issuer, clients_ca):
    """Beside the passwords' listener, OAUTH takes tokens and MUTUAL takes client certificates."""
    oauth = "org.apache.kafka.common.security.oauthbearer"
    keys_url = issuer.keys_file.as_uri()
    by_token = {
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        "oauthbearer.sasl.jaas.config": (
            f'{oauth}.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
        ),
        "oauthbearer.sasl.server.callback.handler.class": (
            f"{oauth}.OAuthBearerValidatorCallbackHandler"
        ),
        "oauthbearer.connections.max.reauth.ms": "3600000",
        "sasl.oauthbearer.jwks.endpoint.url": keys_url,
        "sasl.oauthbearer.expected.audience": AUDIENCE,
        "sasl.oauthbearer.clock.skew.seconds": "0",
    }
    by_certificate = {
        "ssl.client.auth": "required",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": str(clients_ca.file),
    }
    return Kafka(
        {user: f"{user}secret" for user in users},
        listeners={"OAUTH": ("SASL_SSL", None), "MUTUAL": ("SSL", None)},
        settings={f"listener.name.oauth.{key}": value for key, value in by_token.items()}
        | {f"listener.name.mutual.{key}": value for key, value in by_certificate.items()}
        | {"ssl.principal.mapping.rules": "RULE:^CN=user$/admin/"},
        java_options=[f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys_url}"],
    )


def at(server, listener, **login):
    return KafkaConfig(f"127.0.0.1:{server.ports[listener]}", ca_file=server.ca_file, **login)
