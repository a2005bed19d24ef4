"""Finding the pods that roost has gated or released, and nominating a node for a gated one."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing

from roost.domain.controllers import TEMPLATE_HASH_LABEL
from roost.domain.markers import STEERING_GATE
from roost.domain.pods import Pod
from roost.kube.client import JSON_PATCH, KubeClient
from roost.kube.decode import PODS
from roost.kube.decode.reading import Decoded, decode_object
from roost.kube.listing import Part, list_pages
from roost.kube.watching import event_in

_UNBOUND = {"fieldSelector": "spec.nodeName="}
_WATCH_S = 300


async def list_gated(client: KubeClient) -> list[Pod]:
    return await _list(client, _UNBOUND, _is_gated)


async def list_released(client: KubeClient) -> list[Pod]:
    unlabelled = {"labelSelector": f"!{TEMPLATE_HASH_LABEL}"}
    return await _list(client, unlabelled, lambda pod: bool(pod.released) and not pod.terminating)


async def _list(
    client: KubeClient, narrowed: dict[str, str], wanted: Callable[[Pod], bool]
) -> list[Pod]:
    async with aclosing(list_pages(client, PODS, part=Part(query=narrowed))) as pages:
        return [pod async for page in pages for pod in _pods(page.objects, wanted)]


async def watch_gated(client: KubeClient, *, may_list: bool) -> AsyncIterator[list[Pod]]:
    """The pods that are gated now, then each that comes or changes, for a few minutes.

    A watch from version 0 first goes through all pods, and a busy API server drops it meanwhile
    as too slow. A list of the unbound ones comes from an index.
    """
    version = "0"
    if may_list:
        unbound = list_pages(client, PODS, part=Part(query=_UNBOUND, cached=True))
        async with aclosing(unbound) as pages:
            async for page in pages:
                version = page.resource_version
                yield _pods(page.objects, _is_gated)
    query = _UNBOUND | {
        "watch": "true",
        "resourceVersion": version,
        "timeoutSeconds": str(_WATCH_S),
    }
    gate = STEERING_GATE.encode()
    async for lines in client.stream(PODS.path, query, doing="watch pods", timeout_s=_WATCH_S + 9):
        events = (event_in(line) for line in lines if gate in line)
        present = (bytes(each.object) for each in events if each.type in ("ADDED", "MODIFIED"))
        yield _pods([decode_object(PODS, each) for each in present], _is_gated)


def _is_gated(pod: Pod) -> bool:
    return STEERING_GATE in pod.gates


def _pods(decoded: list[Decoded], wanted: Callable[[Pod], bool]) -> list[Pod]:
    return [pod for _, pod in decoded if isinstance(pod, Pod) and wanted(pod)]


async def nominate(client: KubeClient, pod: Pod, node: str) -> bool:
    """Ask the scheduler to try this node first. False if the pod is no longer gated."""
    gate = f"/spec/schedulingGates/{pod.gates.index(STEERING_GATE)}/name"
    response = await client.request(
        "PATCH",
        f"{PODS.path_to(pod.namespace, pod.name)}/status",
        body=[
            {"op": "test", "path": "/metadata/uid", "value": pod.uid},
            {"op": "test", "path": gate, "value": STEERING_GATE},
            {"op": "add", "path": "/status/nominatedNodeName", "value": node},
        ],
        content_type=JSON_PATCH,
        timeout_s=5,
    )
    return response.status not in (404, 422) and response.require("patch pods/status").ok
