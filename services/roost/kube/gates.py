"""Lifts roost's scheduling gate. Gates never expire, so several services do this."""

from roost.domain.markers import STEERING_GATE
from roost.kube.client import STRATEGIC_PATCH, KubeClient
from roost.kube.decode import PODS

GATE_TIMEOUT_S = 10


async def lift_gate(client: KubeClient, namespace: str, name: str, uid: str) -> bool:
    """Remove roost's gate and no other. False means that this pod no longer exists."""
    response = await client.request(
        "PATCH",
        PODS.path_to(namespace, name),
        body={
            "metadata": {"uid": uid},
            "spec": {"schedulingGates": [{"name": STEERING_GATE, "$patch": "delete"}]},
        },
        content_type=STRATEGIC_PATCH,
        timeout_s=10,
    )
    replaced = response.status in (409, 422) and "uid" in response.message.lower()
    if response.status == 404 or replaced:
        return False
    response.require(f"patch the pod {namespace}/{name}")
    return True
