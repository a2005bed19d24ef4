"""How to reach Kafka. Secrets stay in their files, which are read for each new connection."""

import functools
import re
import ssl
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from roost.domain.errors import InputError
from roost.runtime.secret_files import read_secret

DEFAULT_GROUP = "roost-rebalancer"
_SERVER = re.compile(
    r"(?:\[(?P<v6>[0-9a-fA-F:.]+)\]|(?P<host>[\w-]{1,63}(?:\.[\w-]{1,63})*\.?)):(?P<port>\d{1,5})"
)

Address = tuple[str, int]


class SaslMechanism(StrEnum):
    PLAIN = "PLAIN"
    SCRAM_SHA_256 = "SCRAM-SHA-256"
    SCRAM_SHA_512 = "SCRAM-SHA-512"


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

    def check(self) -> None:
        """Raise `InputError` for anything that waiting would not cure."""
        if bool(self.username) != bool(self.password_file):
            raise InputError("SASL needs both --kafka-username and --kafka-password-file")
        if self.key_file and not self.cert_file:
            raise InputError("--kafka-key-file needs --kafka-cert-file")
        self.addresses()
        self.security()

    def addresses(self) -> list[Address]:
        found = [_SERVER.fullmatch(server.strip()) for server in self.servers.split(",")]
        valid = [(m["v6"] or m["host"], int(m["port"])) for m in found if m]
        if len(valid) < len(found) or not all(0 < port < 65536 for _, port in valid):
            # The value is not repeated: it may be a URL with a password.
            raise InputError("--kafka must be HOST:PORT[,HOST:PORT], such as kafka:9092")
        return valid

    def security(self) -> dict[str, Any]:
        """Keyword arguments for any aiokafka client."""
        tls = self.tls or bool(self.ca_file or self.cert_file)
        options: dict[str, Any] = {"security_protocol": "SSL" if tls else "PLAINTEXT"}
        if tls:
            options["ssl_context"] = self._tls_context()
        if self.password_file:
            options |= {
                "security_protocol": "SASL_SSL" if tls else "SASL_PLAINTEXT",
                "sasl_mechanism": self.sasl_mechanism.value,
                "sasl_plain_username": self.username,
                "sasl_plain_password": read_secret(self.password_file, "--kafka-password-file"),
            }
        return options

    def _tls_context(self) -> ssl.SSLContext:
        files = (self.ca_file, self.cert_file, self.key_file)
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
    if cert:
        context.load_cert_chain(cert, key, password="")  # never prompt
    return context
