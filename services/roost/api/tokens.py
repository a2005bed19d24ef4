"""Who may call the API: the tokens file, which is read again when it changes."""

import hmac
import re
import time
from collections.abc import Callable
from enum import StrEnum
from hashlib import sha256
from pathlib import Path

import msgspec
import structlog
import yaml

from roost.domain.errors import InputError
from roost.domain.pauses import MAX_AUTHOR
from roost.domain.scope import NAMESPACE, Scope
from roost.runtime.metrics_token import TOKEN

MAX_FILE_BYTES = 256 << 10
_LOOK_EVERY_S = 1.0
_SHA256 = re.compile(r"[0-9a-fA-F]{64}")
_KEYS = {"name", "token", "sha256", "role", "clusters", "namespaces"}
_NOTHING = ("", "~", "null", "Null", "NULL")
"""What is left of a list when its last entry is deleted or commented out."""

log = structlog.get_logger()


class Role(StrEnum):
    VIEWER = "viewer"
    OPERATOR = "operator"


class Caller(msgspec.Struct, frozen=True):
    """`clusters` and `namespaces` are null for all of them."""

    name: str
    role: Role
    clusters: tuple[str, ...] | None = None
    namespaces: tuple[str, ...] | None = None

    @property
    def scope(self) -> Scope:
        return Scope(self.namespaces)

    def sees(self, cluster: str) -> bool:
        return self.clusters is None or cluster in self.clusters


class Tokens:
    """A bad file at the start raises `InputError`. Later, the last good one stays in force."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._path, self._clock = path, clock
        self._content = self._read()
        self._callers = self._parse(self._content)
        self._looked_at = clock()
        self._problem: str | None = None

    @property
    def has_teams(self) -> bool:
        return any(caller.scope.limited for caller in self._callers.values())

    def caller(self, token: str) -> Caller | None:
        self._follow()
        digest = sha256(token.encode()).digest()
        # Every entry is compared, so the time taken says nothing about any of them.
        found = [who for known, who in self._callers.items() if hmac.compare_digest(known, digest)]
        return found[0] if found else None

    def _follow(self) -> None:
        # A file that was caught empty, halfway through a save, locks nobody out for a second.
        if self._callers and self._clock() - self._looked_at < _LOOK_EVERY_S:
            return
        self._looked_at = self._clock()
        try:
            if (content := self._read()) != self._content:
                self._content = content
                self._callers = self._parse(content)
                log.info("tokens read", count=len(self._callers))
            self._problem = None
        except InputError as error:
            if str(error) != self._problem:
                log.error("tokens rejected; the last good ones stay in force", problem=str(error))
            self._problem = str(error)

    def _read(self) -> bytes:
        try:
            with self._path.open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise self._wrong(f"{error.strerror}; give a readable file") from None
        if len(content) > MAX_FILE_BYTES:
            raise self._wrong(f"it is over {MAX_FILE_BYTES >> 10} KiB")
        return content

    def _parse(self, content: bytes) -> dict[bytes, Caller]:
        """No message quotes the file, since a misplaced token could be anywhere in it."""
        try:
            # This loader keeps every value as text, so a token of digits stays as it was typed.
            document = yaml.load(content, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            raise self._wrong(f"not YAML{f' at line {mark.line + 1}' if mark else ''}") from None
        entries = document.get("tokens") if isinstance(document, dict) else None
        if not document or entries in _NOTHING:
            return {}
        if not isinstance(entries, list):
            raise self._wrong("it needs a list under `tokens:`, each with name, token and role")
        callers: dict[bytes, Caller] = {}
        for number, entry in enumerate(entries, 1):
            try:
                caller, digest = _caller_in(entry), _digest_in(entry)
            except InputError as error:
                raise self._wrong(f"entry {number} {error}") from None
            if digest in callers:
                raise self._wrong(f"entry {number} repeats an earlier token; give each its own")
            callers[digest] = caller
        return callers

    def _wrong(self, what: str) -> InputError:
        return InputError(f"--tokens {self._path}: {what}")


def _caller_in(entry: object) -> Caller:
    if not isinstance(entry, dict) or not entry.keys() <= _KEYS:
        raise InputError(
            "may have only the keys name, token or sha256, role, clusters and namespaces"
        )
    name, role = entry.get("name"), entry.get("role")
    if (
        not isinstance(name, str)
        or not name.isprintable()
        or not 0 < len(name.strip()) <= MAX_AUTHOR
    ):
        raise InputError(f"needs a name of 1 to {MAX_AUTHOR} characters")
    if role not in tuple(Role):
        raise InputError("needs the role viewer or operator")
    namespaces = _names_in(entry, "namespaces", "shop")
    if not all(map(NAMESPACE.fullmatch, namespaces or ())):
        raise InputError("needs whole names as its namespaces, in lower case and with no patterns")
    return Caller(name.strip(), Role(role), _names_in(entry, "clusters", "prod-eu"), namespaces)


def _names_in(entry: dict[str, object], key: str, example: str) -> tuple[str, ...] | None:
    if (names := entry.get(key)) is None:
        return None
    if names in _NOTHING:
        return ()
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"needs a list as its {key}, such as [{example}], or no such key for all")
    return tuple(dict.fromkeys(names))


def _digest_in(entry: dict[str, object]) -> bytes:
    match entry.get("token"), entry.get("sha256"):
        case str(token), None if TOKEN.fullmatch(token.strip()):
            return sha256(token.strip().encode()).digest()
        case None, str(digest) if _SHA256.fullmatch(digest.strip()):
            return bytes.fromhex(digest)
    raise InputError(
        "needs either a token of 16 to 512 ASCII characters without spaces, or its sha256 in hex"
    )
