"""What the chart renders, and what the real API server makes of it."""

import itertools
import re

import pytest
import yaml
from typer.main import get_command

from roost import __version__
from roost.cli.main import build_app
from roost.domain.markers import OWN_POD_LABEL
from roost.kube.rights import Right, executor_rights, watcher_rights
from roost.kube.webhooks import webhook_entry
from roost.policy.model import DEFAULT_POLICY
from roost.runtime.policy_files import load_policy
from roost.sandbox.client import ApiError
from roost.sandbox.processes import Supervisor
from tests.deploy.chart import (
    ALERTS,
    CHART,
    NAMESPACE,
    ROOT,
    HelmError,
    helm,
    of_kind,
    pod_templates,
    render,
    restricted_namespace,
)
from tests.deploy.containers import container_of

EDGE = {"mode": "edge", "cluster": "eu", "kafka": {"brokers": "kafka:9092"}}
HUB = {"mode": "hub", "kafka": EDGE["kafka"], "database": {"url": "postgresql://roost@db/roost"}}
STEERS = {"apply": True, "steering": {"enabled": True}}
EVERYTHING = STEERS | {
    "cluster": "123",
    "surge": True,
    "allowDowntime": True,
    "drain": True,
    "policy": {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy"},
    "clusterPolicies": {"us": 'kind: "DeschedulerPolicy"\n# {{ not a template }}\n'},
    "enable": ["RemoveDuplicates", "RemovePodsViolatingPreferredPodAffinity"],
    "controllers": ["CloneSet.apps.kruise.io", "Cluster.postgresql.cnpg.io"],
    "schedulerConfig": {"kind": "KubeSchedulerConfiguration"},
    "limits": {"maxPerNamespace": 2, "maxPerNode": 1, "window": "Mon-Fri 22:00-06:00 UTC"},
    "usage": {"metricsApi": True, "prometheusTokenSecret": {"namespace": "default", "name": "p"}},
    "kafka": {
        "brokers": "a:9093,b:9093",
        "caSecret": "kafka-ca",
        "certSecret": "kafka-cert",
        "username": "007",
        "passwordSecret": "kafka",
    },
    "database": HUB["database"] | {"passwordSecret": "database", "caSecret": "database-ca"},
    "notifications": {"webhookUrl": "https://hook", "webhookSecret": "w", "slackSecret": "s"}
    | {"dashboardUrl": "https://roost.example.com"},
    "tokensSecret": "tokens",
    "image": {"pullSecrets": ["registry"]},
    "extraEnv": [{"name": "ROOST_LOG_LEVEL", "value": "debug"}],
    "podAnnotations": {"example.com/team": "sre"},
    "nodeSelector": {"pool": "system"},
    "tolerations": [{"key": "system", "operator": "Exists"}],
}
RELEASES = {"single": {}, "edge": EDGE, "hub": HUB} | {
    f"full-{mode}": EVERYTHING | {"mode": mode} for mode in ("single", "edge", "hub")
}
MEASURING = """\
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
metricsProviders:
  - source: KubernetesMetrics
  - source: Prometheus
    prometheus:
      url: https://prometheus.example.com
      authToken: {secretReference: {namespace: default, name: p}}
profiles:
""" + "".join(
    f"""\
  - name: {name}
    plugins: {{balance: {{enabled: [LowNodeUtilization]}}}}
    pluginConfig:
      - name: LowNodeUtilization
        args:
          thresholds: {{{resource}: 20}}
          targetThresholds: {{{resource}: 60}}
          metricsUtilization: {source}
"""
    for name, resource, source in (
        ("a", "cpu", "{source: KubernetesMetrics}"),
        ("b", "MetricResource", "{source: Prometheus, prometheus: {query: load}}"),
    )
)


def as_pod(template):
    metadata = template["metadata"] | {"name": "trial", "namespace": NAMESPACE}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}


def test_every_mode_is_accepted_and_its_pods_pass_the_restricted_level(cluster):
    cluster.add(restricted_namespace())
    for values in RELEASES.values():
        objects = render(values)
        for each in objects + list(map(as_pod, pod_templates(objects).values())):
            cluster.client.apply(each, dryRun="All", fieldValidation="Strict")

    lax = as_pod(pod_templates(render({}))["roost"])
    del lax["spec"]["containers"][0]["securityContext"]["capabilities"]
    with pytest.raises(ApiError, match="violates PodSecurity"):
        cluster.client.apply(lax, dryRun="All")


@pytest.mark.parametrize("release", RELEASES)
def test_pods_are_confined_and_leave_the_ids_to_openshift(release):
    objects = render(RELEASES[release], "--api-versions=security.openshift.io/v1")
    accounts = {each["metadata"]["name"] for each in of_kind(objects, "ServiceAccount")}
    for name, template in pod_templates(objects).items():
        pod, (container,) = template["spec"], template["spec"]["containers"]
        assert OWN_POD_LABEL in template["metadata"]["labels"].items()
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"]["requests"] and container["image"] == f"roost:{__version__}"
        assert pod["enableServiceLinks"] is False
        assert pod["automountServiceAccountToken"] == (name in accounts)
        assert not re.search("runAsUser|runAsGroup|fsGroup|subPath", str(pod))
    assert bool(accounts) == ("hub" not in release)


def test_each_service_mounts_only_its_own_secrets():
    def secrets(template):
        return {v["secret"]["secretName"] for v in template["spec"]["volumes"] if "secret" in v}

    objects = render(RELEASES["full-edge"]) + render(RELEASES["full-hub"])
    kafka, database = {"kafka", "kafka-ca", "kafka-cert"}, {"database", "database-ca"}
    assert {name: secrets(each) for name, each in pod_templates(objects).items()} == {
        "roost-watcher": kafka,
        "roost-executor": kafka,
        "roost-ungate": set(),
        "roost-rebalancer": kafka | database | {"w", "s"},
        "roost-api": database | {"tokens"},
        "roost-migrate": database,
    }


def test_every_option_that_the_chart_sets_exists():
    commands = get_command(build_app()).commands
    variables = {option.envvar for each in commands.values() for option in each.params}
    for template in pod_templates(render(RELEASES["full-single"])).values():
        (container,) = template["spec"]["containers"]
        name, *arguments = container["args"]
        flags = {flag for option in commands[name].params for flag in option.opts}
        assert {argument.partition("=")[0] for argument in arguments} <= flags
        given = {each["name"] for each in container["env"]}
        assert given - variables <= {"PGSSLMODE", "PGSSLROOTCERT"}


def rights_in(rules, namespace=""):
    for rule in rules:
        names = rule.get("resourceNames", [""])
        parts = (rule["verbs"], rule["resources"], rule["apiGroups"], names)
        for verb, resource, group, name in itertools.product(*parts):
            yield Right(verb, f"{resource}.{group}".rstrip("."), name, namespace)


def granted(objects, account):
    def key(kind, name, each):
        return kind, name, each["metadata"].get("namespace", "")

    roles = {key(each["kind"], each["metadata"]["name"], each): each for each in objects}
    rights = set()
    for binding in of_kind(objects, "RoleBinding", "ClusterRoleBinding"):
        if {"kind": "ServiceAccount", "name": account, "namespace": NAMESPACE} in binding[
            "subjects"
        ]:
            role = key(binding["roleRef"]["kind"], binding["roleRef"]["name"], binding)
            rights.update(rights_in(roles[role]["rules"], role[2]))
    return rights


@pytest.mark.parametrize("surge", [False, True])
@pytest.mark.parametrize(("apply", "enabled"), list(itertools.product([False, True], repeat=2)))
def test_accounts_get_exactly_the_rights_that_doctor_checks(apply, enabled, surge):
    values = {"apply": apply, "steering": {"enabled": enabled}, "surge": surge}
    steer, surge = apply and enabled, apply and surge
    queries = DEFAULT_POLICY.usage_queries()
    watcher = watcher_rights(queries, from_cluster=False, steer=steer, surge=surge)
    executor = executor_rights(NAMESPACE, apply=apply, steer=steer, registers=False, surge=surge)
    edge, single = render(EDGE | values), render(values)
    assert granted(edge, "roost-watcher") == watcher
    assert granted(edge, "roost-executor") == executor
    assert granted(single, "roost") == watcher | executor
    assert bool(of_kind(single, "MutatingWebhookConfiguration")) == steer
    assert ("roost-ungate" in pod_templates(edge)) == (steer or surge)
    assert (Right("create", "pods/eviction") in granted(edge, "roost-ungate")) == surge
    if not apply:
        assert {right.verb for right in watcher | executor} == {"get", "list", "watch"}


def enabling(plugins):
    return {"profiles": [{"name": "p", "plugins": {"balance": plugins}}]}


CONSOLIDATING = yaml.safe_dump(enabling({"enabled": ["RemoveDuplicates", "Consolidate"]}))


@pytest.mark.parametrize(
    ("values", "drain"),
    [
        ({"drain": True}, True),
        ({"drain": True, "apply": False}, False),
        ({"enable": ["MakeRoom"]}, True),
        ({"enable": ["UnblockDrains"], "policy": "recommended"}, False),
        ({"policy": CONSOLIDATING}, True),
        ({"policy": enabling({"enabled": ["MakeRoom"]})}, True),
        ({"policy": yaml.safe_dump(enabling({"disabled": ["MakeRoom"]})) + "# Consolidate"}, False),
        ({"clusterPolicies": {"eu": CONSOLIDATING}}, True),
        ({"clusterPolicies": {"us": CONSOLIDATING}}, False),
    ],
)
def test_nodes_may_be_patched_only_where_something_marks_them(values, drain):
    values = EDGE | {"apply": True} | values
    objects = render(values)
    assert granted(objects, "roost-executor") == executor_rights(
        NAMESPACE, apply=values["apply"], steer=False, registers=False, drain=drain
    )
    hook = {Right("list", "pods"), *(Right(verb, "nodes") for verb in ("get", "list", "patch"))}
    assert granted(objects, "roost-ungate") == (hook if drain else set())
    [executor] = pod_templates(objects)["roost-executor"]["spec"]["containers"]
    assert ({"name": "ROOST_DRAIN", "value": "true"} in executor["env"]) == drain


@pytest.mark.parametrize("account", ["roost-watcher", "roost-executor", "roost-ungate"])
def test_only_a_surge_on_openshift_may_delete_pods(account):
    def gained(values):
        there = render(values, "--api-versions=security.openshift.io/v1")
        return granted(there, account) - granted(render(values), account)

    assert gained(EDGE | STEERS) == set()
    assert gained(EDGE | STEERS | {"surge": True}) == {Right("delete", "pods")}


def test_surge_reaches_both_ends_also_in_a_dry_run():
    values = {"surge": True, "allowDowntime": True}
    templates = pod_templates(render(EDGE | values) + render(HUB | values))

    def given(variable):
        on = {"name": variable, "value": "true"}
        return {name for name, t in templates.items() if on in t["spec"]["containers"][0]["env"]}

    assert given("ROOST_SURGE") == {"roost-watcher", "roost-executor", "roost-rebalancer"}
    assert given("ROOST_ALLOW_DOWNTIME") == {"roost-rebalancer"}


def test_approval_is_the_hubs_and_an_edge_refuses_it():
    [container] = pod_templates(render(HUB | {"approval": "manual"}))["roost-rebalancer"]["spec"][
        "containers"
    ]
    assert {"name": "ROOST_APPROVAL", "value": "manual"} in container["env"]
    with pytest.raises(HelmError, match="set approval at the hub"):
        render(EDGE | {"approval": "manual"})


def test_usage_and_the_kubedescheduler_have_rights_of_their_own(tmp_path):
    (tmp_path / "policy.yaml").write_text(MEASURING)
    policy = load_policy(str(tmp_path / "policy.yaml"))
    objects = render(EDGE | {"usage": EVERYTHING["usage"], "policyFromCluster": True})
    needed = watcher_rights(policy.usage_queries(), from_cluster=True, steer=False)
    assert granted(objects, "roost-watcher") == needed
    assert len(needed - granted(render(EDGE), "roost-watcher")) == 5


def test_the_executors_manual_lists_the_same_rights():
    manual = (ROOT / "docs/executor.md").read_text()
    listed = set()
    for level in yaml.safe_load(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1]).values():
        listed.update(rights_in(level["cluster"]), rights_in(level["namespace"], NAMESPACE))
    everything = dict.fromkeys(("apply", "steer", "registers", "surge", "drain"), True)
    assert listed == executor_rights(NAMESPACE, **everything)


@pytest.mark.parametrize("namespace", [NAMESPACE, "kube-system"])
def test_the_webhook_is_the_one_an_executor_registers_and_its_service_finds_it(namespace):
    objects = render(EDGE | STEERS, namespace=namespace)
    target = {"namespace": namespace, "name": "roost-steering", "port": 8443, "path": "/steer"}
    (configuration,) = of_kind(objects, "MutatingWebhookConfiguration")
    assert configuration["webhooks"] == [webhook_entry({"service": target}, namespace)]

    reached = {}
    for service in of_kind(objects, "Service"):
        (port,) = service["spec"]["ports"]
        for name, template in pod_templates(objects).items():
            if service["spec"]["selector"].items() <= template["metadata"]["labels"].items():
                ports = template["spec"]["containers"][0]["ports"]
                number = {p["name"]: p["containerPort"] for p in ports}[port["targetPort"]]
                reached.setdefault(service["metadata"]["name"], []).append((name, number))
    assert reached == {
        "roost-steering": [("roost-executor", 8443)],
        "roost-executor": [("roost-executor", 8080)],
        "roost-watcher": [("roost-watcher", 8080)],
    }


def test_policies_and_alerts_arrive_as_written():
    monitor = {"enabled": True, "labels": {"release": "prometheus"}}
    objects = render(RELEASES["full-hub"] | {"prometheusRule": monitor, "serviceMonitor": monitor})
    (files,) = [each["data"] for each in objects if each["metadata"]["name"] == "roost-policy"]
    assert files["us.yaml"] == EVERYTHING["clusterPolicies"]["us"]
    assert yaml.safe_load(files["default.yaml"]) == EVERYTHING["policy"]
    (rule,), (scrape,) = of_kind(objects, "PrometheusRule"), of_kind(objects, "ServiceMonitor")
    assert rule["spec"] == yaml.safe_load(ALERTS.read_text())
    assert rule["metadata"]["labels"]["release"] == scrape["metadata"]["labels"]["release"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"mode": "edge", "cluster": "eu"}, "set kafka.brokers"),
        (EDGE | {"cluster": ""}, "set cluster"),
        (HUB | {"database": {"url": ""}}, "set database.url"),
        ({"database": {"url": "postgresql://roost:s3cret@db/roost"}}, "database.passwordSecret"),
        ({"kafka": {"username": "eu"}}, "kafka.passwordSecret"),
        ({"notifications": {"webhookUrl": "https://hook"}}, "notifications.webhookSecret"),
        ({"policy": "x", "policyFromCluster": True}, "keep one"),
        ({"apply": "false"}, "apply"),
        ({"aply": True}, "aply"),
        ({"cluster": "Prod_EU"}, "cluster"),
    ],
)
def test_bad_values_are_refused_with_their_cause(values, cause):
    with pytest.raises(HelmError, match=cause) as refusal:
        render(values)
    assert "s3cret" not in str(refusal.value)


def test_the_defaults_run_as_a_dry_run_that_lets_nobody_in(cluster):
    cluster.add(restricted_namespace())
    notes = helm("install", "roost", CHART, kubeconfig=cluster.kubeconfig)
    assert "This is a dry run" in notes and "exec deploy/roost -- roost doctor" in notes
    with Supervisor() as supervisor:
        workload = cluster.client.get("Deployment", "roost", NAMESPACE)
        pod = container_of(cluster, supervisor, workload)
        pod.start()
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            pod.wait_for(
                workload["spec"]["template"]["spec"]["containers"][0][probe]["httpGet"]["path"]
            )
        assert pod.get("/api/v1/clusters").status == 401
        passed = "cluster version watcher-rights executor-rights pause-switch gates releases marks"
        assert pod.doctor() == dict.fromkeys([*passed.split(), "database"], "ok")
    helm("uninstall", "roost", kubeconfig=cluster.kubeconfig)
    kept = cluster.client.get("PersistentVolumeClaim", "roost", NAMESPACE)
    assert "deletionTimestamp" not in kept["metadata"]


def test_the_recommended_policy_is_given_by_name(tmp_path):
    [files] = [
        o["data"] for o in render({"policy": "recommended"}) if "default.yaml" in o.get("data", {})
    ]
    (tmp_path / "default.yaml").write_text(files["default.yaml"])
    assert load_policy(str(tmp_path)) == load_policy("recommended")
