"""The Lease that says which executor acts, timed by the API server's clock."""

import asyncio
import time
from datetime import UTC, datetime

from roost.kube.client import KubeClient
from roost.kube.stored import Json, Stored, version_of

LEASE = "roost-executor"
LEASE_S = 8
_POLL_S = 0.25
_API = "coordination.k8s.io/v1"


class Lease:
    def __init__(
        self,
        client: KubeClient,
        namespace: str,
        identity: str,
        name: str = LEASE,
        duration_s: int = LEASE_S,
    ) -> None:
        self._client = client
        self._stored = Stored(client, _API, "Lease", namespace, name)
        self._duration_s = duration_s
        self._identity = identity
        self._seen = ("", 0.0)

    async def rival(self) -> str | None:
        """The other executor that holds it now."""
        return self._rival(await self._stored.read())

    async def is_renewed(self) -> bool:
        """Waits for a sign of life, since a killed holder's Lease outlives it by seconds."""
        first = found = await self._stored.read()
        while self._rival(found):
            if version_of(found) != version_of(first):
                return True
            await asyncio.sleep(_POLL_S)
            found = await self._stored.read()
        return False

    async def hold(self) -> bool:
        """Take or renew it, unless another executor has it."""
        found = await self._stored.read()
        if self._rival(found):
            return False
        now = micro_time(self._client.now())
        spec = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": self._duration_s,
            "renewTime": now,
        }
        if _holder(found) != self._identity:
            spec["acquireTime"] = now
        return await self._stored.swap(version_of(found), {"spec": spec}) is not None

    async def release(self) -> None:
        found = await self._stored.read()
        if _holder(found) == self._identity:
            await self._stored.swap(version_of(found), {"spec": {"holderIdentity": None}})

    def _rival(self, found: Json | None) -> str | None:
        holder = _holder(found)
        if found is None or holder in (None, self._identity):
            return None
        if version_of(found) != self._seen[0]:
            self._seen = (version_of(found), time.monotonic())
        renewed = found["spec"].get("renewTime")
        age_s = self._client.now() - (datetime.fromisoformat(renewed).timestamp() if renewed else 0)
        # The server's clock can be set back, which would keep a dead holder's Lease alive.
        unchanged_s = time.monotonic() - self._seen[1]
        duration_s = found["spec"].get("leaseDurationSeconds") or self._duration_s
        return holder if max(age_s, unchanged_s) < duration_s else None


def micro_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def _holder(found: Json | None) -> str | None:
    return (found or {}).get("spec", {}).get("holderIdentity") or None


async def acting_in(client: KubeClient, home: str) -> str | None:
    """The namespace of the executor that evicts now. Without the right to list, only `home`."""
    query = {"fieldSelector": f"metadata.name={LEASE}"}
    response = await client.request("GET", f"/apis/{_API}/leases", query=query)
    found = [] if response.status == 403 else response.require("list leases").json()["items"]
    for namespace in dict.fromkeys([home, *(each["metadata"]["namespace"] for each in found)]):
        if await Lease(client, namespace, "").is_renewed():
            return namespace
    return None
