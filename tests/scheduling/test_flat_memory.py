"""What a rebalancer keeps does not grow while everything is replaced under new names."""

import gc
from collections import Counter
from types import FunctionType, ModuleType

from roost.domain.events import Deleted
from roost.domain.facts import kind_of
from roost.policy.model import RECOMMENDED_POLICY
from tests.support import manifests as m
from tests.support.obedient import Obedient
from tests.support.planning import facts_of

STAYING = m.node("a", zone="z1"), m.node("b", zone="z2"), m.running("agent", "ab", "DaemonSet")


def generation(number):
    name, host, tenant = f"web{number}", f"spot{number}", f"team{number}"
    rules = m.affinities(m.prefers(m.ZONE, "z2"), m.avoids(name, weight=1))
    web = m.running(
        name,
        ["a", "a", host],
        namespace=tenant,
        affinity=rules,
        topologySpreadConstraints=[m.spread(name, hard=False)],
    )
    container = {
        "name": "app",
        "image": "app",
        "ports": [{"containerPort": 80, "hostPort": 1000 + number}],
        "resources": {"requests": {f"example.com/{name}": "1"}},
    }
    bare = m.pod(name, "a", namespace=tenant, containers=[container], affinity=rules)
    beside = m.namespace(tenant), m.service(name), m.pdb(name, namespace=tenant)
    return facts_of(m.node(host, zone="z1"), beside, web, bare)


def replace_all(hub, numbers):
    for number in numbers:
        hub.see(facts := generation(number))
        hub.run(seconds=1)
        others = [fact for fact in facts if kind_of(fact) != "Pod"]
        pods = [pod for pod in hub.pods if pod.namespace == f"team{number}"]
        hub.tell(*(Deleted(kind_of(fact), fact.key) for fact in pods + others))
        hub.now += 86400
        hub.think()


def entries_kept(*roots):
    """In all the tables that can be reached, by their type."""
    seen, kept, queue = set(), Counter(), list(roots)
    while queue:
        each = queue.pop()
        if id(each) not in seen and not isinstance(each, type | FunctionType | ModuleType):
            seen.add(id(each))
            if isinstance(each, dict | set | list):
                kept[type(each).__name__] += len(each)
            queue += gc.get_referents(each)
    return kept


def test_the_state_and_the_memory_keep_nothing_of_what_is_gone():
    hub = Obedient(STAYING, policy=RECOMMENDED_POLICY, restarts=False)
    replace_all(hub, range(4))
    before = entries_kept(hub.state, hub.memory)
    replace_all(hub, range(4, 10))
    assert len(hub.evicted) >= 10
    assert entries_kept(hub.state, hub.memory) == before
