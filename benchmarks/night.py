"""A production-like cluster at night: how many nodes does each tool free, and at what cost?"""

import json
from collections import Counter
from collections.abc import Callable
from functools import partial

from benchmarks.downtime import Downtime
from benchmarks.lab import PACKING_POLICY, Lab
from benchmarks.measure import Figures, expect, named
from benchmarks.production import NODES, Tool, run_to_rest, start_descheduler, start_roost
from benchmarks.production_like import generate
from benchmarks.upheavals import Estate
from roost.runtime.terminal import note
from roost.sandbox.services import ROOST

LOAD = 0.3
_OPTIONS = "--enable=Consolidate", "--surge"


def run(lab: Lab) -> Figures:
    figures = named("steered", with_roost(lab, steer=True))
    figures |= named("unsteered", with_roost(lab, steer=False))
    if lab.descheduler:
        start = partial(start_descheduler, policy=PACKING_POLICY)
        figures |= named("descheduler", _play(lab, start, NODES))
    return figures


def with_roost(lab: Lab, *, steer: bool, nodes: int = NODES) -> Figures:
    start = partial(start_roost, options=_OPTIONS, steer=steer)
    figures = _play(lab, start, nodes, partial(_plan_again, lab, steer))
    for what, right in {"workloads_down": 0, "moved_twice": 0, "at_rest": 1}.items():
        expect(what, figures[what], right)
    return figures


def _play(
    lab: Lab,
    start: Callable[[Lab, Estate], Tool],
    nodes: int,
    afterwards: Callable[[Estate], Figures] = lambda _: {},
) -> Figures:
    with Estate(generate(nodes, lab.seed, LOAD)) as estate:
        before, originals = estate.occupied(), {pod["metadata"]["name"] for pod in estate.pods()}
        pinned = _hosts_of_the_immovable(estate)
        estate.kubelet.ready_seconds = estate.kubelet.delete_seconds = 1
        with Downtime(estate) as downtime:
            tool = start(lab, estate)
            timing = run_to_rest(estate, tool.process)
            tool.process.stop()
            estate.settle(all_placed=True)
        evicted = [each.pod for each in estate.audit.evictions()]
        return {
            "pods": len(originals),
            "nodes_with_immovable_pods": len(pinned),
            "freed": len(before) - len(estate.occupied()),
            "moves": len(evicted),
            "moved_twice": len(evicted) - len(originals.intersection(evicted)),
            "workloads_down": len(downtime.seconds),
            "downtime_s": sum(downtime.seconds.values()),
            **timing,
            **afterwards(estate),
        }


def _hosts_of_the_immovable(estate: Estate) -> set[str]:
    """Pods that are protected, or that cannot move without an outage."""
    return {
        node
        for workload in estate.census().workloads.values()
        if workload.kind != "DaemonSet"
        if workload.protections or (workload.kind == "StatefulSet" and len(workload.pods) == 1)
        for node in workload.seats.values()
    }


def _plan_again(lab: Lab, steer: bool, estate: Estate) -> Figures:
    """What a roost that remembers no move would still do, and why it keeps each node."""
    options = f"--policy={lab.policy}", "--settle=0", *_OPTIONS, *["--steer"] * steer
    command = [*ROOST, "plan", f"--kubeconfig={estate.kubeconfig}", "--output=json", *options]
    planned = json.loads(estate.supervisor.run(command))
    causes = Counter(each["blocker"]["cause"] for each in planned["pinned"])
    note(f"night: nodes are kept for {dict(causes.most_common())}")
    return {"freeable_after": len(planned["emptied"])}
