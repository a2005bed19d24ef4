"""JSON, with any number of documents one after another."""

import re
from collections.abc import Iterator

import msgspec

from roost.domain.errors import InputError
from roost.kube.decode.nesting import flattened
from roost.kube.decode.reading import scrubbed
from roost.kube.files.items import CUT_OFF, Item, items_in, members_of

_TRAILING = re.compile(r"trailing characters \(byte (\d+)\)")
_POSITION = re.compile(r"\(byte (\d+)\)")
_NAME = re.compile(rb'"metadata":\s*\{(?:[^{}]|\{[^{}]*\}){0,4000}?"name":\s*"([^"]{1,253})"')
_COMMENT_MARKS = (b"#", b"//", b"/*")
_LOOK_BACK = 256 * 1024

_values = msgspec.json.Decoder(msgspec.Raw)


def json_items(data: bytes) -> Iterator[Item]:
    """Those before an object that is nested deep come twice, which does no harm."""
    data = scrubbed(data)
    try:
        yield from _items(data)
    except RecursionError:
        yield from _items(flattened(data))


def _items(data: bytes) -> Iterator[Item]:
    for document in _documents(data):
        for member in members_of(document) if document[0] == ord("[") else (document,):
            yield from items_in(member)


def _documents(data: bytes) -> Iterator[memoryview]:
    view, start = memoryview(data), 0
    while start < len(view):
        end = len(view)
        try:
            value = _values.decode(view[start:])
        except msgspec.DecodeError as error:
            # The decoder takes one document, but it does say where the next begins.
            if not (trailing := _TRAILING.search(str(error))):
                raise _refusal(data, start, error) from None
            end = start + int(trailing[1]) - 1
            value = _values.decode(view[start:end])
        yield memoryview(value)
        start = end


def comment_at(line: int) -> InputError:
    return InputError(f"line {line}: JSON cannot hold a comment; remove it")


def _refusal(data: bytes, start: int, error: msgspec.DecodeError) -> InputError:
    position = _POSITION.search(str(error))
    end = start + int(position[1]) if position else len(data)
    if data.startswith(_COMMENT_MARKS, end):
        return comment_at(data.count(10, 0, end) + 1)
    names = _NAME.findall(data, max(end - _LOOK_BACK, 0), end)
    near = f", in or after the object {names[-1].decode(errors='replace')}" if names else ""
    where = f"line {data.count(10, 0, end) + 1}{near}"
    if position is None:
        return InputError(f"{where}: {CUT_OFF}")
    problem = _POSITION.sub("", str(error)).strip()
    return InputError(f"{where}: {problem}; correct it, or save it again with kubectl")
