"""The in-cluster pause switch: a ConfigMap that stops every eviction for as long as it exists."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from roost.kube.stored import Stored, version_of

if TYPE_CHECKING:
    from roost.kube.client import KubeClient

PAUSE_SWITCH = "roost-pause"
_MAX_TEXT = 200
_WATCH_S = 300


async def read_pause(client: "KubeClient", namespace: str) -> str | None:
    """Who paused the cluster and why, or None if it is not paused."""
    found = await Stored.config_map(client, namespace, PAUSE_SWITCH).read()
    if found is None:
        return None
    data = {key: " ".join(text.split())[:_MAX_TEXT] for key, text in found.get("data", {}).items()}
    if data.get("paused", "").lower() == "false":
        return None
    who = f"by {data['who']}" if data.get("who") else f"by the ConfigMap {namespace}/{PAUSE_SWITCH}"
    return f"paused {who}" + (f": {data['why']}" if data.get("why") else "")


async def set_pause(client: "KubeClient", namespace: str, who: str, why: str) -> None:
    switch = Stored.config_map(client, namespace, PAUSE_SWITCH)
    fields = {"data": {"paused": "true", "who": who[:_MAX_TEXT], "why": why[:_MAX_TEXT]}}
    while await switch.swap(version_of(await switch.read()), fields) is None:
        continue


async def clear_pause(client: "KubeClient", namespace: str) -> bool:
    """False if there was no switch."""
    return await Stored.config_map(client, namespace, PAUSE_SWITCH).delete()


async def pause_changes(client: "KubeClient", namespace: str) -> AsyncIterator[None]:
    """Yield whenever the switch may have changed, for a few minutes."""
    switch = Stored.config_map(client, namespace, PAUSE_SWITCH)
    query = {
        "watch": "true",
        "fieldSelector": f"metadata.name={PAUSE_SWITCH}",
        "timeoutSeconds": str(_WATCH_S),
    }
    doing = f"watch {switch.title}"
    async for _ in client.stream(switch.collection, query, doing=doing, timeout_s=_WATCH_S + 10):
        yield
