"""The in-cluster pause switch: a ConfigMap that stops every eviction for as long as it exists."""

from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from roost.domain.pauses import MAX_STANDING, Pause, in_words
from roost.kube.stored import Json, Stored, version_of

if TYPE_CHECKING:
    from roost.kube.client import KubeClient

PAUSE_SWITCH = "roost-pause"
_MAX_TEXT = 200
_WATCH_S = 300
_SUFFIXES = ("", *(f".{number}" for number in range(2, MAX_STANDING + 1)))
"""The first author has the keys `who`, `why` and `at`, the second `who.2` and so on."""


async def read_switch(client: "KubeClient", namespace: str) -> tuple[Pause, ...]:
    """Everyone who set it. Empty if the cluster is not paused."""
    return _authors(await Stored.config_map(client, namespace, PAUSE_SWITCH).read(), namespace)


async def read_pause(client: "KubeClient", namespace: str) -> str | None:
    """Who paused the cluster and why, or None if it is not paused."""
    return in_words(await read_switch(client, namespace))


async def set_pause(client: "KubeClient", namespace: str, who: str, why: str) -> None:
    """Those who set it before keep their reasons."""
    switch = Stored.config_map(client, namespace, PAUSE_SWITCH)
    while True:
        found = await switch.read()
        before = _authors(found, namespace)[: MAX_STANDING - 1]
        data: dict[str, str | None] = {
            f"{key}{suffix}": None for key in ("who", "why", "at") for suffix in _SUFFIXES if found
        }
        authors = *before, Pause("", who, why, client.now())
        for suffix, pause in zip(_SUFFIXES, authors, strict=False):
            at = datetime.fromtimestamp(pause.at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            said = {"who": pause.by[:_MAX_TEXT], "why": pause.why[:_MAX_TEXT], "at": at}
            data |= {key + suffix: text for key, text in said.items()}
        if await switch.swap(version_of(found), {"data": data | {"paused": "true"}}):
            return


async def clear_pause(client: "KubeClient", namespace: str) -> tuple[Pause, ...] | None:
    """What it lifted, or None if there was no switch."""
    switch = Stored.config_map(client, namespace, PAUSE_SWITCH)
    while found := await switch.read():
        if await switch.delete(version_of(found)):
            return _authors(found, namespace)
    return None


def _authors(found: Json | None, namespace: str) -> tuple[Pause, ...]:
    if found is None:
        return ()
    data = {key: " ".join(text.split())[:_MAX_TEXT] for key, text in found.get("data", {}).items()}
    if data.get("paused", "").lower() == "false":
        return ()
    # For a switch that was set with kubectl.
    writes = (each.get("time", "") for each in found["metadata"].get("managedFields", ()))
    written = max([found["metadata"].get("creationTimestamp") or "", *writes])
    return tuple(
        Pause(
            "",
            data.get(f"who{suffix}") or f"the ConfigMap {namespace}/{PAUSE_SWITCH}",
            data.get(f"why{suffix}", ""),
            _time(data.get(f"at{suffix}", "")) or _time(written),
        )
        for suffix in _SUFFIXES
        if not suffix or f"who{suffix}" in data
    )


def _time(text: str) -> float:
    with suppress(ValueError, OverflowError):
        if 0 < (at := datetime.fromisoformat(text).timestamp()) < 2**33:
            return at
    return 0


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
