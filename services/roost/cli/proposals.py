"""`roost proposals`, and the output that `approve`, `veto` and `why` share with it."""

import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from roost.audit.times import format_time
from roost.cli.db import DatabaseOptions
from roost.cli.options import Format, OnlyCluster, Output, option, plain_name, with_groups
from roost.domain.proposals import ProposalState, Shelf
from roost.domain.settings import Approval
from roost.runtime.terminal import counted, note, print_json, print_table, say

if TYPE_CHECKING:
    from roost.store.database import Database
    from roost.store.queries_proposals import ProposalView, ShownMove, Signed
    from roost.store.status import ClusterView

_CLOSED_SHOWN = 100


@with_groups
def command(
    where: DatabaseOptions,
    name: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="Show this one in full.", callback=plain_name),
    ] = None,
    cluster: OnlyCluster = None,
    namespace: Annotated[
        str | None,
        option("--namespace", "Only those that move its pods.", "-n", callback=plain_name),
    ] = None,
    search: Annotated[
        str | None, option("--search", "Only those that name this.", callback=plain_name)
    ] = None,
    show: Annotated[
        Shelf,
        option(
            "--show",
            f"Those that are open, under a veto, or the last {_CLOSED_SHOWN} that closed.",
            case_sensitive=False,
        ),
    ] = Shelf.OPEN,
    output: Output = Format.TABLE,
) -> None:
    """List what waits for approval under --approval manual."""
    from roost.store.queries_proposals import ProposalFilter, find_proposal, list_proposals
    from roost.store.status import list_clusters

    async def read(database: "Database") -> tuple[list["ProposalView"], list["ClusterView"]]:
        wall, wanted = time.time(), ProposalFilter(cluster, show, namespace, search)
        if name is not None:
            views = [(await find_proposal(database, name, cluster, wall)).view]
        else:
            limit = _CLOSED_SHOWN if show is Shelf.CLOSED else None
            views, _ = await list_proposals(database, wanted, wall, limit)
        return views, await list_clusters(database, wall, cluster)

    views, clusters = where.run(read)
    if output is Format.JSON:
        print_json({"proposals": views})
    elif name is not None:
        print_proposal(views[0])
    elif views:
        print_proposals(views)
    elif show is Shelf.OPEN and not any(each.approval is Approval.MANUAL for each in clusters):
        note("Nothing waits for approval: no cluster runs with --approval manual.")
    else:
        note(f"No {show} proposal{' matches' if namespace or search else ' is on record'}.")
    if name is None and show is Shelf.OPEN:
        if namespace or search:
            # It may come from ROOST_NAMESPACE, which also names roost's own namespace.
            which = f"the namespace {namespace}" if namespace else "a search"
            note(f"This is narrowed to {which}. `roost approve --all` covers the others too.")
        note_idle(each for each in clusters if each.approval is Approval.MANUAL)


def note_idle(clusters: Iterable["ClusterView"]) -> None:
    from roost.store.reports import Mode

    for each in clusters:
        why = each.waiting or (None if each.mode is Mode.APPLY else f"its mode is {each.mode}")
        if why and each.mode is not Mode.RETIRED:
            note(f"In {each.name} nothing is proposed or started for now: {why}.")


def print_proposals(views: Sequence["ProposalView"]) -> None:
    print_table(
        ["id", "cluster", "state", "moves", "downtime", "goal"],
        [(v.id, v.cluster, _state(v), len(v.moves), _downtime(v), _summary(v)) for v in views],
    )
    if any(view.nodes and view.state.is_open for view in views):
        note("`roost proposals ID` lists the moves of one.")


def print_proposal(view: "ProposalView") -> None:
    say(f"Proposal {view.id}: {view.goal}, {_state(view)}", "bold")
    say(f"{view.strategy} in cluster {view.cluster}, proposed {format_time(view.proposed_at)}")
    say(f"Gain {view.gain:g}: {view.benefit}")
    if view.nodes:
        say(f"It marks {', '.join(view.nodes)}")
    if view.state.is_open:
        say(f"Unless it has started, it expires {format_time(view.expires_at)}")
    if view.approval:
        say(signed("Approved", view.approval))
    if veto := view.veto:
        end = f"lifted by {veto.lifted_by} at" if veto.lifted_by else "until"
        say(f"{signed('Vetoed', veto)}; {end} {format_time(veto.until)}")
    if view.detail:
        say(f"{'It waits' if view.state.is_open else view.state.capitalize()}: {view.detail}")
    if view.replaced_by:
        say(f"Proposal {view.replaced_by} has taken its place.")
    if view.moves:
        say()
        rows = [(f"{m.namespace}/{m.pod}", m.from_, _landing(m), _way(m)) for m in view.moves]
        print_table(["pod", "from", "to", "way"], rows)


def signed(verb: str, word: "Signed") -> str:
    return f"{verb} by {word.by} at {format_time(word.at)}" + (word.reason and f": {word.reason}")


def _state(view: "ProposalView") -> str:
    word = view.veto if view.state is ProposalState.VETOED else view.approval
    by = f" by {word.by}" if word and view.state in ("approved", "vetoed") else ""
    return f"{view.state}{by}{' (stored)' if view.pending else ''}"


def _downtime(view: "ProposalView") -> str:
    down = len({move.workload for move in view.moves if move.downtime})
    return counted(down, "workload") if down else "none"


def _summary(view: "ProposalView") -> str:
    if view.veto and view.veto.in_force:
        return f"{view.goal}: kept until {format_time(view.veto.until)}"
    return f"{view.goal}: {view.detail or view.benefit}"


def _landing(move: "ShownMove") -> str | None:
    more = [f"{move.unnamed:,} more"] * bool(move.unnamed)
    return move.to and " or ".join([move.to, *move.others, *more])


def _way(move: "ShownMove") -> str:
    if move.downtime_advice:
        return f"no Ready replica for a while: {move.downtime_advice}"
    return "replacement first" if move.surge else "evicted first"
