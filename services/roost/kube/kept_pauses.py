"""The cluster's copy of the hub's pauses, which outlives the hub's database.

It is a key of the ledger's ConfigMap, which every executor that evicts may already write.
"""

import asyncio
from typing import TYPE_CHECKING

import msgspec

from roost.domain.pauses import Pause, Pauses, in_words, pause_id
from roost.kube.pause import read_pause
from roost.kube.stored import Json, Stored, version_of

if TYPE_CHECKING:
    from roost.kube.client import KubeClient

LEDGER = "roost-ledger"
_KEY = "pauses.json"


async def read_kept(client: "KubeClient", namespace: str) -> Pauses:
    return _decode(await Stored.config_map(client, namespace, LEDGER).read())


async def keep(client: "KubeClient", namespace: str, news: Pauses) -> None:
    """Safe to repeat, and to do late."""
    ledger = Stored.config_map(client, namespace, LEDGER)
    while True:
        found = await ledger.read()
        text = msgspec.json.encode(_decode(found).merged(news)).decode()
        if await ledger.swap(version_of(found), {"data": {_KEY: text}}):
            return


async def read_any_pause(client: "KubeClient", namespace: str) -> str | None:
    """Who stopped evictions and why, with the in-cluster switch or at a hub."""
    switch, kept = await asyncio.gather(read_pause(client, namespace), read_kept(client, namespace))
    return switch or in_words(kept.standing)


def _decode(found: Json | None) -> Pauses:
    text = (found or {}).get("data", {}).get(_KEY, "{}")
    try:
        return msgspec.json.decode(text, type=Pauses)
    except (msgspec.DecodeError, RecursionError):
        # It may have held a pause. This one is lifted like any other, which mends the key.
        why = f"{_KEY} in the ConfigMap {LEDGER} is damaged"
        return Pauses((Pause(pause_id(text), "roost", why),))
