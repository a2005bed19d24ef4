"""Merges kubeconfig files and picks one context. No error quotes a file: it holds secrets."""

import base64
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
import yaml
from msgspec import field

from roost.domain.errors import InputError

_MAX_BYTES = 16 * 2**20
_MAX_DEPTH = 40
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"

_T = TypeVar("_T")


class _Extension(msgspec.Struct, frozen=True):
    name: str = ""
    extension: Any = None


class Cluster(msgspec.Struct, frozen=True, rename="kebab"):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[_Extension, ...] = ()

    @property
    def plugin_config(self) -> object:
        return next((it.extension for it in self.extensions if it.name == _EXEC_EXTENSION), None)


class _Variable(msgspec.Struct, frozen=True):
    name: str
    value: str | None = None


class Exec(msgspec.Struct, frozen=True, rename="camel"):
    command: str
    api_version: str
    args: tuple[str, ...] = ()
    env: tuple[_Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["", "Never", "IfAvailable", "Always"] = ""


class AuthProvider(msgspec.Struct, frozen=True):
    name: str
    config: dict[str, str] = {}


class User(msgspec.Struct, frozen=True, rename="kebab"):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}
    auth_provider: AuthProvider | None = None
    exec: Exec | None = None


class _Context(msgspec.Struct, frozen=True):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(msgspec.Struct, frozen=True):
    """Its body is read only if it is chosen, so a broken neighbour does no harm."""

    name: str = ""
    cluster: Any = None
    user: Any = None
    context: Any = None


class _File(msgspec.Struct, frozen=True, rename="kebab"):
    current_context: str = ""
    clusters: tuple[_Entry, ...] = ()
    users: tuple[_Entry, ...] = ()
    contexts: tuple[_Entry, ...] = ()


@dataclass(frozen=True)
class Source:
    """The file that an entry came from."""

    path: Path

    def resolve(self, reference: str) -> Path:
        return Path(os.path.normpath(self.path.absolute().parent / reference))

    def pem(self, key: str, data: str, reference: str) -> bytes:
        """The value of `<key>-data`, or else the file that `<key>` names."""
        # Nothing must not pass for "not set", which means the system's authorities or no identity.
        if data.strip():
            with suppress(ValueError):
                if decoded := base64.b64decode(data):
                    return decoded
            raise self.broken(f"{key}-data is not base64")
        text = self.read(key, reference) if reference else b""
        if reference and not text:
            raise self.broken(f"the file that {key} names is empty")
        return text

    def read(self, key: str, reference: str) -> bytes:
        try:
            with self.resolve(reference).open("rb") as file:
                return file.read(_MAX_BYTES)
        except (OSError, ValueError) as error:
            # The path is not repeated: the secret itself may have been put in its place.
            cause = error.strerror if isinstance(error, OSError) else "no path"
            raise self.broken(f"the file that {key} names cannot be read: {cause}") from None

    def broken(self, cause: str) -> InputError:
        return InputError(
            f"the kubeconfig {self.path} cannot be used ({cause}); "
            "check it with `kubectl config view`"
        )


@dataclass(frozen=True, repr=False)
class Selection:
    context: str
    namespace: str
    cluster: Cluster
    cluster_source: Source
    user: User
    user_source: Source
    piped: bool
    """A pipe can be read only once."""


class Kubeconfig:
    """The first file to define a name defines it wholly, and so with the current context."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._files = {Source(path): _read(Source(path)) for path in dict.fromkeys(paths)}
        self._shown = os.pathsep.join(map(str, paths))

    @property
    def is_empty(self) -> bool:
        return all(file == _File() for file in self._files.values())

    def select(self, name: str | None) -> Selection:
        current = (file.current_context for file in self._files.values())
        name = name or next(filter(None, current), "")
        if not name or not (found := self._find("context", name, _Context)):
            raise self._no_context(name)
        context, context_source = found
        if not (cluster := self._find("cluster", context.cluster, Cluster)):
            raise context_source.broken(
                f"the context {name!r} names the cluster {context.cluster!r}, which is not there"
            )
        user = self._find("user", context.user, User) or (User(), context_source)
        piped = not all(source.path.is_file() for source in self._files)
        return Selection(name, context.namespace or "default", *cluster, *user, piped)

    def _find(self, kind: str, name: str, layout: type[_T]) -> tuple[_T, Source] | None:
        for source, file in self._files.items():
            entries = [entry for entry in getattr(file, f"{kind}s") if entry.name == name]
            if len(entries) > 1:
                raise source.broken(f"it has {len(entries)} {kind}s named {name!r}")
            if entries:
                body = getattr(entries[0], kind)
                return _convert(body, layout, source, f"{kind} {name!r}"), source
        return None

    def _no_context(self, name: str) -> InputError:
        if self.is_empty:
            return InputError(
                f"the kubeconfig {self._shown} has no clusters and no contexts; "
                "name another with --kubeconfig or KUBECONFIG"
            )
        names = {entry.name: None for file in self._files.values() for entry in file.contexts}
        problem = f"no context {name!r}" if name else "no current context"
        return InputError(
            f"the kubeconfig {self._shown} has {problem}; "
            f"give --context with one of: {', '.join(list(names)[:20]) or '(it has none)'}"
        )


class _Loader(yaml.CSafeLoader):
    """To Go, a name such as 2026-01-31 is text."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def _read(source: Source) -> _File:
    try:
        with source.path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise source.broken(str(error.strerror)) from None
    if len(data) > _MAX_BYTES:
        raise source.broken("it is larger than 16 MiB")
    try:
        document = first_document(data)
    except ValueError as error:
        raise source.broken(str(error)) from None
    return _convert(document, _File, source, "it")


def first_document(data: bytes) -> object:
    """Raises a `ValueError` that quotes none of `data`."""
    try:
        depth = 0
        for event in yaml.parse(data, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise RecursionError
            if isinstance(event, yaml.DocumentEndEvent):
                break
        return next(iter(yaml.load_all(data, _Loader)), None)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"bad YAML at line {line}, such as a tab or an open quote") from None
    except yaml.YAMLError:
        raise ValueError("it is not UTF-8 text") from None
    except RecursionError:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} deep") from None
    except (ValueError, LookupError, AttributeError):
        raise ValueError("it holds a number or a tag that cannot be read") from None


def _convert(body: object, layout: type[_T], source: Source, what: str) -> _T:
    try:
        return msgspec.convert(_without_nulls({} if body is None else body), layout)
    except msgspec.ValidationError as error:
        problem = str(error).replace("`", "").replace(" - at $.", " at ")
        raise source.broken(f"{what} is not laid out as a kubeconfig: {problem}") from None


def _without_nulls(value: object, depth: int = 3) -> object:
    """kubectl writes `env: null` and the like for what is not set."""
    if not isinstance(value, dict) or not depth:
        return value
    return {
        str(key): _without_nulls(each, depth - 1) for key, each in value.items() if each is not None
    }
