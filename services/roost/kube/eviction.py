"""The one call by which roost removes a pod."""

from roost.domain.commands import Evict
from roost.kube.client import KubeClient, Response
from roost.kube.decode import PODS
from roost.kube.stored import Json


async def request_eviction(
    client: KubeClient, command: Evict, by: float, version: str | None = None
) -> Response:
    unchanged = {"resourceVersion": version} if version else {}
    options: Json = {"preconditions": {"uid": command.pod_uid, **unchanged}}
    if command.grace_s is not None:
        options["gracePeriodSeconds"] = command.grace_s
    # Admission webhooks read these to tell who is asking.
    annotations = {
        "requested-by": "roost.dev/executor",
        "reason": f"triggered by {command.profile}/{command.strategy}",
        "roost.dev/move": command.move,
    }
    metadata = {"namespace": command.namespace, "name": command.pod, "annotations": annotations}
    return await client.request(
        "POST",
        f"{PODS.path_to(command.namespace, command.pod)}/eviction",
        body={
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": metadata,
            "deleteOptions": options,
        },
        by=by,
    )
