"""Each filter refuses what kube-scheduler's does, and says why."""

import pytest

from roost.domain.selectors import NodeTerm, equality_selector
from tests.scheduling.scenes import Scene, app, container, shape
from tests.support.manifests import (
    HOSTNAME,
    REQUIRED,
    ZONE,
    affinities,
    avoids,
    joins,
    namespace,
    node,
    pod,
    requires,
    spread,
    taint,
    toleration,
)

WEB = {"app": "web"}
ZONED = (node("a", zone="1"), node("b", zone="1"), node("c", zone="2"), node("d"))


def port(number=80, **keys):
    return [container(ports=[{"containerPort": 80, "hostPort": number, **keys}])]


def test_every_refusing_plugin_is_named_with_its_reason():
    scene = Scene(node("a", cpu=1, pods=0, cordoned=True, taints=[taint("gpu", "yes")]))
    assert scene.place(cpu="2", nodeSelector={"pool": "x"}).refused_by(0) == {
        "NodeUnschedulable": "The node is cordoned",
        "TaintToleration": (
            "Untolerated taint gpu=yes:NoSchedule, node.kubernetes.io/unschedulable:NoSchedule"
        ),
        "NodeAffinity": "The nodeSelector needs pool=x",
        "NodeResourcesFit": "Too many pods; Insufficient cpu",
    }


def test_a_placement_outlasts_changes_to_the_cluster():
    scene = Scene(node("b", taints=[taint("gpu")]), node("c"))
    placement = scene.place()
    scene.add(node("a"), node("b"), pod("big", "c", cpu="8"))
    assert scene.fits() == "ab"
    assert placement.refused_by(0) == {"TaintToleration": "Untolerated taint gpu:NoSchedule"}
    assert placement.refused_by(1) == {}


def test_only_untolerated_hard_taints_and_cordons_refuse():
    scene = Scene(
        node("a", taints=[taint("x", effect="PreferNoSchedule")]),
        node("b", taints=[taint("x", effect="NoExecute")]),
        node("c", cordoned=True),
    )
    assert scene.fits() == "a"
    assert scene.fits(tolerations=[toleration("x")]) == "ab"
    assert scene.fits(tolerations=[toleration("node.kubernetes.io/unschedulable")]) == "ac"


@pytest.mark.parametrize(
    ("operator", "values", "fits"),
    [
        ("In", ["2", "7"], "a"),
        ("NotIn", ["2"], "bcd"),
        ("Exists", [], "abc"),
        ("DoesNotExist", [], "d"),
        ("Gt", ["2"], "b"),
        ("Lt", ["10"], "a"),
    ],
)
def test_node_affinity_operators(operator, values, fits):
    labelled = (node(n, labels={"n": v}) for n, v in zip("abc", ("2", "10", "x"), strict=True))
    assert (
        Scene(*labelled, node("d")).fits(affinity=requires("n", *values, operator=operator)) == fits
    )


def test_terms_are_alternatives_and_an_empty_one_matches_nothing():
    named = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["c"]}]}
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}, named]}}}
    assert Scene(*ZONED).fits(affinity=affinity) == "c"


def test_a_profile_adds_affinity_and_disables_filters():
    added = (NodeTerm(equality_selector({ZONE: "1"})),)
    assert Scene(*ZONED, added_required=added).fits() == "ab"
    assert Scene(node("a", cpu=0), disabled_filters=("NodeResourcesFit",)).fits() == "a"


def test_host_ports_clash_by_protocol_and_address():
    scene = Scene(
        *ZONED,
        pod("any", "a", containers=port()),
        pod("one", "b", containers=port(hostIP="10.0.0.1")),
        pod("udp", "c", containers=port(protocol="UDP")),
    )
    assert scene.fits(containers=port()) == "cd"
    assert scene.fits(containers=port(hostIP="10.0.0.2")) == "bcd"


@pytest.mark.parametrize(("version", "fits"), [((1, 33), "a"), ((1, 34), "")])
def test_sidecar_ports_count_from_1_34(version, fits):
    sidecar = [port()[0] | {"restartPolicy": "Always"}]
    scene = Scene(node("a"), pod("old", "a", initContainers=sidecar), version=version)
    assert scene.fits(containers=port()) == fits


def test_terminating_pods_take_room_and_finished_ones_do_not():
    scene = Scene(
        node("a", cpu=1),
        node("b", cpu=1),
        pod("leaving", "a", cpu="1", terminating=True),
        pod("done", "b", cpu="1", phase="Succeeded"),
    )
    assert scene.fits(cpu="1") == "b"


def test_a_pod_without_requests_needs_only_a_slot():
    scene = Scene(node("a", cpu=0, memory="0"), node("b", pods=0), pod("over", "a"))
    assert scene.fits(cpu=None, memory=None) == "a"


def test_requests_too_large_to_add_up_refuse_the_node():
    scene = Scene(node("a"), pod("x", "a", memory="8Ei"), pod("y", "a", memory="8Ei"))
    assert scene.fits() == ""


@pytest.mark.parametrize(
    ("name", "profile", "fits"),
    [
        ("x.io/gpu", {}, ""),
        ("x.io/gpu", {"ignored_resources": ("x.io/gpu",)}, "a"),
        ("x.io/gpu", {"ignored_resource_groups": ("x.io",)}, "a"),
        ("hugepages-2Mi", {"ignored_resources": ("hugepages-2Mi",)}, ""),
    ],
)
def test_only_extended_resources_can_be_ignored(name, profile, fits):
    containers = [container(resources={"requests": {name: "1"}})]
    assert Scene(node("a"), **profile).fits(containers=containers) == fits


def spreading(scene, constraint, **options):
    return scene.fits(labels=WEB, topologySpreadConstraints=[constraint], **options)


def test_spread_counts_staying_pods_of_the_own_namespace():
    assert spreading(Scene(*ZONED, app("x", "a")), spread("web")) == "c"
    assert spreading(Scene(*ZONED, app("x", "a", terminating=True)), spread("web")) == "abc"
    assert spreading(Scene(*ZONED, app("x", "a", namespace="other")), spread("web")) == "abc"


def test_the_empty_spread_selector_counts_no_pods():
    assert spreading(Scene(*ZONED, app("x", "a")), spread("web", labelSelector={})) == "abc"


def test_too_few_domains_make_the_lowest_count_zero():
    scene = Scene(*ZONED, app("x", "a"), app("y", "c"))
    assert spreading(scene, spread("web", minDomains=2)) == "abc"
    assert spreading(scene, spread("web", minDomains=3)) == ""


def test_spread_policies_decide_which_nodes_form_domains():
    scene = Scene(node("a", zone="1"), node("b", zone="2", taints=[taint("x")]), app("x", "a"))
    assert spreading(scene, spread("web")) == ""
    assert spreading(scene, spread("web", nodeTaintsPolicy="Honor")) == "a"
    pinned = {"nodeSelector": {ZONE: "1"}}
    assert spreading(scene, spread("web"), **pinned) == "a"
    assert spreading(scene, spread("web", nodeAffinityPolicy="Ignore"), **pinned) == ""


def test_required_affinity_needs_one_pod_that_matches_all_terms():
    both = affinities(joins("web", ZONE), joins({"tier": "front"}, ZONE))
    scene = Scene(*ZONED, app("x", "a"), pod("y", "a", labels={"tier": "front"}))
    assert scene.fits(affinity=both) == ""
    scene.add(pod("z", "c", labels=WEB | {"tier": "front"}))
    assert scene.fits(affinity=both) == "c"


def test_the_first_pod_of_its_kind_needs_only_the_label_but_a_terminating_one_holds_it():
    scene = Scene(*ZONED)
    assert scene.fits(labels=WEB, affinity=joins("web", ZONE)) == "abc"
    scene.add(app("old", "c", terminating=True))
    assert scene.fits(labels=WEB, affinity=joins("web", ZONE)) == "c"


def test_anti_affinity_works_in_both_directions_and_spares_unlabelled_nodes():
    scene = Scene(*ZONED, app("x", "a"), app("y", "d"), pod("z", "c", affinity=avoids("db", ZONE)))
    assert scene.fits(affinity=avoids("web", ZONE)) == "cd"
    assert scene.fits(labels={"app": "db"}) == "abd"
    assert scene.fits(labels={"app": "db"}, namespace="other") == "abcd"


@pytest.mark.parametrize(("version", "fits"), [((1, 33), "a"), ((1, 34), ""), ((1, 36), "a")])
def test_a_negative_namespace_selector_selects_all_in_two_releases(version, fits):
    not_ours = {"matchExpressions": [{"key": "team", "operator": "NotIn", "values": ["us"]}]}
    scene = Scene(node("a"), namespace("default", {"team": "us"}), app("x", "a"), version=version)
    assert scene.fits(affinity=avoids("web", namespaceSelector=not_ours)) == fits


def test_a_nominee_holds_room_against_no_higher_priority_and_not_against_itself():
    scene = Scene(node("a", cpu=1), pod("waiting", cpu="1", nominated="a", priority=5))
    assert [scene.fits(priority=priority) for priority in (4, 5, 6)] == ["", "", "a"]
    assert Scene(node("a", cpu=1), pod("new", cpu="1", nominated="a")).fits(cpu="1") == "a"


def test_a_nominee_counts_on_its_own_node_only():
    scene = Scene(*ZONED, app("waiting", nominated="a"))
    assert scene.fits(affinity=avoids("web", ZONE)) == "bcd"
    assert spreading(scene, spread("web")) == "bc"
    assert scene.fits(affinity=joins("web", ZONE)) == ""


def test_a_nominee_may_raise_the_emptiest_domain():
    scene = Scene(*ZONED, app("x", "c"), app("waiting", nominated="a"))
    assert spreading(scene, spread("web")) == "ab"


def test_a_nominees_anti_affinity_counts_only_if_something_else_starts_the_filter():
    scene = Scene(*ZONED, pod("waiting", nominated="a", affinity=avoids("web")))
    assert scene.fits(labels=WEB) == "abcd"
    assert scene.fits(labels=WEB, affinity=avoids("db")) == "bcd"


def test_could_fit_leaves_out_what_pods_on_other_nodes_can_change():
    scene = Scene(*ZONED, app("x", "a"), pod("big", "c", cpu="8"))
    wanted = shape(affinity=avoids("web", ZONE))
    assert scene.names(scene.scheduler.place(wanted).fits) == "d"
    assert scene.names(scene.scheduler.could_fit(wanted)) == "abd"
    assert scene.scheduler.could_not_fit(wanted, 2) == {"NodeResourcesFit": "Insufficient cpu"}


def test_a_cluster_without_nodes_fits_nothing():
    placement = Scene(app("x", "gone")).place(
        labels=WEB, affinity=avoids("web"), topologySpreadConstraints=[spread("web", HOSTNAME)]
    )
    assert placement.chance(placement.fits) == 0
