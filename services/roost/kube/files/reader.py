"""Files, folders and standard input to facts."""

import io
import json
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from roost.domain.errors import InputError
from roost.domain.facts import KINDS, kind_of
from roost.domain.stand_ins import bounded
from roost.kube.decode import RESOURCES, Resource
from roost.kube.decode.meta import group_of
from roost.kube.decode.reading import Decoded, decode_object
from roost.kube.decode.resources import resource_for
from roost.kube.files import snapshot
from roost.kube.files.items import Item
from roost.kube.files.json_items import comment_at, json_items
from roost.kube.files.yaml_items import yaml_items

STANDARD_INPUT = "-"
MAX_FILE_BYTES = 4 * 2**30
_SUFFIXES = (".json", ".yaml", ".yml")
_CHUNK = 2**20
_TOO_LARGE = "is larger than 4 GiB; use `roost snapshot`, or save one kind or namespace a file"
_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')

_Record = TypeVar("_Record")
_COMMENTS = re.compile(r"([\s\[{]*+)(?:(?:#.*+|//.*+|/\*(?s:.*?)\*/)\s*+)++")
_JSON_GOES_ON = re.compile(r'[\s\[{]*+"')


@dataclass
class Contents:
    """What the files say besides their objects."""

    listed: set[str] = field(default_factory=set)
    taken: snapshot.Snapshot | None = None


def read_files(
    locations: Iterable[str], receive: Callable[[Resource, list[Decoded]], None]
) -> Contents:
    contents = Contents()
    for location in locations:
        for path in [None] if location == STANDARD_INPUT else _files_at(Path(location)):
            try:
                for item in _items(path):
                    _take(item, contents, receive)
            except (InputError, OSError, UnicodeError, RecursionError) as error:
                raise InputError(f"{path or 'standard input'}: {_explained(error)}") from None
    return contents


def _files_at(path: Path) -> list[Path]:
    try:
        if not path.is_dir():
            return [path]
        files = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in _SUFFIXES
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and file.is_file()
        )
    except OSError as error:
        raise InputError(f"{path}: {_explained(error)}") from None
    if not files:
        raise InputError(f"{path}: holds no .json, .yaml or .yml file; give one that kubectl wrote")
    return files


class _Text:
    """A file's text, whose start can be looked at first, up to the size limit."""

    def __init__(self, file: Any) -> None:
        encoding = json.detect_encoding(file.peek(4)[:4])
        self._file = io.TextIOWrapper(file, encoding)
        self._size = 0
        self.start = self._file.read(_CHUNK)

    def read(self, size: int, /) -> str:
        text, self.start = self.start or self._file.read(size), ""
        self._size += len(text)
        if self._size > MAX_FILE_BYTES:
            raise InputError(_TOO_LARGE)
        return text

    def as_utf8(self) -> bytes:
        whole = io.BytesIO()
        while text := self.read(_CHUNK):
            whole.write(text.encode())
        return whole.getvalue()


def _items(path: Path | None) -> Iterator[Item]:
    if path and path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(_TOO_LARGE)
    with path.open("rb") if path else nullcontext(sys.stdin.buffer) as file:
        text = _Text(file)
        if not text.start.strip():
            raise InputError("is empty; check that the command that wrote it succeeded")
        if _JSON.match(text.start):
            yield from json_items(text.as_utf8())
            return
        comments = _COMMENTS.match(text.start)
        is_json = comments and _JSON_GOES_ON.match(text.start, comments.end())
        if comments and is_json and "/" in comments[0].partition("#")[0]:
            raise comment_at(comments[1].count("\n") + 1)
        try:
            yield from yaml_items(text)
        except InputError:
            # Under a comment, JSON is read as YAML, which not all of it is.
            if comments and is_json:
                raise comment_at(comments[1].count("\n") + 1) from None
            raise


def _take(
    item: Item, contents: Contents, receive: Callable[[Resource, list[Decoded]], None]
) -> None:
    if resource := resource_for(item.api_version, item.kind):
        contents.listed.add(resource.kind)
        if item.raw:
            receive(resource, [decode_object(resource, item.raw)])
    elif item.raw and (item.api_version, item.kind) == (snapshot.API_VERSION, snapshot.KIND):
        contents.taken = _record(item.raw, snapshot.Snapshot)
        contents.listed.update(KINDS.keys() & contents.taken.listed)
    elif item.raw and (item.api_version, item.kind) == (snapshot.API_VERSION, snapshot.STAND_IN):
        fact = bounded(_record(item.raw, snapshot.StandIn).fact)
        receive(RESOURCES[kind_of(fact)], [Decoded(item.raw, fact)])
    else:
        _refuse_misspelling(item)


def _record(raw: bytes, kind: type[_Record]) -> _Record:
    try:
        return msgspec.json.decode(raw, type=kind)
    except msgspec.ValidationError as error:
        what = f"its {kind.__name__} record is damaged"
        raise InputError(f"{what} ({error}); save it again") from None


def _refuse_misspelling(item: Item) -> None:
    """To ignore `kind: pod` as some other kind would silently lose an object."""
    plain = unicodedata.normalize("NFKC", item.kind).strip(" .").lower()
    for resource in RESOURCES.values():
        same_group = group_of(item.api_version) in (resource.group, "")
        if same_group and plain in (resource.api_kind.lower(), resource.plural):
            raise InputError(
                f"there is no kind {item.kind!r} in {item.api_version or 'Kubernetes'}; "
                f"write kind: {resource.api_kind} and apiVersion: {resource.api_version}"
            )


def _explained(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.strerror}; give a readable file or folder, or - for standard input"
    if isinstance(error, UnicodeError):
        return "is not whole text in UTF-8 or UTF-16; unpack it if it is packed, or save it again"
    if isinstance(error, RecursionError):
        return "is nested hundreds deep; no Kubernetes object is"
    return str(error)
