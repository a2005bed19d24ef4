"""One named object in which roost keeps something of its own, changed by compare-and-swap."""

from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

if TYPE_CHECKING:
    from roost.kube.client import KubeClient

Json = dict[str, Any]

_TIMEOUT_S = 5


def segment(name: str) -> str:
    return quote(name, safe="")


def version_of(found: Json | None) -> str:
    """Empty for an object that does not exist."""
    return str(found["metadata"]["resourceVersion"]) if found else ""


class Stored:
    def __init__(
        self, client: "KubeClient", api_version: str, kind: str, namespace: str | None, name: str
    ) -> None:
        root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
        scope = "" if namespace is None else f"/namespaces/{segment(namespace)}"
        self.collection = f"{root}{scope}/{kind.lower()}s"
        self.title = f"the {kind} {name}" + ("" if namespace is None else f" in {namespace}")
        self._client = client
        self._path = f"{self.collection}/{name}"
        self._blank = {
            "apiVersion": api_version,
            "kind": kind,
            "metadata": {"name": name, "labels": {"app.kubernetes.io/managed-by": "roost"}},
        }

    @classmethod
    def config_map(cls, client: "KubeClient", namespace: str, name: str) -> Self:
        return cls(client, "v1", "ConfigMap", namespace, name)

    async def read(self) -> Json | None:
        response = await self._client.request("GET", self._path, timeout_s=_TIMEOUT_S)
        return None if response.status == 404 else response.require(f"get {self.title}").json()

    async def swap(self, version: str, fields: Json) -> str | None:
        """Merge `fields` in and return the new version, or None if `version` is out of date."""
        if version:
            response = await self._client.request(
                "PATCH",
                self._path,
                body=fields | {"metadata": {"resourceVersion": version}},
                content_type="application/merge-patch+json",
                timeout_s=_TIMEOUT_S,
            )
        else:
            response = await self._client.request(
                "POST", self.collection, body=self._blank | fields, timeout_s=_TIMEOUT_S
            )
        if response.status == 409 or (version and response.status == 404):
            return None
        return version_of(response.require(f"write {self.title}").json())

    async def delete(self, version: str | None = None) -> bool:
        """False if it was not there, or no longer at `version`."""
        options = {"preconditions": {"resourceVersion": version}} if version else None
        response = await self._client.request(
            "DELETE", self._path, body=options, timeout_s=_TIMEOUT_S
        )
        return response.status not in (404, 409) and response.require(f"delete {self.title}").ok
