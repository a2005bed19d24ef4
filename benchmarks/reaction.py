"""From uncordoning a preferred node to the eviction call, through Kafka and Postgres, amid churn.

Each trial has a node of its own, and a ReplicaSet of two replicas, one of which is held until
then. A bare ReplicaSet cannot surge, so the pod is evicted first. The scheduler might overlook
the one node, so above 100 nodes the replacement is steered.

Every other pod prefers that node alone. The rest also prefer one that stays closed to them, as a
pod that prefers a pool does, so their blocker need not name the node that returns.
"""

import math
import random
import secrets
import time
from datetime import datetime
from typing import NamedTuple

from benchmarks import objects
from benchmarks.lab import Lab
from benchmarks.measure import Figures, expect, named
from benchmarks.split import Split, SteadyPlane, deployed
from benchmarks.synthetic import ZONES
from roost.sandbox.manifests import HOSTNAME, ZONE, Json, prefers, taint
from roost.sandbox.processes import wait_until
from tests.support import manifests as m

_LONGEST_GAP_S = 1
_RESERVED = "example.com/trial"
"""A taint, or the node would be room for the held pods."""


class Trial(NamedTuple):
    node: Json
    owner: Json
    sibling: Json
    pod: Json
    successor: Json

    @property
    def name(self) -> str:
        return str(self.pod["metadata"]["name"])


def run(lab: Lab) -> Figures:
    split = lab.of_case(deployed)
    plane, hub, batch = split.plane, split.hub, secrets.token_hex(2)
    trials = [_trial(plane, f"trial-{batch}-{number:03}", number) for number in range(lab.trials)]
    try:
        plane.write(each for trial in trials for each in trial[:-1])
        held = "SELECT count(*) FROM holds WHERE pod LIKE 'trial-%-away' AND reason <> 'waiting'"
        hub.wait(lambda: hub.number(held) == len(trials), "the trials' pods to be held")
        return _measure(lab, split, trials)
    finally:
        plane.remove([each for trial in trials for each in reversed(trial)])


def _measure(lab: Lab, split: Split, trials: list[Trial]) -> Figures:
    plane, hub, gaps, eligible = split.plane, split.hub, random.Random(0), {}
    steered = 0
    with split.churning() as rate:
        time.sleep(lab.watch_s / 12)
        deadline = time.monotonic() + hub.build.patience_s
        with lab.profiler.window(), split.metered() as cores:
            for trial in trials:
                time.sleep(gaps.uniform(0, _LONGEST_GAP_S))
                eligible[trial.name] = _play(plane, trial)
                steered += _replace(plane, trial)
                if lab.case.is_baseline and time.monotonic() > deadline:
                    break
    landed = "SELECT count(*) FROM moves WHERE state = 'landed'"
    hub.wait(lambda: hub.number(landed) == len(eligible), "every move to land")
    calls = plane.audit.eviction_calls()
    expect("eviction calls", [(c.pod, c.code) for c in calls], [(pod, 201) for pod in eligible])
    delays = [call.time.timestamp() - eligible[call.pod] for call in calls]
    ranks = _ranks(delays) | named("one_node", _ranks(delays[::2]))
    ranks |= named("two_nodes", _ranks(delays[1::2]))
    ranks |= _parts(plane.audit.requests(), eligible)
    return {"trials": len(eligible), "steered": steered} | ranks | rate | cores


def _parts(requests: list[Json], eligible: dict[str, float]) -> Figures:
    """Until the executor's first look at the pod, and what the API server takes over a list."""
    commanded, lists = dict[str, float](), []
    for request in requests:
        about = request.get("objectRef", {})
        began, ended = (
            datetime.fromisoformat(request[stamp]).timestamp()
            for stamp in ("requestReceivedTimestamp", "stageTimestamp")
        )
        if (pod := about.get("name")) in eligible:
            commanded.setdefault(pod, began - eligible[pod])
        elif about.get("resource") == "pods" and request["verb"] == "list" and "namespace" in about:
            lists.append(ended - began)
    return named("commanded", _ranks([*commanded.values()])) | named("pod_list", _ranks(lists))


def _ranks(delays: list[float]) -> Figures:
    ranks = (50, 90, 99, 100) if delays else ()
    return {f"p{p}_s": sorted(delays)[math.ceil(len(delays) * p / 100) - 1] for p in ranks}


def _trial(plane: SteadyPlane, name: str, number: int) -> Trial:
    """In a namespace that the churn touches."""
    cluster, home = plane.cluster, f"{name}-home"
    dice = random.Random(number)
    away, kept = (dice.choice(dice.choice(cluster.pools[zone::ZONES])) for zone in (1, 2))
    node = objects.node(home, {ZONE: "zone-1"})
    node["spec"] |= {"unschedulable": True, "taints": [taint(_RESERVED)]}
    liked = (home, kept) if number % 2 else (home,)
    affinity = m.affinities(prefers(HOSTNAME, *liked), m.avoids(name))
    namespace = dice.choice(cluster.workloads).namespace
    owner = objects.replica_set(name, namespace, 2, {"affinity": affinity})
    spec = owner["spec"]["template"]["spec"]
    spec["tolerations"] = [*spec["tolerations"], m.toleration(_RESERVED)]
    spec["serviceAccountName"] = "default"
    seats = {"kept": kept, "away": away, "back": home}
    sibling, *others = (objects.pod(owner, f"{name}-{n}", at) for n, at in seats.items())
    sibling["metadata"]["annotations"] = {"roost.dev/hold": "true"}
    return Trial(node, owner, sibling, *others)


def _play(plane: SteadyPlane, trial: Trial) -> float:
    """Gives when the node became eligible."""
    client, namespace = plane.client, trial.pod["metadata"]["namespace"]
    eligible = time.time()
    client.patch("Node", trial.node["metadata"]["name"], {"spec": {"unschedulable": None}})
    wait_until(
        lambda: "deletionTimestamp" in client.get("Pod", trial.name, namespace)["metadata"],
        f"the eviction of {trial.name}",
    )
    client.delete("Pod", trial.name, namespace, gracePeriodSeconds=0)
    return eligible


def _replace(plane: SteadyPlane, trial: Trial) -> bool:
    """Stands in for the controller, the scheduler and the kubelet. True if it was steered."""
    client, metadata = plane.client, trial.successor["metadata"]
    name, namespace = metadata["name"], metadata["namespace"]
    created = client.create(objects.pod(trial.owner, name, None))

    def ungated() -> Json | None:
        pod = client.get("Pod", name, namespace)
        return None if pod["spec"].get("schedulingGates") else pod

    nominated = wait_until(ungated, f"the gate of {name} to lift")["status"].get(
        "nominatedNodeName"
    )
    if steered := "schedulingGates" in created["spec"]:
        expect(f"the nomination of {name}", nominated, trial.node["metadata"]["name"])
    running = objects.born_now(trial.successor)
    running["metadata"]["uid"] = created["metadata"]["uid"]
    plane.write([running])
    return steered
