"""The indexes give what a scan would, whatever changes led to the facts."""

import gc
import weakref

import pytest
from msgspec.structs import replace

from roost.domain.facts import Node, PodDisruptionBudget, Service, kind_of
from roost.domain.pods import Pod, PodShape
from roost.domain.selectors import selects
from roost.policy.scheduler_config import scheduler_config_of
from roost.scheduling.cluster import Cluster
from roost.scheduling.groups import terms_of
from roost.scheduling.scheduler import Scheduler
from tests.scheduling.differential.dice import Dice
from tests.scheduling.differential.random_clusters import RandomCluster
from tests.scheduling.differential.random_profiles import PROFILES, random_configuration
from tests.scheduling.scenes import Scene, app, shape
from tests.support.facts import fact_from_manifest
from tests.support.manifests import ZONE, namespace, node, pdb, pod, running, uid_of


def random_facts(scene):
    return [fact for fact in map(fact_from_manifest, scene.manifests()) if fact]


def answers(cluster, config, shapes):
    for each in shapes:
        placement = Scheduler(cluster, config).place(each)
        yield placement.total.tolist(), placement.unpredictable
        yield [list(placement.refused_by(row).items()) for row in range(cluster.nodes.size)]
        yield [(group.shape.key, term) for group, _, term in cluster.terms_matching(each)]
    yield cluster.nodes.domains(ZONE).tolist(), list(cluster.all_facts())
    yield cluster.nodes.where("tainted", lambda node: bool(node.taints)).tolist()
    yield [cluster.pods_on(name) for name in cluster.nodes.names]


@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_that_was_changed_answers_as_one_built_afresh_in_another_order(seed):
    dice = Dice(seed)
    scene, config = RandomCluster(dice, (1, 34)), scheduler_config_of(random_configuration(dice))
    facts = [*random_facts(scene), *random_facts(scene)]  # Two versions of most objects.
    facts += [fact_from_manifest(namespace("red", {"team": "c"}))]
    pending = [scene.pod("p", schedulerName=dice.choice(PROFILES)) for _ in range(12)]
    shapes = [fact_from_manifest(each).shape for each in pending]
    changed = Cluster()
    for changes in (300, *[1, 3, 20] * 4):
        for fact in dice.choices(facts, k=changes):
            if dice.odds(0.25):
                changed.remove(kind_of(fact), fact.key)
            else:
                changed.put(fact)
        fresh, present = Cluster(), list(changed.all_facts())
        for fact in dice.sample(present, len(present)):
            fresh.put(fact)
        assert list(answers(changed, config, shapes)) == list(answers(fresh, config, shapes))


@pytest.mark.parametrize("seed", range(3))
def test_term_look_ups_equal_a_scan_in_both_directions(seed):
    cluster = Cluster()
    for fact in random_facts(RandomCluster(Dice(seed), (1, 34))):
        cluster.put(fact)
    shapes = [cluster.groups[key].shape for key in sorted(cluster.groups)]
    terms = [(holder, term) for holder in shapes for _, term in terms_of(holder)]

    def matches(holder, term, other):
        named = term.namespaces or (holder.namespace,) * (term.namespace_selector is None)
        labels = cluster.namespace_labels(other.namespace)
        covered = other.namespace in named or selects(term.namespace_selector, labels)
        return covered and selects(term.selector, other.labels)

    assert len(terms) > 5
    for holder, term in terms:
        found = [group.shape for group in cluster.groups_matching_term(term, holder)]
        assert found == [other for other in shapes if matches(holder, term, other)]
    for other in shapes:
        found = [(group.shape, term) for group, _, term in cluster.terms_matching(other)]
        assert found == [(holder, term) for holder, term in terms if matches(holder, term, other)]


def test_a_pod_may_come_before_its_node_and_outlive_it():
    scene = Scene(node("b"), pod("early", "a", cpu="3"))
    nodes, groups = scene.cluster.nodes, scene.cluster.groups.values()

    def seen():
        return nodes.requested("cpu").tolist(), scene.cluster.count(groups).tolist()

    assert seen() == ([0], [0])
    scene.add(node("a"))
    assert seen() == ([3000, 0], [1, 0])
    scene.cluster.remove("Node", "a")
    assert seen() == ([0], [0])
    assert [each.name for each in scene.cluster.pods_on("a")] == ["early"]


def test_owners_replicas_and_unbound_pods():
    cluster = Scene(*running("web", ["b", None, "a"]), pod("done", phase="Failed")).cluster
    top = cluster.owner(uid_of("Deployment", "web"))
    (replica_set,) = cluster.owned_by(top.uid)
    assert [each.node for each in cluster.replicas(replica_set.uid)] == ["b", None, "a"]
    assert [each.name for each in cluster.unbound.values()] == ["web-1"]
    assert len(cluster.in_namespace(Pod, "default")) == 4
    cluster.remove("ReplicaSet", replica_set.uid)
    assert cluster.owned_by(top.uid) == []


def test_terminating_pods_are_those_that_still_take_room():
    scene = Scene(pod("x", "a", terminating=True), pod("y", "a"), pod("z", terminating=True))
    assert [each.name for each in scene.cluster.terminating.values()] == ["x"]
    scene.add(pod("x", "a", terminating=True, phase="Failed"))
    assert scene.cluster.terminating == {}


def test_budgets_are_found_by_the_pods_they_select():
    budgets = pdb("web"), pdb("db"), pdb("all", selector={}), pdb("far", "web", namespace="other")
    cluster, web = Scene(*budgets).cluster, shape(labels={"app": "web"})
    assert [each.name for each in cluster.selecting(PodDisruptionBudget, web)] == ["all", "web"]
    assert cluster.selecting(Service, web) == []


def test_versions_change_with_their_own_facts_and_never_repeat():
    cluster = Scene(node("a"), app("x", "a")).cluster
    (original,), node_version = cluster.pods.values(), cluster.nodes.version
    versions = [cluster.groups[original.shape.key].version]
    for changed in (replace(original, deleted=1), original):
        cluster.remove("Pod", original.uid)
        cluster.put(changed)
        versions.append(cluster.groups[original.shape.key].version)
    cluster.put(fact_from_manifest(node("a")))
    assert len(set(versions)) == 3
    assert cluster.nodes.version == node_version
    cluster.put(Node("a", cordoned=True))
    assert cluster.nodes.version != node_version


def test_replicas_share_one_shape_which_goes_with_the_last_of_them():
    cluster = Cluster()
    for uid in "xy":
        cluster.put(Pod(uid, uid, PodShape("short-lived"), node="a"))
    assert cluster.pods["x"].shape is cluster.pods["y"].shape
    kept = weakref.ref(cluster.groups_matching(())[0].shape)
    for uid in "xy":
        cluster.remove("Pod", uid)
    gc.collect()
    assert kept() is None


def test_shared_arrays_cannot_be_changed_by_accident():
    nodes = Scene(node("a")).cluster.nodes
    for array in (nodes.matching(()), nodes.untolerated(()), nodes.requested("cpu")):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_a_changed_pod_keeps_one_copy_of_its_uid():
    cluster = Cluster()
    for place in None, "a":
        cluster.put(fact_from_manifest(pod("web", place)))
    [(key, kept)] = cluster.pods.items()
    assert (kept.node, kept.uid is key) == ("a", True)
