"""Raw JSON to manifests and facts: one typed pass, and a slower one for untidy objects.

Every fact is within bounds, or else a stand-in. So is that of a stored object that cannot be
decoded, whereas a hand-written one is refused: its author is there to correct it.
"""

import json
import re
from collections.abc import Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import msgspec

from roost.domain.errors import InputError
from roost.domain.facts import Fact
from roost.domain.stand_ins import bounded
from roost.kube.decode.meta import Manifest
from roost.kube.decode.nesting import decode_any_depth, flattened
from roost.kube.decode.resources import Resource
from roost.kube.decode.salvage import salvaged

Json = bytes | msgspec.Raw

_SUSPECT = re.compile(rb"\\u(?:0000|[dD])")
# An escaped backslash and a whole surrogate pair are matched only so that they are passed over.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(u0000|ud[89a-f]\w\w))", re.IGNORECASE)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_UNQUOTED = re.compile(r"Expected `str( \| null)?`, got `(bool|int|float)`")
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class BadObjectError(InputError):
    """One object cannot be made into a fact."""

    def __init__(self, resource: Resource, metadata: object, cause: object) -> None:
        meta = metadata if isinstance(metadata, Mapping) else {}
        namespace, name = (_clean(str(meta.get(key) or "")) for key in ("namespace", "name"))
        label = f"{namespace}/{name}" if namespace and name else name or "without a name"
        super().__init__(f"{resource.api_kind} {label[:320]}: {cause}")


class Decoded(NamedTuple):
    raw: Json
    fact: Fact


class _Items(msgspec.Struct):
    items: list[msgspec.Raw] | None = None


_pages = msgspec.json.Decoder(_Items)


def decode_fact(resource: Resource, raw: bytes) -> Fact:
    """The fact in the API server's answer to a GET of one object."""
    return decode_object(resource, scrubbed(raw)).fact


def decode_page(resource: Resource, raw: bytes) -> list[Decoded]:
    """One manifest at a time stays in the processor's cache, which beats a page at once."""
    items = decode_any_depth(_pages, scrubbed(raw)).items or ()
    return [Decoded(item, _read(resource, item)[1]) for item in items]


def decode_object(resource: Resource, raw: bytes) -> Decoded:
    """`raw` must have been `scrubbed`."""
    return Decoded(raw, _read(resource, raw)[1])


def trimmed(resource: Resource, raw: Json) -> Manifest:
    """The object with only the fields that its fact is made from. It must not be set aside."""
    manifest, _ = _read(resource, raw)
    assert manifest is not None
    return manifest


def _read(resource: Resource, raw: Json) -> tuple[Manifest | None, Fact]:
    try:
        manifest = _decoder(resource.manifest).decode(raw)
        return manifest, bounded(resource.to_fact(manifest))
    except (*_UNREADABLE, InputError):
        pass
    try:
        data = json.loads(flattened(bytes(raw)), parse_int=_any_integer)
    except (ValueError, RecursionError) as error:
        raise BadObjectError(resource, None, f"not valid JSON ({error})") from None
    return _convert(resource, data)


def _any_integer(text: str) -> int | float:
    """Python refuses to read an integer of thousands of digits."""
    return int(text) if len(text) < 100 else float(text)


def _convert(resource: Resource, data: object) -> tuple[Manifest | None, Fact]:
    metadata = data.get("metadata") if isinstance(data, Mapping) else None
    tidy: Any = None
    try:
        manifest = _manifest(resource, tidy := _tidy(data))
        return manifest, bounded(resource.to_fact(manifest))
    except msgspec.ValidationError as error:
        cure = "put the value in quotes" if _UNQUOTED.match(str(error)) else "correct it"
        cause, advice = str(error), f"; {cure}, or save it again with kubectl"
    except InputError as error:
        cause, advice = str(error), ""
    stored = tidy and isinstance(metadata, Mapping) and metadata.get("resourceVersion")
    if stored and (fact := salvaged(tidy, partial(_attempt, resource), cause)):
        return None, fact
    raise BadObjectError(resource, metadata, cause + advice)


def _manifest(resource: Resource, data: object) -> Manifest:
    return msgspec.convert(data, resource.manifest, strict=False)


def _attempt(resource: Resource, data: object) -> Fact | None:
    try:
        return resource.to_fact(_manifest(resource, data))
    except (msgspec.ValidationError, InputError):
        return None


def scrubbed(raw: bytes) -> bytes:
    """JSON without NULs and lone surrogates, which no database stores."""
    if b"\\" not in raw or not _SUSPECT.search(raw):
        return raw
    return _ESCAPE.sub(lambda match: b"\\ufffd" if match[1] else match[0], raw)


def _tidy(value: object) -> object:
    """Drop nulls, which Kubernetes reads as absent, and characters that no database stores."""
    if isinstance(value, str):
        return _clean(value)
    if isinstance(value, dict):
        return {_clean(key): _tidy(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    return value


def _clean(text: str) -> str:
    return text if text.isprintable() else _UNSTORABLE.sub("\ufffd", text)


@cache
def _decoder(manifest: type[Manifest]) -> msgspec.json.Decoder[Manifest]:
    return msgspec.json.Decoder(manifest)
