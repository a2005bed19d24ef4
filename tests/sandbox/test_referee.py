"""The referee neither invents downtime nor misses any, whatever happens around it."""

import os
import signal
from contextlib import contextmanager
from threading import Timer

import pytest
import urllib3

from roost.sandbox.processes import SandboxError
from roost.sandbox.watch import Watch
from tests.support import manifests as m
from tests.support.waiting import wait_until


@pytest.fixture
def web(cluster):
    """Two replicas that only the test changes. Gives a builder of their pods."""
    cluster.controller_manager.stop()
    cluster.scheduler.stop()
    _, replica_set, *_ = scene = m.running("web", ["a", "a"])
    cluster.load([m.node("a"), *scene])
    return lambda name, **options: m.pod(name, "a", replica_set, **options)


@contextmanager
def unwatched(cluster):
    cluster.api_server.stop()
    yield
    cluster.api_server.start()


def remove(cluster, pod):
    cluster.etcd.delete([f"/registry/pods/default/{pod}"])


@pytest.mark.parametrize("kind", ["Deployment", "ReplicaSet", "Job"])
def test_controllers_that_lag_make_no_pods_beside_those_described(cluster, kind):
    cluster.add(m.deployment("proof-that-controllers-run", 0))
    ever = set()
    with Watch(cluster.client, "Pod", lambda new: ever.add(new.uid), labelSelector="app=web"):
        os.kill(cluster.controller_manager.pid, signal.SIGSTOP)
        try:
            # The backlog makes it hear of the owner long before it hears of the pods.
            for n in range(300):
                cluster.client.create(m.pod(f"backlog-{n}", schedulerName="none"))
        finally:
            Timer(1, os.kill, (cluster.controller_manager.pid, signal.SIGCONT)).start()
        cluster.add(m.node("a"), m.running("web", ["a", "a"], kind))
        wait_until(lambda: all(p["metadata"].get("ownerReferences") for p in cluster.pods("web")))
    assert len(ever) == 2


def test_surplus_pods_that_go_are_no_downtime(cluster, web):
    with cluster.referee() as referee:
        cluster.load([web("web-2"), web("web-3")])
        remove(cluster, "web-2")
        remove(cluster, "web-0")
        assert referee.most_down("web") == 0
        remove(cluster, "web-1")
        assert referee.most_down("web") == 1


def test_scaling_is_no_downtime_and_excuses_none(cluster, web):
    with cluster.referee() as referee:
        cluster.client.patch("Deployment", "web", {"spec": {"replicas": 1}})
        remove(cluster, "web-0")
        cluster.client.patch("Deployment", "web", {"spec": {"replicas": 3}})
        cluster.load([web("web-2")])
        assert referee.most_down("web") == 0
        remove(cluster, "web-1")
        cluster.client.patch("Deployment", "web", {"spec": {"replicas": 1}})
        assert referee.most_down("web") == 1


def test_a_pod_that_serves_is_up_whoever_owns_it(cluster, web):
    with cluster.referee() as referee:
        cluster.client.patch("Pod", "web-0", {"metadata": {"ownerReferences": None}})
        cluster.load([web("web-2")])
        remove(cluster, "web-2")
        assert referee.most_down() == 0
        remove(cluster, "web-0")
        assert referee.most_down("web") == 1


def test_downtime_that_ends_before_the_watch_is_back_still_counts(cluster, web):
    with cluster.referee() as referee, unwatched(cluster):
        remove(cluster, "web-0")
        cluster.load([web("web-1", ready=False)])
        cluster.load([web("web-1"), web("web-2")])
    assert referee.most_down("web") == 2


def test_a_replacement_that_came_first_is_no_downtime_though_nobody_watched(cluster, web):
    with cluster.referee() as referee, unwatched(cluster):
        for old, new in (("web-0", "web-2"), ("web-1", "web-3")):
            cluster.load([web(new)])
            remove(cluster, old)
    assert referee.most_down("web") == 0


def test_a_referee_that_cannot_learn_what_it_missed_gives_no_figure(cluster, web):
    with pytest.raises(SandboxError, match="compacted"), cluster.referee(), unwatched(cluster):
        remove(cluster, "web-0")
        cluster.load([web("web-2")])
        cluster.load([web("web-3")])
        [present] = cluster.etcd.revisions("/nothing", after=2**62)
        urllib3.request("POST", f"{cluster.etcd.url}/v3/kv/compaction", json={"revision": present})
