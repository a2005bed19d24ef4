"""The watcher against the real API server."""

import asyncio

import pytest

from roost.domain.markers import STEERING_GATE
from roost.kube.client import connect
from roost.kube.decode import RESOURCES, WATCHED
from roost.kube.gates import lift_gate
from roost.kube.watching import must_list_again, watch
from tests.support.manifests import deployment, node, pod, resource
from tests.support.waiting import eventually
from tests.watcher.rig import watching

RBAC = "rbac.authorization.k8s.io"


def grant(cluster, verbs_for_services):
    rules = [
        {
            "apiGroups": [each.group],
            "resources": [each.plural],
            "verbs": verbs_for_services if each.kind == "Service" else ["get", "list", "watch"],
        }
        for each in WATCHED
        if not each.optional
    ]
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "reader", "namespace": "default"}],
    }
    cluster.client.apply(resource(f"{RBAC}/v1", "ClusterRole", "reader") | {"rules": rules})
    cluster.client.apply(resource(f"{RBAC}/v1", "ClusterRoleBinding", "reader") | binding)


async def test_a_delete_during_an_outage_is_found_after_the_restart(cluster):
    cluster.scheduler.stop()
    cluster.controller_manager.stop()
    cluster.add(node("kept"), node("gone"))
    async with watching(cluster.kubeconfig, page_size=50, heartbeat_s=0.2, absent_s=5) as hub:
        await hub.healthy()
        await asyncio.to_thread(cluster.api_server.stop)
        await hub.problem("Node", "cannot reach the API server")
        cluster.etcd.delete(["/registry/minions/gone"])
        await asyncio.to_thread(cluster.api_server.start)
        await hub.holds("Node", "kept")
        await hub.healthy()
        cluster.add(node("new"))
        await hub.holds("Node", "kept", "new")
    assert [fact.name for fact in hub.upserts("Node")] == ["gone", "kept", "new"]
    async with connect(cluster.kubeconfig) as client:
        with pytest.raises(Exception, match="410") as caught:
            [batch async for batch in watch(client, RESOURCES["Node"], "1", 30, 30)]
    assert must_list_again(caught.value)


async def test_a_missing_right_is_named_and_waited_for(cluster):
    grant(cluster, ["list"])
    async with watching(cluster.kubeconfig_for("reader"), absent_s=5) as hub:
        await hub.problem("Service", "cannot watch services")
        assert "ClusterRole" in hub.status.problems["Service"] and not hub.readiness.ready
        grant(cluster, ["list", "watch"])
        await hub.healthy()


async def test_an_overdue_gate_is_lifted_and_no_other(cluster):
    gates = [{"name": "example.com/quota"}, {"name": STEERING_GATE}]
    cluster.add(pod("two", schedulingGates=gates), pod("one", schedulingGates=gates[1:]))
    async with connect(cluster.kubeconfig) as client:
        assert not await lift_gate(client, "default", "one", "an-earlier-pod")
        assert not await lift_gate(client, "default", "absent", "uid")
    assert cluster.client.get("Pod", "one")["spec"]["schedulingGates"]
    async with watching(cluster.kubeconfig, absent_s=5) as hub:
        left = {"one": (), "two": ("example.com/quota",)}
        await eventually(lambda: {name: p.gates for name, p in hub.of("Pod").items()} == left)


async def test_replacing_a_pod_changes_no_owner_but_a_rollout_does(cluster):
    cluster.add(node("a"), deployment("web", 2))
    await eventually(
        lambda: cluster.client.get("Deployment", "web")["status"].get("readyReplicas") == 2
    )
    async with watching(cluster.kubeconfig, absent_s=5) as hub:
        await hub.healthy()
        victim = min(hub.of("Pod"))
        cluster.client.delete("Pod", victim)
        await eventually(
            lambda: (
                victim not in hub.of("Pod") and sum(p.serving for p in hub.of("Pod").values()) == 2
            )
        )
        assert len(hub.upserts("Deployment")) == len(hub.upserts("ReplicaSet")) == 1
        unplaceable = {"spec": {"template": {"spec": {"nodeSelector": {"no": "where"}}}}}
        cluster.client.patch("Deployment", "web", unplaceable)
        await eventually(lambda: hub.of("Deployment")["web"].rolling_out)
