"""What-ifs on generated clusters, beside what Kubernetes does when the nodes are really removed.

The replacements race for room, so the test asserts what no order can change, and prints the rest:

    WHAT_IF_SEEDS=8 .venv/bin/pytest -s tests/soak/test_what_if.py
"""

import json
import os
import random
import time
from collections import Counter

import pytest

from benchmarks.production_like import CAPACITY, generate
from roost.sandbox.processes import wait_until
from roost.sandbox.watch import is_ready
from tests.support.losses import add_like, app_of, app_pods, is_refused, lose, ready_by_app, what_if
from tests.support.manifests import ZONE, resource

NODES = 15
PRIORITIES = {"high": 1000, "daemon": 10**6}
QUIET_S = 12
"""Longer than the scheduler's longest back-off, and than a Job's first."""
LOSSES = {
    "zone-with-room": (0.45, [f"{ZONE}=zone-a"]),
    "zone-crowded": (0.75, [f"{ZONE}=zone-b"]),
    "spot": (0.65, [f"{CAPACITY}=spot"]),
    "two-nodes": (0.8, ["node-0000", "node-0001"]),
    "full": (1.0, ["node-0000", "node-0001"]),
}


def with_priorities(objects, chance):
    """A fifth of the workloads may preempt the others, though not the daemons.

    Nor an operator's pods, as nothing here would replace a victim.
    """
    classes = {"logs": "daemon", "node-metrics": "daemon"}
    for each in objects:
        template = each if each["kind"] == "Pod" else each.get("spec", {}).get("template")
        if template:
            app = template["metadata"]["labels"]["app"]
            high = chance.random() < 0.2 or app.startswith("database")
            if name := classes.setdefault(app, "high" if high else None):
                template["spec"]["priorityClassName"] = name
    kinds = (
        resource("scheduling.k8s.io/v1", "PriorityClass", n, value=v) for n, v in PRIORITIES.items()
    )
    return [*kinds, *objects]


def short_at_rest(cluster, wanted):
    """How many Ready pods each app lacks, once nothing changes any more."""
    last, since = None, 0

    def at_rest():
        nonlocal last, since
        pods = app_pods(cluster)
        now = {p["metadata"]["uid"]: (is_ready(p), is_refused(p)) for p in pods}
        if now != last or not all(map(any, now.values())):
            last, since = now, time.monotonic()
        time.sleep(1)
        return time.monotonic() - since > QUIET_S

    wait_until(at_rest, "the cluster to come to rest", 200)
    return wanted - ready_by_app(cluster)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("seed", range(1, 1 + int(os.environ.get("WHAT_IF_SEEDS", 3))))
def test_a_loss_ends_as_foretold(cluster, seed, loss):
    chance, (load, without) = random.Random(f"{seed} {loss}"), LOSSES[loss]
    objects = with_priorities(generate(NODES, chance.randrange(10**6), load), chance)
    cluster.add(objects)
    wanted = Counter(each["metadata"]["labels"]["app"] for each in app_pods(cluster))
    wait_until(lambda: ready_by_app(cluster) == wanted, "the scene")
    before = cluster.pods()
    flags = [f"--without={each}" for each in without]
    answer = what_if(cluster, *flags, "--controller=Database.db.example.com")
    rows = {key: Counter(map(app_of, answer[key])) for key in ("stranded", "at_risk", "preempted")}
    incurable = Counter(app_of(each) for each in answer["stranded"] if not each["curable"])
    always = Counter(app_of(each) for each in answer["stranded"] if each["in_every_order"])

    down, broken = lose(cluster, answer["lost_nodes"], chance.shuffle)
    short = short_at_rest(cluster, wanted)
    survivors = {p["metadata"]["uid"] for p in cluster.pods()}
    victims = Counter(
        p["metadata"]["labels"]["app"]
        for p in before
        if p["metadata"]["uid"] not in survivors
        and p["spec"]["nodeName"] not in answer["lost_nodes"]
    )
    models = {each["metadata"]["name"]: each for each in objects if each["kind"] == "Node"}
    for each in answer["missing_nodes"]:
        add_like(cluster, models[each["like"]], each["count"], before)
    still_short = short_at_rest(cluster, wanted) if answer["missing_nodes"] else short

    figures = {
        "lost": len(answer["moves"]) + rows["stranded"].total() - rows["preempted"].total(),
        "exact": short == rows["stranded"],
        "foretold": rows["stranded"].total(),
        "at_risk": rows["at_risk"].total(),
        "stranded": short.total(),
        "named": (short & rows["stranded"]).total(),
        "unwarned": (short - rows["stranded"] - rows["at_risk"]).total(),
        "always": always.total(),
        "always_yet_placed": (always - short).total(),
        "incurable": incurable.total(),
        "victims_foretold": rows["preempted"].total(),
        "victims": victims.total(),
        "missing_nodes": sum(each["count"] for each in answer["missing_nodes"]),
        "left_after_adding": (still_short - incurable).total(),
    }
    print(f"\nwhat-if {loss} {seed} {json.dumps(figures)}")
    # A victim may be gone before the budgets are read, and which it is depends on the order.
    racy = victims.keys() | rows["preempted"].keys()
    assert down - racy == set(map(app_of, answer["down"])) - racy
    # On a full cluster a workload can be too small for its budget from the start.
    racy |= {
        each["metadata"]["name"]
        for each in objects
        if each["kind"] == "PodDisruptionBudget"
        and each["spec"].get("minAvailable", 0) > wanted[each["metadata"]["name"]]
    }
    assert broken - racy == {each["name"] for each in answer["budgets"]} - racy
    assert not incurable - still_short
    if not (rows["at_risk"] or rows["stranded"] - incurable):
        assert short == rows["stranded"]
