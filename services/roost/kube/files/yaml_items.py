"""YAML, built from the parser's events one object at a time, so a huge List needs little memory."""

import re
from collections.abc import Iterator
from typing import Any, Protocol

import msgspec
import yaml

from roost.domain.errors import InputError
from roost.kube.decode.nesting import DEEPEST_STORED
from roost.kube.decode.reading import scrubbed
from roost.kube.files.items import CUT_OFF, Header, Item, close_list, items_in, read_header

MAX_DEPTH = 100
MAX_OBJECT_CHARACTERS = 16 * 2**20
"""With its aliases written out."""
MAX_ALIASED_CHARACTERS = 2**30

_WORDS = {"true": True, "false": False} | dict.fromkeys(("", "~", "null", "Null", "NULL"))
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_LAST_FIELDS = {"Pod": "phase", "Node": "nodeInfo"}
"""Every stored object of the kind has this in its status, near the end."""


class Text(Protocol):
    def read(self, size: int, /) -> str: ...


def yaml_items(text: Text) -> Iterator[Item]:
    reader = _Reader(text)
    try:
        yield from reader.items()
    except yaml.MarkedYAMLError as error:
        problem = f"not valid YAML ({(error.problem or '')[:200]})"
        cure = CUT_OFF if "end of stream" in problem else "check the quotes and the indentation"
        raise reader.refusal(error.problem_mark, f"{problem}; {cure}") from None
    except yaml.YAMLError:
        raise InputError(
            "holds control characters; give what `kubectl get -o yaml` writes"
        ) from None


class _Reader:
    def __init__(self, text: Text) -> None:
        self._next: Any = yaml.CBaseLoader(text).get_event  # type: ignore[arg-type]
        self._anchors: dict[str, tuple[object, int]] = {}
        self._size = 0
        self._aliased = 0
        self._latest: Header | None = None

    def refusal(self, mark: Any, problem: str) -> InputError:
        near = f", after {self._latest}" if self._latest else ""
        return InputError(f"line {mark.line + 1 if mark else 1}{near}: {problem}")

    def items(self) -> Iterator[Item]:
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors, self._size = {}, 0
                yield from self._document(self._next())

    def _document(self, first: Any) -> Iterator[Item]:
        if isinstance(first, yaml.SequenceStartEvent):
            for member in self._members():
                yield from items_in(member)
        elif isinstance(first, yaml.MappingStartEvent):
            yield from self._object_or_list()
        elif (value := self._value(first, 0)) is not None:
            yield from items_in(_as_json(value))

    def _object_or_list(self) -> Iterator[Item]:
        fields: dict[str, Any] = {}
        waiting: list[bytes] = []
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key, first = self._key(event, fields), self._next()
            if key == "items" and isinstance(first, yaml.SequenceStartEvent):
                fields[key] = []
                yield from self._stream_members(waiting)
            else:
                fields[key] = self._value(first, 1)
        raw = _as_json(fields := _merged(fields))
        header = read_header(raw)
        if waiting and header.is_list:
            yield from close_list(header, waiting)
        elif waiting or _lacks_its_end(fields):
            last = read_header(waiting[-1]) if waiting else header
            raise InputError(f"ends in {last}: {CUT_OFF}")
        else:
            self._latest = header
            yield from items_in(raw)

    def _stream_members(self, waiting: list[bytes]) -> Iterator[Item]:
        """kubectl writes a list's kind last. The final member, and any without a kind, wait."""
        for member in self._members():
            if waiting and self._latest and self._latest.kind:
                yield from items_in(waiting.pop())
            self._latest = read_header(member)
            waiting.append(member)

    def _members(self) -> Iterator[bytes]:
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            self._size = 0
            yield _as_json(self._value(event, 1))

    def _value(self, event: Any, depth: int) -> object:
        kind, size_before = type(event), self._size
        if kind is yaml.AliasEvent:
            return self._alias(event)
        value: object
        if kind is yaml.ScalarEvent:
            value = text = event.value
            self._size += len(text) + 1
            # Other scalars stay text, so `1.10` and `0.1` lose nothing.
            if not event.style and not event.tag:
                value = int(text) if _INTEGER.fullmatch(text) else _WORDS.get(text, text)
        else:
            value = self._collection(event, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before)
        return value

    def _collection(self, start: Any, depth: int) -> object:
        self._grow(start, 1)
        if depth > MAX_DEPTH:
            raise self.refusal(
                start.start_mark, f"nested over {MAX_DEPTH} deep; check the brackets"
            )
        if type(start) is yaml.SequenceStartEvent:
            values = []
            while type(event := self._next()) is not yaml.SequenceEndEvent:
                values.append(self._value(event, depth))
            return values
        fields: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._key(event, fields)
            fields[key] = self._skip() if key == "fieldsV1" else self._value(self._next(), depth)
        return _merged(fields)

    def _skip(self) -> object:
        """roost never reads it, and an API server stores it at any depth."""
        depth = 0
        while True:
            event = self._next()
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._grow(event, 1)
            if getattr(event, "anchor", None):
                self._anchors.setdefault(event.anchor, ({}, 0))
            if depth > DEEPEST_STORED:
                raise RecursionError
            if not depth:
                return {}

    def _key(self, event: Any, fields: dict[str, Any]) -> str:
        if type(event) is not yaml.ScalarEvent:
            raise self.refusal(event.start_mark, "a key is not plain text; is this a template?")
        key: str = event.value
        if key in fields:
            problem = f"{key[:60]!r} is given twice; keep one, or put --- between two objects"
            raise self.refusal(event.start_mark, problem)
        self._size += len(key)
        return key

    def _alias(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            problem = f"*{event.anchor[:60]} names no finished anchor; write the value out"
            raise self.refusal(event.start_mark, problem)
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MAX_ALIASED_CHARACTERS:
            raise self.refusal(event.start_mark, "aliases stand for over 1 GiB; use fewer")
        self._grow(event, size)
        return value

    def _grow(self, event: Any, size: int) -> None:
        self._size += size
        if self._size > MAX_OBJECT_CHARACTERS:
            problem = "one object is over 16 MiB, counting aliases; no Kubernetes object is"
            raise self.refusal(event.start_mark, problem)


def _merged(fields: dict[str, Any]) -> dict[str, Any]:
    if "<<" not in fields:
        return fields
    bases = fields.pop("<<")
    for base in bases if isinstance(bases, list) else [bases]:
        if not isinstance(base, dict):
            raise InputError("`<<` is given something that is not a mapping; write the value out")
        fields = base | fields
    return fields


def _lacks_its_end(fields: dict[str, Any]) -> bool:
    last, metadata = _LAST_FIELDS.get(str(fields.get("kind"))), fields.get("metadata")
    if last is None or not isinstance(metadata, dict) or not metadata.get("resourceVersion"):
        return False
    return not isinstance(fields.get("status"), dict) or last not in fields["status"]


def _as_json(value: object) -> bytes:
    return scrubbed(msgspec.json.encode(value))
