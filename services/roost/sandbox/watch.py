"""A thread that follows one kind of object, across restarts of the API server."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec
import urllib3

from roost.sandbox.client import ApiError, Client
from roost.sandbox.manifests import Json


class Watch:
    """Calls `on_change(uid, object)` for each object and each change; None means deleted."""

    def __init__(
        self, client: Client, kind: str, on_change: Callable[[str, Json | None], None], **query: str
    ) -> None:
        self._client = client
        self._path = client.path(kind)
        self._on_change = on_change
        self._query = query
        self._versions: dict[str, int] = {}
        self._position: str | None = None
        self._stream: urllib3.BaseHTTPResponse | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> Self:
        self._list()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        while self._thread.is_alive():
            # urllib3 refuses to shut down a response that has already ended.
            with suppress(ValueError, RuntimeError, OSError):
                if self._stream is not None:
                    self._stream.shutdown()
            self._thread.join(0.05)

    def caught_up(self) -> bool:
        """Whether everything that the server holds now has been delivered."""
        items = self._client.request("GET", self._path, None, None, **self._query)["items"]
        stored = {item["metadata"]["uid"]: _version(item) for item in items}
        return stored == self._versions

    def _follow(self) -> None:
        while not self._closed.is_set():
            try:
                self._watch(self._position or self._list())
            except (ApiError, urllib3.exceptions.HTTPError):
                self._closed.wait(0.1)

    def _list(self) -> str:
        listing = self._client.request("GET", self._path, None, None, **self._query)
        items = {item["metadata"]["uid"]: item for item in listing["items"]}
        for uid in self._versions.keys() - items.keys():
            self._deliver(uid, None)
        for uid, item in items.items():
            self._deliver(uid, item)
        self._position = str(listing["metadata"]["resourceVersion"])
        return self._position

    def _watch(self, position: str) -> None:
        query = self._query | {"watch": "true", "resourceVersion": position}
        self._stream = self._client.open("GET", self._path, None, None, **query)
        with self._stream:
            for line in self._stream:
                event = msgspec.json.decode(line)
                if event["type"] == "ERROR":
                    self._position = None
                    return
                item = event["object"]
                self._deliver(item["metadata"]["uid"], None if event["type"] == "DELETED" else item)
                # A bulk load puts many objects in one revision, so a resume must repeat it.
                self._position = str(_version(item) - 1)

    def _deliver(self, uid: str, item: Json | None) -> None:
        self._on_change(uid, item)
        if item is None:
            self._versions.pop(uid, None)
        else:
            self._versions[uid] = _version(item)


def is_ready(item: Json) -> bool:
    """Whether a node or a pod is Ready and not on its way out."""
    return "deletionTimestamp" not in item["metadata"] and any(
        each["type"] == "Ready" and each["status"] == "True"
        for each in item.get("status", {}).get("conditions", ())
    )


def _version(item: Json) -> int:
    return int(item["metadata"]["resourceVersion"])
