"""Changing a node's labels, annotations, taints and cordon, conditional on its version."""

from collections.abc import Callable, Mapping

from roost.domain.errors import UnavailableError
from roost.domain.facts import Node
from roost.kube.client import MERGE_PATCH, KubeClient
from roost.kube.decode import RESOURCES
from roost.kube.lookup import get_object
from roost.kube.stored import Json

_NODES = RESOURCES["Node"]
_TRIES = 8
_TIMEOUT_S = 10


async def change_node(client: KubeClient, name: str, change: Callable[[Node], Node]) -> bool:
    """False if the node is gone, or is as `change` wants it already."""
    path = _NODES.path_to(None, name)
    for _ in range(_TRIES):
        if (found := await get_object(client, Node, None, name)) is None:
            return False
        node, response = found
        if (wanted := change(node)) == node:
            return False
        if node.aside:
            raise UnavailableError(f"the node {name} is set aside: {node.aside.why}")
        patch = _patch(response.json(), node, wanted)
        response = await client.request(
            "PATCH", path, body=patch, content_type=MERGE_PATCH, timeout_s=_TIMEOUT_S
        )
        if response.status not in (404, 409):
            return response.require(f"patch the node {name}").ok
    raise UnavailableError(f"the node {name} keeps changing")


def _patch(stored: Json, node: Node, wanted: Node) -> Json:
    """Taints that stay are sent as they were read, since a fact lacks their `timeAdded`."""
    spec: Json = {"unschedulable": wanted.cordoned or None}
    if wanted.taints != node.taints:
        dropped = {taint.key for taint in node.taints if taint not in wanted.taints}
        kept = [each for each in stored["spec"].get("taints", ()) if each["key"] not in dropped]
        added = [taint for taint in wanted.taints if taint not in node.taints]
        spec["taints"] = kept + [{"key": taint.key, "effect": taint.effect} for taint in added]
    metadata = {
        "resourceVersion": stored["metadata"]["resourceVersion"],
        "labels": _difference(node.labels, wanted.labels),
        "annotations": _difference(node.annotations, wanted.annotations),
    }
    return {"metadata": metadata, "spec": spec}


def _difference(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str | None]:
    return {key: after.get(key) for key in {*before, *after} if before.get(key) != after.get(key)}
