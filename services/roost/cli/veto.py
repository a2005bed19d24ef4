"""`roost veto`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from roost.audit.times import format_time
from roost.cli.db import DatabaseOptions
from roost.cli.options import Format, OnlyCluster, Output, option, parsed, plain_name, with_groups
from roost.cli.pause import Signature
from roost.domain.proposals import DEFAULT_VETO
from roost.runtime.terminal import print_json, say

if TYPE_CHECKING:
    from roost.store.database import Database
    from roost.store.queries_proposals import ProposalView


@with_groups
def command(
    name: Annotated[
        str,
        typer.Argument(metavar="ID", help="A proposal, or its id's start.", callback=plain_name),
    ],
    where: DatabaseOptions,
    signature: Signature,
    lasting: Annotated[str, option("--for", "How long the veto holds.")] = DEFAULT_VETO,
    lift: Annotated[bool, option("--lift", "End this proposal's veto now.")] = False,
    cluster: OnlyCluster = None,
    output: Output = Format.TABLE,
) -> None:
    """Refuse a proposal, and keep strategies from moving its pods or freeing its nodes."""
    from roost.store import deciding
    from roost.store.queries_proposals import find_proposal

    for_s = parsed("--for", deciding.parse_lasting, lasting)

    async def work(database: "Database") -> "ProposalView":
        signed = deciding.Signature(signature.author(), signature.reason, time.time())
        found = await find_proposal(database, name, cluster, signed.wall)
        if lift:
            return await deciding.lift_veto(database, found.view, signed)
        return await deciding.veto(database, found, for_s, signed)

    view = where.run(work)
    if output is Format.JSON:
        print_json({"proposals": [view]})
    elif view.veto and view.veto.in_force:
        say(f"Vetoed proposal {view.id}, to {view.goal}, until {format_time(view.veto.until)}.")
    else:
        say(
            f"Lifted the veto of proposal {view.id}. If it still holds, it comes back as a new one."
        )
