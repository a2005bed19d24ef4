"""A Pod's manifest becomes exactly the fact that the scheduler's arithmetic needs."""

import json

import msgspec
import pytest

from roost.domain.errors import InputError
from roost.domain.pods import ContainerState, HostPort, InlineDisk
from roost.domain.selectors import Requirement
from roost.kube.decode import RESOURCES, decode_fact
from tests.support.facts import fact_from_manifest, pods_in
from tests.support.manifests import avoids, pod, spread

MI = 2**20


def container(name="app", sidecar=False, limits=None, **requests):
    policy = {"restartPolicy": "Always"} if sidecar else {}
    return {"name": name, "resources": {"requests": requests, "limits": limits}, **policy}


def shape(*containers, status=None, **spec):
    spec["containers"] = list(containers) or [container()]
    manifest = {"kind": "Pod", "metadata": {"name": "p"}, "spec": spec, "status": status}
    return fact_from_manifest(manifest).shape


def test_an_init_container_counts_with_only_the_sidecars_before_it():
    inits = [
        container("a", True, cpu="100m", memory="1Mi"),
        container("b", cpu="1", memory="1Mi"),
        container("c", True, cpu="200m", memory="8Mi"),
    ]
    got = shape(container(cpu="300m", memory="4Mi"), initContainers=inits, overhead={"cpu": "5m"})
    assert got.requests == {"cpu": 1105, "memory": 13 * MI}


def test_values_round_up_to_a_thousandth_and_their_sum_rounds_up_once():
    part = container(cpu="100u", memory="400m")
    assert shape(part, part).requests == {"cpu": 2, "memory": 1}


def test_numbers_are_quantities_and_a_limit_fills_a_missing_request():
    got = shape(container(cpu=0.1, limits={"cpu": 2, "memory": 1e9, "x.io/gpu": 1}))
    assert got.requests == {"cpu": 100, "memory": 10**9, "x.io/gpu": 1}
    assert (got.limits["cpu"], got.qos) == (2000, "Burstable")


def test_scoring_defaults_a_missing_request_but_not_a_zero():
    got = shape(container(cpu="0"), container("b"))
    assert (got.requests, got.qos) == ({}, "BestEffort")
    assert got.scored_requests == {"cpu": 100, "memory": 400 * MI}


def test_pod_level_requests_count_everywhere_but_in_the_pods_own_score():
    got = shape(container(memory="1Mi"), container("b"), resources={"requests": {"cpu": "2"}})
    assert got.requests == got.scored_requests == {"cpu": 2000, "memory": MI}
    assert got.own_scored_requests == {"cpu": 200, "memory": 201 * MI}


@pytest.mark.parametrize(
    ("wanted", "reason", "counted"), [(1, "", 2000), (3, "Deferred", 3000), (3, "Infeasible", 2000)]
)
def test_a_resize_counts_the_larger_side_unless_it_is_infeasible(wanted, reason, counted):
    granted = {"cpu": "2"}
    status = {
        "containerStatuses": [
            {"name": "app", "resources": {"requests": granted}, "allocatedResources": granted}
        ],
        "conditions": [{"type": "PodResizePending", "reason": reason}] if reason else [],
    }
    got = shape(container(cpu=wanted), status=status)
    assert (got.requests, got.resized) == ({"cpu": counted}, True)


@pytest.mark.parametrize("quantity", ["1K", "1 Gi", "-1", "", float("inf")])
def test_a_bad_quantity_names_the_pod_and_the_resource(quantity):
    with pytest.raises(InputError, match=r"^Pod p: memory: "):
        shape(container(memory=quantity))


def test_host_ports_come_from_apps_and_sidecars_and_from_the_host_network():
    def serving(port, **options):
        return container(**options) | {"ports": [{"containerPort": port}]}

    inits = [serving(2, sidecar=True), serving(3)]
    assert shape(serving(1), initContainers=inits).host_ports == ()
    got = shape(serving(1), initContainers=inits, hostNetwork=True)
    assert got.host_ports == (HostPort(1), HostPort(2, sidecar=True))


def test_volumes_are_told_apart():
    got = shape(
        volumes=[
            {"name": "a", "emptyDir": {}},
            {"name": "b", "ephemeral": {"volumeClaimTemplate": {}}},
            {"name": "c", "persistentVolumeClaim": {"claimName": "data"}},
            {"name": "d", "rbd": {"image": "disk", "monitors": ["m"], "readOnly": True}},
        ]
    )
    assert (got.local_storage, got.ephemeral_claims, got.claims) == (True, ("b",), ("data",))
    assert got.inline_disks == (InlineDisk("rbd", "rbd/disk", True, ("m",)),)


def test_label_keys_are_folded_into_selectors_once():
    own = Requirement("rev", "In", ("7",))
    stored = {"matchLabels": {"app": "web", "rev": "7"}}
    manifest = pod(
        "p",
        labels={"rev": "7"},
        affinity=avoids("web", mismatchLabelKeys=["rev"]),
        topologySpreadConstraints=[
            spread("web", matchLabelKeys=["rev", "absent"]),
            spread("web", matchLabelKeys=["rev"], labelSelector=stored),
        ],
    )
    got = fact_from_manifest(manifest).shape
    assert [rule.selector[1:] for rule in got.spread] == [(own,), (own,)]
    assert got.required_anti_affinity[0].selector[1] == Requirement("rev", "NotIn", ("7",))


def test_replicas_share_one_shape_and_health_and_no_secret_survives():
    def replica(n):
        app = container() | {"env": [{"name": "K", "value": "s3cret"}], "command": ["s3cret"]}
        return pod(
            f"web-{n}",
            f"node-{n}",
            annotations={"cni/ip": f"s3cret-{n}", "roost.dev/hold": "yes"},
            volumes=[{"name": f"kube-api-access-{n}", "projected": {"sources": []}}],
            containers=[app],
        )

    page = json.dumps({"items": [replica(1), replica(2)]}).encode()
    first, second = pods_in(page)
    assert first.shape is second.shape and first.health is second.health
    assert first.shape.annotations == {"roost.dev/hold": "yes"}
    assert b"s3cret" not in msgspec.json.encode(first)


def test_text_that_no_database_stores_is_replaced_on_both_paths():
    manifest = pod("p", annotations={"roost.dev/hold": "a\0b\ud800c\\u0000\U0001f426"})
    raw = decode_fact(RESOURCES["Pod"], json.dumps(manifest).encode())
    # A null sends it down the slower path.
    assert raw == fact_from_manifest(manifest | {"spec": manifest["spec"] | {"volumes": None}})
    assert raw.shape.annotations == {"roost.dev/hold": "a\ufffdb\ufffdc\\u0000\U0001f426"}


def test_only_a_hand_written_pod_is_ready_without_saying_so():
    manifest = pod("p", "a") | {"status": {"phase": "Running"}}
    assert fact_from_manifest(manifest).serving
    manifest["metadata"]["resourceVersion"] = "1"
    assert not fact_from_manifest(manifest).serving


def test_troubled_containers_are_kept():
    crashing = {"restartCount": 4, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    status = {
        "containerStatuses": [{"state": {"running": {}}}, crashing],
        "initContainerStatuses": [{"state": {"terminated": {"reason": "Error", "exitCode": 3}}}],
    }
    assert fact_from_manifest(pod("p", "a") | {"status": status}).health.containers == (
        ContainerState("app", 4, "CrashLoopBackOff"),
        ContainerState("init", terminated="Error", exit_code=3),
    )
