"""What a user shows to the API server."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Proof:
    authorization: str | None = None
    certificate: bytes = b""
    key: bytes = b""
    expires_at: float | None = None
    """None if it came from files, which are read again as they may have changed."""


UNTIL_REFUSED = math.inf
