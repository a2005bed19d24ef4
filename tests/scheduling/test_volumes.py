"""Volumes tie a pod to some nodes, or make its landing unpredictable."""

import pytest

from tests.scheduling.scenes import Scene
from tests.support.manifests import ZONE, claim, mounts, node, pod, resource, volume

BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
DATA = {"volumes": [mounts("data")]}
DRIVER = "csi.example.com"


def bound(name, **options):
    return claim(name, name), volume(name, name, **options)


def limit(name, count):
    drivers = [{"name": DRIVER, "nodeID": name, "allocatable": {"count": count}}]
    return resource("storage.k8s.io/v1", "CSINode", name, spec={"drivers": drivers})


def test_a_bound_volume_ties_the_pod_to_its_nodes():
    scene = Scene(node("a", zone="1"), node("b", zone="2"), *bound("data", zone="2"))
    placement = scene.place(**DATA)
    assert (scene.names(placement.fits), placement.unpredictable) == ("b", None)
    assert placement.refused_by(0) == {"VolumeBinding": f"The volume data needs {ZONE}=2"}


def test_fields_in_a_volumes_affinity_always_pass():
    data_claim, data = bound("data")
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    data["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    assert Scene(node("a"), node("b"), data_claim, data).fits(**DATA) == "ab"


@pytest.mark.parametrize(("label", "fits"), [(ZONE, "ad"), (BETA_ZONE, "acd")])
def test_zone_labels_spare_unzoned_nodes_and_beta_ones_fall_back(label, fits):
    data_claim, data = bound("data")
    data["metadata"]["labels"] = {label: "1__3"}
    nodes = node("a", zone="1"), node("b", zone="2"), node("c", labels={BETA_ZONE: "3"}), node("d")
    assert Scene(*nodes, data_claim, data).fits(**DATA) == fits


@pytest.mark.parametrize(("access", "fits"), [("ReadWriteOncePod", ""), ("ReadWriteOnce", "ab")])
def test_only_a_single_pod_claim_in_use_refuses_every_node(access, fits):
    user = pod("old", "a", terminating=True, **DATA)
    scene = Scene(node("a"), node("b"), claim("data", "data", access=access), volume("data"), user)
    assert scene.fits(**DATA) == fits


@pytest.mark.parametrize(
    ("kind", "held", "wanted", "fits"),
    [
        ("awsElasticBlockStore", {"volumeID": "v", "readOnly": True}, {}, ""),
        ("gcePersistentDisk", {"pdName": "v", "readOnly": True}, {}, "a"),
        ("iscsi", {"iqn": "v", "readOnly": True}, {"readOnly": False}, ""),
        ("rbd", {"image": "v", "monitors": ["1", "2"]}, {"monitors": ["2"]}, ""),
        ("rbd", {"image": "v", "monitors": ["1"]}, {"monitors": ["2"]}, "a"),
    ],
)
def test_inline_disks_clash_on_one_node(kind, held, wanted, fits):
    scene = Scene(node("a"), pod("old", "a", volumes=[{"name": "v", kind: held}]))
    assert scene.fits(volumes=[{"name": "v", kind: held | wanted}]) == fits


def test_a_drivers_limit_counts_distinct_volumes_and_spares_one_already_there():
    scene = Scene(*map(node, "abcd"), limit("a", 1), limit("b", 2), limit("c", 0))
    scene.add(*bound("data"), *bound("other"), pod("same", "c", **DATA))
    scene.add(*(pod(f"{n}{i}", n, volumes=[mounts("other")]) for n in "abd" for i in (1, 2)))
    assert scene.fits(**DATA) == "bcd"
    scene.add(limit("a", 2))
    assert scene.fits(**DATA) == "abcd"


def test_another_pods_ephemeral_volume_counts_toward_the_limit():
    scratch = pod("old", "a", volumes=[{"name": "tmp", "ephemeral": {"volumeClaimTemplate": {}}}])
    scene = Scene(node("a"), limit("a", 1), *bound("data"), *bound("old-tmp"), scratch)
    assert scene.fits(**DATA) == ""


@pytest.mark.parametrize(("version", "fits"), [((1, 31), "a"), ((1, 32), "")])
def test_attachments_count_from_1_32(version, fits):
    spec = {"attacher": DRIVER, "nodeName": "a", "source": {"persistentVolumeName": "other"}}
    attachment = resource("storage.k8s.io/v1", "VolumeAttachment", "x", spec=spec)
    scene = Scene(node("a"), limit("a", 1), *bound("data"), volume("other"), version=version)
    assert scene.fits(**DATA) == "a"
    scene.add(attachment)
    assert scene.fits(**DATA) == fits


@pytest.mark.parametrize(
    ("manifests", "scene", "options", "says"),
    [
        ((), {}, DATA, "claim data does not exist"),
        ((), {"listed": ()}, DATA, "no PersistentVolumeClaims were read"),
        ((claim("data"),), {}, DATA, "not bound"),
        ((claim("data", "gone"),), {}, DATA, "volume of its claim data does not exist"),
        ((), {}, {"volumes": [{"name": "t", "ephemeral": {"volumeClaimTemplate": {}}}]}, "anew"),
        ((), {}, {"resourceClaims": [{"name": "gpu"}]}, "claims devices"),
        ((), {}, {"schedulerName": "volcano"}, "scheduler volcano"),
        ((), {"unmodelled": ("an extender",)}, {}, "has an extender"),
        ((), {"version": (1, 29)}, {}, "Kubernetes 1.29"),
    ],
)
def test_what_cannot_be_predicted_says_so_and_has_no_chance(manifests, scene, options, says):
    placement = Scene(node("a"), *manifests, **scene).place(**options)
    assert says in placement.unpredictable
    assert placement.chance(placement.fits) == 0
