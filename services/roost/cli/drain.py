"""`roost drain`."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from roost.cli.api import ApiOptions
from roost.cli.db import DatabaseOptions
from roost.cli.drain_output import print_left, print_refusal, print_staying
from roost.cli.executor import SteerOptions, own_namespace
from roost.cli.kafka import KafkaOptions
from roost.cli.notify import NotifyOptions
from roost.cli.options import Format, Limits, Output, Planning, option, parsed, with_groups
from roost.cli.plan_output import print_plan
from roost.cli.rebalancer import HubOptions
from roost.cli.run import Everything, Target
from roost.cli.service import ServiceOptions
from roost.domain.drains import DrainOrder, DrainReport, DrainState, read_order
from roost.domain.durations import parse_duration
from roost.domain.errors import InputError, RoostError
from roost.domain.facts import Node
from roost.domain.marks import Marking
from roost.drain.order import chosen, marking_for, ordered
from roost.journal.state import State
from roost.planning.clearing.drains import listed
from roost.planning.plan import plan, refusal_of_drain
from roost.policy.label_selectors import parse_selector
from roost.runtime.logs import LogLevel
from roost.runtime.terminal import note, print_json, progress, say

if TYPE_CHECKING:
    from roost.drain.service import Drain

Nodes = Annotated[list[str] | None, typer.Argument(metavar="NODE...", help="The nodes to empty.")]


@dataclass(frozen=True)
class DrainOptions:
    selector: Annotated[
        str | None, option("--selector", "Also the nodes with these labels.", "-l")
    ] = None
    pod_selector: Annotated[
        str, option("--pod-selector", "Move only the pods with these labels.")
    ] = ""
    force: Annotated[
        bool, option("--force", "Also evict running Jobs, and pods that nothing replaces.")
    ] = False
    delete_emptydir_data: Annotated[
        bool, option("--delete-emptydir-data", "Also move pods that lose local data.")
    ] = False
    ignore_daemonsets: Annotated[
        bool, option("--ignore-daemonsets", "Changes nothing: DaemonSets' pods always stay.")
    ] = False
    timeout: Annotated[str, option("--timeout", "Give up after this long. 0 is never.")] = "0"
    filename: Annotated[
        list[str] | None, option("--filename", "Plan on this file instead of a cluster.", "-f")
    ] = None


@dataclass(frozen=True)
class QuietService(ServiceOptions):
    log_level: Annotated[
        LogLevel, option("--log-level", "The least that is logged.", case_sensitive=False)
    ] = LogLevel.WARNING


@with_groups
def command(
    given: DrainOptions,
    target: Target,
    limits: Limits,
    planning: Planning,
    steer: SteerOptions,
    where: DatabaseOptions,
    kafka: KafkaOptions,
    hub: HubOptions,
    notify: NotifyOptions,
    api: ApiOptions,
    service: QuietService,
    nodes: Nodes = None,
    output: Output = Format.TABLE,
) -> None:
    """Empty nodes, all of them or none, and leave them cordoned. Without --apply, only plan."""
    own = Everything(target, limits, planning, steer, where, kafka, hub, notify, api, service)
    request = _Request(nodes or [], given, own)
    if limits.apply:
        _carry_out(request, output)
        return
    state, now, marking = request.proved(output, waits=False)
    with progress("Planning"):
        planned = plan(state, now)
    if output is Format.JSON:
        print_json(planned)
    else:
        print_plan(planned, state)
        print_staying(state, marking)
        note("Nothing was changed. Add --apply to drain.")


class _Request:
    def __init__(self, names: list[str], given: DrainOptions, own: Everything) -> None:
        self.own, self._names, self._files = own, names, given.filename
        own.check()
        selector = (given.selector or "").strip()
        if not names and not selector:
            raise InputError("name the nodes to drain, or select them with -l")
        if given.filename and own.limits.apply:
            raise InputError("-f only plans; leave it out to drain a cluster, or drop --apply")
        self._selector = parsed("--selector", parse_selector, selector) if selector else None
        self.timeout_s = parsed("--timeout", parse_duration, given.timeout) or None
        settings = own.planning.settings()
        self._order = DrainOrder(
            force=given.force,
            delete_emptydir_data=given.delete_emptydir_data,
            pod_selector=parsed("--pod-selector", parse_selector, given.pod_selector),
            controllers=settings.controllers,
            surge=settings.surge,
            allow_downtime=settings.allow_downtime,
        )

    def marking(self, nodes: Mapping[str, Node]) -> Marking:
        return marking_for(chosen(nodes, self._names, self._selector), self._order)

    def proved(self, output: Format, *, waits: bool) -> tuple[State, float, Marking]:
        """The cluster as it would be with the order on its nodes. It exits if that is refused."""
        state, now = self.own.present_state(self._files)
        configured, nodes = state.book.configuration, state.cluster.of(Node)
        settings = replace(configured.settings, only_drains=True)
        state.book.configuration = replace(configured, settings=settings)
        marking = self.marking(nodes)
        for name in marking.nodes:
            state.cluster.put(ordered(nodes[name], marking.order))
        with progress("Proving that the nodes can be emptied"):
            refusal = refusal_of_drain(state, now, marking)
        if refusal and not (waits and refusal.is_brief):
            _refuse(marking, refusal, output)
        return state, now, marking


def _carry_out(request: _Request, output: Format) -> None:
    from roost.drain.service import Drain
    from roost.kube.client import connect

    own, target = request.own, request.own.target
    home, handed_over, uid = asyncio.run(_survey(request))
    marking = handed_over or request.proved(output, waits=True)[2]
    if handed_over:
        note(f"The roost in the namespace {home} does the work, with its own limits and policy.")
    else:
        own = own.kept_apart(uid)
    drain = Drain(marking, home, request.timeout_s, note if output is Format.JSON else say)

    async def run() -> None:
        async with connect(target.kubeconfig, target.context) as client:
            await drain.run(client, None if handed_over else own.serve(only_drains=True))

    own.service.run_bare("drain", run)
    _conclude(drain, output)


async def _survey(request: _Request) -> tuple[str, Marking | None, str]:
    """roost's namespace, the order if a roost acts there already, and the cluster's UID."""
    from roost.drain.service import refuse_if_paused
    from roost.kube.client import connect
    from roost.kube.lease import acting_in
    from roost.kube.lookup import list_facts

    target = request.own.target
    async with connect(target.kubeconfig, target.context) as client:
        home = own_namespace(target.namespace, client.namespace)
        acting = await acting_in(client, home)
        await refuse_if_paused(client, acting or home)
        if acting is None:
            return home, None, await client.cluster_uid()
        nodes = {node.name: node for node in await list_facts(client, Node, None)}
        return acting, request.marking(nodes), ""


def _conclude(drain: "Drain", output: Format) -> None:
    report, names = drain.report, listed(drain.marking.nodes)
    if report and report.state is DrainState.BLOCKED:
        _refuse(drain.marking, report, output)
    pods = list(drain.left.pods.values()) if drain.left else []
    if output is Format.JSON:
        left = [{"namespace": pod.namespace, "pod": pod.name, "node": pod.node} for pod in pods]
        _print_json(drain.marking, report or DrainReport(DrainState.FAILED, "interrupted"), left)
    elif report and report.state is DrainState.DONE:
        part = " of the selected pods" if read_order(drain.marking.order).pod_selector else ""
        say(f"Drained {names}{part}. `kubectl uncordon` lets pods back.", "bold green")
    else:
        print_left(pods)
    if report is None:
        note(f"The drain of {names} is withdrawn, and roost's cordons are lifted.")
        raise KeyboardInterrupt
    if report.state is not DrainState.DONE:
        raise RoostError(f"gave up on {names}, and lifted its own cordons: {report.detail}")


def _refuse(marking: Marking, report: DrainReport, output: Format) -> None:
    if output is Format.JSON:
        _print_json(marking, report, [])
    else:
        print_refusal(report)
    names = listed(marking.nodes)
    raise RoostError(f"cannot drain {names}, so nothing was cordoned or evicted: {report.detail}")


def _print_json(marking: Marking, report: DrainReport, left: list[dict[str, str | None]]) -> None:
    said = {"state": report.state, "detail": report.detail, "nodes": marking.nodes}
    print_json(said | {"held": report.pods, "left": left})
