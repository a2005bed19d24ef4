"""`roost run --surge` beside the real controllers: what moves, what is held, and what is undone."""

import os
import signal
from datetime import datetime

from tests.support import manifests as m
from tests.support.endpoints import Endpoints
from tests.surge.stage import HOME, NEVER, impatient

BUDGETS = {
    "min-one": {"min_available": 1},
    "max-one": {"max_unavailable": 1},
    "trio": {"min_available": 3},
}
NEVER_OPENS = {"max-zero": {"max_unavailable": 0}, "min-all": {"min_available": "100%"}}


def owners(pod):
    return [(each["uid"], each.get("controller")) for each in pod["metadata"]["ownerReferences"]]


def test_replicas_move_with_none_missing_and_those_that_cannot_are_held(cluster, stage):
    cluster.add(m.volume("disk", "data"), m.claim("data", "disk"))
    cluster.add(m.stateful_set("db", affinity=HOME), m.service("db"))
    stage.replicas["db"] = 1
    for app in ("free", "min-one", "max-one", *NEVER_OPENS):
        stage.deploy(app)
    stage.deploy("trio", 3)
    stage.deploy("slow", spec={"minReadySeconds": 3})
    stage.deploy("insists", annotations={"roost.dev/surge": "true"})
    stage.deploy("recreate", spec={"strategy": {"type": "Recreate"}})
    stage.deploy("mounts", volumes=[m.mounts("data")])
    budgets = BUDGETS | NEVER_OPENS | {"insists": {"max_unavailable": 0}}
    cluster.add(m.pdb(app, **bound) for app, bound in budgets.items())
    moving = ["free", "insists", "max-one", "min-one", "slow", "trio", "trio", "trio"]
    first = stage.open_home()
    cluster.kubelet.ready_seconds = 1

    with Endpoints(cluster) as endpoints, cluster.referee() as referee:
        endpoints.wait_ready(stage.replicas)
        stage.run()
        stage.wait_home(*moving)
        moves = stage.wait_ended(len(moving))
        assert referee.most_down() == 0
    assert {app: endpoints.fewest[app] for app in stage.replicas} == stage.replicas
    assert stage.evicted() == moving
    assert [move["state"] for move in moves] == ["landed"] * len(moving)
    assert {each["metadata"]["generation"] for each in cluster.client.list("Deployment")} == {1}

    starts = [pod["status"]["startTime"] for pod in cluster.pods("trio")]
    assert len(set(starts)) == 3, "one at a time"
    [slow], evicted = cluster.pods("slow"), {e.pod[:4]: e.time for e in cluster.audit.evictions()}
    ready_at = datetime.fromisoformat(slow["status"]["startTime"])
    assert (evicted["slow"] - ready_at).total_seconds() >= 3

    plan = stage.roost.json("plan", stage.kubeconfig, "--surge", "--settle=0")
    held = {each["workload"].rpartition("/")[2]: each for each in plan["held"]}
    assert {app: each["reason"] for app, each in held.items()} == (
        dict.fromkeys(("db", "mounts", "recreate"), "last-replica")
        | dict.fromkeys(NEVER_OPENS, "pdb")
    )
    assert all("never" in held[app]["detail"] for app in NEVER_OPENS)
    for app in held:
        [pod] = cluster.pods(app)
        assert pod == first[pod["metadata"]["uid"]], "untouched"
    stage.verify()


def test_a_replacement_that_is_never_ready_is_dropped_and_the_workload_backs_off(cluster, stage):
    stage.roost.roost = impatient(5)
    stage.deploy("web")
    [before] = stage.open_home().values()
    cluster.kubelet.never_ready = True
    with Endpoints(cluster) as endpoints:
        endpoints.wait_ready({"web": 1})
        stage.run()
        [move] = stage.wait_ended()
        stage.wait_at_rest()
    [after] = cluster.pods("web")
    assert (move["state"], endpoints.fewest["web"]) == ("stuck", 1)
    assert cluster.audit.eviction_calls() == []
    assert (after["spec"], after["status"]) == (before["spec"], before["status"])
    assert (after["metadata"]["labels"], owners(after)) == (
        before["metadata"]["labels"],
        owners(before),
    )
    why = "why", f"default/{after['metadata']['name']}", stage.roost.storage
    stage.wait(lambda: "back-off" in stage.roost.command(*why), "the back-off")
    stage.verify()


def test_a_pause_takes_the_pod_back(cluster, stage):
    stage.deploy("web")
    first = stage.open_home()
    cluster.kubelet.ready_seconds = NEVER
    stage.run()
    stage.wait_released("web")
    stage.roost.command("pause", stage.kubeconfig)
    stage.wait_at_rest()
    assert [pod["metadata"]["uid"] for pod in cluster.pods()] == list(first)
    assert cluster.audit.eviction_calls() == []


def test_a_clean_stop_leaves_nothing_released_and_the_rate_counts_a_release(cluster, stage):
    for app in "abc":
        stage.deploy(app)
    first = stage.open_home()
    cluster.kubelet.ready_seconds = NEVER
    process = stage.run("--rate=2/h")
    stage.wait(lambda: len(stage.released()) == 2, "two releases")
    [waiting] = set("abc") - set(stage.released())
    why = "why", f"default/{cluster.pods(waiting)[0]['metadata']['name']}", stage.roost.storage
    stage.wait(lambda: "(rate)" in stage.roost.command(*why), "the third to be held")
    os.kill(process.pid, signal.SIGTERM)
    assert process.wait() == 0
    assert stage.released() == []
    stage.wait_at_rest()
    assert {pod["metadata"]["uid"] for pod in cluster.pods()} == first.keys()
