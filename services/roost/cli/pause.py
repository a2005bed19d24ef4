"""`roost pause`, and what `roost resume` shares with it."""

import asyncio
import getpass
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from roost.cli.db import DatabaseOptions
from roost.cli.options import Context, Kubeconfig, OwnNamespace, option, with_groups
from roost.domain.errors import InputError
from roost.runtime.terminal import note, say

if TYPE_CHECKING:
    from roost.store.database import Database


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


@with_groups
def command(target: Target, signature: Signature, where: DatabaseOptions) -> None:
    """Stop evictions: at the hub (--database), or with the in-cluster switch (--kubeconfig)."""
    switch(target, signature, where, pause=True)


def switch(target: Target, signature: Signature, where: DatabaseOptions, *, pause: bool) -> None:
    at_hub = bool(where.database or where.data_dir) or not target.in_cluster
    if target.all and target.cluster:
        raise InputError("both --cluster and --all are given; keep one")
    if target.all and not at_hub:
        raise InputError("--all works at the hub; add --database URL or --data-dir")
    # This one goes first, because it works with the hub down.
    if target.in_cluster:
        asyncio.run(_switch_in_cluster(target, signature, pause))
    if at_hub:
        where.run(lambda database: _switch_at_hub(database, target, signature, pause))


async def _switch_in_cluster(target: Target, signature: Signature, pause: bool) -> None:
    from roost.kube.client import connect
    from roost.kube.pause import PAUSE_SWITCH, clear_pause, set_pause

    async with connect(target.kubeconfig, target.context) as client:
        namespace = target.namespace or client.namespace
        name = f"the in-cluster switch, ConfigMap {namespace}/{PAUSE_SWITCH} on {client.server}"
        if pause:
            await set_pause(client, namespace, signature.author(), signature.reason)
            say(f"Set {name}.")
            note(f"It stops an executor whose --namespace is {namespace}, and no other.")
        else:
            was_set = await clear_pause(client, namespace)
            say(f"Removed {name}." if was_set else f"Nothing to remove: there is no {name[4:]}.")
            note("A pause at the hub and an open breaker are lifted with --database or --data-dir.")


async def _switch_at_hub(
    database: "Database", target: Target, signature: Signature, pause: bool
) -> None:
    from roost.store.requests import Action, submit
    from roost.store.status import list_clusters

    cluster = target.cluster
    if not (cluster or target.all):
        names = [view.name for view in await list_clusters(database, time.time())]
        if len(names) != 1:
            raise InputError(f"the hub has {len(names)} clusters; give --cluster NAME or --all")
        cluster = names[0]
    action = Action.PAUSE if pause else Action.RESUME
    author, reason = signature.author(), signature.reason
    await submit(database, action, cluster or None, author, reason, time.time())
    what = f"{cluster or 'every cluster'} at the hub ({database.address})"
    if pause:
        say(f"Paused {what}. No move will open; one that was already sent may finish.")
    else:
        say(f"Resumed {what}, and closed any open breaker. The in-cluster switch is unchanged.")
