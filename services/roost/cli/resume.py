"""`roost resume`."""

import asyncio
import time
from typing import TYPE_CHECKING, Annotated

from roost.cli.db import DatabaseOptions
from roost.cli.options import option, with_groups
from roost.cli.pause import Signature, Target, chosen_cluster, follow, name_of_switch, tell_notes
from roost.domain.errors import InputError
from roost.runtime.terminal import note, say

if TYPE_CHECKING:
    from roost.store.database import Database

_UNFINISHED = ("resume-stored", "resume-not-in-cluster")


@with_groups
def command(
    target: Target,
    signature: Signature,
    where: DatabaseOptions,
    pause: Annotated[
        list[str] | None,
        option("--pause", "Lift only this pause of a hub, there or in the cluster.", metavar="ID"),
    ] = None,
) -> None:
    """Lift the hub's pauses and breaker (--database), or the in-cluster switch (--kubeconfig)."""
    at_hub = target.is_at_hub(where)
    if pause and target.all:
        raise InputError("--pause works on one cluster; give --cluster NAME, not --all")
    if pause and target.in_cluster:
        asyncio.run(_lift_kept(target, signature.author(), pause))
        return
    if target.in_cluster:
        asyncio.run(_clear_switch(target, tell_of_hub=not at_hub))
    if at_hub:
        where.run(lambda database: _resume_at_hub(database, target, signature, pause or None))


async def _clear_switch(target: Target, *, tell_of_hub: bool) -> None:
    from roost.domain.errors import ForbiddenError
    from roost.kube.client import connect
    from roost.kube.kept_pauses import read_kept
    from roost.kube.pause import clear_pause

    async with connect(target.kubeconfig, target.context) as client:
        namespace = target.namespace or client.namespace
        name, lifted = name_of_switch(client, namespace), await clear_pause(client, namespace)
        say(f"Nothing to remove: there is no {name[4:]}." if lifted is None else f"Removed {name}.")
        for pause in lifted or ():
            say(f"  was {pause}")
        if not tell_of_hub:
            return
        note("A pause at the hub and an open breaker are lifted with --database or --data-dir.")
        try:
            kept = await read_kept(client, namespace)
        except ForbiddenError:
            return  # Who may work the switch need not be allowed to read the ledger.
        for pause in kept.standing:
            note(f"Still {pause}, at a hub. To lift that from here, add --pause {pause.id}.")


async def _lift_kept(target: Target, author: str, ids: list[str]) -> None:
    from roost.domain.pauses import MAX_AUTHOR, Pauses
    from roost.kube.client import connect
    from roost.kube.kept_pauses import keep, read_kept
    from roost.kube.pause import read_pause

    async with connect(target.kubeconfig, target.context) as client:
        namespace = target.namespace or client.namespace
        kept = await read_kept(client, namespace)
        if gone := [each for each in ids if each not in kept.ids]:
            standing = f"these are: {', '.join(kept.ids)}" if kept.ids else "none is"
            raise InputError(f"no pause {gone[0][:64]!r} is kept in {namespace}; {standing}")
        await keep(client, namespace, Pauses().lifting(ids, author[:MAX_AUTHOR]))
        for pause in kept.standing:
            if pause.id in ids:
                say(f"Lifted pause {pause.id} in the cluster, and its hub will follow: {pause}")
            else:
                note(f"Pause {pause.id} still stands: {pause}")
        if switch := await read_pause(client, namespace):
            note(f"The in-cluster switch is still set: {switch}")


async def _resume_at_hub(
    database: "Database", target: Target, signature: Signature, only: list[str] | None
) -> None:
    from roost.store.pauses import describe
    from roost.store.resuming import submit_resume

    cluster = await chosen_cluster(database, target)
    author, reason = signature.author(), signature.reason
    resume = await submit_resume(database, cluster, author, reason, time.time(), only)
    views = await follow(database, cluster, lambda v: any(n.code in _UNFINISHED for n in v.notes))
    what = f"{cluster or 'every cluster'} at the hub ({database.address})"
    if any(view.stored_resumes for view in views):
        say(f"Stored a resume of {what}. It will close any open breaker.")
    elif any(view.pauses for view in views):
        say(f"Took the resume of {what}, and closed any open breaker. Another pause still stands.")
    else:
        say(f"Resumed {what}, and closed any open breaker.")
    for line in dict.fromkeys(map(describe, resume.lifts)):
        say(f"  lifts: {line}")
    lifted = set(map(describe, resume.lifts))
    tell_notes(views, lambda n: n.code in (*_UNFINISHED, "paused") and n.text not in lifted)
