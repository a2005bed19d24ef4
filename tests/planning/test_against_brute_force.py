"""On small clusters a plan ends at rest, never cycles, and for one strategy is the shortest.

Every placement is tried, with the slow and obvious penalties of `test_penalties`.
"""

import random
from itertools import product

import pytest
from msgspec.structs import replace

from roost.domain.facts import Node
from roost.domain.pods import Pod
from roost.domain.selectors import HOSTNAME, ZONE
from roost.planning.plan import plan
from roost.policy import model
from tests.strategies.test_penalties import PENALTIES
from tests.support import manifests as m
from tests.support.planning import NOW, facts_of, meets, state_of

SEEDS = range(40)


def unmet_node_preferences(nodes, pods):
    return sum(
        wish.weight * (not meets(nodes[pod.node], wish.term))
        for pod in pods
        for wish in pod.shape.preferred_nodes
    )


STRATEGIES = PENALTIES | {
    "node preference": (
        model.RemovePodsViolatingNodeAffinity(preferred=True),
        unmet_node_preferences,
    )
}
BY_RANK = [
    ["anti-affinity", "hard spread"],
    ["node preference"],
    ["soft spread"],
    ["preferences", "duplicates"],
    ["low"],
]


def declaring(name, app, rng, hosts):
    key = rng.choice([HOSTNAME, ZONE])
    return {
        "anti-affinity": {"affinity": m.avoids(app, key)},
        "preferences": {"affinity": m.avoids(app, key, weight=50)},
        "node preference": {"affinity": m.prefers(HOSTNAME, *rng.sample(hosts, 2))},
        "hard spread": {"topologySpreadConstraints": [m.spread(app, key)]},
        "soft spread": {"topologySpreadConstraints": [m.spread(app, key, hard=False)]},
    }.get(name, {})


def small_cluster(seed, names):
    rng = random.Random(seed)
    hosts = list("abcd"[: rng.randint(3, 4)])
    nodes = [m.node(host, 10, zone=zone) for host, zone in zip(hosts, "1231", strict=False)]
    first = rng.randint(2, 5)
    workloads = [
        m.running(
            app,
            rng.choices(hosts[: rng.randint(1, 3)], k=replicas),
            cpu="1",
            **declaring(rng.choice(names), app, rng, hosts),
        )
        for app, replicas in (("x", first), ("y", 6 - first))
    ]
    return facts_of(nodes, workloads)


def planned_for(facts, names):
    rules = tuple(STRATEGIES[name][0] for name in names)
    state = state_of(facts, policy=model.Policy((model.Profile("p", rules),)), steer=True)
    pods = [fact for fact in facts if isinstance(fact, Pod)]
    return state, state.cluster.of(Node), pods, plan(state, NOW).moves


def after(pods, move):
    return [replace(pod, node=move.to) if pod.name == move.pod else pod for pod in pods]


@pytest.mark.parametrize("name", [name for rank in BY_RANK for name in rank])
def test_no_fewer_moves_reach_as_low_a_penalty(name):
    penalty, total = STRATEGIES[name][1], 0
    for seed in SEEDS:
        _, nodes, pods, moves = planned_for(small_cluster(seed, [name]), [name])
        end = pods
        for move in moves:
            end = after(end, move)
        reached = penalty(nodes, end)
        for places in product(nodes, repeat=len(pods)):
            pairs = list(zip(pods, places, strict=True))
            if sum(pod.node != place for pod, place in pairs) < len(moves):
                shorter = [replace(pod, node=place) for pod, place in pairs]
                assert penalty(nodes, shorter) > reached + 1e-6, seed
        total += len(moves)
    assert total >= len(SEEDS) / 2


def lowers_one_and_raises_none_as_grave(before, now):
    """Each is the penalties, rank by rank."""
    for old, new in zip(before, now, strict=True):
        if any(b > a + 1e-6 for a, b in zip(old, new, strict=True)):
            return False
        if any(b < a - 1e-6 for a, b in zip(old, new, strict=True)):
            return True
    return False


def test_with_every_strategy_each_move_is_a_step_down_and_the_end_is_at_rest():
    names, total = [name for rank in BY_RANK for name in rank], 0
    for seed in range(150):
        state, nodes, pods, moves = planned_for(small_cluster(seed, names), names)

        def penalties(pods, nodes=nodes):
            return [[STRATEGIES[name][1](nodes, pods) for name in rank] for rank in BY_RANK]

        for move in moves:
            assert lowers_one_and_raises_none_as_grave(
                penalties(pods), penalties(after(pods, move))
            )
            pods = after(pods, move)
        for pod in pods:
            state.cluster.put(pod)
        assert plan(state, NOW).moves == [], seed
        for pod, place in product(pods, nodes):
            elsewhere = [replace(each, node=place) if each is pod else each for each in pods]
            here, there = penalties(pods)[:-1], penalties(elsewhere)[:-1]
            # As with descheduler, utilization acts only past its thresholds, and duplicates only
            # past a node's share. The scheduler admits no hard violation.
            alike = [each for each in pods if each.shape.controller == pod.shape.controller]
            if sum(each.node == pod.node for each in alike) <= -(-len(alike) // len(nodes)):
                there[-1][-1] = max(there[-1][-1], here[-1][-1])
            better = lowers_one_and_raises_none_as_grave(here, there) and not any(there[0])
            assert not better, (seed, pod.name, place)
        total += len(moves)
    assert total >= 150
