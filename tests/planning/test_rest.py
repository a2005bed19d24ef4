"""On any cluster and with every placement strategy on, a plan ends at rest."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from roost.planning.plan import plan
from roost.policy import model
from tests.support import manifests as m
from tests.support.planning import NOW, facts_of, policy_with, state_of

APPS = ["p", "q", "r", "s"]
NODES = [f"n{i}" for i in range(6)]
POLICY = policy_with(
    model.RemovePodsViolatingPreferredPodAffinity(),
    model.RemovePodsViolatingTopologySpreadConstraint(soft=True),
    model.RemoveDuplicates(),
    model.LowNodeUtilization(thresholds={"cpu": 20}, targets={"cpu": 50}),
    model.HighNodeUtilization(thresholds={"cpu": 10}),
)

apps, topologies = st.sampled_from(APPS), st.sampled_from([m.HOSTNAME, m.ZONE])
zones, weights = st.sampled_from(["z1", "z2", "z3"]), st.sampled_from([1, 50, 100])
effects = st.sampled_from(["NoSchedule", "PreferNoSchedule"])
terms = st.one_of(
    st.builds(m.prefers, st.just(m.HOSTNAME), st.sampled_from(NODES), weight=weights),
    st.builds(m.prefers, st.just(m.ZONE), zones, weight=weights),
    st.builds(m.requires, st.just(m.ZONE), zones),
    st.builds(m.avoids, apps, topologies, weight=st.none() | weights),
    st.builds(m.joins, apps, topologies, weight=st.none() | weights),
)


def nodes(name):
    return st.builds(
        m.node,
        st.just(name),
        st.sampled_from([1, 4, 8]),
        zone=zones,
        taints=st.just([]) | st.lists(st.builds(m.taint, st.just("t"), effect=effects), max_size=1),
    )


def workloads(name):
    return st.builds(
        m.running,
        st.just(name),
        st.lists(st.sampled_from(NODES), min_size=1, max_size=6),
        st.sampled_from(["Deployment", "StatefulSet"]),
        cpu=st.sampled_from([None, "200m", "1"]),
        affinity=st.lists(terms, max_size=3).map(lambda parts: m.affinities(*parts)),
        topologySpreadConstraints=st.lists(
            st.builds(m.spread, apps, topologies, hard=st.booleans()), max_size=1
        ),
    )


clusters = st.tuples(*map(nodes, NODES), *map(workloads, APPS)).map(facts_of)


@settings(max_examples=150, deadline=None)
@given(clusters)
def test_applying_the_plan_and_planning_again_gives_no_moves(facts):
    state = state_of(facts, policy=POLICY)
    pods = {pod.name: pod for pod in state.cluster.pods.values()}
    for move in plan(state, NOW).moves:
        assert move.source == pods[move.pod].node != move.to
        pods[move.pod] = replace(pods[move.pod], node=move.to)
        state.cluster.put(pods[move.pod])
    assert plan(state, NOW).moves == []


@settings(max_examples=40, deadline=None)
@given(clusters, st.randoms(use_true_random=False))
def test_the_order_of_facts_changes_nothing(facts, random):
    shuffled = random.sample(facts, len(facts))
    assert plan(state_of(facts, policy=POLICY), NOW) == plan(state_of(shuffled, policy=POLICY), NOW)


def test_a_pod_with_a_shape_of_its_own_is_still_reported_after_other_moves():
    spread = [m.spread("db", m.HOSTNAME, hard=False)]
    facts = [
        m.node("a"),
        m.node("full", pods=0),
        m.node("home", taints=[m.taint("t")]),
        m.running("db", ["a"] * 3, "StatefulSet", topologySpreadConstraints=spread),
        m.running(
            "web", ["a"], affinity=m.prefers(m.HOSTNAME, "home"), tolerations=[m.toleration("t")]
        ),
    ]
    planned = plan(state_of(facts, policy=POLICY), NOW)
    assert [move.pod for move in planned.moves] == ["web-0"]
    assert [held.strategy for held in planned.held] == [
        "RemovePodsViolatingTopologySpreadConstraint"
    ] * 3
