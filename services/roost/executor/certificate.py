"""The webhook's self-signed certificate, which the API server is told to trust."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from roost.domain.value import Value
from roost.runtime.tls import load_identity

LIFETIME = timedelta(days=365)
RENEW_BEFORE = timedelta(days=90)


class Identity(Value, frozen=True):
    """PEM texts."""

    certificate: bytes = b""
    key: bytes = b""
    previous: bytes = b""
    """Still trusted, because another replica may still be serving it."""

    @property
    def bundle(self) -> bytes:
        return self.certificate + self.previous


def renewed(identity: Identity, host: str, now: float) -> Identity:
    """The same identity while it is good for `host`, and otherwise its successor."""
    moment = datetime.fromtimestamp(now, UTC)
    try:
        current = x509.load_pem_x509_certificate(identity.certificate)
        names = list(current.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
        load_identity(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), identity.certificate, identity.key)
    except (ValueError, OSError, x509.ExtensionNotFound):
        return _issue([_name(host)], moment, b"")
    if _name(host) not in names:
        # Replicas with different URLs share one certificate, so it keeps the earlier names.
        return _issue([*names[-15:], _name(host)], moment, identity.certificate)
    if moment + RENEW_BEFORE > current.not_valid_after_utc:
        return _issue(names, moment, identity.certificate)
    return identity


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _issue(names: list[x509.GeneralName], moment: datetime, previous: bytes) -> Identity:
    key, serial = ec.generate_private_key(ec.SECP256R1()), x509.random_serial_number()
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"roost {serial:x}")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), serial)
        .not_valid_before(moment - timedelta(days=1))
        .not_valid_after(moment + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return Identity(certificate.public_bytes(pem), private, previous)
