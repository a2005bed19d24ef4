"""`roost ungate`."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from roost.cli.options import Context, Kubeconfig
from roost.domain.errors import ForbiddenError, RoostError, UnavailableError
from roost.domain.facts import Node
from roost.runtime.terminal import fail, note, say

if TYPE_CHECKING:
    from roost.domain.pods import Pod
    from roost.kube.client import KubeClient


def command(kubeconfig: Kubeconfig = None, context: Context = None) -> None:
    """Undo what roost has left midway: gates, released pods, and its cordons and taints."""
    asyncio.run(_ungate(kubeconfig, context))


async def _ungate(kubeconfig: Path | None, context: str | None) -> None:
    from roost.kube.client import connect
    from roost.kube.marked_pods import list_gated, list_released

    async with connect(kubeconfig, context) as client:
        # Gates first, or a ReplicaSet could keep a gated pod in place of one that is taken back.
        gated, released = await list_gated(client), await list_released(client)
        work = [(_lift, pod) for pod in gated] + [(_take_back, pod) for pod in released]
        left = 0
        for undo, pod in work:
            try:
                if done := await undo(client, pod):
                    say(f"{pod.namespace}/{pod.name} {done}")
            except UnavailableError as error:
                fail(str(error))
                left += 1
        unmarked = await _lift_marks(client)
    if left:
        state = "gated or released" if released else "gated"
        raise RoostError(f"{left} of {len(work)} pods are still {state}; run this again")
    if not work and not unmarked:
        say("No pod has roost's gate, and none is released.")


async def _lift_marks(client: "KubeClient") -> bool:
    from roost.executor.kube_port import KubePort
    from roost.executor.marks import lift_all
    from roost.kube.lookup import list_facts

    try:
        nodes = await list_facts(client, Node, None)
    except ForbiddenError:
        note("No node was looked at, as that needs the right to list nodes.")
        return False
    names = [name async for name in lift_all(nodes, KubePort(client, client.namespace))]
    for name in names:
        say(f"node {name} unmarked")
    return bool(names)


async def _lift(client: "KubeClient", pod: "Pod") -> str | None:
    from roost.kube.gates import lift_gate

    return "ungated" if await lift_gate(client, pod.namespace, pod.name, pod.uid) else None


async def _take_back(client: "KubeClient", pod: "Pod") -> str | None:
    from roost.domain.events import Result
    from roost.domain.reasons import Reason
    from roost.executor.kube_port import KubePort
    from roost.executor.releases import undo

    assert pod.released is not None
    port = KubePort(client, client.namespace)
    answer = await undo(pod, pod.released.move, port)
    if answer.reason in (Reason.BUDGET, Reason.OVERLAPPING_BUDGETS):
        # Or a forged mark under its owner's own budget would block the uninstall for good.
        return "taken back, to go with its ReplicaSet" if await port.take_back(pod) else None
    if answer.result is Result.RESTORED:
        return f"is released no more: {answer.detail}" if answer.detail else "taken back"
    if answer.result is Result.SUPERSEDED:
        return None
    raise UnavailableError(f"cannot evict {pod.namespace}/{pod.name}: {answer.detail}")
