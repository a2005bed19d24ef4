"""A small blocking JSON client that sets a scene up and looks at it, independently of roost's."""

from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import msgspec
import urllib3

from roost.kube.decode.nesting import decode_any_depth
from roost.sandbox.manifests import Json, present
from roost.sandbox.processes import SandboxError, wait_until

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_objects = msgspec.json.Decoder(Json)


def read_json(raw: bytes) -> Json:
    return decode_any_depth(_objects, raw)


class ApiError(SandboxError):
    """The API server refused a request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Resource(NamedTuple):
    root: str
    plural: str
    namespaced: bool


class Client:
    """Names kinds as manifests do ("Pod"). Cluster-wide kinds ignore `namespace`."""

    def __init__(self, url: str, token: str, ca_file: Path) -> None:
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._pool = urllib3.connection_from_url(
            url, ca_certs=str(ca_file), maxsize=16, retries=False, timeout=120
        )
        self._resources: dict[str, Resource] = {}

    def close(self) -> None:
        self._pool.close()

    def get(self, kind: str, name: str, namespace: str = "default") -> Json:
        return self.request("GET", self.path(kind, name, namespace))

    def list(self, kind: str, namespace: str | None = None, **query: str) -> list[Json]:
        """The objects in one namespace or all; `labelSelector="app=web"` narrows them."""
        path = self.path(kind, None, namespace)
        return list(self.request("GET", path, None, None, **query)["items"])

    def create(self, manifest: Json) -> Json:
        """Create an object. As ever, the server picks its UID and, but for a node, its status."""
        namespace = manifest["metadata"].get("namespace", "default")
        return self.request("POST", self.path(manifest["kind"], None, namespace), manifest)

    def apply(self, manifest: Json, **query: str) -> Json:
        """Create or update an object by server-side apply; `dryRun="All"` only checks it."""
        metadata = present(**manifest["metadata"] | {"uid": None, "creationTimestamp": None})
        return self.request(
            "PATCH",
            self.path(manifest["kind"], metadata["name"], metadata.get("namespace", "default")),
            manifest | {"metadata": metadata},
            {"Content-Type": "application/apply-patch+yaml"},
            fieldManager="sandbox",
            force="true",
            **query,
        )

    def patch(
        self, kind: str, name: str, change: Json, namespace: str = "default", subresource: str = ""
    ) -> Json:
        """A JSON merge patch: lists are replaced whole, and None removes a key."""
        path = f"{self.path(kind, name, namespace)}/{subresource}".rstrip("/")
        return self.request("PATCH", path, change, {"Content-Type": "application/merge-patch+json"})

    def set_status(self, kind: str, name: str, status: Json, namespace: str = "default") -> Json:
        return self.patch(kind, name, {"status": status}, namespace, "status")

    def delete(self, kind: str, name: str, namespace: str = "default", **options: Any) -> Json:
        """Delete an object. Keywords are DeleteOptions, such as `gracePeriodSeconds=0`."""
        # No garbage collector runs, so any other policy would leave a finalizer for good.
        options = {"propagationPolicy": "Background", **options}
        return self.request("DELETE", self.path(kind, name, namespace), options)

    def request(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        headers: dict[str, str] | None = None,
        **query: str,
    ) -> Json:
        return read_json(self.open(method, path, body, headers, **query).data)

    def open(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        headers: dict[str, str] | None = None,
        **query: str,
    ) -> urllib3.BaseHTTPResponse:
        """A successful response whose body is still to be read."""
        response = self._pool.urlopen(
            method,
            f"{path}?{urlencode(query)}" if query else path,
            body=None if body is None else msgspec.json.encode(body),
            headers=self._headers | (headers or {}),
            preload_content=False,
        )
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {path}: {response.data.decode()}")
        return response

    def path(self, kind: str, name: str | None = None, namespace: str | None = None) -> str:
        resource = self.resource(kind)
        scope = f"/namespaces/{namespace}" if resource.namespaced and namespace else ""
        return f"{resource.root}{scope}/{resource.plural}" + (f"/{name}" if name else "")

    def resource(self, kind: str) -> Resource:
        """Where a kind is served. A custom one appears shortly after its definition."""
        return self._resources.get(kind) or wait_until(
            lambda: self._discover().get(kind), f"the API server to serve {kind}", timeout=20
        )

    def forget_kinds(self) -> None:
        self._resources = {}

    def _discover(self) -> dict[str, Resource]:
        found: dict[str, Resource] = {}
        for base in ("/api", "/apis"):
            for group in self.request("GET", base, headers={"Accept": _DISCOVERY})["items"]:
                version = group["versions"][0]
                parts = (base, group["metadata"].get("name"), version["version"])
                root = "/".join(filter(None, parts))
                for each in version.get("resources", ()):
                    resource = Resource(root, each["resource"], each["scope"] == "Namespaced")
                    found.setdefault(each["responseKind"]["kind"], resource)
        self._resources = found
        return found
