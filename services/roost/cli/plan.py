"""`roost plan`."""

from typing import Annotated

import typer
from msgspec.structs import asdict

from roost.cli.options import Format, Output, Search, plain_name, with_groups
from roost.cli.plan_input import MoreFiles, PlanInput
from roost.cli.plan_output import print_plan, print_stale
from roost.domain.errors import InputError
from roost.domain.facts import Namespace
from roost.domain.pods import Pod
from roost.domain.scope import EVERYTHING, Scope
from roost.explain.plan_search import searched
from roost.explain.plan_view import PlanView, plan_view
from roost.explain.verdicts import Verdicts
from roost.journal.state import State
from roost.planning.outlook import Outlook, outlook
from roost.planning.plan import freed_by_steering
from roost.runtime.terminal import counted, print_json, progress, say

# It has no variable: ROOST_NAMESPACE names roost's own, and would narrow a plan unnoticed.
Namespaces = Annotated[
    list[str] | None,
    typer.Option(
        "--namespace", "-n", help="Show only this namespace's part of the whole cluster's plan."
    ),
]


@with_groups
def command(
    given: PlanInput,
    more_files: MoreFiles = None,
    namespace: Namespaces = None,
    search: Search = None,
    output: Output = Format.TABLE,
) -> None:
    """List every move until the cluster is at rest, and every held pod. Changes nothing."""
    picture = state, now, stale = given.picture(more_files)
    scope = _scope(namespace, state)
    with progress("Planning"):
        verdicts = Verdicts(picture)
        planned, moving = plan_view(verdicts, scope)
        more_freed = None if scope.limited else freed_by_steering(state, now, verdicts.plan)
        # With a journal, the policy is the one that is in force.
        own_policy = given.policy is not None or picture.journalled
        beyond = None if own_policy else outlook(state, now, planned, scope)
    if search:
        planned, moving = searched(PlanView(planned, moving), search)
    if output is Format.JSON:
        advice = {"recommended": beyond, "freed_by_steering": more_freed}
        standing = {"moving": moving, "as_of": picture.as_of, "stale": stale}
        print_json(asdict(planned) | advice | standing)
        return
    print_stale(stale, picture.as_of)
    print_plan(planned, state, moving, scope, search)
    if more_freed:
        say()
        say(f"With --steer, Consolidate would free {counted(more_freed, 'more node')}.")
    if beyond is not None:
        say()
        say(_advice(beyond))


def _scope(given: list[str] | None, state: State) -> Scope:
    """A misspelt namespace must not read as one with nothing to move."""
    names = tuple(dict.fromkeys(plain_name(name) or "" for name in given or ()))
    cluster = state.cluster
    for name in names:
        if name not in cluster.of(Namespace) and not cluster.in_namespace(Pod, name):
            raise InputError(f"--namespace: the cluster has no namespace {name[:80]!r}")
    return Scope(names) if names else EVERYTHING


def _advice(beyond: Outlook) -> str:
    if not beyond.workloads:
        return "--policy recommended would look at no other workload."
    tally = ", ".join(f"{count:,} {name}" for name, count in beyond.strategies.items())
    more = counted(beyond.workloads, "more workload")
    return f"Add --policy recommended to look at {more} that may be misplaced: {tally}."
