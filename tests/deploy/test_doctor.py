"""`roost doctor` finds each fault, says what to fix and changes nothing."""

import json
import re
import time
from base64 import b64encode

import pytest
from typer.testing import CliRunner

from roost.cli.main import build_app
from roost.doctor import checks
from roost.domain.markers import STEERING_GATE
from roost.domain.marks import NodeMark
from roost.executor.certificate import Identity, renewed
from roost.kube.webhooks import webhook_entry
from roost.sandbox.certificates import write_identity
from roost.sandbox.processes import free_port
from tests.deploy.chart import (
    NAMESPACE,
    POLICY,
    of_kind,
    pod_templates,
    render,
    restricted_namespace,
)
from tests.support import manifests as m
from tests.support.surges import with_last_released
from tests.support.waiting import wait_until

DAY_S = 86_400


def roost(*arguments):
    result = CliRunner().invoke(build_app(arguments[0]), arguments)
    return result.exception.exit_status if result.exception else 0, result.stdout


def doctor(*arguments):
    """Each check as `status: detail`, by its name."""
    status, output = roost("doctor", *arguments, "-o", "json")
    report = json.loads(output)
    assert report["ok"] == all(check["status"] != "failed" for check in report["checks"])
    assert status == (0 if report["ok"] else 1)
    return {check["name"]: f"{check['status']}: {check['detail']}" for check in report["checks"]}


def test_a_missing_right_is_named(cluster):
    edge = render({"mode": "edge", "cluster": "eu", "kafka": {"brokers": "kafka:9092"}})
    cluster.add(restricted_namespace())
    cluster.add(of_kind(edge, "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"))
    watcher, executor = (
        (f"--kubeconfig={cluster.kubeconfig_for(f'roost-{name}', NAMESPACE)}", f"--service={name}")
        for name in ("watcher", "executor")
    )
    wait_until(lambda: roost("doctor", *watcher)[0] == 0, "the roles to take effect")
    assert roost("doctor", *executor)[0] == 0

    missing = doctor(*executor, "--apply")["executor-rights"]
    assert missing.startswith("failed: may not create configmaps in roost, get configmaps roost-")
    assert "watch pods" not in missing
    surging = doctor(*watcher, "--apply", "--surge")["watcher-rights"]
    assert surging.startswith("failed: may not get pods, patch pods; ")
    assert roost("doctor", *watcher, "--surge")[0] == 0
    found = doctor(*watcher, "--policy=cluster")
    assert found["watcher-rights"].startswith("failed: may not list kubedeschedulers.operator")
    assert found["policy"].startswith("failed")


def test_the_rights_to_surge_and_drain_are_checked_and_on_openshift_one_more(cluster):
    single = render({"apply": True})
    cluster.add(restricted_namespace())
    cluster.add(of_kind(single, "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"))
    given = f"--kubeconfig={cluster.kubeconfig_for('roost', NAMESPACE)}", "--apply"
    wait_until(lambda: roost("doctor", *given)[0] == 0, "the roles to take effect")

    def missing():
        return doctor(*given, "--surge")["executor-rights"].partition(";")[0]

    assert missing() == "failed: may not get persistentvolumeclaims, patch pods"
    for marking in "--drain", "--enable=MakeRoom":
        assert doctor(*given, marking)["executor-rights"].startswith("failed: may not patch nodes;")
    version = {"name": "v1", "served": True, "storage": True}
    spec = {
        "group": "security.openshift.io",
        "scope": "Cluster",
        "names": {"kind": "Constraint", "plural": "constraints"},
        "versions": [version | {"schema": {"openAPIV3Schema": {"type": "object"}}}],
    }
    kind, name = "CustomResourceDefinition", "constraints.security.openshift.io"
    cluster.client.apply(m.resource("apiextensions.k8s.io/v1", kind, name, None, spec=spec))
    wait_until(lambda: "delete pods" in missing(), "OpenShift to be seen")
    cluster.client.delete(kind, name)
    wait_until(lambda: "delete pods" not in missing(), "OpenShift to be gone")


def test_only_an_overdue_release_is_a_failure(cluster):
    def released(name, left_s):
        cluster.load([with_last_released(m.running(name, ["a"]), time.time() + left_s)[-1]])
        wait_until(lambda: cluster.pods(name))
        return doctor(f"--kubeconfig={cluster.kubeconfig}")["releases"]

    assert released("new", 600) == "ok: 1 pod released, none overdue"
    assert released("old", -600) == (
        "failed: nothing took back 1 released pod in time, such as default/old-0; "
        "run `roost ungate`"
    )


def test_only_an_overdue_mark_is_a_failure(cluster):
    def marked(name, left_s):
        cluster.add(m.node(name, labels={NodeMark.DRAINING: f"op.{int(time.time()) + left_s}"}))
        return doctor(f"--kubeconfig={cluster.kubeconfig}")["marks"]

    assert marked("new", 600) == "ok: 1 node draining or making room, none overdue"
    assert marked("old", -600).endswith("from 1 node in time, such as old; run `roost ungate`")


def test_a_pause_is_a_warning_and_a_stuck_gate_a_failure_and_both_stay(cluster):
    gated = {"schedulingGates": [{"name": STEERING_GATE}]}
    switch = m.resource("v1", "ConfigMap", "roost-pause", "default", data={"who": "\x1b[2Jsam"})
    cluster.add(switch, m.pod("new", **gated))
    given = f"--kubeconfig={cluster.kubeconfig}"
    status, table = roost("doctor", given, "--apply")
    rows = {line.split()[0]: line.split(maxsplit=2)[1:] for line in table.splitlines()[1:]}
    assert (status, rows["gates"][0], rows["pause-switch"][0]) == (0, "ok", "warning")
    assert rows["pause-switch"][1].startswith(r"paused by \x1b[2Jsam; ")

    cluster.load([m.pod("old", **gated)])
    wait_until(lambda: len(cluster.pods()) == 2)
    assert doctor(given)["gates"] == (
        "failed: roost's gate keeps 1 pod Pending, such as default/old; run `roost ungate`"
    )
    writes = {
        request["objectRef"]["resource"]
        for request in cluster.audit.requests()
        if request["user"]["username"] == "admin" and request["verb"] not in ("get", "list")
    }
    assert writes == {"selfsubjectaccessreviews"}


def test_each_fault_of_the_webhook_is_told_apart(cluster):
    def with_webhook(age_days=None, **changes):
        target = {"url": f"https://127.0.0.1:{free_port()}/steer"}
        if age_days is not None:
            identity = renewed(Identity(), "127.0.0.1", time.time() - age_days * DAY_S)
            target["caBundle"] = b64encode(identity.bundle).decode()
        webhooks = [webhook_entry(target, "default") | changes]
        kind = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration")
        cluster.client.apply(m.resource(*kind, "roost-steering", None, webhooks=webhooks))
        return examine()

    def examine():
        given = (f"--kubeconfig={cluster.kubeconfig}", "--service=executor")
        return doctor(*given, "--apply", "--steer")

    assert "does not exist; set steering.enabled" in examine()["webhook"]
    assert "holds no certificate" in with_webhook()["certificate"]
    dead = with_webhook(0)
    assert dead["webhook"].startswith("failed: the API server does not reach")
    assert dead["certificate"].startswith("ok: valid until")
    assert with_webhook(300)["certificate"].startswith("warning: it expires on")
    strict = with_webhook(400, failurePolicy="Fail", rules=[])
    assert strict["certificate"].startswith("failed: it expired on")
    assert strict["webhook"].endswith("set its failurePolicy to Ignore")
    assert cluster.pods() == []


@pytest.mark.parametrize(("version", "status"), [("1.9.11", "failed"), ("1.30.0", "ok")])
def test_a_cluster_older_than_the_model_fails(version, status):
    assert checks.version(version).status == status


def test_the_schema_is_checked_and_not_migrated(postgres, postgres_url):
    database = f"--database={postgres_url}"
    assert doctor(database)["database"].endswith("run `roost db upgrade`")
    assert postgres.sql(postgres_url, r"SELECT * FROM pg_tables WHERE schemaname='public'") == ""
    roost("db", "upgrade", database)
    assert doctor(database)["database"].startswith("ok: postgresql://127.0.0.1")
    postgres.sql(postgres_url, "UPDATE alembic_version SET version_num = 'future'")
    assert doctor(database)["database"].endswith("upgrade roost")


def test_the_charts_way_of_demanding_tls_refuses_a_plain_server(postgres_url, tmp_path):
    database = {"url": "postgresql://roost@db/roost", "caSecret": "ca"}
    (container,) = pod_templates(render({"database": database}))["roost"]["spec"]["containers"]
    environment = {each["name"]: each["value"] for each in container["env"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGSSLMODE", environment["PGSSLMODE"])
        patch.setenv("PGSSLROOTCERT", str(write_identity(tmp_path)[0]))
        assert re.match("failed: .*(SSL|TLS)", doctor(f"--database={postgres_url}")["database"])


def test_missing_topics_are_reported_and_not_created(kafka):
    for _ in range(2):
        found = doctor(f"--kafka={kafka}", "--cluster=never-started")
        assert list(found) == ["roost.never-started.events", "roost.never-started.commands"]
        assert all(line.startswith("failed") for line in found.values())


def test_one_broken_part_does_not_hide_the_others(tmp_path):
    (tmp_path / "policy.yaml").write_text("kind: [")
    found = doctor(
        f"--kubeconfig={tmp_path / 'missing'}",
        f"--policy={tmp_path / 'policy.yaml'}",
        f"--database=postgresql://roost:s3cret@127.0.0.1:{free_port()}/roost",
        f"--kafka=127.0.0.1:{free_port()}",
    )
    assert {"policy", "cluster", "database", "roost.default.events"} <= found.keys()
    assert all(line.startswith("failed") and "s3cret" not in line for line in found.values())


def test_only_what_is_given_is_checked(tmp_path):
    assert doctor(f"--policy={POLICY}") == {"policy": "ok: valid, with 1 rule"}
    assert doctor("--policy=recommended") == {"policy": "ok: valid, with 8 rules"}
    assert list(doctor(f"--data-dir={tmp_path}")) == ["database"]
    assert list(tmp_path.iterdir()) == []

    (tmp_path / "eu.yaml").write_text(POLICY.read_text())
    assert doctor(f"--policy={tmp_path}")["policy"].startswith("ok: each file")
    assert "holds no us.yaml" in doctor(f"--policy={tmp_path}", "--cluster=us")["policy"]


def test_a_path_that_cannot_be_looked_at_fails_the_policy():
    assert "File name too long" in doctor(f"--policy={'p' * 300}")["policy"]


def test_enable_is_checked_without_a_policy_too(tmp_path):
    found = doctor("--enable=Consolidat", f"--data-dir={tmp_path}")
    assert "did you mean Consolidate" in found["policy"]
