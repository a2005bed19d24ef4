"""`roost pause`, and what `roost resume` shares with it."""

import asyncio
import getpass
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from roost.cli.db import DatabaseOptions
from roost.cli.options import Context, Kubeconfig, OwnNamespace, option, with_groups
from roost.domain.errors import InputError
from roost.runtime.terminal import note, say

if TYPE_CHECKING:
    from roost.kube.client import KubeClient
    from roost.store.database import Database
    from roost.store.reports import Note
    from roost.store.status import ClusterView

FOLLOW_S = 8.0
_LOOK_EVERY_S = 0.2


@dataclass(frozen=True)
class Signature:
    reason: Annotated[str, option("--reason", "Why, for the record.")] = ""
    by: Annotated[str | None, option("--by", "Who. Defaults to your user name.")] = None

    def author(self) -> str:
        try:
            return self.by or getpass.getuser()
        except (KeyError, OSError):
            raise InputError("this user has no name; say who you are with --by") from None


@dataclass(frozen=True)
class Target:
    cluster: Annotated[
        str | None, option("--cluster", "At the hub: this cluster. A lone one needs no name.")
    ] = None
    all: Annotated[
        bool, option("--all", "At the hub: every cluster, also those that join later.")
    ] = False
    kubeconfig: Kubeconfig = None
    context: Context = None
    namespace: OwnNamespace = None

    @property
    def in_cluster(self) -> bool:
        return bool(self.kubeconfig or self.context or self.namespace)

    def is_at_hub(self, where: DatabaseOptions) -> bool:
        at_hub = bool(where.database or where.data_dir) or not self.in_cluster
        if self.all and self.cluster:
            raise InputError("both --cluster and --all are given; keep one")
        if self.all and not at_hub:
            raise InputError("--all works at the hub; add --database URL or --data-dir")
        return at_hub


@with_groups
def command(target: Target, signature: Signature, where: DatabaseOptions) -> None:
    """Stop evictions: at the hub (--database), or with the in-cluster switch (--kubeconfig)."""
    at_hub = target.is_at_hub(where)
    # This one goes first, because it works with the hub down.
    if target.in_cluster:
        asyncio.run(_set_switch(target, signature))
    if at_hub:
        where.run(lambda database: _pause_at_hub(database, target, signature))


async def _set_switch(target: Target, signature: Signature) -> None:
    from roost.kube.client import connect
    from roost.kube.pause import set_pause

    async with connect(target.kubeconfig, target.context) as client:
        namespace = target.namespace or client.namespace
        await set_pause(client, namespace, signature.author(), signature.reason)
        say(f"Set {name_of_switch(client, namespace)}.")
        note(f"It stops an executor whose --namespace is {namespace}, and no other.")


def name_of_switch(client: "KubeClient", namespace: str) -> str:
    from roost.kube.pause import PAUSE_SWITCH

    return f"the in-cluster switch, ConfigMap {namespace}/{PAUSE_SWITCH} on {client.server}"


async def _pause_at_hub(database: "Database", target: Target, signature: Signature) -> None:
    from roost.store.requests import Action, submit

    cluster = await chosen_cluster(database, target)
    await submit(database, Action.PAUSE, cluster, signature.author(), signature.reason, time.time())
    what = f"{cluster or 'every cluster'} at the hub ({database.address})"
    say(f"Paused {what}. No move will open; one that was already sent may finish.")
    views = await follow(database, cluster, lambda view: view.pause_on_its_way)
    if cluster:
        for each in (each for view in views for each in view.notes if each.code == "paused"):
            say(f"  {each.text}")
    tell_notes(views, lambda each: each.code == "pause-not-in-cluster")


async def chosen_cluster(database: "Database", target: Target) -> str | None:
    """None is the whole fleet."""
    from roost.store.reports import Mode
    from roost.store.status import list_clusters

    if target.cluster or target.all:
        return target.cluster or None
    views = await list_clusters(database, time.time())
    names = [view.name for view in views if view.mode is not Mode.RETIRED or len(views) == 1]
    if len(names) != 1:
        raise InputError(f"the hub has {len(names)} clusters; give --cluster NAME or --all")
    return names[0]


async def follow(
    database: "Database", cluster: str | None, under_way: Callable[["ClusterView"], bool]
) -> list["ClusterView"]:
    """The clusters once a request has got as far as it will, or after a few seconds."""
    from roost.store.reports import Mode
    from roost.store.status import UNSERVED, list_clusters

    until = time.monotonic() + FOLLOW_S
    while True:
        views = await list_clusters(database, time.time(), cluster)
        views = [view for view in views if view.mode is not Mode.RETIRED]
        waits = any(view.waiting != UNSERVED and under_way(view) for view in views)
        if not waits or time.monotonic() >= until:
            return views
        await asyncio.sleep(_LOOK_EVERY_S)


def tell_notes(views: list["ClusterView"], wanted: Callable[["Note"], bool]) -> None:
    for view in views:
        for each in filter(wanted, view.notes):
            note(f"{view.name}: {each.text}")
