"""From uncordoning a preferred node to the eviction call, through Kafka and Postgres, amid churn.

Each trial has a node and a one-pod workload of its own, which is held until its turn.
"""

import math
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import groupby
from typing import NamedTuple

from benchmarks import churn, objects
from benchmarks.lab import PATIENCE_S, Lab, LoadedPlane
from benchmarks.measure import Figures, cpu_seconds, expect
from benchmarks.split import Split, deployed
from benchmarks.synthetic import POOL, POOLS
from roost.sandbox.manifests import HOSTNAME, Json, prefers
from roost.sandbox.processes import wait_until
from roost.sandbox.services import ROOST

_LEAD_IN_S = 5
_LONGEST_GAP_S = 1


class Trial(NamedTuple):
    home: str
    owner: Json
    pod: Json

    @property
    def name(self) -> str:
        return str(self.pod["metadata"]["name"])


def run(lab: Lab) -> Figures:
    split = lab.shared(deployed)
    plane, hub = split.plane, split.hub
    trials = [_stage(plane, number) for number in range(lab.trials)]
    wait_until(lambda: hub.metric("roost_held_pods") == len(trials), "held pods", PATIENCE_S)
    gaps = random.Random(0)
    with _churning(split) as figures:
        time.sleep(_LEAD_IN_S)
        eligible = {t.name: _play(plane, t, gaps.uniform(0, _LONGEST_GAP_S)) for t in trials}
    landed = "SELECT count(*) FROM moves WHERE state = 'landed'"
    wait_until(lambda: hub.number(landed) == len(trials), "every move to land", PATIENCE_S)
    calls = plane.audit.eviction_calls()
    expect("eviction calls", [(c.pod, c.code) for c in calls], [(pod, 201) for pod in eligible])
    hub.supervisor.run([*ROOST, "replay", "--verify", hub.database])
    delays = sorted(call.time.timestamp() - eligible[call.pod] for call in calls)
    ranks = {f"p{p}_s": delays[math.ceil(len(delays) * p / 100) - 1] for p in (50, 90, 99, 100)}
    return {"trials": len(trials)} | ranks | figures


def _stage(plane: LoadedPlane, number: int) -> Trial:
    """Confined to one pool, the pod has so few nodes that the scheduler looks at them all."""
    name, pool = f"trial-{number:03}", number % POOLS
    labels, home = {POOL: f"pool-{pool}"}, f"{name}-home"
    node = objects.node(home, labels)
    node["spec"]["unschedulable"] = True
    rules = {"nodeSelector": labels, "affinity": prefers(HOSTNAME, home)}
    owner = objects.replica_set(name, plane.cluster.workloads[1].namespace, 1, rules)
    pod = objects.pod(owner, f"{name}-away", plane.cluster.pools[pool][0])
    plane.load([node, owner, pod])
    return Trial(home, owner, pod)


def _play(plane: LoadedPlane, trial: Trial, gap_s: float) -> float:
    """Gives when the node became eligible. Stands in for the controllers after the eviction."""
    client, namespace = plane.client, trial.pod["metadata"]["namespace"]
    time.sleep(gap_s)
    eligible = time.time()
    client.patch("Node", trial.home, {"spec": {"unschedulable": None}})
    wait_until(
        lambda: "deletionTimestamp" in client.get("Pod", trial.name, namespace)["metadata"],
        f"the eviction of {trial.name}",
    )
    client.delete("Pod", trial.name, namespace, gracePeriodSeconds=0)
    plane.load([objects.pod(trial.owner, f"{trial.home}-pod", trial.home)])
    return eligible


@contextmanager
def _churning(split: Split) -> Iterator[Figures]:
    """The figures are filled in at the end."""
    stop, figures, pids = threading.Event(), Figures(), split.pids()
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    entries, started = split.hub.metric("roost_journal_entries_total"), time.monotonic()
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(_write_changes, split.plane, stop)
        try:
            yield figures
        finally:
            stop.set()
    seconds = time.monotonic() - started
    figures["changes_a_second"] = writing.result() / seconds
    entries = split.hub.metric("roost_journal_entries_total") - entries
    figures["entries_a_second"] = entries / seconds
    for name, pid in pids.items():
        figures[f"{name}_cores"] = (cpu_seconds(pid) - before[name]) / seconds


def _write_changes(plane: LoadedPlane, stop: threading.Event) -> int:
    stream, written = churn.changes(plane.cluster), 0
    for batch in churn.paced(stream):
        if ending := stop.is_set():
            batch += [next(stream) for _ in range(-(written + len(batch)) % churn.CYCLE)]
        written += len(batch)
        # etcd refuses two writes to one key in a transaction.
        for (gone, _), alike in groupby(batch, lambda c: (c.gone, c.pod["status"]["phase"])):
            pods = [change.pod for change in alike]
            if gone:
                plane.etcd.delete(map(_key, pods))
            else:
                plane.load(pods)
        if ending:
            break
    return written


def _key(pod: Json) -> str:
    return "/registry/pods/{namespace}/{name}".format_map(pod["metadata"])
