"""`roost ungate`."""

import asyncio
from pathlib import Path

from roost.cli.options import Context, Kubeconfig
from roost.domain.errors import RoostError, UnavailableError
from roost.runtime.terminal import fail, say


def command(kubeconfig: Kubeconfig = None, context: Context = None) -> None:
    """Lift roost's scheduling gate from every pod that has it."""
    asyncio.run(_ungate(kubeconfig, context))


async def _ungate(kubeconfig: Path | None, context: str | None) -> None:
    from roost.kube.client import connect
    from roost.kube.gated_pods import list_gated
    from roost.kube.gates import lift_gate

    async with connect(kubeconfig, context) as client:
        pods, left = await list_gated(client), 0
        for pod in pods:
            try:
                if await lift_gate(client, pod.namespace, pod.name, pod.uid):
                    say(f"{pod.namespace}/{pod.name} ungated")
            except UnavailableError as error:
                fail(str(error))
                left += 1
    if left:
        raise RoostError(f"{left} of {len(pods)} pods are still gated; run this again")
    if not pods:
        say("No pod has roost's gate.")
