"""Pods go home through the chart's own arguments and accounts, while Prometheus watches."""

import re
import time

import pytest

from roost.domain.markers import STEERING_GATE
from roost.sandbox.client import ApiError, Client
from roost.sandbox.processes import Supervisor, free_port
from tests.deploy.chart import CHART, NAMESPACE, restricted_namespace
from tests.deploy.fleet import ON_LOOPBACK, Fleet, webhook_receiver
from tests.deploy.queries import MANUAL, RULES, panel_queries
from tests.support import manifests as m
from tests.support.surges import with_last_released
from tests.support.waiting import wait_until

ACCOUNT = f"system:serviceaccount:{NAMESPACE}:edge-roost-"
WEBHOOK = ("MutatingWebhookConfiguration", "roost-steering")
HOME = m.prefers(m.HOSTNAME, "home")


@pytest.fixture(scope="module")
def fleet(control_plane, broker, postgres):
    """After the story. On 200 nodes the scheduler samples, so each move needs steering."""
    cluster = control_plane
    cluster.reset()
    broker.process.start()
    postgres.process.start()
    cluster.load([m.node("home", ready=False), *(m.node(f"node-{i}") for i in range(200))])
    cluster.add(restricted_namespace(), m.pod("bare", "node-0", affinity=HOME))
    cluster.client.create(m.deployment("web", 3, affinity=HOME))
    with Supervisor() as supervisor, webhook_receiver() as receiver:
        fleet = Fleet(cluster, supervisor, broker.bootstrap, postgres.create_database(), receiver)
        fleet.start()
        cluster.wait_ready("web", 3)

        def landed():
            moves = fleet.api("/moves").get("moves", ())
            return sum(move["state"] == "landed" for move in moves) == 3

        with cluster.referee() as referee:
            cluster.node_up("home")
            wait_until(landed, "three landed moves", 120)
            fleet.most_down = referee.most_down("web")
        fleet.requests = [
            request
            for request in cluster.audit.requests()
            if request["user"].get("username", "").startswith(ACCOUNT)
        ]
        yield fleet


def calls(requests, code):
    return [
        (
            request["user"]["username"].removeprefix(ACCOUNT),
            request["verb"],
            "/".join(filter(None, map(request["objectRef"].get, ("resource", "subresource")))),
        )
        for request in requests
        if request["responseStatus"]["code"] == code and "objectRef" in request
    ]


def test_three_steered_surges_bring_three_pods_home(fleet):
    assert fleet.cluster.placement("web") == ["home"] * 3
    assert [call.user for call in fleet.cluster.audit.evictions()] == [f"{ACCOUNT}executor"] * 3
    assert calls(fleet.requests, 200).count(("executor", "patch", "pods/status")) == 3
    assert fleet.most_down == 0


def test_no_request_was_forbidden(fleet):
    assert ("watcher", "list", "pods") in calls(fleet.requests, 200)
    assert calls(fleet.requests, 403) == []


def test_the_watchers_account_cannot_evict(fleet):
    cluster = fleet.cluster
    path = cluster.client.path("ServiceAccount", "edge-roost-watcher", NAMESPACE)
    token = cluster.client.request("POST", f"{path}/token", {"spec": {}})["status"]["token"]
    watcher = Client(cluster.url, token, cluster.ca_file)
    eviction = m.resource("policy/v1", "Eviction", "bare", "default")
    assert watcher.list("Pod", "default")
    with pytest.raises(ApiError, match=r'cannot create resource ."pods/eviction'):
        watcher.request("POST", "/api/v1/namespaces/default/pods/bare/eviction", eviction)
    watcher.close()


def test_doctor_needs_no_options_in_a_pod(fleet):
    # The sandbox's one broker earns a warning.
    topics = {f"roost.{fleet.name}.{end}": "warning" for end in ("events", "commands")}
    passed = "cluster version executor-rights pause-switch webhook certificate gates releases"
    assert fleet.services["executor"].doctor() == dict.fromkeys(passed.split(), "ok") | topics
    at_hub = {"policy": "ok", "database": "ok"} | topics
    assert fleet.services["rebalancer"].doctor().items() >= at_hub.items()


@pytest.fixture
def scraped(fleet):
    def value(query):
        return [float(each["value"][1]) for each in fleet.query(query)]

    landed = f'roost_moves_total{{cluster="{fleet.name}", end="landed"}}'
    wait_until(lambda: value(landed) == [3] and value("sum(roost_ready)") == [4], "a scrape")
    wait_until(lambda: value("roost_notifications_total"), "a notification")
    return value


def test_prometheus_counts_what_happened(fleet, scraped):
    own = f'cluster="{fleet.name}"'
    wait_until(lambda: scraped('sum(descheduler_pods_evicted_total{result="success"})') == [3])
    wait_until(lambda: scraped(f"roost_misplaced_pods{{{own}}}") == [1], "the bare pod alone")
    assert scraped(f'roost_held_pods{{{own}, reason="no-controller"}}') == [1]
    assert scraped(f"roost_breaker_open{{{own}}}") == [0]
    assert scraped("roost_reaction_seconds_count")[0] >= 1
    assert scraped(f'ALERTS{{{own}, alertstate="firing"}}') == []


def test_every_panel_of_the_dashboard_has_data(fleet, scraped):
    for query in panel_queries(fleet.name):
        wait_until(lambda query=query: scraped(query), query, 20)


def test_every_metric_and_label_of_the_alerts_exists(fleet, scraped):
    for expression in (rule["expr"] for rule in RULES):
        fleet.query(expression)
        names = set(re.findall(r"roost_\w+", expression))
        found = [fleet.prometheus("series", {"match[]": name}) for name in names]
        grouped = re.findall(r"(?:by|on) \((.*?)\)", expression)
        labels = {*re.findall(r"\w+", " ".join(grouped)), *re.findall(r'(\w+)!?="', expression)}
        assert all(found) and labels <= {key for each in found for key in each[0]}, expression


def test_the_manual_lists_every_metric_and_no_label_names_a_pod(fleet, scraped):
    ours = re.compile(r"(?:roost|descheduler)_[a-z_]+")
    served = set(filter(ours.fullmatch, fleet.prometheus("metadata", {})))
    listed = {name.removesuffix("_total") for name in ours.findall(MANUAL)}
    assert {name.removesuffix("_total").removesuffix("_created") for name in served} == listed
    series = fleet.prometheus("series", {"match[]": f'{{__name__=~"{ours.pattern}"}}'})
    values = {value for each in series for value in each.values()}
    assert fleet.name in values and not [value for value in values if "web-" in value]


def test_an_upgrade_keeps_the_ca_bundle_and_uninstalling_undoes_gates_and_releases(fleet):
    """It takes the edge apart, so it comes last."""
    client = fleet.cluster.client

    def registered():
        (webhook,) = client.get(*WEBHOOK)["webhooks"]
        return webhook["clientConfig"]["service"]["port"], webhook["clientConfig"].get("caBundle")

    # Nothing must be left that could set the bundle again, or lift the gate.
    for name in ("executor", "watcher"):
        fleet.services[name].process.stop()
    _, bundle = registered()
    moved = fleet.edge_values | {"steering": {"enabled": True, "port": free_port()}}
    fleet.helm("upgrade", "edge", CHART, *ON_LOOPBACK, values=moved)
    assert bundle and registered() == (moved["steering"]["port"], bundle)

    def the_webhook_is_gone():
        assert client.list(WEBHOOK[0]) == []

    client.create(m.pod("left", schedulingGates=[{"name": STEERING_GATE}]))
    # The ReplicaSet of `kept` exists, and that of `orphan` does not.
    fleet.cluster.add(m.running("kept", ["node-1"]))
    [kept] = fleet.cluster.pods("kept")
    deployment = client.get("Deployment", "kept")
    fleet.cluster.kubelet.never_ready = True
    marked = with_last_released([deployment, kept], time.time() + 600)[-1]
    client.request("PUT", client.path("Pod", "kept-0", "default"), marked)
    orphan = with_last_released(m.running("orphan", ["node-2"]), time.time() + 600)[-1]
    del orphan["metadata"]["ownerReferences"]
    fleet.cluster.add(orphan)
    job = "edge-roost-ungate"
    output = fleet.helm_with_job(job, "uninstall", "edge", before=the_webhook_is_gone)
    assert output.splitlines() == [
        "default/left ungated",
        "default/kept-0 taken back",
        "default/orphan-0 is released no more: its ReplicaSet is gone, so it was evicted",
    ]
    assert "pod-template-hash" in client.get("Pod", "kept-0")["metadata"]["labels"]
    assert "schedulingGates" not in client.get("Pod", "left")["spec"]
    assert client.list("ClusterRoleBinding", labelSelector="app.kubernetes.io/name=roost") == []
