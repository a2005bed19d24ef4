"""The `descheduler` command on the real API server, with no more than descheduler's rights."""

import json
import signal
import time
from contextlib import suppress
from functools import partial

import pytest
import urllib3

from roost.kube.lease import micro_time
from roost.sandbox.processes import LOOPBACK, Supervisor, free_port
from tests.migration.account import DESCHEDULER, USER, descheduler_account
from tests.support.manifests import (
    HOSTNAME,
    PREFERRED,
    claim,
    mounts,
    node,
    pdb,
    prefers,
    resource,
    running,
    volume,
)
from tests.support.policies import document
from tests.support.waiting import wait_until

HOME = prefers(HOSTNAME, "b")
GO_HOME = {"RemovePodsViolatingNodeAffinity": {"nodeAffinityType": [PREFERRED]}}


@pytest.fixture
def start(cluster):
    cluster.add(node("a"), node("b"))
    with Supervisor() as supervisor:

        def run(plugins, *flags, more_rules=(), port=0):
            policy = supervisor.folder / "policy.json"
            policy.write_text(json.dumps(document(plugins)))
            command = [*DESCHEDULER, "--policy-config-file", policy, "--logging-format=json"]
            command += [f"--kubeconfig={descheduler_account(cluster, more_rules)}", "--v", "3"]
            command += [f"--bind-address={LOOPBACK}", f"--secure-port={port}", *flags]
            return supervisor.start(f"run-{time.time_ns()}", command, stop_signal=signal.SIGTERM)

        yield run


def finished(process):
    """Its log."""
    status = process.wait(180)
    print(text := process.log.read_text())
    assert status == 0
    return [json.loads(line) for line in text.splitlines()]


def evicted(cluster):
    return sorted(each.pod for each in cluster.audit.evictions())


def test_a_cron_job_comes_to_rest_and_names_the_rules_that_it_lacks(cluster, start):
    data = claim("data", "disk")
    del data["metadata"]["annotations"]  # It is for the real controller to bind.
    cluster.add(
        running("web", "aa", affinity=HOME),
        running("guarded", "a", affinity=HOME),
        pdb("guarded", min_available=1),
        [volume("disk", "data"), data],
        running("db", "a", affinity=HOME, volumes=[mounts("data")]),
        running("restless", "b"),
    )
    staged = time.time()
    claimed = partial(cluster.client.get, "PersistentVolumeClaim", "data")
    wait_until(lambda: claimed()["status"]["phase"] == "Bound", "the claim to be bound")
    wait_until(lambda: time.time() > staged + 2, "the pods to be older than the run")
    always = {"states": ["Running"], "labelSelector": {"matchLabels": {"app": "restless"}}}
    with cluster.referee() as referee:
        log = finished(start(GO_HOME | {"PodLifeTime": always}))

    assert evicted(cluster) == ["restless-0", "web-0", "web-1"]
    assert cluster.placement("web") == ["b", "b"] and referee.most_down("web") == 1
    summary = {key: log[-1][key] for key in ("event", "evicted", "held")}
    assert summary == {"event": "at rest", "evicted": 3, "held": {"pdb": 1, "unpredictable": 1}}
    own = [each for each in cluster.audit.requests() if each["user"]["username"] == USER]
    assert own and all(each["responseStatus"]["code"] != 403 for each in own)
    [warning] = [line for line in log if line["level"] != "info"]
    assert "no pod with a claim is moved" in warning["unchecked"]

    log = finished(start(GO_HOME, "--dry-run", more_rules=json.loads(warning["rules"])))
    assert {line["level"] for line in log} == {"info"}
    assert [line["pod"] for line in log if line["event"] == "would evict"] == ["default/db-0"]
    assert len(cluster.audit.eviction_calls()) == 3


def test_a_stuck_move_holds_its_workload_and_the_run_still_ends(cluster, start):
    cluster.add(running("web", "aa", affinity=HOME))
    cluster.kubelet.never_ready = True
    summary = finished(start(GO_HOME, "--max-run=8s"))[-1]
    assert (summary["event"], summary["open"]) == ("stopped at --max-run", 1)
    assert len(evicted(cluster)) == 1


@pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")
def test_a_deployment_is_live_while_it_waits_for_the_old_descheduler_to_let_go(cluster, start):
    held = {
        "holderIdentity": "the-old-pod",
        "leaseDurationSeconds": 600,
        "renewTime": micro_time(time.time() - 25),
    }
    lease = resource("coordination.k8s.io/v1", "Lease", "descheduler", "kube-system", spec=held)
    cluster.add(running("web", "a", affinity=HOME), lease)
    port, probe = free_port(), urllib3.PoolManager(cert_reqs="CERT_NONE", retries=False)

    def get(path):
        with suppress(urllib3.exceptions.HTTPError):
            return probe.request("GET", f"https://{LOOPBACK}:{port}{path}").data.decode()
        return ""

    def holder():
        return cluster.client.get("Lease", "descheduler", "kube-system")["spec"].get(
            "holderIdentity"
        )

    election = ["--leader-elect=true", "--leader-elect-retry-period=500ms"]
    process = start(GO_HOME, "--descheduling-interval", "5m", *election, port=port)
    wait_until(lambda: "standing by" in process.log.read_text(), "a standby", 120)
    assert (get("/healthz"), holder(), evicted(cluster)) == ("ok\n", "the-old-pod", [])

    cluster.client.patch("Lease", "descheduler", {"spec": {"holderIdentity": ""}}, "kube-system")
    wait_until(lambda: "descheduler_pods_evicted_total{" in get("/metrics"), "the metric", 120)
    assert evicted(cluster) == ["web-0"] and holder()
    process.stop()
    assert (process.wait(), holder()) == (0, None)


def test_a_cron_job_without_the_cluster_role_fails_and_says_so(cluster, start):
    process = start(GO_HOME, f"--kubeconfig={cluster.kubeconfig_for('nobody')}")
    assert process.wait(180) == 1
    [line] = process.log.read_text().splitlines()
    assert "create pods/eviction" in line and "ClusterRole" in line
