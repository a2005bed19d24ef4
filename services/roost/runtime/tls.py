"""What Python's `ssl` needs in order to work among Go programs, in a pod that writes no file."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager


def trust_as_go_does(context: ssl.SSLContext) -> None:
    """An intermediate CA may be the anchor, and a CA may lack what strict mode demands."""
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT


def load_identity(context: ssl.SSLContext, certificate: bytes, key: bytes) -> None:
    with _piped(certificate) as certificate_path, _piped(key) as key_path:
        context.load_cert_chain(certificate_path, key_path, password="")


@contextmanager
def _piped(text: bytes) -> Iterator[str]:
    """`ssl` reads keys only from paths."""
    reading, writing = os.pipe()
    try:
        with os.fdopen(writing, "wb", buffering=0) as pipe:
            os.set_blocking(writing, False)
            if pipe.write(text) != len(text):
                raise ValueError("too long for a certificate or a key")
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
