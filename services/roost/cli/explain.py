"""`roost explain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from roost.cli.options import Format, Output, option, plain_name, with_groups
from roost.cli.plan_input import MoreFiles, PlanInput, note_unchecked
from roost.cli.plan_output import print_stale
from roost.cli.recorded import one_cluster
from roost.domain.errors import InputError
from roost.explain.explanation import Explanation, NodeVerdict, explanation_of
from roost.explain.targets import NoSuchPodError, find_pods
from roost.explain.verdicts import Verdicts
from roost.runtime.terminal import counted, print_json, print_table, progress, say

if TYPE_CHECKING:
    from roost.store.database import Database

_SHORT_NAMES = {
    "TaintToleration": "taints",
    "NodeAffinity": "affinity",
    "PodTopologySpread": "spread",
    "InterPodAffinity": "pods",
    "NodeResourcesFit": "room",
    "NodeResourcesBalancedAllocation": "balance",
    "ImageLocality": "images",
}


@with_groups
def command(
    target: Annotated[
        str, typer.Argument(metavar="NS/POD", help="A pod, NS/WORKLOAD or NS/KIND/NAME.")
    ],
    given: PlanInput,
    more_files: MoreFiles = None,
    top: Annotated[
        int, option("--top", "How many fitting and how many refused nodes a table shows.", min=1)
    ] = 10,
    output: Output = Format.TABLE,
) -> None:
    """Say why a pod stays or moves, node by node."""
    picture = given.picture(more_files)
    try:
        pods = find_pods(picture.state.cluster, target)
    except NoSuchPodError as error:
        raise (picture.journalled and _moved(given, target)) or error from None
    with progress("Planning"):
        explanation = explanation_of(pods, Verdicts(picture))
    if output is Format.JSON:
        print_json(explanation)
        return
    _print(explanation, top)
    note_unchecked(explanation.unchecked)


def _moved(given: PlanInput, target: str) -> InputError | None:
    from roost.audit.moved import gone_by_move

    async def look(database: "Database") -> InputError | None:
        cluster = await one_cluster(database, plain_name(given.cluster))
        return await gone_by_move(database, cluster, target)

    return given.run(look)


def _print(explanation: Explanation, top: int) -> None:
    print_stale(explanation.stale, explanation.as_of)
    say(explanation.verdict, "bold")
    fitting = [node for node in explanation.nodes if node.fits]
    refused = [node for node in explanation.nodes if not node.fits]
    if shown := _shown(f"{counted(len(fitting), 'node')} could take it", fitting, top):
        plugins = list(shown[0].scores)
        print_table(
            ["node", "total", *(_SHORT_NAMES.get(plugin, plugin) for plugin in plugins)],
            ([_label(node), node.total, *node.scores.values()] for node in shown),
        )
    if shown := _shown(f"{counted(len(refused), 'node')} could not", refused, top):
        print_table(
            ["node", "refused by"],
            (
                (
                    _label(node),
                    "; ".join(f"{plugin}: {why}" for plugin, why in node.refusals.items()),
                )
                for node in shown
            ),
        )
    if explanation.advice:
        say()
        say("For it to move", "bold")
        for sentence in explanation.advice:
            say(sentence)


def _shown(title: str, nodes: list[NodeVerdict], top: int) -> list[NodeVerdict]:
    shown = [node for place, node in enumerate(nodes) if place < top or node.current]
    if shown:
        say()
        say(title if len(shown) == len(nodes) else f"{title} (--top shows more)", "bold")
    return shown


def _label(node: NodeVerdict) -> str:
    marks = [mark for mark, holds in (("now", node.current), ("wins", node.winner)) if holds]
    return f"{node.name} ({', '.join(marks)})" if marks else node.name
