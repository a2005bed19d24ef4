"""What is set aside holds the moves that it could make unsafe, and no others."""

import json

import msgspec
import pytest
from msgspec.structs import replace

from roost.domain.commands import Evict
from roost.domain.errors import InputError
from roost.domain.events import ExecutorStatus
from roost.domain.facts import KubeDescheduler
from roost.domain.markers import HOLD
from roost.domain.openshift import OPERATOR_NAMESPACE, own_descheduler
from roost.domain.stand_ins import bounded, misleads_an_old_hub
from roost.executor.checks import obstacle
from roost.executor.port import Family, Scene
from roost.executor.rules import Rules
from roost.journal.snapshot import dump_state, load_state
from roost.kube.decode.nesting import flattened
from roost.planning.decide import decide
from roost.planning.plan import plan
from roost.policy.reader import policy_of_resource
from tests.support import manifests as m
from tests.support.facts import pods_in
from tests.support.planning import NOW, facts_of, flatten, plan_of, state_of

NODES = [m.node("away", zone="z1"), m.node("home", zone="z2"), m.node("beside", zone="z2")]
HOME = m.prefers(m.HOSTNAME, "home")
MANY = [f"name-{n}" for n in range(24_000)]
KEYS = dict.fromkeys(MANY[:22_000], "x")
PORT = [{"name": "app", "image": "i", "ports": [{"containerPort": 80, "hostPort": 80}]}]
PORTS = [{"name": "app", "ports": [{"containerPort": n, "hostPort": n} for n in range(1, 3000)]}]
EVERY_NAMESPACE = {"namespaceSelector": {}}


def web(*more, **spec):
    return m.running("web", ["away"], affinity=m.affinities(HOME, *more), **spec)


def odd(node="home", namespace="odd", **spec):
    return m.pod("odd", node, namespace=namespace, **spec)


def stored(manifest, **changes):
    """As from an API server of a later release, which knows more than roost does."""
    manifest["metadata"]["resourceVersion"] = "7"
    for part, fields in changes.items():
        manifest[part] = manifest.get(part, {}) | fields
    return manifest


def shunning(topology=m.HOSTNAME, app="web", **term):
    wide = {"key": "team", "operator": "NotIn", "values": MANY}
    affinity = m.avoids(app, topology, **term)
    affinity["podAntiAffinity"][m.REQUIRED][0]["labelSelector"]["matchExpressions"] = [wide]
    return affinity


def budget(app, namespace="default"):
    wide = {"key": "team", "operator": "NotIn", "values": MANY}
    selector = {"matchLabels": {"app": app}, "matchExpressions": [wide]}
    return m.pdb("odd", selector=selector, namespace=namespace)


def quota(namespace):
    hard = {f"count/{name}.example.com": "9" for name in MANY}
    return m.resource("v1", "ResourceQuota", "odd", namespace, spec={"hard": hard})


def annotated(objects, index):
    objects[index]["metadata"]["annotations"]["roost.dev/window"] = "x" * 200_000
    return objects


def crowded(cpu):
    container = {"resources": {"requests": {"cpu": cpu}}}
    return odd(containers=[container | {"name": name} for name in MANY[:4000]])


def with_volume(*objects):
    return web(volumes=[m.mounts("data")]), m.claim("data", "pv"), m.volume("pv", "data"), objects


def odd_node(name, **changes):
    return stored(m.node(name, zone="z2"), **changes)


NEW_TAINT = {"taints": [m.taint("k", effect="NoSuchEffectYet")]}
MANY_CLAIMS = [m.mounts(name) for name in MANY[:2000]]
MANY_TERMS = m.affinities(*(m.avoids("web", name) for name in MANY[:500]))
APART = m.avoids("db", m.ZONE, **EVERY_NAMESPACE)

HARMLESS = {
    "a Pending pod that requests 1e1002": lambda: (web(), odd(None, memory="1e1002")),
    "a vast request on another node": lambda: (web(), odd("beside", memory="1e1002")),
    "an overflowing request where it may not go": lambda: (
        web(),
        m.node("beside", taints=[m.taint("odd")]),
        odd("beside", memory="8Ei"),
    ),
    "a Pending pod that would overflow": lambda: (web(), odd(None, memory="8Ei")),
    "a vast request for what it does not need": lambda: (web(memory=None), odd(memory="1e1002")),
    "a neighbour with 24,000 hosts": lambda: (web(), odd(affinity=m.requires(m.HOSTNAME, *MANY))),
    "a neighbour with 4,000 small containers": lambda: (web(), crowded("1m")),
    "a neighbour's host ports, which it has none of": lambda: (web(), odd(containers=PORTS)),
    "a neighbour's claims, which it has none of": lambda: (web(), odd(volumes=MANY_CLAIMS)),
    "a neighbour's labels, which it does not mind": lambda: (web(), odd(labels=KEYS)),
    "anti-affinity within another namespace": lambda: (web(), odd(affinity=shunning())),
    "500 terms within another namespace": lambda: (web(), odd(affinity=MANY_TERMS)),
    "anti-affinity to another app": lambda: (
        web(),
        odd(affinity=shunning(app="db", **EVERY_NAMESPACE)),
    ),
    "a preference that cannot be read": lambda: (
        web(),
        stored(odd(affinity=m.avoids("web", weight=2**40, **EVERY_NAMESPACE))),
    ),
    "anti-affinity on another host": lambda: (web(), odd("beside", "default", affinity=shunning())),
    "a Service with 22,000 keys": lambda: (web(), m.service("odd", KEYS)),
    "another app's budget": lambda: (web(), budget("db")),
    "another namespace's budget": lambda: (web(), budget("web", "odd")),
    "another namespace's quota": lambda: (web(), quota("odd")),
    "another workload": lambda: (web(), annotated(m.running("db", ["home"]), 0)),
    "another node": lambda: (web(), odd_node("beside", spec=NEW_TAINT)),
    "another namespace": lambda: (web(), m.namespace("odd", KEYS)),
}

HOLDING = {
    "its own affinity": lambda: web(m.requires(m.HOSTNAME, "away", *MANY)),
    "a vast request on its home": lambda: (web(), odd(memory="1e1002")),
    "overflowing memory where it may be scored": lambda: (web(), odd("beside", memory="8Ei")),
    "cpu that the scheduler counts as negative": lambda: (web(), odd("beside", cpu="8Ei")),
    "overflowing cpu where it may be scored": lambda: (web(), odd("beside", cpu="9e18")),
    "a vast request that is nominated": lambda: (web(), odd(None, cpu="9e99", nominated="home")),
    "a request that cannot be read": lambda: (web(), stored(odd(cpu="lots"))),
    "a neighbour's host ports": lambda: (web(containers=PORT), odd(containers=PORTS)),
    "a neighbour's claims": lambda: with_volume(odd(volumes=MANY_CLAIMS)),
    "labels that it may have to avoid": lambda: (web(APART), odd("beside", labels=KEYS)),
    "labels that its spread may count": lambda: (
        web(topologySpreadConstraints=[m.spread("web")]),
        odd("beside", "default", labels=KEYS),
    ),
    "anti-affinity on its home": lambda: (web(), odd(namespace="default", affinity=shunning())),
    "anti-affinity in its home's zone": lambda: (
        web(),
        odd("beside", affinity=shunning(m.ZONE, **EVERY_NAMESPACE)),
    ),
    "500 terms in its namespace": lambda: (web(), odd("beside", "default", affinity=MANY_TERMS)),
    "anti-affinity that cannot be read": lambda: (
        web(),
        stored(odd("beside", affinity={"podAntiAffinity": {m.REQUIRED: [{}]}})),
    ),
    "its budget": lambda: (web(), budget("web")),
    "a budget whose selector cannot be read": lambda: (
        web(),
        stored(m.pdb("odd", selector={"matchExpressions": [{"key": "a", "operator": "Like"}]})),
    ),
    "a Service whose selector cannot be read": lambda: (
        web(),
        stored(m.service("odd"), spec={"selector": ["a"]}),
    ),
    "its namespace's quota": lambda: (web(), quota("default")),
    "its Deployment": lambda: annotated(web(), 0),
    "its ReplicaSet": lambda: annotated(web(), 1),
    "its namespace": lambda: (web(), m.namespace("default", KEYS)),
    "a namespace that its term may select": lambda: (
        web(m.avoids("db", namespaceSelector={"matchLabels": {"a": "b"}})),
        m.namespace("odd", KEYS),
    ),
    "its claim": lambda: with_volume(m.claim("data", "pv", storage_class="x" * 100_000)),
    "its volume": lambda: with_volume(stored(m.volume("pv"), spec={"nodeAffinity": 3})),
    "its home's attach limits": lambda: with_volume(
        stored(m.resource("storage.k8s.io/v1", "CSINode", "home", spec={"drivers": 3}))
    ),
    "its home": lambda: (web(), odd_node("home", spec=NEW_TAINT)),
    "its own node": lambda: (web(), odd_node("away", spec=NEW_TAINT)),
    "a node whose zone is unknown": lambda: (
        web(APART),
        odd_node("beside", metadata={"labels": [3]}),
    ),
}


@pytest.mark.parametrize("case", HARMLESS)
def test_a_pod_goes_home_beside(case):
    state = state_of(NODES, HARMLESS[case]())
    assert state.cluster.aside
    assert [(move.pod, move.to) for move in plan(state, NOW).moves] == [("web-0", "home")]


@pytest.mark.parametrize("case", HOLDING)
def test_a_pod_is_held_for(case):
    state = load_state(dump_state(state_of(NODES, HOLDING[case](), steer=True)))
    planned = plan(state, NOW)
    assert planned.moves == []
    assert [(held.pod, held.reason) for held in planned.held] == [("web-0", "set-aside")]


@pytest.mark.parametrize("case", HOLDING)
def test_a_hub_that_sees_no_mark_holds_too_or_is_not_told(case):
    facts = facts_of(NODES, HOLDING[case]())
    assert all(bounded(fact) is fact for fact in facts)

    def unmarked(fact):
        if hasattr(fact, "shape"):
            return replace(fact, shape=replace(fact.shape, aside=None, repels=()))
        return replace(fact, aside=None)

    assert any(map(misleads_an_old_hub, facts)) or plan_of(list(map(unmarked, facts))).moves == []


@pytest.mark.parametrize(
    "case", ["a vast request on its home", "anti-affinity on its home", "its budget", "its home"]
)
def test_the_executor_refuses_on_its_own_reads(case):
    facts = facts_of(NODES, HOLDING[case]())

    def of(*kinds):
        return tuple(fact for fact in facts if type(fact).__name__ in kinds)

    pod, *residents = of("Pod")
    home = [node for node in of("Node") if node.name == "home"][-1]
    family = Family(of("ReplicaSet", "Deployment")[::-1], (pod,))
    scene = Scene(pod, family, None, home, of("PodDisruptionBudget"), residents=tuple(residents))
    command = Evict("m", "default", pod.name, pod.uid, "away", "home", "s", "p", "", NOW + 60)
    assert obstacle(command, scene, NOW, Rules()).reason == "set-aside"


def test_the_room_of_thousands_of_containers_is_still_counted():
    [held] = plan_of(NODES, web(), crowded("2m")).held
    assert held.detail.endswith("home cannot take it: Insufficient cpu")


@pytest.mark.parametrize(("aside", "sound"), [("away", "beside"), ("beside", "away")])
def test_a_node_that_is_set_aside_holds_only_the_replicas_on_it(aside, sound):
    replicas = m.running("web", ["away", "beside"], affinity=HOME)
    planned = plan_of(m.node("home"), m.node(sound), odd_node(aside, spec=NEW_TAINT), replicas)
    assert [move.source for move in planned.moves] == [sound]
    assert [(held.node, held.reason) for held in planned.held] == [(aside, "set-aside")]


def test_a_mended_object_holds_nothing():
    state = state_of(NODES, web(), budget("web"), odd(memory="1e1002"))
    for fact in facts_of(m.pdb("odd", "web"), odd()):
        assert plan(state, NOW).moves == []
        state.cluster.put(fact)
    assert len(plan(state, NOW).moves) == 1 and not state.cluster.aside


def test_a_hand_written_mistake_is_still_refused():
    with pytest.raises(InputError, match="'lots' is not a quantity"):
        facts_of(odd(cpu="lots"))


@pytest.mark.parametrize("hard", ["1e1002", "9" * 5000, f"{'9' * 50}Gi"])
def test_a_quota_without_a_real_limit_is_read_as_such(hard):
    boundless = m.resource("v1", "ResourceQuota", "q", "default", spec={"hard": {"memory": hard}})
    assert len(plan_of(NODES, web(), boundless).moves) == 1


def test_a_long_text_is_not_stored_again_for_every_replica():
    wordy = m.prefers(m.HOSTNAME, "home", *MANY[:2000])
    scene = m.running("web", ["away"] * 20, affinity=wordy, annotations={HOLD: "x" * 20_000})
    state = state_of(NODES, scene)
    state.book.executor = ExecutorStatus()
    round_ = decide(state, NOW).round
    assert len(round_.held) == 20 and len(msgspec.json.encode(round_)) < 20 * 3000


@pytest.mark.parametrize("depth", [*range(880, 1010, 10), 9990])
def test_managed_fields_of_any_depth_are_passed_over(depth):
    pod = stored(odd(), metadata={"managedFields": [{"manager": '"[{\\', "fieldsV1": "DEEP"}]})
    page = json.dumps({"items": [pod, m.pod("next")]})
    page = page.replace('"DEEP"', '{"f:a":' * depth + "{}" + "}" * depth).encode()
    assert pods_in(page) == facts_of(odd(), m.pod("next"))


def test_flattening_carries_on_from_one_chunk_to_the_next(monkeypatch):
    monkeypatch.setattr("roost.kube.decode.nesting._CHUNK", 7)
    deep = "[" * 70 + '"]]\\"]"' + "]" * 70
    kept = "[" * 63 + "null" + "]" * 63
    text = '{"a": %s, "b": "[[[[[[[[[\\\\", "c": %s}'
    assert flattened((text % (deep, deep)).encode()).decode() == text % (kept, kept)


def test_an_owner_in_another_namespace_gains_no_replicas():
    scene = list(flatten(web()))
    forged = m.pod("forged", "beside", scene[1], namespace="odd", ready=False)
    revision = m.replica_set("web-2", owner=scene[0])
    revision["metadata"]["namespace"] = "odd"
    assert "web-0" in [move.pod for move in plan_of(NODES, scene, forged, revision).moves]


def test_a_tenants_kube_descheduler_does_not_displace_the_operators():
    real = KubeDescheduler(OPERATOR_NAMESPACE, "cluster")
    assert own_descheduler([KubeDescheduler("aaa", "cluster"), real]) is real


@pytest.mark.parametrize(("namespace", "moves"), [("odd", 1), (OPERATOR_NAMESPACE, 0)])
def test_a_tenants_huge_kube_descheduler_holds_nothing_and_is_no_policy(namespace, moves):
    kind = "operator.openshift.io/v1", "KubeDescheduler"
    [huge] = facts_of(m.resource(*kind, "cluster", namespace, spec={"profiles": MANY}))
    assert len(plan_of(NODES, web(), huge).moves) == moves
    with pytest.raises(InputError, match="is set aside"):
        policy_of_resource(huge)


@pytest.mark.parametrize(
    "name", ["x" * 254, "\x01" * 200, "\U0001f426" * 200], ids=["long", "escaped", "wide"]
)
def test_a_controllers_name_cannot_fill_the_executors_ledger(name):
    pod = m.pod("p", "away")
    owner = {"apiVersion": "a.example.com/v1", "kind": "Odd", "name": name, "uid": "u"}
    pod["metadata"]["ownerReferences"] = [owner | {"controller": True}]
    [fact] = facts_of(pod)
    assert fact.aside.lacks("controller") and bounded(fact) is fact
