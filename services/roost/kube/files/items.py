"""What the JSON and YAML readers have in common: one object at a time, as JSON."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from roost.domain.errors import InputError

CUT_OFF = "the file seems cut off; save it again"


class Names(msgspec.Struct, rename={"token": "continue"}):
    name: object = None
    namespace: object = None
    token: object = None


class Header(msgspec.Struct, rename="camel"):
    """What an object or a list says that it is."""

    kind: str | None = None
    api_version: str | None = None
    metadata: Names | None = None
    items: msgspec.Raw = msgspec.Raw()

    @property
    def is_list(self) -> bool:
        return (self.kind or "").endswith("List")

    def __str__(self) -> str:
        names = self.metadata or Names()
        path = "/".join(str(part) for part in (names.namespace, names.name) if part)
        return f"{self.kind or 'an object'} {path}".strip()[:320]


class Item(NamedTuple):
    """`raw` is None for a typed list itself, which says that its kind was listed."""

    api_version: str
    kind: str
    raw: bytes | None


_headers = msgspec.json.Decoder(Header)
_arrays = msgspec.json.Decoder(list[msgspec.Raw] | None)


def read_header(raw: bytes | memoryview) -> Header:
    try:
        return _headers.decode(raw)
    except msgspec.ValidationError as error:
        raise InputError(
            f"holds something that is not a Kubernetes object ({error}); "
            "give what `kubectl get -o json` or `-o yaml` writes"
        ) from None


def items_in(raw: bytes | memoryview, parent: Header | None = None) -> Iterator[Item]:
    """The object itself or, for a list, its members. Those of a typed list may have no kind."""
    header = read_header(raw)
    if header.is_list:
        yield from close_list(header, members_of(header.items) if header.items else ())
    elif header.kind:
        yield Item(header.api_version or "", header.kind, bytes(raw))
    elif parent and (kind := (parent.kind or "").removesuffix("List")):
        yield Item(parent.api_version or "", kind, bytes(raw))
    else:
        raise InputError(f"{header} has no kind; add one or, if kubectl wrote it, {CUT_OFF}")


def members_of(array: msgspec.Raw | memoryview) -> Iterator[memoryview]:
    try:
        return map(memoryview, _arrays.decode(array) or ())
    except msgspec.ValidationError:
        raise InputError("its `items` is not a list; save it again with kubectl") from None


def close_list(header: Header, members: Iterable[bytes | memoryview]) -> Iterator[Item]:
    if header.metadata and header.metadata.token:
        raise InputError("holds only one page of a longer list; save all of it with kubectl")
    for member in members:
        yield from items_in(member, header)
    yield Item(header.api_version or "", (header.kind or "").removesuffix("List"), None)
