"""A certificate authority that issues and revokes, for servers and clients on loopback."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from roost.sandbox.processes import LOOPBACK


class Authority:
    def __init__(self, file):
        """Its own certificate is written to `file`."""
        self.file = file
        self._name, self._key = _name(file.stem), ec.generate_private_key(ec.SECP256R1())
        self._span = [datetime.now(UTC) + timedelta(days=days) for days in (-1, 1)]
        self._sign(file, self._name, self._key, x509.BasicConstraints(True, None))

    def issue(self, stem):
        """Writes `stem`.crt and `stem`.key, and gives both."""
        key = ec.generate_private_key(ec.SECP256R1())
        files = stem.with_suffix(".crt"), stem.with_suffix(".key")
        loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))])
        self._sign(files[0], _name(stem.name), key, loopback)
        files[1].write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        return files

    def revoke(self, certificate):
        """The file of a revocation list that names it."""
        serial = x509.load_pem_x509_certificate(certificate.read_bytes()).serial_number
        revoked = x509.RevokedCertificateBuilder(serial, self._span[0]).build()
        builder = x509.CertificateRevocationListBuilder(self._name, *self._span)
        signed = builder.add_revoked_certificate(revoked).sign(self._key, hashes.SHA256())
        file = certificate.with_suffix(".crl")
        file.write_bytes(signed.public_bytes(Encoding.PEM))
        return file

    def _sign(self, file, name, key, extension):
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(self._name, name, key.public_key(), serial, *self._span)
        signed = builder.add_extension(extension, False).sign(self._key, hashes.SHA256())
        file.write_bytes(signed.public_bytes(Encoding.PEM))


def _name(common):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common)])
