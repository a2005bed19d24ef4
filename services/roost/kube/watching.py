"""One watch request, as changes."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

import msgspec

from roost.domain.facts import Fact
from roost.kube.client import KubeClient
from roost.kube.decode import Resource
from roost.kube.decode.nesting import decode_any_depth
from roost.kube.decode.reading import BadObjectError, decode_object, scrubbed
from roost.kube.errors import ApiError, refusal

_GONE = 410


class Gone(NamedTuple):
    key: str


Change = Fact | Gone


class Changes(NamedTuple):
    changes: list[Change]
    resource_version: str
    """Where to resume after these."""


class WatchEvent(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _Identity(msgspec.Struct, rename="camel"):
    namespace: str = ""
    name: str = ""
    uid: str = ""
    resource_version: str = ""


class _Object(msgspec.Struct):
    metadata: _Identity


class _Status(msgspec.Struct):
    code: int = 500
    message: str = ""


_events = msgspec.json.Decoder(WatchEvent)
_objects = msgspec.json.Decoder(_Object)


async def watch(
    client: KubeClient, resource: Resource, version: str, seconds: int, patience_s: float
) -> AsyncGenerator[Changes, None]:
    """Yields once as soon as the server has accepted, and ends cleanly after `seconds`.

    A dead connection looks like a quiet one, so it fails if the end is `patience_s` late.
    """
    doing = f"watch {resource.qualified_name}"
    query = {
        "watch": "true",
        "resourceVersion": version,
        "allowWatchBookmarks": "true",
        "timeoutSeconds": str(seconds),
    }
    stream = client.stream(resource.path, query, doing=doing, timeout_s=seconds + patience_s)
    async with aclosing(stream):
        async for lines in stream:
            try:
                batch = _decode(resource, lines, version, doing)
            except (msgspec.DecodeError, UnicodeError, RecursionError, BadObjectError):
                raise ApiError(_GONE, f"cannot {doing}: an event is not valid JSON") from None
            version = batch.resource_version
            yield batch


def event_in(line: bytes) -> WatchEvent:
    return decode_any_depth(_events, scrubbed(line))


def must_list_again(error: Exception) -> bool:
    """The version is too old or, after etcd was restored, too new."""
    return isinstance(error, ApiError) and (
        error.status == _GONE or "too large resource version" in str(error).lower()
    )


def _decode(resource: Resource, lines: list[bytes], version: str, doing: str) -> Changes:
    changes: list[Change] = []
    for line in filter(None, lines):
        event = event_in(line)
        if event.type == "ERROR":
            status = msgspec.json.decode(event.object, type=_Status)
            raise refusal(status.code, status.message, doing)
        meta = decode_any_depth(_objects, event.object).metadata
        version = meta.resource_version or version
        if event.type == "DELETED":
            changes.append(Gone(resource.key_of(meta.namespace, meta.name, meta.uid)))
        elif event.type != "BOOKMARK":
            changes.append(decode_object(resource, bytes(event.object)).fact)
    return Changes(changes, version)
