"""`roost approve`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from roost.cli.db import DatabaseOptions
from roost.cli.options import Format, OnlyCluster, Output, option, plain_name, with_groups
from roost.cli.pause import Signature
from roost.cli.proposals import note_idle, print_proposals
from roost.domain.errors import InputError
from roost.domain.proposals import ProposalState
from roost.runtime.terminal import counted, note, print_json

if TYPE_CHECKING:
    from roost.store.database import Database
    from roost.store.queries_proposals import ProposalView


@with_groups
def command(
    where: DatabaseOptions,
    signature: Signature,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="Proposals, or their ids' starts.")
    ] = None,
    every: Annotated[
        bool, option("--all", "All that wait now, and none that come later or are vetoed.")
    ] = False,
    cluster: OnlyCluster = None,
    output: Output = Format.TABLE,
) -> None:
    """Let proposals start. Each is checked again first, and comes back if it has changed."""
    from roost.store import deciding
    from roost.store.queries_proposals import ProposalFilter, find_proposal, list_proposals
    from roost.store.status import list_clusters

    if bool(names) == every:
        raise InputError("give either the ids of proposals, or --all; `roost proposals` lists them")
    prefixes = [plain_name(name) or "" for name in names or ()]

    async def work(database: "Database") -> list["ProposalView"]:
        wall = time.time()
        views = [(await find_proposal(database, each, cluster, wall)).view for each in prefixes]
        if every:
            listed, _ = await list_proposals(database, ProposalFilter(cluster), wall)
            views = [view for view in listed if view.state is ProposalState.WAITING]
        signed = deciding.Signature(signature.author(), signature.reason, wall)
        await deciding.approve(database, views, signed)
        named = dict.fromkeys((view.id, view.cluster) for view in views)
        concerned = {of_cluster for _, of_cluster in named}
        note_idle(each for each in await list_clusters(database, wall) if each.name in concerned)
        return [(await find_proposal(database, *each, wall)).view for each in named]

    views = where.run(work)
    if output is Format.JSON:
        print_json({"proposals": views})
    elif views:
        print_proposals(views)
        note(f"Approved {counted(len(views), 'proposal')}. `roost why ID` tells how one goes.")
    else:
        note("Nothing waits for approval.")
