"""Really removing nodes from a control plane, to see what a what-if should have said."""

import json
import subprocess
import sys
from collections import Counter
from copy import deepcopy
from itertools import count

from roost.sandbox.processes import wait_until
from roost.sandbox.watch import is_ready
from tests.support.manifests import HOSTNAME, node, pod

_NOT_YET_S = 3600


def what_if(cluster, *arguments):
    command = [sys.executable, "-m", "roost", "what-if", f"--kubeconfig={cluster.kubeconfig}"]
    return json.loads(subprocess.check_output([*command, *arguments, "-o", "json"]))


def app_of(row):
    """Of a workload's key or a row of the answer. The builders name an app as its workload."""
    return (row if isinstance(row, str) else row["workload"]).rpartition("/")[2]


def ready_by_app(cluster):
    return Counter(p["metadata"]["labels"]["app"] for p in app_pods(cluster) if is_ready(p))


def app_pods(cluster):
    pods = (p for p in cluster.pods() if "app" in p["metadata"].get("labels", {}))
    return [p for p in pods if _owner(p).get("kind") != "DaemonSet"]


def is_refused(found):
    conditions = found["status"].get("conditions", ())
    return any(each.get("reason") == "Unschedulable" for each in conditions)


def lose(cluster, names, shuffle=None):
    """Gives the apps and the budgets that are down before any replacement is Ready.

    The pods are deleted as Kubernetes' collector does, without its wait of 40 seconds.
    """
    before = ready_by_app(cluster)
    usual, cluster.kubelet.ready_seconds = cluster.kubelet.ready_seconds, _NOT_YET_S
    for name in names:
        cluster.client.delete("Node", name)
    _await_scheduler(cluster, names[-1])
    doomed = [each for each in cluster.pods() if each["spec"].get("nodeName") in names]
    if shuffle:
        shuffle(doomed)
    for each in doomed:
        metadata = each["metadata"]
        cluster.client.delete("Pod", metadata["name"], metadata["namespace"], gracePeriodSeconds=0)
        if "example.com" in _owner(each).get("apiVersion", ""):
            cluster.client.create(_copy(each, metadata["name"], None))  # As its operator would.

    def counted():
        ready, budgets = ready_by_app(cluster), cluster.client.list("PodDisruptionBudget")
        status = {each["metadata"]["name"]: each["status"] for each in budgets}
        if all(each["currentHealthy"] == ready[app] for app, each in status.items()):
            broken = {a for a, s in status.items() if s["currentHealthy"] < s["desiredHealthy"]}
            return before.keys() - ready.keys(), broken
        return None

    found = wait_until(counted, "the budgets to count the loss")
    cluster.kubelet.ready_seconds = usual
    return found


def add_like(cluster, model, many, pods):
    """New nodes like the manifest `model`, with the daemons that it has among `pods`."""
    like = model["metadata"]["name"]
    daemons = [p for p in pods if p["spec"].get("nodeName") == like]
    daemons = [p for p in daemons if _owner(p).get("kind") == "DaemonSet"]
    for number in range(many):
        name = f"{like}-added-{number}"
        for each in daemons:
            cluster.client.create(_copy(each, f"{_owner(each)['name']}-{name}", name))
        labels = model["metadata"]["labels"] | {HOSTNAME: name}
        cluster.add(node(name, labels=labels) | {k: model[k] for k in ("spec", "status")})


def _owner(found):
    return found["metadata"].get("ownerReferences", [{}])[0]


def _copy(found, name, host):
    kept = {key: found["metadata"][key] for key in ("namespace", "labels", "ownerReferences")}
    spec = deepcopy(found["spec"]) | {"nodeName": host}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": kept | {"name": name}, "spec": spec}


def _await_scheduler(cluster, gone):
    """It hears of nodes and of pods apart, and could bind a replacement to a deleted node."""
    for number in count():
        name = f"probe-{number}"
        options = {"nodeSelector": {HOSTNAME: gone}, "tolerations": [{"operator": "Exists"}]}
        cluster.client.create(pod(name, cpu=None, memory=None, **options))

        def answered(name=name):
            probe = cluster.client.get("Pod", name)
            return probe if is_refused(probe) or "nodeName" in probe["spec"] else None

        refused = is_refused(wait_until(answered, "the scheduler to try a pod"))
        cluster.client.delete("Pod", name, gracePeriodSeconds=0)
        if refused:
            return
