"""The token that /metrics asks for. Its file is read at each scrape, so it can be rotated."""

import hmac
import re
from pathlib import Path

import structlog

from roost.domain.errors import InputError
from roost.runtime.secret_files import read_secret

REFUSAL = "send the token of --metrics-token-file as `Authorization: Bearer TOKEN`"
CHALLENGE = {"WWW-Authenticate": "Bearer"}
TOKEN = re.compile(r"[!-~]{16,512}")
_OPTION = "--metrics-token-file"


def bearer_token(authorization: str | None) -> str | None:
    scheme, _, token = (authorization or "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" and TOKEN.fullmatch(token.strip()) else None


class MetricsToken:
    """A bad file at the start raises `InputError`. Later, it lets nobody in until it is mended."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._problem: str | None = None
        self._read()

    def admits(self, authorization: str | None) -> bool:
        if (given := bearer_token(authorization)) is None:
            return False
        try:
            wanted, self._problem = self._read(), None
        except InputError as error:
            if str(error) != self._problem:
                structlog.get_logger().error("/metrics lets nobody in", problem=str(error))
            self._problem = str(error)
            return False
        return hmac.compare_digest(wanted, given)

    def _read(self) -> str:
        if not TOKEN.fullmatch(token := read_secret(self._path, _OPTION).strip()):
            raise InputError(
                f"{_OPTION} needs one token of 16 to 512 ASCII characters without spaces; "
                "make one with `openssl rand -hex 32`"
            )
        return token
