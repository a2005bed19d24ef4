"""How to reach Kafka. Secrets stay in their files, which are read for each new connection."""

import functools
import re
import ssl
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roost.domain.errors import InputError
from roost.runtime.secret_files import read_secret
from roost.runtime.tls import trust_as_go_does

if TYPE_CHECKING:
    from roost.bus.kafka.tokens import Tokens

DEFAULT_GROUP = "roost-rebalancer"
_SERVER = re.compile(
    r"(?:\[(?P<v6>[0-9a-fA-F:.]+)\]|(?P<host>[\w-]{1,63}(?:\.[\w-]{1,63})*\.?)):(?P<port>\d{1,5})"
)
_MSK_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com\b")
# RFC 7628 lets a key have letters only, and keeps `auth` for the token.
_EXTENSION = re.compile(r"(?!auth=)([A-Za-z]+)=([ -~]+)")

Address = tuple[str, int]


class SaslMechanism(StrEnum):
    PLAIN = "PLAIN"
    SCRAM_SHA_256 = "SCRAM-SHA-256"
    SCRAM_SHA_512 = "SCRAM-SHA-512"
    OAUTHBEARER = "OAUTHBEARER"
    AWS_MSK_IAM = "AWS_MSK_IAM"


_BY_TOKEN = SaslMechanism.OAUTHBEARER, SaslMechanism.AWS_MSK_IAM


@dataclass(frozen=True)
class OAuthClient:
    url: str | None = None
    id: str | None = None
    secret_file: Path | None = None
    scope: str | None = None
    audience: str | None = None
    ca_file: Path | None = None

    def check(self) -> None:
        if not (self.url and self.id and self.secret_file):
            raise InputError(
                "an OAuth client needs --kafka-oauth-url, --kafka-oauth-client-id and "
                "--kafka-oauth-secret-file"
            )
        if not re.fullmatch(r"https?://[^\s/@?#]+(/\S*)?", self.url):
            raise InputError("--kafka-oauth-url must be like https://login.example.com/token")
        read_secret(self.secret_file, "--kafka-oauth-secret-file")
        self.tls_context()

    def tls_context(self) -> ssl.SSLContext | None:
        return _tls_context(self.ca_file, None, None) if self.ca_file else None


@dataclass(frozen=True)
class KafkaConfig:
    servers: str
    """`HOST:PORT`, or several with commas between."""
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    sasl_mechanism: SaslMechanism = SaslMechanism.SCRAM_SHA_512
    username: str | None = None
    password_file: Path | None = None
    group: str = DEFAULT_GROUP
    token_file: Path | None = None
    oauth: OAuthClient = OAuthClient()
    extensions: tuple[str, ...] = ()
    """Each as `KEY=VALUE`."""
    aws_region: str | None = None

    @property
    def mechanism(self) -> SaslMechanism | None:
        """How to log in, if at all. A source of tokens implies OAUTHBEARER."""
        if self.sasl_mechanism in _BY_TOKEN or self.password_file:
            return self.sasl_mechanism
        return SaslMechanism.OAUTHBEARER if self.token_file or self.oauth.url else None

    @functools.cached_property
    def tokens(self) -> "Tokens | None":
        if self.mechanism not in _BY_TOKEN:
            return None
        from roost.bus.kafka.tokens import Tokens

        return Tokens(self)

    def check(self) -> None:
        """Raise `InputError` for anything that waiting would not cure."""
        if bool(self.username) != bool(self.password_file):
            raise InputError("SASL needs both --kafka-username and --kafka-password-file")
        if self.key_file and not self.cert_file:
            raise InputError("--kafka-key-file needs --kafka-cert-file")
        self.addresses()
        self._check_login()
        self.security()

    def _check_login(self) -> None:
        by_oauth, by_aws = self.oauth != OAuthClient(), self.mechanism is SaslMechanism.AWS_MSK_IAM
        if bool(self.username) + bool(self.token_file) + by_oauth + by_aws > 1:
            raise InputError(
                "Kafka is given several logins: keep one of --kafka-username, --kafka-token-file, "
                "--kafka-oauth-url and AWS_MSK_IAM"
            )
        if by_oauth:
            self.oauth.check()
        elif self.token_file:
            read_token(self.token_file)
        elif self.mechanism is SaslMechanism.OAUTHBEARER:
            raise InputError("OAUTHBEARER needs --kafka-oauth-url or --kafka-token-file")
        if self.extensions and self.mechanism is not SaslMechanism.OAUTHBEARER:
            raise InputError("--kafka-oauth-extension needs --kafka-oauth-url or a token file")
        if self.aws_region and not by_aws:
            raise InputError("--kafka-aws-region needs --kafka-sasl-mechanism AWS_MSK_IAM")

    def sasl_extensions(self) -> dict[str, str]:
        found = [_EXTENSION.fullmatch(each) for each in self.extensions]
        if not all(found):
            raise InputError("--kafka-oauth-extension must be like logicalCluster=lkc-1")
        return {each[1]: each[2] for each in found if each}

    def region(self) -> str:
        named = _MSK_REGION.search(self.servers)
        region = self.aws_region or (named[1] if named else "")
        if not re.fullmatch(r"[a-z0-9-]+", region):
            raise InputError("MSK's region is unknown: add one like --kafka-aws-region eu-west-1")
        return region

    def addresses(self) -> list[Address]:
        found = [_SERVER.fullmatch(server.strip()) for server in self.servers.split(",")]
        valid = [(m["v6"] or m["host"], int(m["port"])) for m in found if m]
        if len(valid) < len(found) or not all(0 < port < 65536 for _, port in valid):
            # The value is not repeated: it may be a URL with a password.
            raise InputError("--kafka must be HOST:PORT[,HOST:PORT], such as kafka:9092")
        return valid

    def security(self) -> dict[str, Any]:
        """Keyword arguments for any aiokafka client."""
        by_aws = self.mechanism is SaslMechanism.AWS_MSK_IAM
        tls = self.tls or by_aws or bool(self.ca_file or self.cert_file)
        options: dict[str, Any] = {"security_protocol": "SSL" if tls else "PLAINTEXT"}
        if tls:
            options["ssl_context"] = _tls_context(self.ca_file, self.cert_file, self.key_file)
        if self.mechanism:
            options["security_protocol"] = "SASL_SSL" if tls else "SASL_PLAINTEXT"
        if self.tokens:
            options |= {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": self.tokens}
        elif self.password_file:
            options |= {
                "sasl_mechanism": self.sasl_mechanism.value,
                "sasl_plain_username": self.username,
                "sasl_plain_password": read_secret(self.password_file, "--kafka-password-file"),
            }
        return options


def read_token(file: Path) -> str:
    token = read_secret(file, "--kafka-token-file").strip()
    if not re.fullmatch(r"[!-~]+", token) or token.startswith("{"):
        raise InputError("--kafka-token-file holds more than a token: keep only the token itself")
    return token


def _tls_context(*files: Path | None) -> ssl.SSLContext:
    try:
        return _load_tls(*files, tuple(file.stat().st_mtime_ns for file in files if file))
    except ssl.SSLError as error:
        raise InputError(
            f"cannot load Kafka's TLS files ({error.reason or 'not PEM'}): give PEM "
            "certificates, and the matching key without a passphrase"
        ) from None
    except OSError as error:
        name = error.filename or "a Kafka TLS file"
        raise InputError(f"cannot read {name} ({error.strerror}): check the path") from None


@functools.lru_cache(maxsize=4)
def _load_tls(
    ca: Path | None, cert: Path | None, key: Path | None, _modified: tuple[int, ...]
) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=ca)
    trust_as_go_does(context)
    if cert:
        context.load_cert_chain(cert, key, password="")  # never prompt
    return context
