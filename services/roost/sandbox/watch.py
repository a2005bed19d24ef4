"""A thread that follows one kind of object, across restarts of the API server."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Self

import urllib3

from roost.sandbox.client import ApiError, Client, read_json
from roost.sandbox.etcd import Etcd
from roost.sandbox.manifests import Json


class Change(NamedTuple):
    """`item` is None for a deletion. etcd's revisions put the changes of all kinds in one order."""

    revision: int
    uid: str
    item: Json | None


class Watch:
    """Calls `on_change` for each object and each change. After a gap it skips to the present."""

    def __init__(
        self, client: Client, kind: str, on_change: Callable[[Change], None], **query: str
    ) -> None:
        self._client = client
        self._path = client.path(kind)
        self._on_change = on_change
        self._query = query
        self._versions: dict[str, int] = {}
        self._position = 0
        self._lost = False
        self._failure: Exception | None = None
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
        if self._failure:
            raise self._failure
        items = self._client.request("GET", self._path, None, None, **self._query)["items"]
        stored = {item["metadata"]["uid"]: _version(item) for item in items}
        return stored == self._versions

    def _follow(self) -> None:
        while not self._closed.is_set():
            try:
                if self._lost:
                    self._recover()
                    self._lost = False
                self._watch()
            except (ApiError, urllib3.exceptions.HTTPError):
                self._closed.wait(0.1)
            except Exception as failure:
                self._failure = failure
                return

    def _recover(self) -> None:
        """The API server no longer has the changes since our position."""
        self._list()

    def _list(self, **at: str) -> None:
        listing = self._client.request("GET", self._path, None, None, **self._query, **at)
        revision = _version(listing)
        items = {item["metadata"]["uid"]: item for item in listing["items"]}
        for uid in self._versions.keys() - items.keys():
            self._deliver(revision, uid, None)
        for uid, item in items.items():
            if self._versions.get(uid) != _version(item):
                self._deliver(revision, uid, item)
        self._position = revision

    def _watch(self) -> None:
        query = self._query | {"watch": "true", "resourceVersion": str(self._position)}
        self._stream = self._client.open("GET", self._path, None, None, **query)
        with self._stream:
            for line in self._stream:
                event = read_json(line)
                if event["type"] == "ERROR":
                    self._lost = True
                    return
                item, gone = event["object"], event["type"] == "DELETED"
                self._deliver(_version(item), item["metadata"]["uid"], None if gone else item)
                # A bulk load puts many objects in one revision, so a resume must repeat it.
                self._position = _version(item) - 1

    def _deliver(self, revision: int, uid: str, item: Json | None) -> None:
        self._on_change(Change(revision, uid, item))
        if item is None:
            self._versions.pop(uid, None)
        else:
            self._versions[uid] = _version(item)


class GaplessWatch(Watch):
    """Skips no change. What a restarted API server cannot stream is read revision by revision."""

    def __init__(
        self, client: Client, etcd: Etcd, kind: str, on_change: Callable[[Change], None]
    ) -> None:
        super().__init__(client, kind, on_change)
        self._etcd = etcd
        self._prefix = f"/registry/{client.resource(kind).plural}/"

    def _recover(self) -> None:
        for revision in self._etcd.revisions(self._prefix, after=self._position):
            self._list(resourceVersion=str(revision), resourceVersionMatch="Exact")


def is_ready(item: Json) -> bool:
    """Whether a node or a pod is Ready and not on its way out."""
    return "deletionTimestamp" not in item["metadata"] and any(
        each["type"] == "Ready" and each["status"] == "True"
        for each in item.get("status", {}).get("conditions", ())
    )


def _version(item: Json) -> int:
    return int(item["metadata"]["resourceVersion"])
