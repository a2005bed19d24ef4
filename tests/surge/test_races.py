"""Others change a workload, or roost dies, in the middle of a surge.

Each workload is one run of its race, at a moment of its own. SURGE_RACES sets how many of each.
"""

import json
import os
import random
import threading
from collections import Counter
from uuid import uuid4

import pytest

from roost.domain.markers import RELEASED
from roost.sandbox.watch import Watch
from tests.executor.rig import kubeconfig_with_rights
from tests.support import manifests as m
from tests.support.endpoints import Endpoints
from tests.surge.stage import NEVER, SURGE, is_released

RUNS = int(os.environ.get("SURGE_RACES", "8"))
NEW_IMAGE = "example.com/app:2"
STARTUP_S = 1
ALL_AT_ONCE = "--max-in-flight=200"


def roll_out(stage, app):
    containers = [m.pod_spec()["containers"][0] | {"image": NEW_IMAGE}]
    change = {"spec": {"template": {"spec": {"containers": containers}}}}
    stage.cluster.client.patch("Deployment", app, change)


def scale_to_zero(stage, app):
    stage.cluster.client.patch("Deployment", app, {"spec": {"replicas": 0}})
    stage.replicas[app] = 0


def delete(stage, app, policy="Background"):
    stage.cluster.client.delete("Deployment", app, propagationPolicy=policy)
    stage.replicas[app] = 0


def delete_in_foreground(stage, app):
    delete(stage, app, "Foreground")


def autoscale(stage, app):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": app}
    spec = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 3}
    stage.cluster.add(m.resource("autoscaling/v2", "HorizontalPodAutoscaler", app, spec=spec))
    stage.replicas[app] = 3


CHANGES = roll_out, scale_to_zero, delete, delete_in_foreground, autoscale


def deploy_for_changes(stage, runs):
    changes = {f"{c.__name__.replace('_', '')}{i}": c for c in CHANGES for i in range(runs)}
    for app in changes:
        stage.deploy(app)
    stage.open_home()
    return changes


def see_changes_through(stage, changes, endpoints):
    def rolled_out():
        pods = [
            p for p in stage.cluster.pods() if changes[p["metadata"]["labels"]["app"]] is roll_out
        ]
        return {pod["spec"]["containers"][0]["image"] for pod in pods} == {NEW_IMAGE}

    stage.wait(rolled_out, "the old revision to be gone")
    stage.wait_at_rest()
    living = [app for app, replicas in stage.replicas.items() if replicas]
    # Not the referee: to it, an eviction just after a scale-up takes one of two wanted replicas.
    endpoints.catch_up()
    assert {app: endpoints.fewest[app] for app in living} == dict.fromkeys(living, 1)


def test_a_change_while_the_pod_is_released_wins(cluster, stage):
    changes = deploy_for_changes(stage, 1)
    cluster.kubelet.ready_seconds = NEVER
    with Endpoints(cluster) as endpoints:
        endpoints.wait_ready(stage.replicas)
        stage.run(ALL_AT_ONCE)
        stage.wait_released(*changes)
        for app, change in changes.items():
            change(stage, app)
        stage.wait(lambda: not stage.released(), "the undos")
        assert all(app.startswith("delete") for app in stage.evicted())
        cluster.kubelet.reset()
        see_changes_through(stage, changes, endpoints)
    assert {move["state"] for move in stage.wait_ended()} <= {"superseded", "landed"}
    stage.verify()


@pytest.mark.parametrize("batch", range(-(-RUNS // 8)))
def test_a_change_at_any_moment_of_a_surge_wins(cluster, stage, batch):
    changes, chance = deploy_for_changes(stage, min(RUNS, 8)), random.Random(batch)
    cluster.kubelet.ready_seconds = STARTUP_S
    timers = {
        app: threading.Timer(chance.uniform(0, STARTUP_S + 1.5), change, (stage, app))
        for app, change in changes.items()
    }

    def start_timer(change):
        if change.item and is_released(change.item):
            timer = timers[change.item["metadata"]["labels"]["app"]]
            if timer.ident is None:
                timer.start()

    with Endpoints(cluster) as endpoints, Watch(cluster.client, "Pod", start_timer):
        endpoints.wait_ready(stage.replicas)
        stage.run("--max-in-flight=5")
        stage.wait(lambda: all(t.finished.is_set() for t in timers.values()), "the changes", 200)
        see_changes_through(stage, changes, endpoints)
    ends = Counter(move["state"] for move in stage.wait_ended())
    print(ends)
    assert ends.keys() <= {"superseded", "refused", "landed"}
    stage.verify()


def a_release(stage):
    return stage.released()


def a_ready_replacement(stage):
    return any(len(stage.cluster.placement(app)) > 1 for app in stage.released())


def an_eviction(stage):
    return any("deletionTimestamp" in pod["metadata"] for pod in stage.cluster.pods())


def test_it_goes_on_after_a_kill_at_each_step(cluster, stage):
    apps = [f"app{i}" for i in range(2 * RUNS)]
    for app in apps:
        stage.deploy(app)
    stage.open_home()
    cluster.kubelet.ready_seconds = cluster.kubelet.delete_seconds = STARTUP_S
    with cluster.referee() as referee:
        process = stage.run("--max-in-flight=2")
        for moment in [a_release, a_ready_replacement, an_eviction] * (RUNS // 8):
            stage.wait(lambda moment=moment: moment(stage), moment.__name__, 200)
            process.stop()
            process.start()
        stage.wait_home(*apps)
        assert referee.most_down() == 0
    assert stage.evicted() == sorted(apps)
    assert sum(move["state"] == "landed" for move in stage.wait_ended()) == len(apps)
    stage.verify()


def test_ungate_takes_back_what_a_roost_that_never_returns_has_left(cluster, stage):
    for app in ("starting", "ready", "rolled", "deleted", "orphaned"):
        stage.deploy(app)
    stage.open_home()
    cluster.kubelet.ready_seconds = NEVER
    process = stage.run()
    stage.wait_released(*stage.replicas)
    process.stop()

    [starting] = (pod for pod in cluster.pods("starting") if not is_released(pod))
    never = {"metadata": {"annotations": {"sandbox.roost/never-ready": ""}}}
    cluster.client.patch("Pod", starting["metadata"]["name"], never)
    cluster.kubelet.reset()
    cluster.wait_ready("ready", 2)
    delete(stage, "deleted")
    stage.wait(lambda: not cluster.pods("deleted"), "the garbage collector")
    for app in ("rolled", "orphaned"):
        roll_out(stage, app)
    cluster.client.patch("Deployment", "orphaned", {"spec": {"revisionHistoryLimit": 0}})
    stage.wait(
        lambda: (
            len(cluster.client.list("ReplicaSet", labelSelector="app=orphaned")) == 1
            and cluster.placement("orphaned") == ["away", "home"]
            and {p["spec"]["containers"][0]["image"] for p in cluster.pods("orphaned")}
            > {NEW_IMAGE}
        ),
        "the old ReplicaSet to go",
    )

    said = stage.roost.command("ungate", stage.kubeconfig)
    assert (said.count("taken back"), said.count("its ReplicaSet is gone")) == (3, 1)
    stage.wait_at_rest()
    assert cluster.placement("starting") == ["away"]
    for app in ("rolled", "orphaned"):
        assert cluster.pods(app)[0]["spec"]["containers"][0]["image"] == NEW_IMAGE
    assert "none is released" in stage.roost.command("ungate", stage.kubeconfig)


def test_in_a_fleet_the_edge_looks_after_releases_while_the_hub_is_down(
    cluster, stage, kafka, postgres_url
):
    roost, name = stage.roost, f"surge-{uuid4().hex[:6]}"
    for app in ("rolled", "overdue", "waits"):
        stage.deploy(app)
    stage.open_home()
    cluster.kubelet.ready_seconds = NEVER
    roost.storage, edge = f"--database={postgres_url}", [f"--kafka={kafka}", f"--cluster={name}"]
    roost.command("db", "upgrade", roost.storage)
    narrow = f"--kubeconfig={kubeconfig_with_rights(cluster, 'surge')}"
    with cluster.referee() as referee:
        roost.start("watcher", *edge, stage.kubeconfig)
        executor = roost.start("executor", *edge, narrow, *SURGE)
        hub = roost.start(
            "rebalancer", edge[0], f"--kafka-group={name}", roost.storage, "--settle=0", *SURGE
        )
        stage.wait_released(*stage.replicas)
        hub.stop()
        roll_out(stage, "rolled")
        stage.wait(lambda: stage.released() == ["overdue", "waits"], "the executor's undo")

        executor.stop()
        [metadata] = (pod["metadata"] for pod in cluster.pods("overdue") if is_released(pod))
        mark = json.dumps(json.loads(metadata["annotations"][RELEASED]) | {"until": 0})
        cluster.client.patch(
            "Pod", metadata["name"], {"metadata": {"annotations": {RELEASED: mark}}}
        )
        stage.wait(lambda: len(cluster.pods("overdue")) == 1, "the watcher's undo")
        assert cluster.audit.eviction_calls() == []

        cluster.kubelet.reset()
        executor.start()
        hub.start()
        stage.wait_home("waits", "rolled")
        assert referee.most_down() == 0
    assert sorted(move["state"] for move in stage.wait_ended())[:3] == [
        "landed",
        "superseded",
        "superseded",
    ]
    roost.command("replay", "--verify", roost.storage, f"--cluster={name}")
