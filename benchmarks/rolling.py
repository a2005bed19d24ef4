"""Every node of a production-like cluster is replaced in turn: add one, drain one, delete it.

No eviction gets through a budget that never opens. Where a drain fails for such pods, the operator
deletes them, as a managed upgrade does in the end, and drains again.
"""

import time
from collections.abc import Callable

from benchmarks.census import Name, workload_of
from benchmarks.downtime import Downtime
from benchmarks.lab import PATIENCE_S, Lab
from benchmarks.measure import Figures, expect, named
from benchmarks.production import NODES
from benchmarks.production_like import OPERATOR, generate
from benchmarks.upheavals import Estate
from roost.runtime.terminal import note
from roost.sandbox.control_plane import DEFAULT_VERSION
from roost.sandbox.install import install
from roost.sandbox.manifests import Json
from roost.sandbox.processes import Command
from roost.sandbox.services import ROOST

Drainer = Callable[[Estate], Command]
_KUBECTL_TIMEOUT_S = 8
"""It tries a refused eviction again after five seconds."""


def run(lab: Lab) -> Figures:
    return named("roost", with_roost(lab)) | named("kubectl", _play(lab, _kubectl, NODES))


def with_roost(lab: Lab, nodes: int = NODES) -> Figures:
    figures = _play(lab, _roost, nodes)
    expect("Deployments that had no Ready replica", figures["deployments_down"], 0)
    return figures


def _roost(estate: Estate) -> Command:
    """The flags are for Jobs, the operator's pods, and StatefulSets of one replica."""
    group = OPERATOR[0].partition("/")[0]
    consent = "--force", f"--controller={OPERATOR[1]}.{group}", "--allow-downtime"
    how = "--surge", "--apply", "--rate=1000/m", f"--data-dir={estate.folder / 'data'}"
    return [*ROOST, "drain", *how, *consent]


def _kubectl(estate: Estate) -> Command:
    program = install("kubectl", [f"kubernetes-client={DEFAULT_VERSION}"]) / "bin" / "kubectl"
    how = "--ignore-daemonsets", f"--timeout={_KUBECTL_TIMEOUT_S}s"
    return [program, "drain", *how, f"--cache-dir={estate.folder / 'cache'}"]


def _play(lab: Lab, drainer: Drainer, nodes: int) -> Figures:
    manifests = generate(nodes, lab.seed)
    deployments = _consent_to_surge(manifests)
    with Estate(manifests) as estate:
        command = [*drainer(estate), f"--kubeconfig={estate.kubeconfig}"]
        census, old = estate.census(), [each for each in manifests if each["kind"] == "Node"]
        closed = {name for name, each in census.workloads.items() if "pdb" in each.protections}
        estate.kubelet.ready_seconds = estate.kubelet.delete_seconds = 1
        started, deleted = time.monotonic(), []
        with Downtime(estate) as downtime, estate.referee() as referee:
            for node in old:
                with estate.replacing(node):
                    deleted.append(_empty(estate, node["metadata"]["name"], command, closed))
            took_s = time.monotonic() - started
            estate.settle(all_placed=True, jobs=False)
        evictions = len(estate.audit.evictions())
    down = downtime.seconds
    jobs = {name for name, each in census.workloads.items() if each.kind == "Job"}
    others = down.keys() - deployments - jobs
    return {
        "evictions": evictions,
        "stuck_nodes": sum(map(bool, deleted)),
        "pods_deleted": sum(deleted),
        "deployments": len(deployments),
        "deployments_short": sum(referee.most_down(name, ns) > 0 for ns, name in deployments),
        "deployments_down": len(deployments & down.keys()),
        "deployment_downtime_s": sum(down[name] for name in deployments & down.keys()),
        "stateful_down": len(others),
        "stateful_downtime_s": sum(down[name] for name in others),
        "took_s": took_s,
    }


def _consent_to_surge(manifests: list[Json]) -> set[Name]:
    """Gives the Deployments. One under `maxUnavailable: 0` surges only on its owner's word."""

    def name_of(each: Json) -> Name:
        return each["metadata"]["namespace"], each["metadata"]["name"]

    budgets = (each for each in manifests if each["kind"] == "PodDisruptionBudget")
    never = {name_of(each) for each in budgets if each["spec"].get("maxUnavailable") == 0}
    deployments = {name_of(each): each for each in manifests if each["kind"] == "Deployment"}
    for name in never & deployments.keys():
        deployments[name]["metadata"]["annotations"]["roost.dev/surge"] = "true"
    return set(deployments)


def _empty(estate: Estate, node: str, command: Command, closed: set[Name]) -> int:
    """Gives the number of pods that had to be deleted."""

    def drain() -> tuple[int | None, str]:
        process = estate.supervisor.start(f"drain-{node}", [*command, node])
        return process.wait(PATIENCE_S), process.log.read_text()

    status, said = drain()
    stuck = []
    if status != 0:
        # roost has moved nothing, and names what is in the way. kubectl has moved all that it can.
        stuck = [p for p in estate.tenants(node) if workload_of(p) in closed]
        stuck = [p for p in stuck if p["metadata"]["name"] in said]
        note(f"rolling: {node} is stuck on {[pod['metadata']['name'] for pod in stuck]}")
        estate.client.patch("Node", node, {"spec": {"unschedulable": True}})
        estate.delete(stuck)
        estate.settle(all_placed=True, jobs=False)
        status, said = drain()
    expect(f"the drain of {node}, which said {said[-600:]!r}", status, 0)
    expect(f"pods left on {node}", estate.tenants(node), [])
    return len(stuck)
