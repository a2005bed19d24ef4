"""Each strategy's costs are the exact marginal of one penalty, so moves cannot cycle.

The penalties here are written the slow and obvious way, and share no code with the strategies.
"""

import random
from collections import Counter
from itertools import combinations, permutations, product

import pytest
from msgspec.structs import replace

from roost.domain.facts import Node
from roost.domain.pods import Pod, SpreadConstraint
from roost.domain.selectors import HOSTNAME, ZONE, selects, tolerates
from roost.planning.penalties import Penalties
from roost.planning.plan import plan
from roost.planning.strategies.spread import NO_TOPOLOGY
from roost.planning.trial import supposing
from roost.policy import model
from roost.policy.model import Policy, Profile
from roost.safety.clock import Clock
from tests.support import manifests as k
from tests.support.planning import NOW, facts_of, meets, policy_with, state_of

APPS = ["web", "db", "cache"]


def random_workload(rng, name, hosts):
    def some(make):
        return [make() for _ in range(rng.choice([0, 0, 1, 1, 2]))]

    def about():
        return rng.choice([name, name, *APPS, {"tier": "all"}]), rng.choice([HOSTNAME, ZONE])

    terms = some(lambda: k.avoids(*about(), weight=rng.choice([None, 10, 100, 100])))
    terms += some(lambda: k.joins(*about(), weight=rng.choice([10, 100])))
    terms += rng.choice([[], [], [k.requires(HOSTNAME, *hosts[1:])], [k.prefers(ZONE, "1")]])
    constraints = [
        k.spread(
            about()[0],
            key,
            max_skew=rng.choice([1, 1, 2]),
            hard=(hard := rng.random() < 0.5),
            nodeTaintsPolicy=rng.choice(["Honor", "Ignore"]),
            nodeAffinityPolicy=rng.choice(["Honor", "Ignore"]),
            minDomains=rng.choice([1, 1, 3]) if hard else None,
        )
        for key in rng.sample([HOSTNAME, ZONE], rng.choice([0, 1, 1, 2]))
    ]
    return k.running(
        name,
        rng.choices(hosts[: rng.randint(1, len(hosts))], k=rng.randint(1, 5)),
        rng.choice(["Deployment", "StatefulSet"]),
        labels={"tier": "all"},
        cpu=rng.choice(["500m", "1", "1500m"]),
        affinity=k.affinities(*terms),
        topologySpreadConstraints=constraints,
    )


def random_cluster(seed):
    rng = random.Random(seed)
    hosts = list("abcde"[: rng.randint(2, 5)])
    nodes = [
        k.node(
            name,
            cpu=rng.choice([5, 10, 20]),
            zone=rng.choice(["1", "1", "2", "2", "3", None]),
            taints=[k.taint("special")] * (rng.random() < 0.15),
        )
        for name in hosts
    ]
    leaving = k.pod("leaving", "a", labels={"app": "web"}, cpu="1", terminating=True)
    return facts_of(nodes, [random_workload(rng, app, hosts) for app in APPS], leaving)


def plain_workload(rng, name, hosts):
    """It mostly leaves its zones open, or has only required affinity."""

    def company():
        return k.joins(rng.choice([name, *APPS, {"tier": "all"}]), rng.choice([HOSTNAME, ZONE]))

    terms = rng.choice(
        [
            [],
            [k.avoids(name, weight=rng.choice([None, 100]))],
            [k.prefers(HOSTNAME, *rng.sample(hosts, 4))],
            [k.requires(HOSTNAME, *hosts[1:])],
            [company()],
            [company(), company()],
        ]
    )
    placement = rng.choices(hosts[: rng.randint(1, len(hosts))], k=rng.choice([1, 2, 2, 3, 5, 8]))
    kind = rng.choice(["Deployment", "StatefulSet"])
    return k.running(name, placement, kind, labels={"tier": "all"}, affinity=k.affinities(*terms))


def plain_cluster(seed):
    rng, hosts = random.Random(seed), list("abcdef")
    nodes = [
        k.node(
            name,
            zone=rng.choice(["1", "1", "2", "2", "3", "4", None]),
            taints=[k.taint("special")] * (rng.random() < 0.15),
        )
        for name in hosts
    ]
    return facts_of(nodes, [plain_workload(rng, app, hosts) for app in APPS])


def near(nodes, term, pod, other):
    here, there = (nodes[each.node].labels.get(term.topology_key) for each in (pod, other))
    return here is not None and here == there and selects(term.selector, other.shape.labels)


def broken_pairs(nodes, pods):
    return sum(
        near(nodes, term, pod, other)
        for pod, other in permutations(pods, 2)
        for term in pod.shape.required_anti_affinity
    )


def unmet_preferences(nodes, pods):
    penalty = 0
    for pod in pods:
        others = [other for other in pods if other is not pod]
        for term in pod.shape.preferred_anti_affinity:
            penalty += term.weight * sum(near(nodes, term, pod, other) for other in others)
        for term in pod.shape.preferred_affinity:
            penalty += term.weight * (not any(near(nodes, term, pod, other) for other in others))
    return penalty


def stranded(nodes, pods):
    def is_content(pod):
        terms = pod.shape.required_affinity
        fitting = [p for p in pods if all(selects(t.selector, p.shape.labels) for t in terms)]
        others = [other for other in fitting if other is not pod]
        seen = any(t.topology_key in nodes[o.node].labels for t in terms for o in others)
        if pod in fitting and not seen:
            return all(term.topology_key in nodes[pod.node].labels for term in terms)
        return all(any(near(nodes, term, pod, other) for other in others) for term in terms)

    return sum(not is_content(pod) for pod in pods)


def liking(node, shape):
    return sum(p.weight for p in shape.preferred_nodes if meets(node, p.term))


def moves_to_even_zones(nodes, pods):
    penalty = 0
    for controller in {pod.shape.controller for pod in pods}:
        replicas = [pod for pod in pods if pod.shape.controller == controller]
        shape = replicas[0].shape
        avoided = shape.required_anti_affinity + shape.preferred_anti_affinity
        own_plan = shape.spread or shape.required_affinity or shape.preferred_affinity
        if own_plan or any(term.topology_key == ZONE for term in avoided):
            continue
        strictly = SpreadConstraint(ZONE, 1, True, honor_taints=True)
        usable = [node for node in nodes.values() if eligible(node, shape, strictly, set())]
        best = max((liking(node, shape) for node in usable), default=0)
        sizes = Counter(n.labels.get(ZONE) for n in usable if liking(n, shape) == best)
        del sizes[None]
        if len(sizes) < 2 or len(replicas) < 2:
            continue
        hosts = [nodes[pod.node] for pod in replicas]
        inside = [node for node in hosts if node.labels.get(ZONE) in sizes]
        penalty += 2 * (len(hosts) - sum(liking(node, shape) == best for node in inside))
        counts = Counter(node.labels[ZONE] for node in inside)
        apart = any(selects(term.selector, shape.labels) for term in avoided)
        splits = product(range(len(inside) + 1), repeat=len(sizes))
        penalty += min(
            (
                apart * sum(i // sizes[zone] for zone, n in split.items() for i in range(n)),
                sum(n * n for n in split.values()),
                (counts - Counter(split)).total(),
            )
            for split in (dict(zip(sizes, s, strict=True)) for s in splits if sum(s) == len(inside))
        )[2]
    return penalty


def eligible(node, shape, constraint, keys):
    required = shape.required_nodes
    allowed = required is None or any(meets(node, term) for term in required)
    tolerated = all(tolerates(shape.tolerations, taint) for taint in node.taints)
    return (
        keys <= node.labels.keys()
        and (allowed or not constraint.honor_affinity)
        and (tolerated or not constraint.honor_taints)
    )


def squared_skew(nodes, pods, hard):
    by_constraint, unlabelled = {}, 0
    for pod in pods:
        constraints = [each for each in pod.shape.spread if each.hard == hard]
        keys = frozenset(each.topology_key for each in constraints)
        for each in constraints:
            unlabelled += each.topology_key not in nodes[pod.node].labels
            counts = Counter()
            for node in nodes.values():
                if eligible(node, pod.shape, each, keys):
                    counts[node.labels[each.topology_key]] += sum(
                        p.node == node.name and selects(each.selector, p.shape.labels) for p in pods
                    )
            least = min(counts.values()) if len(counts) >= each.min_domains else 0
            identity = each, keys, each.honor_affinity and pod.shape.required_nodes
            by_constraint[identity] = sum(
                max(count - least - each.max_skew, 0) ** 2 for count in counts.values()
            )
    return sum(by_constraint.values()) + NO_TOPOLOGY * unlabelled


def duplicate_pairs(nodes, pods):
    return sum(
        (a.node, a.shape.controller) == (b.node, b.shape.controller)
        for a, b in combinations(pods, 2)
    )


def cpu_on(node, pods):
    return sum(pod.shape.requests["cpu"] for pod in pods if pod.node == node.name)


def excess(nodes, pods, deviation):
    capacity = sum(node.allocatable["cpu"] for node in nodes.values())
    mean = sum(cpu_on(node, pods) for node in nodes.values()) / capacity
    target = min(0.3 + mean * deviation, 1)
    over = sum(
        max(cpu_on(node, pods) - int(target * node.allocatable["cpu"] + 1e-6), 0)
        for node in nodes.values()
    )
    return 100 * over / (capacity / len(nodes))


def pods_on_quiet_nodes(nodes, pods):
    hosts = [nodes[pod.node] for pod in pods]
    return sum(cpu_on(node, pods) * 5 <= node.allocatable["cpu"] for node in hosts)


Spread = model.RemovePodsViolatingTopologySpreadConstraint
LOW = model.LowNodeUtilization(thresholds={"cpu": 15}, targets={"cpu": 30})
PENALTIES = {
    "anti-affinity": (model.RemovePodsViolatingInterPodAntiAffinity(), broken_pairs),
    "preferences": (model.RemovePodsViolatingPreferredPodAffinity(), unmet_preferences),
    "hard spread": (Spread(), lambda *scene: squared_skew(*scene, hard=True)),
    "soft spread": (Spread(hard=False, soft=True), lambda *scene: squared_skew(*scene, hard=False)),
    "duplicates": (model.RemoveDuplicates(), duplicate_pairs),
    "low": (LOW, lambda *scene: excess(*scene, deviation=False)),
    "deviation": (replace(LOW, deviation=True), lambda *scene: excess(*scene, deviation=True)),
    "high": (model.HighNodeUtilization(thresholds={"cpu": 20}), pods_on_quiet_nodes),
    "affinity": (model.RemovePodsViolatingPodAffinity(), stranded),
    "zones": (model.BalanceZones(), moves_to_even_zones),
}


@pytest.fixture(scope="module")
def clusters():
    return [make(seed) for seed in range(40) for make in (random_cluster, plain_cluster)]


@pytest.mark.parametrize("name", PENALTIES)
def test_costs_are_the_exact_marginal_of_the_penalty(name, clusters):
    rule, penalty = PENALTIES[name]
    # Below one whole pod, HighNodeUtilization also leans toward the fuller of two quiet nodes.
    # BalanceZones leans toward the emptier of two zones.
    changes, slack = 0, {"high": 0.5, "zones": 1e-4}.get(name, 1e-6)
    for seed, facts in enumerate(clusters):
        state = state_of(facts, policy=Policy((Profile("test", (rule,)),)))
        [strategy] = Penalties(state, Clock(NOW)).strategies
        nodes, rows = state.cluster.of(Node), state.cluster.nodes.rows
        pods = [fact for fact in facts if isinstance(fact, Pod) and fact.active]
        before = penalty(nodes, pods)
        for pod in random.Random(seed).sample(pods, 3):
            with supposing(state.cluster, {pod.uid: None}):
                costs = strategy.costs(pod)
            for node in nodes:
                moved = [replace(p, node=node) if p is pod else p for p in pods]
                said = 0 if costs is None else costs[rows[node]] - costs[rows[pod.node]]
                assert said == pytest.approx(penalty(nodes, moved) - before, abs=slack), seed
                changes += said != 0
    assert changes >= 20


def test_with_every_strategy_on_a_cluster_comes_to_rest_whatever_the_order_of_facts(clusters):
    rules = [rule for name, (rule, _) in PENALTIES.items() if name != "anti-affinity"]
    policy, moves = policy_with(*rules), 0
    without_utilization = policy_with(*(r for r in rules if "Utilization" not in r.name))
    for seed, facts in enumerate(clusters[:20]):
        for each in (policy, without_utilization):
            state = state_of(facts, policy=each)
            planned = plan(state, NOW)
            assert planned == plan(state_of(facts[::-1], policy=each), NOW), seed
            pods = {pod.name: pod for pod in state.cluster.pods.values()}
            for move in planned.moves:
                state.cluster.put(replace(pods[move.pod], node=move.to))
            assert plan(state, NOW).moves == [], seed
            moves += len(planned.moves)
    assert moves >= 20
