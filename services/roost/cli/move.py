"""`roost move`."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from roost.cli.api import ApiOptions
from roost.cli.db import DatabaseOptions
from roost.cli.drain import QuietService
from roost.cli.executor import SteerOptions, own_namespace
from roost.cli.kafka import KafkaOptions
from roost.cli.notify import NotifyOptions
from roost.cli.options import (
    Format,
    Limits,
    Output,
    Planning,
    option,
    parsed,
    plain_name,
    with_groups,
)
from roost.cli.pause import Signature
from roost.cli.rebalancer import HubOptions
from roost.cli.run import Everything, Target
from roost.domain.blockers import Blocker
from roost.domain.durations import format_duration
from roost.domain.errors import InputError, RoostError
from roost.domain.moves import MoveState, way_sentence
from roost.domain.orders import DEFAULT_STAY, MoveOrder
from roost.domain.pods import Pod
from roost.explain.cures import order_cure
from roost.planning.orders import foresee
from roost.runtime.terminal import note, print_json, say
from roost.store.folder import is_abandoned

if TYPE_CHECKING:
    from roost.move.following import Follower
    from roost.store.database import Database
    from roost.store.status import ClusterView

PodName = Annotated[str, typer.Argument(metavar="NS/POD", help="The pod.", callback=plain_name)]


@dataclass(frozen=True)
class MoveOptions:
    to: Annotated[
        str | None, option("--to", "This node. Without it, any other.", callback=plain_name)
    ] = None
    stay: Annotated[str, option("--stay", "How long strategies then leave its workload alone.")] = (
        DEFAULT_STAY
    )
    detach: Annotated[
        bool, option("--detach", "With a running roost: return once the move has started.")
    ] = False


@dataclass(frozen=True)
class MoveLimits(Limits):
    apply: Annotated[
        bool, option("--apply", "Evict. The roost on --data-dir or --database does so without it.")
    ] = False


@with_groups
def command(
    pod: PodName,
    given: MoveOptions,
    signature: Signature,
    where: DatabaseOptions,
    target: Target,
    limits: MoveLimits,
    planning: Planning,
    steer: SteerOptions,
    kafka: KafkaOptions,
    hub: HubOptions,
    notify: NotifyOptions,
    api: ApiOptions,
    service: QuietService,
    output: Output = Format.TABLE,
) -> None:
    """Move one pod, if the guard allows it, and follow the move to its end.

    With --data-dir or --database, also from ROOST_DATA_DIR or ROOST_DATABASE, the roost that runs
    there moves it at once, without --apply. With only a kubeconfig this takes the options of
    `roost run`, and without --apply only plans.
    """
    from roost.move.following import Follower
    from roost.store.deciding import Wanted, parse_lasting

    own = Everything(target, limits, planning, steer, where, kafka, hub, notify, api, service)
    namespace, _, name = pod.partition("/")
    if not (namespace and name) or "/" in name:
        raise InputError(f"{pod[:80]!r} is not NAMESPACE/POD, such as shop/web-0")
    if given.to == "":
        raise InputError("--to is empty; name a node, or leave it out")
    stay_s = parsed("--stay", parse_lasting, given.stay)
    wanted = Wanted(namespace, name, given.to, stay_s, planning.allow_downtime)
    tell = note if output is Format.JSON else say
    follower = Follower(wanted, signature.author(), signature.reason, tell)
    if served := _served(own):
        _hand_over(own, served, follower, given)
    elif limits.apply:
        _carry_out(own, follower)
    else:
        _plan(own, follower, output)
        return
    _conclude(follower, output)


async def _cluster_in(database: "Database", own: Everything) -> "ClusterView":
    """A context that was named must not be overruled by a database's only cluster."""
    from roost.kube.client import connect
    from roost.store.status import list_clusters

    target, views = own.target, await list_clusters(database, time.time())
    named = target.cluster != Target.cluster
    if target.kubeconfig or target.context or not (own.where.database or own.where.data_dir):
        async with connect(target.kubeconfig, target.context) as client:
            uid = await client.cluster_uid()
        if not (views := [view for view in views if view.uid == uid]):
            raise InputError(f"{database.address} has no journal of the cluster at {client.server}")
    found = [view for view in views if view.name == target.cluster]
    found = found if found or named else views
    if len(found) != 1:
        names = ", ".join(view.name for view in views[:20]) or "none"
        raise InputError(f"choose a --cluster: {database.address} holds {names}")
    return found[0]


def _served(own: Everything) -> "ClusterView | None":
    """The cluster, if the order is for a roost that runs already."""
    from roost.store.reports import Mode

    where, applies = own.where, own.limits.apply
    named, abandoned = where.database or where.data_dir, is_abandoned(where.address())
    if named and abandoned and not applies:
        raise RoostError(f"no roost runs on {where.address()}; start one, or add --apply")
    if abandoned or not (named or applies):
        return None
    find = partial(where.run, lambda database: _cluster_in(database, own))
    if named:
        view = find()
        return view if view.fresh or not applies else None
    # The default folder may hold a dry run, another cluster or another release's schema.
    with suppress(RoostError):
        if (view := find()).fresh and view.mode is not Mode.DRY_RUN:
            return view
    return None


def _hand_over(
    own: Everything, cluster: "ClusterView", follower: "Follower", given: MoveOptions
) -> None:
    async def work(database: "Database") -> None:
        await follower.order(database, cluster.name)
        await follower.follow(database, lambda v: v.is_over or bool(given.detach and v.move))

    try:
        own.where.run(work)
    except KeyboardInterrupt:
        if follower.view:
            note(f"{follower.what_is_left()}.")
        raise


def _plan(own: Everything, follower: "Follower", output: Format) -> None:
    own.check()
    state, now = own.present_state()
    namespace, name, to, _, allow_downtime = follower.wanted
    pods = [pod for pod in state.cluster.in_namespace(Pod, namespace) if pod.name == name]
    if not pods:
        raise InputError(f"there is no pod {namespace[:70]}/{name[:260]}")
    order = MoveOrder("", namespace, name, pods[0].uid, to, follower.by, "", 0, allow_downtime)
    verdict = foresee(state, now, order)
    said: dict[str, object] = {"namespace": namespace, "pod": name, "from": pods[0].node}
    if isinstance(verdict, Blocker):
        cure = order_cure(verdict.view)
        if output is Format.JSON:
            why = {"detail": verdict.detail, "blocker": verdict.view, "cure": cure}
            print_json(said | {"to": to, "state": "refused"} | why)
        raise RoostError(f"cannot move {namespace}/{name}: {verdict.detail}. {cure}")
    if output is Format.JSON:
        way = {"surge": verdict.surge, "downtime": bool(verdict.downtime)}
        print_json(said | {"to": verdict.to, "state": "possible"} | way)
        return
    way_said = way_sentence(verdict.surge, verdict.downtime)
    say(f"{namespace}/{name} would go from {pods[0].node} to {verdict.to}. {way_said}".strip())
    note("Nothing was changed. Add --apply, or the --data-dir or --database of a running roost.")


def _carry_out(own: Everything, follower: "Follower") -> None:
    from roost.move.own_roost import move_with

    own.check()
    own = own.kept_apart(asyncio.run(_survey(own)))
    served = own.where.address(), own.target.cluster, follower
    own.service.run_bare("move", lambda: move_with(own.serve(only_drains=True), *served))
    if not (follower.view and follower.view.is_over):
        raise KeyboardInterrupt


async def _survey(own: Everything) -> str:
    """The cluster's UID. Two roosts that evict would each keep limits of their own."""
    from roost.drain.service import refuse_if_paused
    from roost.kube.client import connect
    from roost.kube.lease import acting_in

    async with connect(own.target.kubeconfig, own.target.context) as client:
        home = own_namespace(own.target.namespace, client.namespace)
        if acting := await acting_in(client, home):
            raise RoostError(
                f"a roost runs in the namespace {acting}, and takes orders through its journal: "
                "give its --database or --data-dir, run this in its pod, or use its dashboard"
            )
        await refuse_if_paused(client, home)
        return await client.cluster_uid()


def _conclude(follower: "Follower", output: Format) -> None:
    view = follower.view
    assert view is not None
    if output is Format.JSON:
        print_json(view)
    name, move = f"{view.namespace}/{view.pod}", view.move
    if move is None:
        raise RoostError(f"cannot move {name}: {view.detail}. {view.cure}")
    if move.state.ends and move.state is not MoveState.LANDED:
        raise RoostError(f"the move of {name} ended {move.state}: {move.detail}")
    if output is Format.JSON:
        return
    if not move.state.ends:
        say(f"{follower.what_is_left()}.")
        return
    say(f"Moved {name} from {move.from_} to {move.landed_on}: {move.detail}.", "bold green")
    if view.stay_s:
        note(f"Strategies leave {move.workload} alone for {format_duration(view.stay_s)}.")
